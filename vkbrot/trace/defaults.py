"""The tuning that a scene gets on a device until a better one is found."""

from vkbrot.formula.named import name_of
from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import KNOBS
from vkbrot.scene.recipe import Recipe

_MOST_OPERATIONS = {"light": 20, "medium": 64}  # In a step. Any more are "heavy".
_LONGEST_SHORT_ORBIT = 2500
_SOONEST_PARTING = 10  # Neighbouring orbits that escape before this step mostly share pixels.
_OPERATIONS_IN_A_BLOCK = 1024

# As measured on an H200. Steps past an escape are wasted, so short orbits and costly steps want
# short blocks. Long orbits want their lanes refilled early.
_UNMERGED = {"merge_adds": 0, "cells_at_once": 32768}
_REFILLED = {"merge_adds": 0, "skim_quorum": 85, "threads_per_core": 4096}
_BY_GROUP = {
    "light-short": {"steps_between_tests": 16, "cells_at_once": 32768},
    "medium-short": _UNMERGED | {"steps_between_tests": 8},
    "heavy-short": _UNMERGED | {"steps_between_tests": 4},
    "light-long": _UNMERGED,
    "medium-long": _REFILLED,
    "heavy-long": _REFILLED | {"steps_between_tests": 4},
}
# Upper limits, by what their compilers make of the kernels. AMD's spills nothing, so it has none.
_BY_VENDOR: dict[str | None, dict[str, int]] = {
    "Intel": {"zoom_stride": 0},  # Any plot block spills registers.
    # An exact operation may be a call there, so long blocks may only make the code large.
    "Apple": {"zoom_stride": 0, "steps_between_tests": 16, "vector_width": 1},
}


def group_of(recipe: Recipe) -> str | None:
    """Tells how costly the formula's step is, and how long its orbits are.

    z^2 + c is in no group, since the bulbs spare it most of its long tests.
    """
    if name_of(recipe.formula.step) == ("mandelbrot", 2):
        return None
    operations = recipe.formula.step_value("single").cost
    cost = next((word for word, most in _MOST_OPERATIONS.items() if operations <= most), "heavy")
    return f"{cost}-{'short' if recipe.longest_orbit <= _LONGEST_SHORT_ORBIT else 'long'}"


def default_tuning(adapter: Adapter, recipe: Recipe) -> dict[str, int]:
    tuning = {name: knob.cpu if adapter.is_cpu else knob.gpu for name, knob in KNOBS.items()}
    limits = [{name: limit_of(adapter, name) for name in KNOBS}]
    if recipe.sampler == "splitting":
        on_a_cpu = {"steps_between_votes": 4, "threads_per_core": 128}
        tuning |= on_a_cpu if adapter.is_cpu else {"threads_per_core": 1024}
    else:
        limits.append(_limits_for_a_costly_formula(recipe, tuning["steps_between_tests"]))
        if not adapter.is_cpu:
            tuning |= _for_the_scene(recipe)
            limits.append(_BY_VENDOR.get(adapter.vendor, {}))
    return {k: min(value, *(x.get(k, value) for x in limits)) for k, value in tuning.items()}


def _for_the_scene(recipe: Recipe) -> dict[str, int]:
    if recipe.has_trapped_layer:
        # Neighbouring trapped orbits stay together, so lanes in step merge nearly all their adds.
        return {"walk_quorum": 35, "cells_at_once": 32768, "steps_between_votes": 8}
    if recipe.sampler == "adaptive":
        return {"zoom_stride": 8}
    if group := group_of(recipe):
        return _BY_GROUP[group]
    soonest_escape = min(layer.escape[0] for layer in recipe.layers if layer.escape)
    return {"merge_adds": int(soonest_escape < _SOONEST_PARTING)}


def _limits_for_a_costly_formula(recipe: Recipe, steps_in_a_block: int) -> dict[str, int]:
    """A block's steps are written out, which would take long to compile and gain nothing."""
    cost = max(1, recipe.formula.step_value(recipe.precision).cost)
    if recipe.formula.is_classic or cost * steps_in_a_block <= _OPERATIONS_IN_A_BLOCK:
        return {}
    steps = max(4, 1 << (max(1, _OPERATIONS_IN_A_BLOCK // cost).bit_length() - 1))
    return {"steps_between_tests": steps, "vector_width": 1, "zoom_stride": 0}


def limit_of(adapter: Adapter, knob: str) -> int:
    """Returns the highest value of a knob that the device allows."""
    return {
        "workgroup_size": adapter.max_workgroup_size,
        "rough_group_size": adapter.max_workgroup_size,
        "cache_slots": adapter.max_shared_bytes // 8 - 8,
        "subgroups": int(adapter.has_subgroups),
    }.get(knob, 2**32)
