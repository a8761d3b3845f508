"""From a scene and a tuning to the constants of the kernels, inside the device's limits."""

import math
from dataclasses import dataclass

from vkbrot.errors import DeviceError, InputError
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.stream import MAX_GROUPS
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import KNOBS, Tuning
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.counters import MOST_ROOM
from vkbrot.trace.route import FIRST_LEG, Route, plan_route

# Old lavapipe silently ends a shader's loops after 65535 passes in all. This leaves room for the
# loops of the cache, and the sums below assume that the compiler unrolls nothing.
_LOOP_PASSES = 56_000
SMOOTH_STEPS = 32  # The latest escape of a smooth cell. Hardly any cell is provably later.
_TOGETHER, _ONE_BY_ONE = 1, 2  # The values of band_order.
_FORMULAS = ("mandelbrot", "burning-ship", "tricorn")


@dataclass(frozen=True)
class Switches:
    """What the benchmark turns off, or on. Only `coherent` changes counts: off, c is random."""

    survey: bool = True
    cycles: bool = True
    bands: bool = True
    coherent: bool = True
    specialized: bool = True
    metered: bool = False


def default_tuning(adapter: Adapter) -> dict[str, int]:
    tuning = {name: knob.cpu if adapter.is_cpu else knob.gpu for name, knob in KNOBS.items()}
    return {name: exceeded_limit(adapter, name, value) or value for name, value in tuning.items()}


def exceeded_limit(adapter: Adapter, name: str, value: int) -> int | None:
    """The device's limit on a knob, if this value is above it."""
    limit = {
        "workgroup_size": adapter.max_workgroup_size,
        "rough_group_size": adapter.max_workgroup_size,
        "cache_slots": adapter.max_shared_bytes // 8 - 8,
    }.get(name, value)
    return limit if value > limit else None


def complete_tuning(adapter: Adapter, tuning: Tuning) -> dict[str, int]:
    for name, value in tuning.items():
        if limit := exceeded_limit(adapter, name, value):
            raise InputError(f"tuning: {name} is {value}, but {adapter.name} allows up to {limit}.")
    return default_tuning(adapter) | dict(tuning)


def require_precision(adapter: Adapter, recipe: Recipe) -> None:
    if recipe.precision == "double" and not adapter.has_float64:
        raise DeviceError(
            f"This scene needs double precision, which {adapter.name} lacks. Choose another "
            "--device (a CPU device has it), widen the view, or accept stripes with "
            "--set precision=single."
        )


def _radius_of_view(recipe: Recipe) -> float:
    """In the plane, with a margin for rounding."""
    return recipe.pixel * (math.hypot(recipe.width, recipe.height) * 0.51 + 4)


def idle_knobs(recipe: Recipe) -> dict[str, int]:
    """The knobs that a scene has no use for, with the values that the kernels then get."""
    idle: dict[str, int] = {}
    if recipe.sampler == "adaptive":  # Sums count in ones, and a weight would wrap a narrow field.
        idle |= {"cache_slots": 0, "merge_adds": 0, "counter_bits": 32}
    if recipe.sampler == "adaptive" or any(layer.trapped for layer in recipe.layers):
        idle["band_order"] = _TOGETHER
    reach = math.hypot(*recipe.center) + _radius_of_view(recipe)
    if not (recipe.is_narrow and reach < 0.999 * recipe.bailout):
        idle["zoom_stride"] = 0
    return idle


def scene_constants(recipe: Recipe, route: Route, switches: Switches) -> dict[str, int]:
    is_narrow = recipe.is_narrow and switches.specialized
    is_off_axis = abs(recipe.center[1]) > _radius_of_view(recipe)
    return {
        "FORMULA": _FORMULAS.index(recipe.formula),
        "POWER": recipe.power,
        "BULBS": recipe.has_bulbs,
        "MIRRORED": recipe.is_mirrored,
        "FOLDED": recipe.is_folded,
        "ALIGNED": recipe.rotate % 90 == 0 and switches.specialized,
        "PROJECTED": any(recipe.projection) or not switches.specialized,
        "WEIGHTED": recipe.sampler == "adaptive" or not switches.specialized,
        "NARROW_VIEW": is_narrow,
        "OFF_AXIS": is_narrow and is_off_axis and recipe.is_mirrored,
        "BELOW_AXIS": recipe.center[1] < 0,
        "ODD_SIDES": bool(recipe.width % 2 or recipe.height % 2) or not switches.specialized,
        "SHARERS": recipe.sharers,
        "BANDED": route.is_banded,
        "CYCLES": switches.cycles,
        "COHERENT": switches.coherent,
        "METERED": switches.metered,
    }


