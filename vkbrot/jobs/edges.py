"""A source that was given may cut the figure off in straight edges, so that is warned of."""

from collections.abc import Iterable
from itertools import islice

from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.orbit_keys import MOST_LIGHT_FROM_THE_EDGE, light_from_the_edge

_MOST_SCENES = 4


def warn_of_edges(scenes: Iterable[Scene]) -> None:
    """Warns if a source cuts the figure off. In a batch it tries only the first few formulas."""
    by_formula = {x.to_recipe().formula: x for x in islice(scenes, 100) if _has_its_own_source(x)}
    for formula, scene in islice(by_formula.items(), _MOST_SCENES):
        recipe = scene.to_recipe()
        circle = recipe.center, float("inf") if any(recipe.projection) else recipe.view_radius
        if (part := light_from_the_edge(formula, recipe.layers, circle)) > MOST_LIGHT_FROM_THE_EDGE:
            log.warning(
                "%s: %.0f%% of a layer's light comes from the edge of `source`, which may show as "
                "straight edges. Widen source.span, or raise the layer's least `escape`.",
                *(scene.name, 100 * part),
            )
            return


def _has_its_own_source(scene: Scene) -> bool:
    return scene.gives("source.span") and "source.span" not in scene.origin.settled
