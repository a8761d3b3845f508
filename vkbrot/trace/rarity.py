"""Chooses a zoom's sampler by how rare its light is. It belongs to the recipe.

The pilot has a fixed seed and counts exactly, so the choice is the same on every device.
"""

from dataclasses import replace

from vkbrot.gpu.context import Context
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.branching import drawn_seeds, pilot_chains

# Of as many draws as an adaptive plan has cells. With fewer, that plan cannot find the orbits.
_FEWEST_HITS = 200


def choose_sampler(context: Context, stream: Stream, recipe: Recipe) -> str:
    """Counts the wanted orbits that reach the view. `recipe` is the one for splitting."""
    with pilot_chains(context, stream, recipe) as chains:
        chains.set_levels([(recipe.levels[-1], 1)])
        hits = len(drawn_seeds(chains, 0, replace(recipe, sampler="adaptive").cells))
    return "splitting" if hits < _FEWEST_HITS else "adaptive"
