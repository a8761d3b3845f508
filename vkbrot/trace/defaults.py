"""The tuning that a scene gets on a device until a better one is found."""

from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import KNOBS
from vkbrot.scene.recipe import Recipe


def default_tuning(adapter: Adapter, recipe: Recipe) -> dict[str, int]:
    tuning = {name: knob.cpu if adapter.is_cpu else knob.gpu for name, knob in KNOBS.items()}
    if not adapter.is_cpu:
        tuning |= _for_the_scene(recipe)
    return {name: min(value, limit_of(adapter, name)) for name, value in tuning.items()}


def _for_the_scene(recipe: Recipe) -> dict[str, int]:
    """As measured on an H100."""
    if recipe.has_trapped_layer:
        # Neighbouring trapped orbits stay together, so lanes in step merge nearly all their adds.
        return {"walk_quorum": 35, "cells_at_once": 32768, "steps_between_votes": 8}
    if recipe.sampler == "adaptive":
        return {"zoom_stride": 8}
    return {}


def limit_of(adapter: Adapter, knob: str) -> int:
    """The highest value of a knob that the device allows."""
    return {
        "workgroup_size": adapter.max_workgroup_size,
        "rough_group_size": adapter.max_workgroup_size,
        "cache_slots": adapter.max_shared_bytes // 8 - 8,
        "subgroups": int(adapter.has_subgroups),
    }.get(knob, 2**32)
