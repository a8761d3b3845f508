"""Scenes of one kind are held back by the same thing, and so want the same tuning."""

import hashlib

from vkbrot.formula.named import name_of
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.defaults import group_of
from vkbrot.trace.histogram import BYTES_PER_COUNTER
from vkbrot.trace.windows import memory_for

_DEEP_STEPS = 50_000
_POSTER_COUNTERS = 2**25


def kind_of(recipe: Recipe) -> str:
    return _kind(recipe, group_of(recipe))


def stored_kinds_of(recipe: Recipe) -> tuple[str, ...]:
    """Lists the kinds whose tunings apply to a scene. Version 0.1 stored one for each formula."""
    code = hashlib.sha256(repr(recipe.formula.step).encode()).hexdigest()[:6]
    name, power = name_of(recipe.formula.step) or (f"formula{code}", 2)
    words = [name] * (name != "mandelbrot") + [f"power{power:g}"] * (power != 2)
    return (_kind(recipe, "-".join(words)), kind_of(recipe)) if words else (kind_of(recipe),)


def _kind(recipe: Recipe, formula: str | None) -> str:
    if recipe.sampler == "splitting":
        words = ["splitting"]
    elif recipe.longest_orbit > _DEEP_STEPS:
        words = ["deep"]
    elif recipe.sampler == "adaptive":
        words = ["zoom"]
    elif memory_for(recipe, recipe.picture) > _POSTER_COUNTERS * BYTES_PER_COUNTER:
        words = ["poster"]
    else:
        words = ["screen"]
    words += ["trapped"] * recipe.has_trapped_layer
    words += ["projected"] * any(recipe.projection)
    words += [formula] if formula else []
    words += [recipe.precision] * (recipe.precision != "single")
    return "-".join(words)
