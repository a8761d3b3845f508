"""From a tuning to what the kernels really get, for one window on one device."""

import math
from dataclasses import dataclass, replace

from vkbrot.errors import InputError
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.stream import MAX_GROUPS
from vkbrot.knobs import Knobs, Tuning
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.defaults import default_tuning, limit_of
from vkbrot.trace.histogram import HEADROOM, CounterFormat, Pages
from vkbrot.trace.loop_limit import within_loop_limit
from vkbrot.trace.program import Program
from vkbrot.trace.schedule import FIRST_SEGMENT, Schedule

_TOGETHER, _ONE_BY_ONE = 1, 2  # The values of band_order.
MOST_CHAINS_PER_CORE = 1024  # More would not run at once, and would only take memory.


@dataclass(frozen=True)
class KernelConfig:
    knobs: Knobs  # With nothing left to choose.
    counters: CounterFormat
    first_segments: tuple[int, ...]  # The two-pass kernel goes over its samples once for each.
    groups: int  # Of the two-pass kernel.
    most_iterations: int  # In one of its dispatches.
    checks_wraps: bool  # Whether its adds do. If not, the host must leave them enough headroom.
    images: int  # The adds that a point can make to one counter.

    @property
    def tuning(self) -> dict[str, int]:
        """Returns the values that results report. As a tuning, they give this config again."""
        return self.knobs.tuning

    def most_added(self, iterations: int) -> int:
        """Returns the most that one dispatch of the two-pass kernel can add to one counter."""
        knobs = self.knobs
        steps = iterations * max(knobs.steps_between_votes, knobs.zoom_stride)
        points = self.groups * knobs.rough_group_size * steps * self.images
        if self.counters.bits == 32:
            return points
        # A field that is full wraps at once, and also at each wrap of the field below it.
        return points // ((1 << self.counters.bits) - 1) + 32 // self.counters.bits


def resolve(program: Program, window: Window, tuning: Tuning) -> KernelConfig:
    adapter, recipe, schedule = program.device.adapter, program.recipe, program.schedule
    extent = Canvas(recipe, window).extent
    is_paged = Pages.of(adapter, extent, schedule.planes).number > 1
    tuning = complete_tuning(adapter, recipe, tuning)
    tuning |= idle_knobs(recipe, uses_subgroups=bool(tuning["subgroups"]), is_paged=is_paged)
    knobs = Knobs(**tuning)

    counters = extent.area * schedule.planes
    order = knobs.band_order or _fitting_order(adapter, schedule, counters)
    parts = tuple(part.first_segment for part in schedule.parts)
    first_segments = parts if order == _ONE_BY_ONE else (FIRST_SEGMENT,)
    bits = knobs.counter_bits or _fitting_bits(adapter, counters // len(first_segments))
    knobs = replace(knobs, band_order=order, counter_bits=bits)

    splits = recipe.sampler == "splitting"
    images = 2 if recipe.formula.is_mirrored and not recipe.is_folded else 1
    iterations = max(1, knobs.step_budget // knobs.steps_between_tests)
    if adapter.is_cpu:
        knobs, iterations = within_loop_limit(program, knobs, iterations, images)

    if splits:
        knobs = replace(knobs, threads_per_core=min(knobs.threads_per_core, MOST_CHAINS_PER_CORE))
    threads = adapter.cores * knobs.threads_per_core
    config = KernelConfig(
        knobs=knobs,
        # A zoom's points are too far apart to gain from strips.
        counters=CounterFormat(bits, 0 if recipe.is_narrow else 3 if bits == 4 else 2, is_paged),
        first_segments=first_segments,
        groups=min(-(-threads // knobs.rough_group_size), MAX_GROUPS),
        most_iterations=iterations,
        checks_wraps=program.is_weighted or splits or recipe.has_trapped_layer,
        images=images,
    )
    while not config.checks_wraps and config.most_added(config.most_iterations) > HEADROOM:
        shorter = config.most_iterations * 3 // 4
        config = replace(config, most_iterations=shorter or 1, checks_wraps=not shorter)
    return config


def complete_tuning(adapter: Adapter, recipe: Recipe, tuning: Tuning) -> dict[str, int]:
    for name, value in tuning.items():
        if value > (limit := limit_of(adapter, name)):
            raise InputError(f"tuning: {name} is {value}, but {adapter.name} allows up to {limit}.")
    return default_tuning(adapter, recipe) | dict(tuning)


def idle_knobs(recipe: Recipe, *, uses_subgroups: bool, is_paged: bool) -> dict[str, int]:
    """Returns the knobs that have no effect here, with the values that the kernels then get."""
    idle: dict[str, int] = {}
    is_weighted = recipe.sampler != "uniform"
    if recipe.sampler == "splitting":
        uses_subgroups = False
        idle |= {"subgroups": 0, "skim_quorum": 0, "walk_quorum": 0, "cells_at_once": 1}
    if is_weighted or is_paged:
        idle |= {"cache_slots": 0, "merge_adds": 0}
    if is_weighted:  # A weight would wrap a narrow field at once.
        idle["counter_bits"] = 32
    if is_weighted or recipe.has_trapped_layer:
        idle["band_order"] = _TOGETHER
    reach = math.hypot(*recipe.center) + recipe.view_radius
    is_zoom_inside_bailout = recipe.is_narrow and reach < 0.999 * recipe.formula.bailout
    may_return = recipe.formula.may_return(recipe.precision)
    if not is_zoom_inside_bailout or may_return or recipe.has_trapped_layer:
        idle["zoom_stride"] = 0
    if not uses_subgroups:
        idle |= {"merge_adds": 0, "zoom_stride": 0, "orbits_under_test": 1}
    return idle


def _fitting_order(adapter: Adapter, schedule: Schedule, counters: int) -> int:
    """Tracing bands one by one keeps more of a huge window in the cache, but repeats some tests."""
    steps = [part.last_step for part in schedule.parts]
    repeats_little = sum(steps) < 1.5 * max(steps, default=0)
    pays = not adapter.is_cpu and counters > 3 * 2**26 and repeats_little
    return _ONE_BY_ONE if pays else _TOGETHER


def _fitting_bits(adapter: Adapter, counters: int) -> int:
    """Narrow counters pay on a GPU once wide ones are far larger than its cache."""
    if adapter.is_cpu or counters <= 2**25:
        return 32
    return 8 if counters <= 2**28 else 4
