"""The knobs and values that a search may try."""

from collections.abc import Mapping

from vkbrot.errors import InputError
from vkbrot.knobs import KNOBS, Tuning
from vkbrot.trace.config import KernelConfig, idle_knobs
from vkbrot.trace.defaults import limit_of
from vkbrot.trace.samples import Samples

Space = Mapping[str, tuple[int, ...]]


def space_of(samples: Samples, config: KernelConfig, asked: Space | None, pinned: Tuning) -> Space:
    """Returns `tune.space`, or else every useful knob, less what is pinned or not allowed."""
    adapter = samples.context.adapter
    if asked is None:
        uses_subgroups, is_paged = bool(config.knobs.subgroups), config.counters.is_paged
        idle = idle_knobs(samples.program.recipe, uses_subgroups=uses_subgroups, is_paged=is_paged)
        cells = {"direct": samples.direct_cells, "two-pass": samples.two_pass_cells}
        asked = {
            name: tuple(value for value in knob.choices if value != knob.automatic)
            for name, knob in KNOBS.items()
            # The plain kernel forgives bad values, so a search that finds it early stays with it.
            if name not in (*idle, "subgroups") and cells[knob.kernel]
        }
    space = {
        name: tuple(value for value in choices if value <= limit_of(adapter, name))
        for name, choices in asked.items()
        if name not in pinned
    }
    if empty := next((name for name, choices in space.items() if not choices), None):
        raise InputError(f"tune.space.{empty}: every value is above the limit of {adapter.name}.")
    return space
