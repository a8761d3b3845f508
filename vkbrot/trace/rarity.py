"""Chooses a zoom's sampler by how rare its light is. It belongs to the recipe.

The pilot has a fixed seed and counts exactly, so the choice is the same on every device.
"""

import math
from dataclasses import replace

from vkbrot.gpu.context import Context
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.branching import drawn_seeds, pilot_chains

# Of as many draws as an adaptive plan has cells. With fewer, that plan cannot find the orbits.
_FEWEST_HITS = 200


def choose_sampler(context: Context, stream: Stream, recipe: Recipe) -> str:
    """Counts the wanted orbits that reach the view. `recipe` is the one for splitting."""
    last, scale = recipe.levels[-1], math.sqrt(_head_start(recipe))
    wanted = last._replace(reach=(last.reach[0] * scale, last.reach[1] * scale))
    with pilot_chains(context, stream, recipe) as chains:
        chains.set_levels([(wanted, 1)])
        hits = len(drawn_seeds(chains, 0, replace(recipe, sampler="adaptive").cells))
    return "splitting" if hits < _FEWEST_HITS else "adaptive"


def _head_start(recipe: Recipe) -> float:
    """Returns a factor on the light in favour of the adaptive sampler. Mostly it is about 1.

    A projection that is nearly edge-on hides one part of z, so the orbits in view come from a strip
    of c. An adaptive plan finds that at once, while chains can hardly move across it.
    """
    (a, b, *_), (c, d, *_) = recipe.shown
    squares = a * a + b * b + c * c + d * d
    roundness = 2 * abs(a * d - b * c) / squares if squares else 1
    return max(1, 1 / max(roundness, recipe.span / recipe.formula.source.span))
