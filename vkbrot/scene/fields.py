"""What the models of a scene are built from, and how their errors find a line in a file."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from vkbrot.errors import InputError, mistyped, quoted, suggest
from vkbrot.scene import units
from vkbrot.scene.document import canonical

T = TypeVar("T")

_MOST_ERRORS = 10


class Read:
    """Marks a field with the function that reads it, and the one that writes it back."""

    def __init__(
        self,
        reader: Callable[[Any], Any],
        writer: Callable[[Any], Any] = lambda value: value,
        **schema: Any,
    ) -> None:
        self.reader, self._writer = reader, writer
        self._schema = schema or {"type": ["number", "string"]}

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> CoreSchema:
        writer = core_schema.plain_serializer_function_ser_schema(
            self._writer, when_used="unless-none"
        )
        return core_schema.no_info_plain_validator_function(
            lambda value: self.reader(plain(value)), serialization=writer
        )

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: Any) -> JsonSchemaValue:
        return dict(self._schema)


def between(low: float, high: float, reader: Callable[[Any], float] = units.real) -> Read:
    def read(value: object) -> float:
        number = reader(value)
        if not low <= number <= high:
            raise ValueError(f"{quoted(value)} is out of range. Write {low:g} to {high:g}.")
        return number

    return Read(read)


def one_of(*names: str, **aliases: str) -> Read:
    def read(value: object) -> str:
        word = canonical(str(value)).replace("_", "")
        word = aliases.get(word, word)
        for name in names:
            if name.replace("-", "") == word:
                return name
        raise ValueError(f"{quoted(value)} is not known. {suggest(word, names)}")

    return Read(read, enum=list(names))


class KeyedError(ValueError):
    """An error that a whole model finds, but that belongs to one of its keys."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    """A frozen group of keys. An empty value stands for the default."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        """Expands a bare value into keys. Only sections that override this allow one."""
        example = next(iter(cls.model_fields))
        raise ValueError(f"expected keys and values, such as {example}: ..., not {quoted(value)}.")

    @classmethod
    def hint_for(cls, key: str, value: Any) -> str | None:
        """Says what to write in place of an unknown key that other programs have."""
        return None

    @model_validator(mode="before")
    @classmethod
    def _sort_keys(cls, tree: Any) -> Any:
        if not isinstance(tree, dict):
            tree = cls.from_shorthand(tree)
        known = {key: tree[key] for key in cls.model_fields if tree.get(key) is not None}
        # Each unknown key is paired with its section, so that its error can have a hint and be
        # reported with the others.
        unknown = [str(key) for key in tree if key not in cls.model_fields][:_MOST_ERRORS]
        return known | {key: (cls, tree.get(key)) for key in unknown}

    @classmethod
    def read(cls, tree: Any, source: str) -> Self:
        """Validates a tree. Each error names its file, its line and its key."""
        try:
            return cls.model_validate(tree)
        except ValidationError as error:
            messages = (_describe(x, cls, tree, source) for x in error.errors()[:_MOST_ERRORS])
            raise InputError("\n".join(messages)) from None

    def given(self) -> dict[str, Any]:
        """Returns the keys that were set, as plain values that read back as this section."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _describe(detail: ErrorDetails, root: type[Section], tree: Any, source: str) -> str:
    cause = detail.get("ctx", {}).get("error")
    path = [*detail["loc"], *([cause.key] if isinstance(cause, KeyedError) else [])]
    message = str(cause) if cause else detail["msg"].lower() + "."
    if detail["type"] == "missing":
        message = "this key is needed."
    if detail["type"] == "extra_forbidden":
        message = f"unknown key. {_hint(str(path[-1]), *detail['input'], root=root)}"
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}"[:60] for key in path)
    return ": ".join(filter(None, [place_in(tree, path, source), name[1:], message]))


def _hint(key: str, section: type[Section], value: Any, *, root: type[Section]) -> str:
    """Advises on an unknown key.

    If it belongs in another section, the hint names that section and not a key here that looks
    alike.
    """
    if hint := section.hint_for(key, value):
        return hint
    paths = list(_paths_in(root))
    if "." in key and tuple(parts := key.split(".")) in paths:
        return f"Write {': {'.join(parts)}: ...{'}' * (len(parts) - 1)}."
    names = dict.fromkeys(path[-1] for path in paths)
    if key not in names and mistyped(key, section.model_fields):
        return suggest(key, section.model_fields)
    if not (name := mistyped(key, names)):
        return suggest(key, section.model_fields)
    homes = [path for path in paths if path[-1] == name]
    nearest = [".".join(path) for path in homes if len(path) == min(map(len, homes))]
    where = ", at the top of the file" if nearest == [name] else ""
    return f"Did you mean {' or '.join(nearest)}{where}?"


def _paths_in(annotation: Any) -> Iterator[tuple[str, ...]]:
    """Yields the path of every key in the sections that a type holds."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        for key, field in annotation.model_fields.items():
            yield (key,)
            yield from ((key, *path) for path in _paths_in(field.annotation))
    for inner in get_args(annotation):
        yield from _paths_in(inner)


def place_in(tree: Any, path: Sequence[int | str], fallback: str) -> str:
    """Returns the file and line of the deepest part of a path that was typed."""
    place = getattr(tree, "place", fallback)
    for key in path:
        if isinstance(tree, dict) and key in tree:
            place = getattr(next(typed for typed in tree if typed == key), "place", place)
            tree = tree[key]
        elif isinstance(tree, list) and isinstance(key, int) and key < len(tree):
            tree = tree[key]
            first = next(iter(tree), None) if isinstance(tree, dict) else tree
            place = getattr(first, "place", place)
        place = getattr(tree, "place", place)
    return str(place)


def plain(value: Any) -> Any:
    """Converts a NumPy array or scalar to a Python list or number."""
    return value.tolist() if hasattr(value, "tolist") else value


def listed(value: Any) -> list[Any]:
    """Returns a list, wrapping a single value in one."""
    value = plain(value)
    return list(value) if isinstance(value, list | tuple) else [value]
