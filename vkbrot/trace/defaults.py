"""The tuning that a scene gets on a device until a better one is found."""

from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import KNOBS
from vkbrot.scene.recipe import Recipe

_OPERATIONS_IN_A_BLOCK = 1024
# By what their compilers make of the kernels. AMD's spills nothing, so it needs no entry.
_BY_VENDOR: dict[str | None, dict[str, int]] = {
    "Intel": {"zoom_stride": 0},  # Any plot block spills registers.
    # Each exact operation is a call there, so long written-out blocks only make the code large.
    "Apple": {"zoom_stride": 0, "steps_between_tests": 16, "vector_width": 1},
}


def default_tuning(adapter: Adapter, recipe: Recipe) -> dict[str, int]:
    tuning = {name: knob.cpu if adapter.is_cpu else knob.gpu for name, knob in KNOBS.items()}
    if recipe.sampler == "splitting":
        on_a_gpu = {"threads_per_core": 1024, "steps_between_tests": 16}
        tuning |= (
            {"steps_between_votes": 4, "threads_per_core": 128} if adapter.is_cpu else on_a_gpu
        )
    elif not adapter.is_cpu:
        tuning |= _for_the_scene(recipe) | _BY_VENDOR.get(adapter.vendor, {})
    tuning |= _for_a_costly_formula(recipe, tuning)
    return {name: min(value, limit_of(adapter, name)) for name, value in tuning.items()}


def _for_the_scene(recipe: Recipe) -> dict[str, int]:
    """As measured on an H100."""
    if recipe.has_trapped_layer:
        # Neighbouring trapped orbits stay together, so lanes in step merge nearly all their adds.
        return {"walk_quorum": 35, "cells_at_once": 32768, "steps_between_votes": 8}
    if recipe.sampler == "adaptive":
        return {"zoom_stride": 8}
    return {}


def _for_a_costly_formula(recipe: Recipe, tuning: dict[str, int]) -> dict[str, int]:
    """A block's steps are written out, which would take long to compile and gain nothing."""
    cost = max(1, recipe.formula.step_value(recipe.precision).cost)
    is_unrolled = recipe.sampler != "splitting" and not recipe.formula.is_classic
    if not is_unrolled or cost * tuning["steps_between_tests"] <= _OPERATIONS_IN_A_BLOCK:
        return {}
    steps = max(4, 1 << (max(1, _OPERATIONS_IN_A_BLOCK // cost).bit_length() - 1))
    return {"steps_between_tests": steps, "vector_width": 1, "zoom_stride": 0}


def limit_of(adapter: Adapter, knob: str) -> int:
    """The highest value of a knob that the device allows."""
    return {
        "workgroup_size": adapter.max_workgroup_size,
        "rough_group_size": adapter.max_workgroup_size,
        "cache_slots": adapter.max_shared_bytes // 8 - 8,
        "subgroups": int(adapter.has_subgroups),
    }.get(knob, 2**32)
