"""From a scene and a tuning to the constants of the kernels, inside the device's limits."""

import math
from dataclasses import dataclass

from vkbrot.errors import DeviceError, InputError
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.stream import MAX_GROUPS
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import KNOBS, Tuning
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.route import Route, plan_route

# Old lavapipe silently ends a shader's loops after 65535 passes in all. This leaves room for the
# loops of the cache, and the sums below assume that the compiler unrolls nothing.
_LOOP_PASSES = 56_000
SMOOTH_STEPS = 32  # The latest escape of a smooth cell. Hardly any cell is provably later.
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
    return tuning | {"workgroup_size": min(tuning["workgroup_size"], adapter.max_workgroup_size)}


def exceeded_limit(adapter: Adapter, name: str, value: int) -> int | None:
    """The device's limit on a knob, if this value is above it."""
    limit = {
        "workgroup_size": adapter.max_workgroup_size,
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


def _is_narrow(recipe: Recipe) -> bool:
    return recipe.span < 1 and not any(recipe.projection)


def _radius_of_view(recipe: Recipe) -> float:
    """In the plane, with a margin for rounding."""
    return recipe.pixel * (math.hypot(recipe.width, recipe.height) * 0.51 + 4)


def idle_knobs(recipe: Recipe) -> dict[str, int]:
    """The knobs that a scene has no use for, with the values that the kernels then get."""
    idle: dict[str, int] = {}
    if recipe.sampler == "adaptive":  # Sums count in ones, and a weight would wrap a narrow field.
        idle |= {"cache_slots": 0, "merge_adds": 0, "counter_bits": 32}
    reach = math.hypot(*recipe.center) + _radius_of_view(recipe)
    if not (_is_narrow(recipe) and reach < 0.999 * recipe.bailout):
        idle["zoom_stride"] = 0
    return idle


def scene_constants(recipe: Recipe, route: Route, switches: Switches) -> dict[str, int]:
    is_narrow = _is_narrow(recipe) and switches.specialized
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
        "BANDED": route.is_banded,
        "CYCLES": switches.cycles,
        "COHERENT": switches.coherent,
        "METERED": switches.metered,
    }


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
        self.constants = scene_constants(recipe, route, switches)
        self.constants |= {name.upper(): value for name, value in tuning.items()}

        bits = tuning["counter_bits"] or _fitting_bits(adapter, canvas.extent.area * route.planes)
        self.constants["COUNTER_BITS"] = bits

        images = 2 if recipe.is_mirrored and not recipe.is_folded else 1
        per_add = 0 if bits == 32 else 32 // bits + 1
        per_image = per_add if route.is_banded else 1 + route.planes * (1 + per_add)
        width, skimmed = tuning["vector_width"], tuning["steps_between_tests"]
        walked = tuning["steps_between_votes"] + tuning["zoom_stride"]
        per_sample = (SMOOTH_STEPS + 3) * (2 + width * (1 + images * per_image))
        per_turn = max((skimmed + 6) * (width + 2), (walked + 4) * (1 + images * per_image))
        self.samples_per_thread = min(tuning["samples_per_thread"], _LOOP_PASSES // per_sample)
        self.constants["SAMPLES_PER_THREAD"] = self.samples_per_thread
        self.turns = max(1, min(tuning["step_budget"] // skimmed, _LOOP_PASSES // per_turn - 5))

        threads = adapter.cores * tuning["threads_per_core"]
        self.groups = min(-(-threads // tuning["workgroup_size"]), MAX_GROUPS)
        self.lanes = self.groups * tuning["workgroup_size"] * width
        self._points_per_turn = self.lanes // width * walked * images

    def most_added(self, turns: int) -> int:
        """The most that one dispatch of the rough kernel can add to one counter's total."""
        points = (turns + self.tuning["vector_width"]) * self._points_per_turn
        # A field that is full wraps at once, and also at each wrap of the field below it.
        return points // (2 ** (self.constants["COUNTER_BITS"] % 32) - 1 or 1) + 8
