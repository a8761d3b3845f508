"""The keys `tuning` and `tune`, which give values to the kernels' knobs."""

from collections.abc import Mapping
from typing import Annotated, Any

from vkbrot.errors import quoted, suggest
from vkbrot.knobs import KNOBS
from vkbrot.scene import units
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed

# These keys of a tuning's file say what it was found for. They are allowed beside the knobs.
LABELS = ("device", "driver", "kernels", "kind")


def _setting(name: str, value: object) -> int:
    if name not in KNOBS:
        raise ValueError(f"{quoted(name)} is not a knob. {suggest(name, KNOBS)}")
    knob = KNOBS[name]
    try:
        if knob.limits:
            return int(between(*knob.limits, units.count).reader(value))
        if (number := units.count(value)) not in knob.choices:
            raise ValueError(f"choose from {', '.join(map(str, knob.choices))}, not {number}.")
    except ValueError as error:
        raise KeyedError(name, str(error)) from None
    return number


def _by_knob(tree: object) -> dict[str, Any]:
    if not isinstance(tree, Mapping):
        raise ValueError("expected knobs and values, such as {workgroup_size: 256}.")
    return {str(name): value for name, value in tree.items() if value is not None}


def read_tuning(tree: object) -> dict[str, int]:
    knobs = {name: value for name, value in _by_knob(tree).items() if name not in LABELS}
    return {name: _setting(name, value) for name, value in knobs.items()}


def _read_space(tree: object) -> dict[str, tuple[int, ...]]:
    space = {
        name: tuple(sorted({_setting(name, value) for value in listed(values)}))
        for name, values in _by_knob(tree).items()
    }
    if empty := next((name for name, values in space.items() if not values), None):
        raise KeyedError(empty, "the list is empty. Give it a value to try.")
    return space


_SCHEMA = {"type": "object", "properties": {name: {} for name in KNOBS}}
TuningField = Annotated[dict[str, int], Read(read_tuning, **_SCHEMA)]


class SearchSettings(Section):
    """What `vkbrot tune` tries, and for how long. Knobs left out of a `space` stay at default."""

    space: Annotated[dict[str, tuple[int, ...]] | None, Read(_read_space, **_SCHEMA)] = None
    trials: Annotated[int | None, between(1, 100_000, units.count)] = None
    time: Annotated[float | None, Read(units.duration)] = None
    seed: Annotated[int, between(0, 2**32 - 1, units.count)] = 0
