"""Mends what editors and web pages do to YAML, before it is parsed.

A repair never reaches into a scalar that is valid as it stands and whose text matters: a file's
name, or anything in quotes.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml

LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
MAX_DEPTH = 20
FILE_KEYS = frozenset({"output", "extends"})  # Any value under these keys may be a file's name.

Repair = str | Callable[[re.Match[str]], str]

_HEX = r"#(?:[0-9a-f]{8}|[0-9a-f]{6}|[0-9a-f]{3,4})\b"
HEX_STOP = rf"{_HEX}(?: +[\d.]+%?)*"  # A colour of a gradient, perhaps with its position.
_CURLY = "\u2018\u2019\u201a\u201c\u201d\u201e"
_BLANKS = " \t\u00a0\u2007\u2009\u202f\u200b\ufeff"
_REPAIRS: list[tuple[str, Repair]] = [
    (r"[\u00a0\u2007\u2009\u202f]", " "),
    (r"[\u200b\ufeff]", ""),
    (r"^[ \t]+", lambda indent: indent[0].replace("\t", "  ")),
    (r"\t", " "),
    (r"^```\w* *$", ""),
    (
        rf"(?<![^\s\[{{,:])[{_CURLY}]([^\n]*?)[{_CURLY}](?= *(?:[,\]}}:#]|$))",
        lambda text: "'" + text[1].replace("'", "''") + "'",
    ),
    (r"^( *(?:- )?[a-z_]{2,}):(?=[^\s/\\])", r"\1: "),
    (r'"((?:[a-z]:|\.{1,2}|~)\\(?!\\)[^"\'\n]*)"', r"'\1'"),
    (
        r"(?:background(?:-image)? *: *)?(linear-gradient\((?:[^()'\"]|\([^()'\"]*\))*\));?",
        lambda css: "'" + " ".join(css[1].split()) + "'" + "\n" * css[0].count("\n"),
    ),
    (rf"(\b(?:colou?r|paper) *: *|^ *- +)({HEX_STOP})(?= *(?:[,}}#]|$))", r'\1"\2"'),
    (
        r"\b(?:colou?r_?map|palette) *: *\[(?:[^\[\]]|\[[^\[\]]*\])*\]|^ *- +\[[^\[\]\n]*\]",
        lambda colors: re.sub(rf"""(?i)(?<!["']){HEX_STOP}""", r'"\g<0>"', colors[0]),
    ),
]


def repaired(text: str, under: Sequence[str] = ()) -> str:
    """Applies every repair. If the text is one key's value, `under` is the path to that key."""
    for pattern, repair in _REPAIRS:
        expression = re.compile(pattern, re.IGNORECASE | re.MULTILINE)
        if expression.search(text):
            text = _mended(text, expression, repair, under)
    return text


def _mended(text: str, expression: re.Pattern[str], repair: Repair, under: Sequence[str]) -> str:
    is_literal = bytearray(len(text) + 1)
    with suppress(yaml.YAMLError):
        for start, end in list(_literal_spans(text, under)):
            is_literal[start:end] = b"\1" * (end - start)

    def mend(found: re.Match[str]) -> str:
        start, end = found.span()
        ends_inside = is_literal[end - 1] and is_literal[end]
        starts_inside = start > 0 and is_literal[start - 1] and is_literal[start]
        if starts_inside or ends_inside:
            return found[0]
        return found.expand(repair) if isinstance(repair, str) else repair(found)

    return expression.sub(mend, text)


def _literal_spans(text: str, under: Sequence[str]) -> Iterator[tuple[int, int]]:
    # For each open collection: its latest key, and for a mapping whether a key comes next.
    levels: list[list[Any]] = []
    for event in yaml.parse(text, Loader=LOADER):
        if isinstance(event, yaml.CollectionEndEvent):
            levels.pop()
        if len(levels) > MAX_DEPTH:
            return
        if not isinstance(event, yaml.NodeEvent):
            continue
        is_key = bool(levels) and levels[-1][1] is True
        if levels and levels[-1][1] is not None:
            key = getattr(event, "value", "").lower() if is_key else levels[-1][0]
            levels[-1] = [key, not is_key]
        if isinstance(event, yaml.CollectionStartEvent):
            levels.append(["", True if isinstance(event, yaml.MappingStartEvent) else None])
        elif isinstance(event, yaml.ScalarEvent) and not is_key:
            is_a_file = FILE_KEYS.intersection([*under, *(key for key, _ in levels)])
            if event.style or is_a_file:
                start, end = event.start_mark.index, event.end_mark.index  # type: ignore[union-attr]
                typed = text[start:end]
                yield end - len(typed.lstrip(_BLANKS)), start + len(typed.rstrip(_BLANKS))
