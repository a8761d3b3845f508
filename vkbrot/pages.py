"""Self-contained HTML pages, with tables and charts. All text given to these is escaped."""

import base64
import math
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2330; --soft: #667085; --line: #d9dee7;
  --accent: #2257d6; --second: #d9730d; --page: #fff }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8f0; --soft: #97a1b3; --line: #333b4a;
  --accent: #7aa2ff; --second: #f0a850; --page: #12161e } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem } h2 { font-size: 1.15rem; margin-top: 2.2rem }
table { border-collapse: collapse; display: block; overflow-x: auto;
  font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid var(--line); text-align: right }
th:first-child, td:first-child { text-align: left }
img, svg { max-width: 100%; height: auto }
svg text { fill: var(--soft); font-size: 12px } svg .title { fill: var(--ink) }
svg line { stroke: var(--line) } svg polyline { fill: none; stroke: var(--second); stroke-width: 2 }
svg circle, svg rect { fill: var(--accent) } svg circle { opacity: .65 }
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


def _svg(width: float, height: float, title: str, shapes: Sequence[str]) -> Html:
    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    caption = f'<text class="title" x="0" y="14">{escape(title)}</text>'
    return Html(
        f'<svg role="img" aria-label="{escape(title)}" {size}>{caption}{"".join(shapes)}</svg>'
    )


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def bars(
    title: str, values: Sequence[tuple[str, float, str]], *, logarithmic: bool = False
) -> Html:
    """From a label, a positive value and the text that shows it."""
    least = min(value for _, value, _ in values)
    lengths = [math.log(2 * value / least) if logarithmic else value for _, value, _ in values]
    shapes = []
    for index, ((label, _, shown), length) in enumerate(zip(values, lengths, strict=True)):
        y, width = 28 + 24 * index, 520 * length / max(lengths)
        shapes += [_text(290, y + 13, label, "end"), _text(306 + width, y + 13, shown, "start")]
        shapes.append(f'<rect x="300" y="{y}" width="{width:.1f}" height="17" rx="2"/>')
    return _svg(940, 32 + 24 * len(values), title, shapes)


def scatter(
    title: str,
    points: Sequence[tuple[float, float]],
    labels: Sequence[tuple[float, str]],
    line: Sequence[tuple[float, float]] = (),
    size: tuple[int, int] = (320, 170),
) -> Html:
    """`labels` mark the x axis. The y axis is a percentage."""
    width, height = size
    xs = [x for x, _ in (*points, *labels)]
    low, high = min(99.0, *(y for _, y in points)), max(101.0, *(y for _, y in points))
    step = next(step for step in (1, 2, 5, 10, 25, 50, 100, 1000) if (high - low) / step <= 5)
    low, high = math.floor(low / step) * step, math.ceil(high / step) * step

    def place(x: float, y: float) -> tuple[float, float]:
        across = (x - min(xs)) / (max(xs) - min(xs) or 1)
        return 56 + across * (width - 86), height - 26 - (y - low) / (high - low) * (height - 56)

    shapes = []
    for level in range(low, high + 1, step):
        y = place(0, level)[1]
        shapes += [f'<line x1="44" x2="{width - 16}" y1="{y:.1f}" y2="{y:.1f}"/>']
        shapes += [_text(40, y + 4, f"{level}%", "end")]
    shapes += [_text(place(x, 0)[0], height - 8, label, "middle") for x, label in labels]
    corners = " ".join("{:.1f},{:.1f}".format(*place(*point)) for point in line)
    shapes.append(f'<polyline points="{corners}"/>')
    shapes += ['<circle cx="{:.1f}" cy="{:.1f}" r="3"/>'.format(*place(*p)) for p in points]
    return _svg(width, height, title, shapes)
