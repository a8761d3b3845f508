"""The knobs of the kernels. None of them changes a count.

A knob is one line of KNOBS. One that a kernel declares as a constant of the same name, in capitals,
reaches it by itself; and the search, the report, `--tuning` and the schema all read this table.
"""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from vkbrot.errors import quoted, suggest
from vkbrot.scene import units
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed

Tuning = Mapping[str, int]


class Knob(NamedTuple):
    choices: tuple[int, ...]  # What the search tries, in order.
    gpu: int  # The defaults.
    cpu: int
    limits: tuple[int, int] | None = None  # Given if any value between them will do.


KNOBS = {
    "workgroup_size": Knob((32, 64, 128, 256, 512, 1024), gpu=256, cpu=64, limits=(1, 1024)),
    "vector_width": Knob((1, 2, 4), gpu=1, cpu=1),
    "samples_per_thread": Knob((1, 4, 8, 16, 32, 64, 128), gpu=16, cpu=32, limits=(1, 4096)),
    "lanes_per_cell": Knob((1, 4, 8, 16, 32, 64, 128, 256), gpu=32, cpu=8),
    "cache_slots": Knob((0, 256, 512, 1024, 2048, 4096), gpu=1024, cpu=0),
    "rough_group_size": Knob((32, 64, 128, 256), gpu=128, cpu=64, limits=(1, 256)),
    "steps_between_tests": Knob((4, 8, 16, 32, 64), gpu=32, cpu=32, limits=(1, 64)),
    "steps_between_votes": Knob((2, 4, 8, 16, 32), gpu=4, cpu=32, limits=(1, 32)),
    "zoom_stride": Knob((0, 4, 8, 12, 16), gpu=12, cpu=0),
    "skim_quorum": Knob((0, 35, 50, 60, 70, 85), gpu=60, cpu=35, limits=(0, 100)),
    "walk_quorum": Knob((0, 35, 50, 60, 70, 85), gpu=60, cpu=70, limits=(0, 100)),
    "step_budget": Knob((256, 1024, 4096, 16384, 65536), gpu=16384, cpu=16384, limits=(1, 2**20)),
    "threads_per_core": Knob((512, 2048, 4096, 8192, 16384), gpu=8192, cpu=512, limits=(1, 16384)),
    "cells_at_once": Knob((1, 64, 512, 4096, 32768), gpu=4096, cpu=64),
    "merge_adds": Knob((0, 1), gpu=1, cpu=0),
    "counter_bits": Knob((0, 4, 8, 32), gpu=0, cpu=0),  # 0 chooses by the size of the window.
    "band_order": Knob((0, 1, 2), gpu=0, cpu=0),  # 1 together, 2 one by one; 0 chooses likewise.
}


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
    return {name: _setting(name, value) for name, value in _by_knob(tree).items()}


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


class Search(Section):
    """What `vkbrot tune` tries, and for how long. Knobs left out of a `space` stay at default."""

    space: Annotated[dict[str, tuple[int, ...]] | None, Read(_read_space, **_SCHEMA)] = None
    trials: Annotated[int | None, between(1, 100_000, units.count)] = None
    time: Annotated[float | None, Read(units.duration)] = None
    seed: Annotated[int, between(0, 2**32 - 1, units.count)] = 0
