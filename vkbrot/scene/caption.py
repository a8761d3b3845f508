"""A poster's caption: as it is typed, and with the scene's values filled in."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from vkbrot.errors import mistyped, quoted
from vkbrot.formula.named import NAMED
from vkbrot.scene.document import canonical
from vkbrot.scene.fields import listed

MOST_LINES, LONGEST_LINE = 4, 200
MINUS = "\N{MINUS SIGN}"

_FIELD = re.compile(r"(\{\{|\}\})|\{([^{}]*)\}|([{}])")
_POINT = re.compile(r"(view|source)\.center|start|parameters\.\w+")
# An exponent that is just one number or letter, a word or the e of 1e-3, a letter, or the rest.
_MATHEMATICS = re.compile(
    rf"\^({MINUS}?\d+(?:\.\d+)?+|[a-z]\b)(?![\d^])"
    rf"|([a-zA-Z]{{2,}}|(?<=\d)e(?=[+{MINUS}]?\d))|([a-zA-Z])|."
)


class Run(NamedTuple):
    """Some characters in one style. Whatever the user typed has the style `text`."""

    characters: str
    style: str = "text"  # Or, in a formula or a number: upright, italic or raised.


Line = tuple[Run, ...]


def read_caption(value: Any) -> str:
    """Reads text, or a list of lines."""
    text = "\n".join(map(_as_typed, listed(value))).strip()
    if text.count("\n") >= MOST_LINES:
        raise ValueError(f"a caption has at most {MOST_LINES} lines.")
    if any(found[3] for line in text.split("\n") for found in _FIELD.finditer(line)):
        raise ValueError(
            f"{quoted(text)} has a brace with no partner. For the brace itself, write it twice."
        )
    return text


def _as_typed(line: Any) -> str:
    if isinstance(line, dict) and list(line.values()) == [None]:  # YAML's reading of {name}.
        return f"{{{next(iter(line))}}}"
    if isinstance(line, dict | list):
        raise ValueError("expected text, or a list of lines. Put text with : or { in quotes.")
    return "" if line is None else str(line)


def filled(caption: str, values: Mapping[str, Any]) -> tuple[Line, ...]:
    """Returns a caption's lines, with each {key} replaced by its value in a scene's tree."""
    lines = tuple(tuple(_runs_of(line.strip(), values)) for line in caption.split("\n"))
    for text in (text for text in map(text_of, lines) if len(text) > LONGEST_LINE):
        raise ValueError(f"{quoted(text)} is over {LONGEST_LINE} characters. Break the line.")
    return lines


def text_of(line: Line) -> str:
    return "".join(run.characters for run in line)


def _runs_of(line: str, values: Mapping[str, Any]) -> Iterator[Run]:
    """Splits a line into runs, joining neighbours of one style so that the font can kern them."""
    pieces, end = [], 0
    for found in _FIELD.finditer(line):
        pieces.append(Run(line[end : found.start()]))
        pieces += [Run(found[1][0])] if found[1] else _value_of(found[2], values)
        end = found.end()
    joined = Run("")
    for piece in (x for x in [*pieces, Run(line[end:])] if x.characters):
        if joined.characters and piece.style != joined.style:
            yield joined
            joined = Run("")
        joined = Run(
            unicodedata.normalize("NFC", joined.characters + piece.characters), piece.style
        )
    if joined.characters:
        yield joined


def _value_of(field: str, values: Mapping[str, Any]) -> list[Run]:
    key = ".".join(map(canonical, re.findall(r"[^.\[\]]+", field)))
    known = dict(_leaves_of(values))
    if key == "parameters":
        pairs = (f"{name} = {_complex_number(*x)}" for name, x in values[key].items())
        return _mathematics(", ".join(pairs))
    if (value := known.get(key)) is None:
        meant = None if key in values else mistyped(key, known)
        hint = f"Did you mean {{{meant}}}?" if meant else "For a brace itself, write it twice."
        raise ValueError(f"{quoted(f'{{{field}}}')} has no value in this scene. {hint}")
    if key == "formula" or (key == "start" and isinstance(value, str)):
        named = NAMED.get(value)
        expression = named.expression if named else value
        return _mathematics(re.sub(r"\bpower\b", _number(values["power"]), expression))
    if _POINT.fullmatch(key):
        return _mathematics(_complex_number(*value))
    if isinstance(value, list):
        between = " \N{MULTIPLICATION SIGN} " if key == "size" else ", "
        return [Run(between.join(x if isinstance(x, str) else _number(x) for x in value))]
    if isinstance(value, str | bool):
        return [Run(value if isinstance(value, str) else str(value).lower())]
    number = _number(value)
    return [Run(number)] if re.fullmatch(r"[\d.]+", number) else _mathematics(number)


def _leaves_of(tree: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Yields every dotted key whose value is a number, a word, or a list of those."""
    if not isinstance(tree, Mapping | list):
        yield from [(key, tree)] if tree is not None else []
        return
    if isinstance(tree, list) and not any(isinstance(x, Mapping | list) for x in tree):
        yield key, tree
    for name, value in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
        yield from _leaves_of(value, f"{key}.{name}".lstrip("."))


def _number(value: float) -> str:
    digits, _, exponent = repr(value + 0).removesuffix(".0").partition("e")
    return f"{digits} \N{MULTIPLICATION SIGN} 10^{int(exponent)}" if exponent else digits


def _complex_number(real: float, imaginary: float) -> str:
    if not imaginary:
        return _number(real)
    if not real:
        return f"{_number(imaginary)}i"
    return f"{_number(real)} {'-' if imaginary < 0 else '+'} {_number(abs(imaginary))}i"


def _mathematics(text: str) -> list[Run]:
    """Sets an expression as a book would: italic letters, raised powers and true minus signs."""
    text = re.sub(r" *(\*\*|\^) *", "^", text)
    text = re.sub(r"\^\((-?[\d.]+)\)(?![\w^])", r"^\1", text).replace("-", MINUS)
    text = re.sub(rf"(?<=[\w)])(?<!\de) *([+{MINUS}]) *", r" \1 ", text)
    text = re.sub(r" *\* *", "\N{MIDDLE DOT}", text)
    styles = {1: "raised", 3: "italic"}
    return [
        Run(found[found.lastindex or 0], styles.get(found.lastindex or 0, "upright"))
        for found in _MATHEMATICS.finditer(text)
    ]
