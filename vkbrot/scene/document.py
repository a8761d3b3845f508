"""YAML, as people type it, to a tree of text in which every word knows its place.

PyYAML's own typing is skipped: it reads `1e9` as text, `010` as 8 and `no` as false. The fields of
a scene convert their own values.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from vkbrot.errors import InputError, quoted
from vkbrot.files import user_path
from vkbrot.scene.repairs import FILE_KEYS, LOADER, MAX_DEPTH, repaired

MAX_BYTES = 2**20
MAX_VALUES = 100_000

Tree = dict[str, Any]


class Text(str):
    """A key or a scalar, with the file and line that it came from."""

    __slots__ = ("place",)
    place: str

    @classmethod
    def at(cls, text: str, place: str) -> "Text":
        word = cls(text)
        word.place = place
        return word


def canonical(key: str) -> str:
    """Respells a key or a name in the one way that the code uses."""
    key = re.sub(r"[- ]+", "_", key.strip().lower())
    return key.replace("colour", "color").replace("centre", "center").replace("color_m", "colorm")


def tree_of(value: Any, depth: int = 0) -> Any:
    """Copies Python's mappings and lists, and respells their keys as a file's would be."""
    if depth > MAX_DEPTH:
        raise InputError(f"The mapping is nested over {MAX_DEPTH} deep, the limit.")
    if isinstance(value, Mapping):
        keys = (Text.at(canonical(str(key)), "the mapping") for key in value)
        return _unique(
            [(key, tree_of(x, depth + 1)) for key, x in zip(keys, value.values(), strict=True)]
        )
    return [tree_of(x, depth + 1) for x in value] if type(value) in (list, tuple) else value


def read_path(value: object) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError(f"expected a path, not {quoted(value)}.")
    if any(character < " " for character in str(value)):
        raise ValueError(f"{quoted(value)} holds a control character. Write / in place of \\.")
    if any(len(part.encode(errors="replace")) > 240 for part in Path(value).parts):
        raise ValueError(f"{quoted(value)} is too long for a file's name.")
    return user_path(str(value))


def input_path(value: object, typed_as: object = None) -> Path:
    """Finds a file beside the scene that names it, or else in the working folder."""
    path = read_path(value)
    scene_file = getattr(typed_as or value, "place", "").rpartition(":")[0]
    beside = Path(scene_file).parent / path
    return beside if os.path.exists(beside) else path  # noqa: PTH110


def read(path: Path) -> list[Any]:
    """Reads the documents of a YAML file."""
    return parse(read_text(path, MAX_BYTES, "a scene"), str(path))


def read_text(path: Path, most_bytes: int, what: str) -> str:
    from ftfy import guess_bytes

    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if len(data) > most_bytes:
        raise InputError(f"{path}: the file is over {most_bytes >> 20} MiB, the limit for {what}.")
    return guess_bytes(data)[0].removeprefix("\ufeff")


def parse(
    text: str, source: str, *, numbered: bool = True, under: tuple[str, ...] = ()
) -> list[Any]:
    """Parses YAML documents. If the text is one key's value, `under` is the path to that key."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if stray := re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", text):
        line = text.count("\n", 0, stray.start()) + 1
        raise InputError(f"{source}:{line}: {stray[0]!r} is not text. Save the YAML as UTF-8.")
    lines = text.split("\n")
    if long := next((n for n, line in enumerate(lines, 1) if len(line) > 20_000), None):
        raise InputError(f"{source}:{long}: the line is over 20000 characters. Break it up.")
    builder = _Builder(repaired(text, under), source, numbered, under)
    try:
        return list(builder.documents())
    except yaml.MarkedYAMLError as error:
        context = f" ({error.context})" if error.context else ""
        raise InputError(
            f"{builder.place(error.problem_mark)}: this is not valid YAML: {error.problem}"
            f"{context}. Check the indentation, brackets and quotes on this line and above it. "
            "Text with a colon or a brace must be in quotes."
        ) from None


