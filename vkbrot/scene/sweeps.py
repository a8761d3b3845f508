"""A sweep: the combinations of its values, and the names that they give to jobs and to files."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from vkbrot.errors import InputError, quoted, suggest
from vkbrot.scene import ranges
from vkbrot.scene.changes import merged, with_changes, without
from vkbrot.scene.document import Text, Tree, canonical
from vkbrot.scene.fields import listed, place_in

# Gives a tree with all its defaults, from the tree and the place to name in an error.
Resolver = Callable[[Tree, str], Tree]

_FIELD = re.compile(r"\{([^{}]*)\}")
_CHANGE_NO_COUNT = frozenset({"tone", "color", "gain", "output"})


class Choice(NamedTuple):
    """One value of a swept key."""

    value: Any
    label: str  # How it is written in a job's name.


Combination = dict[str, Choice]


class Sweep:
    """The jobs that one document stands for. A document with no `sweep` has one."""

    def __init__(self, name: str, tree: Tree, changes: Mapping[str, Any], source: str) -> None:
        """`tree` already has the changes. A swept key that they set takes only that value."""
        self._name, self._tree = name, without(tree, ["sweep"])
        fixed = {canonical(key): [value] for key, value in changes.items()}
        lists = _lists_in(tree, source)
        self._choices = {key: _labelled(fixed.get(key, values)) for key, values in lists.items()}

    @property
    def jobs(self) -> int:
        return math.prod(map(len, self._choices.values()))

    def combinations(self) -> Iterator[Combination]:
        for choices in itertools.product(*self._choices.values()):
            yield dict(zip(self._choices, choices, strict=True))

    def name_of(self, combination: Combination) -> str:
        return "-".join([self._name, *(choice.label for choice in combination.values())])

    def as_typed(self, combination: Combination) -> dict[str, str]:
        """Returns the values that tell a job from the others, by key and as they were typed."""
        return {
            key: _as_typed(x.value) for key, x in combination.items() if len(self._choices[key]) > 1
        }

    def tree_of(self, combination: Combination, resolve: Resolver) -> Tree:
        """Returns a job's scene, with each {key} but {frame} filled in in its output paths."""
        tree = with_changes(self._tree, {key: x.value for key, x in combination.items()})

        def filled(output: Any) -> Any:
            if isinstance(output, dict) and "path" in output:
                return output | {"path": filled(output["path"])}
            if not isinstance(output, str):
                return output
            labels = {key: choice.label for key, choice in combination.items()}
            labels["name"] = self._name_in(output, combination)
            return _filled(output, tree, labels, resolve)

        if tree.get("output") is None:
            return tree
        return tree | {"output": list(map(filled, listed(tree["output"])))}

    def _name_in(self, path: str, combination: Combination) -> str:
        """Returns {name} for a path: the document's name, plus any swept values it lacks."""
        fields = [f"{canonical(field)}." for field in _FIELD.findall(path)]

        def is_needed(key: str) -> bool:
            is_in_path = any(x.startswith(f"{key}.") or key.startswith(x) for x in fields)
            may_share = path.lower().endswith(".film") and _CHANGE_NO_COUNT & set(key.split("."))
            return len(self._choices[key]) > 1 and not is_in_path and not may_share

        return self.name_of({key: x for key, x in combination.items() if is_needed(key)})


def _lists_in(tree: Tree, source: str) -> dict[str, list[Any]]:
    sweep, place = tree.get("sweep") or {}, place_in(tree, ["sweep"], source)
    if not isinstance(sweep, dict):
        raise InputError(f"{place}: sweep: expected keys and lists, such as {{seed: [1, 2, 3]}}.")
    lists = {}
    for key, values in sweep.items():
        here = f"{place_in(sweep, [key], place)}: sweep.{key}"
        if ranges.is_a_range(values):
            lists[key] = _range_at(here, key, values)
            continue
        if not listed([] if values is None else values):
            raise InputError(f"{here}: the list is empty.")
        if isinstance(values, str) and re.fullmatch(r"-?[\d.]+( +-?[\d.]+)+", values):
            meant = ", ".join(values.split())
            raise InputError(f"{here}: a sweep takes a list. Write [{meant}], or one in brackets.")
        # A part with a leading 0, as in 1,000, cannot be a separate number.
        if isinstance(values, str) and re.fullmatch(r"-?\d+(,(0|[1-9]\d*))+", values):
            raise InputError(
                f"{here}: {quoted(values)} has two meanings. "
                f"Write [{values.replace(',', ', ')}], or one number with no comma."
            )
        lists[key] = listed(values)
    return lists


def _range_at(place: str, key: str, typed: Mapping[str, Any]) -> list[Any]:
    try:
        return [Text.at(x, getattr(key, "place", "sweep")) for x in ranges.values_in(typed, key)]
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def _labelled(values: list[Any]) -> list[Choice]:
    """Labels the values. Where unlike ones come to one label, the later ones end in ~2, ~3."""
    labels: dict[str, str] = {}
    uses: Counter[str] = Counter()
    for text, value in {str(value): value for value in values}.items():
        label = _label(value)
        uses[label] += 1
        labels[text] = label if uses[label] == 1 else f"{label}~{uses[label]}"
    return [Choice(value, labels[str(value)]) for value in values]


def _as_typed(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {_as_typed(x)}' for key, x in value.items())}}}"
    return (
        f"[{', '.join(map(_as_typed, value))}]" if isinstance(value, list | tuple) else str(value)
    )


def _label(value: Any) -> str:
    """Writes a value so that it can be part of a file's name."""
    if isinstance(value, dict | list | tuple):
        return "_".join(map(_label, value.values() if isinstance(value, dict) else value))
    return re.sub(r"[^\w.+-]+", "_", str(value)).strip("_")


def _filled(path: str, tree: Tree, labels: dict[str, str], resolve: Resolver) -> Text:
    place = getattr(path, "place", "output")

    def label(field: re.Match[str]) -> str:
        if (key := canonical(field[1])) in labels or key == "frame":
            return labels.get(key, "{frame}")
        value: Any = resolve(without(tree, ["output"]), place) | {"samples": None}
        value = merged(value, tree)
        try:
            for part in key.split("."):
                value = value[int(part) if isinstance(value, list) else part]
        except (LookupError, TypeError, ValueError):
            value = None
        if value is None:
            hint = suggest(key, [*labels, "seed"])
            raise InputError(
                f"{place}: output: {quoted(field[0])} is not a key of the scene. {hint}"
            )
        return _label(value)

    return Text.at(_FIELD.sub(label, path), place)
