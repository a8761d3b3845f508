"""Scenes of one kind are held back by the same thing, and so want the same tuning."""

from vkbrot.scene.recipe import Recipe
from vkbrot.trace.histogram import BYTES_PER_COUNTER
from vkbrot.trace.windows import memory_for

_DEEP_STEPS = 50_000
_POSTER_COUNTERS = 2**25


def kind_of(recipe: Recipe) -> str:
    if recipe.longest_orbit > _DEEP_STEPS:
        words = ["deep"]
    elif recipe.sampler == "adaptive":
        words = ["zoom"]
    elif memory_for(recipe, recipe.picture) > _POSTER_COUNTERS * BYTES_PER_COUNTER:
        words = ["poster"]
    else:
        words = ["screen"]
    formula = recipe.formula
    words += ["trapped"] * recipe.has_trapped_layer
    words += ["projected"] * any(recipe.projection)
    words += [formula.name] * (formula.name != "mandelbrot")
    words += [f"power{formula.power}"] * (formula.power != 2)
    words += ["double"] * (recipe.precision == "double")
    return "-".join(words)
