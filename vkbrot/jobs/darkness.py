"""A film with no counts at all would pass for a success, so its likely cause is named."""

import math
from pathlib import Path

from vkbrot.film.stored import StoredFilm
from vkbrot.formula.probe import STEPS, probe
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe

_TOO_DEEP_A_SPAN = 1e-3
_RARE_ESCAPE = 1000


def warn_if_dark(film: StoredFilm) -> None:
    if warning := darkness_of(film, film.path):
        log.warning("%s", warning)


def darkness_of(film: StoredFilm, name: Path) -> str | None:
    if film.samples and not film.lit_layers.any():
        cause = _likely_cause(film.recipe)
        return f"{name} has no counts at all, so its picture is blank. {cause}"
    if film.samples and not (is_lit := film.lit_layers).all():
        advice = "Check its `escape` and `points`, or raise `samples`."
        return f"Layer {is_lit.argmin()} of {name} has no counts. {advice}"
    return None


def _likely_cause(recipe: Recipe) -> str:
    if math.hypot(*recipe.center) - recipe.view_radius > recipe.formula.bailout:
        return (
            f"The view lies outside the figure, which is within {recipe.formula.bailout:g} of 0. "
            "Check view.center."
        )
    if not recipe.formula.is_classic and (escapes := probe(recipe.formula).escape).size:
        if escapes.min() > STEPS:
            return "No orbit seems to escape. Check `start`, or give a layer `trapped`."
    elif not recipe.formula.is_classic:
        return "Every orbit escapes at its first step. Check `start`, or raise `bailout`."
    if min(layer.escape[0] if layer.escape else 0 for layer in recipe.layers) > _RARE_ESCAPE:
        return "Orbits as long as the layers ask for are rare. Lower `escape`, or raise `samples`."
    if recipe.span < _TOO_DEEP_A_SPAN and recipe.sampler != "splitting":
        return "No sample reached so small a view. Set recipe: 3 and sampler: auto."
    return "No orbit that the layers want passes through the view. Check `view` and `layers`."
