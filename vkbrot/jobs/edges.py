"""Light from the edge of the source ends in straight edges in the picture, so it is warned of."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from vkbrot.formula.formula import Source
from vkbrot.formula.probe import STEPS, probe
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe

_MOST_SCENES = 4
_MOST_LIGHT = 0.02
_FEWEST_POINTS = 1000


def warn_of_edges(scenes: Iterable[Scene]) -> None:
    """Of a batch, only the first few formulas are looked at."""
    by_formula = {scene.to_recipe().formula: scene for scene in islice(scenes, 100)}
    for scene in islice(by_formula.values(), _MOST_SCENES):
        if (fraction := light_from_the_edge(scene.to_recipe())) > _MOST_LIGHT:
            log.warning(
                "%s: %.0f%% of a layer's light comes from the edge of `source`, which may show as "
                "straight edges. Widen source.span, or raise the layer's least `escape`.",
                *(scene.name, 100 * fraction),
            )
            return


def light_from_the_edge(recipe: Recipe) -> float:
    """As a fraction, in the layer with the most."""
    formula = recipe.formula
    is_classic = formula.is_classic and formula.start_number == formula.start.value == (0, 0)
    if is_classic and formula.bailout == 2 and formula.source == Source():
        return 0.0  # There, c itself has escaped.
    found = probe(formula)
    offsets = np.hypot(found.re - recipe.center[0], found.im - recipe.center[1])
    is_in_view = (offsets < recipe.view_radius) | any(recipe.projection)
    fractions = [0.0]
    for layer in recipe.layers:
        least, most = layer.escape or (STEPS + 1, STEPS + 1)
        is_wanted = (found.escape >= least) & (
            found.escape <= min(most, STEPS + bool(layer.trapped))
        )
        shown = (
            is_in_view
            & is_wanted
            & (found.step >= layer.points[0])
            & (found.step <= layer.points[1])
        )
        if shown.sum() >= _FEWEST_POINTS:
            fractions.append(float(found.is_from_the_edge[shown].mean()))
    return max(fractions)