def _fitting_order(adapter: Adapter, route: Route, counters: int) -> int:
    """Tracing bands one by one keeps more of a huge window in the cache, but repeats some tests."""
    steps = [part.last_step for part in route.parts]
    pays = not adapter.is_cpu and counters > 3 * 2**26 and sum(steps) < 1.5 * max(steps, default=0)
    return _ONE_BY_ONE if pays else _TOGETHER


def _fitting_bits(adapter: Adapter, counters: int) -> int:
    """Narrow counters pay on a GPU once wide ones are far larger than its cache."""
    return 32 if adapter.is_cpu or counters <= 2**25 else 8 if counters <= 2**28 else 4


class Launch:
    """The shape of the tracing kernels for one window on one device."""

    def __init__(
        self, adapter: Adapter, canvas: Canvas, tuning: Tuning, switches: Switches
    ) -> None:
        recipe = canvas.recipe
        require_precision(adapter, recipe)
        self.tuning = tuning = complete_tuning(adapter, tuning) | idle_knobs(recipe)
        self.route = route = plan_route(recipe.layers, allow_bands=switches.bands)
        self._images = 2 if recipe.is_mirrored and not recipe.is_folded else 1

        counters = canvas.extent.area * route.planes
        order = tuning["band_order"] or _fitting_order(adapter, route, counters)
        parts = [part.first_leg for part in route.parts]
        self.first_legs = parts if order == _ONE_BY_ONE else [FIRST_LEG]
        bits = tuning["counter_bits"] or _fitting_bits(adapter, counters // len(self.first_legs))

        self.constants = scene_constants(recipe, route, switches)
        self.constants |= {name.upper(): value for name, value in tuning.items()}
        self.constants |= {"ON_CPU": adapter.is_cpu, "COUNTER_BITS": bits}
        self.constants["MERGE_ADDS"] &= bits == 32  # It slows adds that must wait for their answer.

        threads = adapter.cores * tuning["threads_per_core"]
        self.groups = min(-(-threads // tuning["rough_group_size"]), MAX_GROUPS)
        self.turns = max(1, tuning["step_budget"] // tuning["steps_between_tests"])
        if not self.constants["WEIGHTED"]:  # Only weighted adds check for wraps.
            self.turns = min(self.turns, MOST_ROOM // self.most_added(1))
        if adapter.is_cpu:
            self._shorten_loops()

    def most_added(self, turns: int) -> int:
        """The most that one dispatch of the rough kernel can add to one counter's total."""
        steps = turns * max(self.tuning["steps_between_votes"], self.tuning["zoom_stride"])
        points = self.groups * self.tuning["rough_group_size"] * steps * self._images
        # A field that is full wraps at once, and also at each wrap of the field below it.
        return points // ((1 << self.constants["COUNTER_BITS"] % 32) - 1 or 1) + 8

    def _shorten_loops(self) -> None:
        tuning, route, bits = self.tuning, self.route, self.constants["COUNTER_BITS"]
        per_add = 0 if bits == 32 else 32 // bits + 1
        per_image = per_add if route.is_banded else 1 + route.planes * (1 + per_add)
        per_point, width = 1 + self._images * per_image, tuning["vector_width"]
        per_sample = (SMOOTH_STEPS + 3) * (2 + width * per_point)
        samples = min(tuning["samples_per_thread"], _LOOP_PASSES // per_sample)
        self.constants["SAMPLES_PER_THREAD"] = samples
        per_skim = (tuning["steps_between_tests"] + 10) * (2 * width + 2)
        per_walk = (tuning["steps_between_votes"] + 4) * per_point + 2 * tuning["zoom_stride"]
        self.turns = min(self.turns, _LOOP_PASSES // (per_skim + per_walk) - 5)
