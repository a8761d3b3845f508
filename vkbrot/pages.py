"""Self-contained HTML pages, with tables and pictures. All text given to these is escaped."""

import base64
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --line: #d9dee7; --page: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8f0; --line: #333b4a; --page: #12161e } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin-top: 2.2rem }
table { border-collapse: collapse; display: block; overflow-x: auto;
  font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid var(--line); text-align: right }
th:first-child, td:first-child { text-align: left }
img { max-width: 100%; height: auto; border-radius: 4px }
"""


class Html(NamedTuple):
    markup: str


def page(title: str, *parts: Html) -> str:
    body = "\n".join(part.markup for part in parts)
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style><h1>{escape(title)}</h1>\n{body}\n"
    )


def heading(text: str) -> Html:
    return Html(f"<h2>{escape(text)}</h2>")


def paragraph(text: str) -> Html:
    return Html(f"<p>{escape(text)}</p>")


def picture(png: bytes, description: str) -> Html:
    data = base64.b64encode(png).decode()
    return Html(f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">')


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Html:
    def row(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return Html(f"<table>{row('th', header)}{''.join(row('td', cells) for cells in rows)}</table>")
