"""The knobs of the kernels. None of them changes a count.

A knob is one field of Knobs. The search, its report, `--tuning` and the schema all read that table.
docs/tuning.md says what each means.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

Tuning = Mapping[str, int]  # Values for some knobs.


class Knob(NamedTuple):
    choices: tuple[int, ...]  # What the search tries, in order.
    gpu: int  # The defaults.
    cpu: int
    limits: tuple[int, int] | None = None  # If set, any value between these is allowed.
    kernel: str = "two-pass"  # The kernel whose time the knob changes most: this or "direct".
    automatic: int | None = None  # The value, if any, that leaves the choice to the window's size.


def _knob(*choices: int, **facts: Any) -> Any:
    return field(metadata={"knob": Knob(choices, **facts)})


def _direct(*choices: int, **facts: Any) -> Any:
    return _knob(*choices, kernel="direct", **facts)


@dataclass(frozen=True)
class Knobs:
    """A value for every knob."""

    # For direct cells.
    workgroup_size: int = _direct(32, 64, 128, 256, 512, 1024, gpu=256, cpu=64, limits=(1, 1024))
    vector_width: int = _direct(1, 2, 4, gpu=2, cpu=1)
    samples_per_thread: int = _direct(1, 4, 8, 16, 32, 64, 128, gpu=16, cpu=32, limits=(1, 4096))
    lanes_per_cell: int = _direct(1, 4, 8, 16, 32, 64, 128, 256, gpu=256, cpu=8)
    cache_slots: int = _direct(0, 256, 512, 1024, 2048, 4096, gpu=1024, cpu=0)

    # For two-pass cells.
    subgroups: int = _knob(0, 1, gpu=1, cpu=1)
    rough_group_size: int = _knob(32, 64, 128, 256, gpu=128, cpu=64, limits=(1, 256))
    orbits_under_test: int = _knob(1, 2, 4, gpu=1, cpu=1)
    steps_between_tests: int = _knob(4, 8, 16, 32, 64, gpu=32, cpu=32, limits=(1, 64))
    steps_between_votes: int = _knob(2, 4, 8, 16, 32, gpu=4, cpu=32, limits=(1, 32))
    zoom_stride: int = _knob(0, 4, 8, 12, 16, gpu=12, cpu=0)
    skim_quorum: int = _knob(0, 35, 50, 60, 70, 85, gpu=60, cpu=35, limits=(0, 100))
    walk_quorum: int = _knob(0, 35, 50, 60, 70, 85, gpu=60, cpu=70, limits=(0, 100))
    step_budget: int = _knob(256, 1024, 4096, 16384, 65536, gpu=16384, cpu=16384, limits=(1, 2**20))
    threads_per_core: int = _knob(
        512, 1024, 2048, 4096, 8192, 16384, gpu=8192, cpu=512, limits=(1, 16384)
    )
    cells_at_once: int = _knob(1, 64, 512, 4096, 32768, gpu=4096, cpu=64)
    merge_adds: int = _knob(0, 1, gpu=1, cpu=0)
    # 0: by the window's size; 1: all bands together; 2: one test segment at a time.
    band_order: int = _knob(0, 1, 2, gpu=0, cpu=0, automatic=0)

    # For both.
    counter_bits: int = _knob(0, 4, 8, 32, gpu=0, cpu=0, automatic=0)

    @property
    def tuning(self) -> dict[str, int]:
        return dict(vars(self))


KNOBS: dict[str, Knob] = {x.name: x.metadata["knob"] for x in fields(Knobs)}
