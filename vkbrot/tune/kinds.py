"""Scenes of one kind are held back by the same thing, and so want the same tuning."""

import hashlib

from vkbrot.formula.named import name_of
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.histogram import BYTES_PER_COUNTER
from vkbrot.trace.windows import memory_for

_DEEP_STEPS = 50_000
_POSTER_COUNTERS = 2**25


def kind_of(recipe: Recipe) -> str:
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
    code = hashlib.sha256(repr(recipe.formula.step).encode()).hexdigest()[:6]
    name, power = name_of(recipe.formula.step) or (f"formula{code}", 2)
    words += [name] * (name != "mandelbrot")
    words += [f"power{power:g}"] * (power != 2)
    words += [recipe.precision] * (recipe.precision != "single")
    return "-".join(words)