class _Builder:
    """Builds trees from the parser's events, so that the limits hold before anything grows."""

    def __init__(self, text: str, source: str, numbered: bool, under: tuple[str, ...]) -> None:
        self._text, self._source, self._numbered, self._under = text, source, numbered, under
        self._events: Iterator[Any] = yaml.parse(text, Loader=LOADER)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0

    def place(self, mark: Any) -> str:
        return f"{self._source}:{mark.line + 1}" if mark and self._numbered else self._source

    def documents(self) -> Iterator[Any]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._node(next(self._events), self._under)

    def _node(self, event: Any, path: tuple[str, ...]) -> Any:
        place, before = self.place(event.start_mark), self._values
        if len(path) > MAX_DEPTH:
            raise InputError(f"{place}: this is nested over {MAX_DEPTH} deep, the limit.")
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise InputError(f"{place}: *{event.anchor} has no finished &anchor above it.")
            value, size = self._anchors[event.anchor]
            self._values += size
        elif isinstance(event, yaml.ScalarEvent):
            if "caption" in path and not event.style:
                self._refuse_a_doubtful_comment(event, place)
            is_null = not event.style and event.value.lower() in ("", "~", "null")
            value = None if is_null else Text.at(event.value, place)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(path)
        else:
            value = self._mapping(path)
        self._values += 1
        if self._values > MAX_VALUES:
            raise InputError(f"{place}: the file holds over {MAX_VALUES} values, the limit.")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _refuse_a_doubtful_comment(self, scalar: Any, place: str) -> None:
        """YAML would silently cut the title Study #3 short."""
        if rest := re.compile(r" +(#\S.*)").match(self._text, scalar.end_mark.index):
            raise InputError(
                f"{place}: is {quoted(rest[1])} a comment, or a part of the caption? "
                "Put the caption in quotes, or a space after the #."
            )

    def _until_end(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _sequence(self, path: tuple[str, ...]) -> list[Any]:
        items: list[Any] = []
        tight, previous = [], None
        for event in self._until_end():
            item = self._node(event, (*path, ""))
            if items and _is_in_brackets(items[-1], item, path):
                items[-1] = Text.at(f"{items[-1]}, {item}", item.place)
                continue
            items.append(item)
            tight.append(_splits_a_number(previous, event))
            previous = event
        if all(tight[1:]) or not any(tight) or FILE_KEYS.intersection(path):
            return items
        # Some commas have a space after them and some do not, as in [-0,4, 0] or [20, 10,000].
        joined: list[Any] = []
        for item, continues in zip(items, tight, strict=True):
            if continues and path[-2:-1] == ("sweep",):
                raise InputError(
                    f"{item.place}: is {joined[-1]},{item} one number or two? "
                    "Put a space after each comma of the list, and none inside a number."
                )
            joined.append(Text.at(f"{joined.pop()},{item}", item.place) if continues else item)
        return joined

    def _mapping(self, path: tuple[str, ...]) -> Tree:
        pairs: list[tuple[Text, Any]] = []
        previous = None
        for event in self._until_end():
            place = self.place(event.start_mark)
            if not isinstance(event, yaml.ScalarEvent):
                raise InputError(f"{place}: a key must be a word. Put a value with {{ in quotes.")
            key, value_event = event.value, next(self._events)
            value = self._node(value_event, (*path, canonical(key)))
            if (
                value is None
                and pairs
                and _is_in_brackets(pairs[-1][1], key, (*path, pairs[-1][0]))
            ):
                pairs[-1] = pairs[-1][0], Text.at(f"{pairs[-1][1]}, {key}", place)
                continue
            if value is None and _splits_a_number(previous, event):  # {escape: 10,000}
                pairs[-1] = pairs[-1][0], Text.at(f"{pairs[-1][1]},{key}", place)
                previous = event
                continue
            previous = value_event
            if value is None and ":" in key:  # {span:3}
                key, _, text = key.partition(":")
                value, previous = Text.at(text, place), event
            pairs.append((Text.at(canonical(key), place), value))
        return _unique(pairs)


def _is_in_brackets(before: Any, after: Any, path: tuple[str, ...]) -> bool:
    """Tells whether YAML has cut a value such as rgb(255, 0, 64) at one of its commas."""
    is_text = isinstance(before, str) and isinstance(after, str) and len(before) < 100
    return is_text and before.count("(") > before.count(")") and not FILE_KEYS.intersection(path)


def _splits_a_number(left: Any, right: Any) -> bool:
    """Tells whether two scalars are digits on both sides of a comma, with no space."""
    return (
        isinstance(left, yaml.ScalarEvent)
        and isinstance(right, yaml.ScalarEvent)
        and not (left.style or right.style)
        and right.start_mark.index == left.end_mark.index + 1  # type: ignore[union-attr]
        and right.start_mark.line == left.end_mark.line  # type: ignore[union-attr]
        and left.value[-1:].isdigit()
        and right.value[:1].isdigit()
    )


def _unique(pairs: list[tuple[Text, Any]]) -> Tree:
    own: Tree = {}
    merged: Tree = {}
    for key, value in pairs:
        if key == "<<":
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise InputError(f"{key.place}: << takes keys and values, such as *anchor.")
                merged = {**base, **merged}
        elif own.setdefault(key, value) != value:
            first = next(earlier for earlier, _ in pairs if earlier == key)
            raise InputError(
                f"{key.place}: {quoted(key)} is already set at {first.place}. Keep one of them."
            )
    return {key: value for key, value in merged.items() if key not in own} | own
