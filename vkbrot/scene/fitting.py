"""`view: fit`: the view that a figure fills. It decides counts, so all hosts must find the same."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula.probe import STEPS, probe
from vkbrot.formula.tree import Point
from vkbrot.scene import framing
from vkbrot.scene.recipe import Recipe, cos_and_sin

_SIDE = 96  # The side of the probe's grid. It is large since few orbits draw a figure's tips.
_LEAST_ESCAPES = (6, 4, 2)  # Short orbits are a wide haze, so they count only if no others do.
_FEWEST_POINTS = 500
_CELLS = 48  # Along each side of the grid on which the points are counted.
_FEWEST_IN_A_CELL = 5
_FAINTEST = 25  # A cell counts as visible unless a bright cell has this many times its points.
_BULK = 50  # However faint they are, only one point in this many may be left out on a side.
_MARGIN = 1.1


def fitted_view(recipes: Sequence[Recipe], center: Point | None) -> tuple[Point, float]:
    """Finds the span, and the centre unless it is given, that show all these figures."""
    corners = [_corners_of(recipe) for recipe in recipes]
    if center is None:
        across = _turned(np.hstack(corners), recipes[0].rotate)
        middle = (across.min(axis=1) + across.max(axis=1)) / 2
        center = tuple(_turned(middle, -recipes[0].rotate).tolist())
        center = framing.rounded_center(center, _span_round(center, recipes, corners))
    return center, float(f"{_span_round(center, recipes, corners):.3g}")


def _span_round(
    center: Point, recipes: Sequence[Recipe], corners: Sequence[NDArray[np.float64]]
) -> float:
    spans = [1e-3]
    for recipe, points in zip(recipes, corners, strict=True):
        reaches = np.abs(_turned(points - np.array(center)[:, None], recipe.rotate)).max(axis=1)
        spans += (2 * _MARGIN * reaches * recipe.shorter_side / recipe.trim).tolist()
    return max(spans)


def _turned(points: NDArray[np.float64], degrees: float) -> NDArray[np.float64]:
    """Converts points from re and im to the picture's right and up."""
    (cos, sin), (re, im) = cos_and_sin(degrees), points
    return np.array([cos * re + sin * im, cos * im - sin * re])


def _corners_of(recipe: Recipe) -> NDArray[np.float64]:
    """Returns the re and im of the corners of a box round the figure, upright in the picture."""
    points = _turned(_figure_of(recipe), recipe.rotate)
    # The second grid lies round the figure, and so is finer.
    shown = np.hstack([_visible(_visible(points)), [framing.extent(x, _BULK) for x in points]])
    right, up = np.transpose([shown.min(axis=1), shown.max(axis=1)])
    return _turned(np.array([np.repeat(right, 2), np.tile(up, 2)]), -recipe.rotate)


def _figure_of(recipe: Recipe) -> NDArray[np.float64]:
    """Returns the re and the im at which the picture shows a probe's points."""
    formula = recipe.formula
    source = min(formula.source, framing.source_round(formula, recipe.layers), key=lambda x: x.span)
    found = probe(replace(formula, source=source), _SIDE)
    counted = np.any([framing.counted_by(layer, found) for layer in recipe.layers], axis=0)
    # An orbit's last points are on their way out, and only thicken the haze.
    is_lingering = (found.escape > STEPS) | (found.step + 1 < found.escape)
    wanted = [counted & is_lingering, counted, found.escape <= STEPS]
    choices = (x & (found.escape >= least) for x in wanted for least in _LEAST_ESCAPES)
    shown = next((x for x in choices if x.sum() >= _FEWEST_POINTS), found.step > 0)
    if not shown.any():
        return np.array([[-formula.bailout, formula.bailout]] * 2)
    points = np.array([found.re[shown], found.im[shown], *found.c[:, found.orbit[shown]]], float)
    if recipe.formula.is_mirrored:
        points = np.hstack([points, points * [[1], [-1], [1], [-1]]])
    return np.array([sum(map(np.multiply, weights, points)) for weights in recipe.shown])


def _visible(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Keeps the points that lie densely enough to be seen: a thin ray, but not a wide haze."""
    low, high = points.min(axis=1, keepdims=True), points.max(axis=1, keepdims=True)
    # From the middle outwards, so that a mirrored figure stays one.
    offsets = (points - (low + high) / 2) / max((high - low).max(), 1e-30)
    column, row = np.rint(offsets * _CELLS).astype(int) + _CELLS // 2
    cells = row * (_CELLS + 1) + column
    neighbours = np.bincount(cells)[cells]
    bright = np.sort(neighbours)[3 * len(cells) // 4]
    is_seen = (neighbours * _FAINTEST >= bright) & (neighbours >= min(bright, _FEWEST_IN_A_CELL))
    return points[:, is_seen]
