"""A view for formulas that come with none. It decides counts, so all hosts must settle the same."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula.formula import Formula, Source
from vkbrot.formula.probe import STEPS, Probe, probe
from vkbrot.formula.tree import Point
from vkbrot.scene.recipe import Selection

LONG_ORBIT = 5

_LONG_ENOUGH = (12, 4, 2)  # Short orbits are a wide haze, so they count only if no others do.
_FEWEST_POINTS = 500
_MARGIN = 1.25


def view_for(formulas: Sequence[Formula], layers: Sequence[Selection]) -> tuple[Point, float]:
    """Finds the centre and span of a square that holds all these figures, with a margin."""
    shows_trapped = all(layer.trapped for layer in layers)
    boxes = np.array([_box_of(formula, shows_trapped) for formula in formulas], np.float64)
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    span = float(f"{max(_MARGIN * (high - low).max(), 1e-3):.2g}")
    return rounded_center(tuple(((low + high) / 2).tolist()), span), span


def rounded_center(center: Point, span: float) -> Point:
    """Rounds a centre to the digits that a view of this span needs."""
    digits = 2 - int(f"{span:e}".partition("e")[2])
    return round(center[0], digits) + 0.0, round(center[1], digits) + 0.0


def circle_round(formula: Formula, layers: Sequence[Selection]) -> tuple[Point, float]:
    """Returns the centre and the radius of the circle through the corners of a formula's view."""
    center, span = view_for([formula], layers)
    return center, 0.7 * span


def long_orbits(formula: Formula, layers: Sequence[Selection]) -> NDArray[np.bool_]:
    """Tells which of a probe's orbits last long enough to draw a figure in these layers."""
    escapes, shows_trapped = probe(formula).escapes, any(layer.trapped for layer in layers)
    return (escapes >= LONG_ORBIT) & ((escapes <= STEPS) | shows_trapped)


def source_round(formula: Formula, layers: Sequence[Selection]) -> Source:
    """Finds the smallest square that holds the long orbits' c and keeps the formula's mirror."""
    if not (is_wanted := long_orbits(formula, layers)).any():
        return formula.source
    re, im = probe(formula).c[:, is_wanted].tolist()
    im += [-x for x in im] if formula.is_mirrored else []
    span = max(max(re) - min(re), max(im) - min(im)) + formula.source.span / 16
    return Source(((min(re) + max(re)) / 2, (min(im) + max(im)) / 2), span)


def counted_by(layer: Selection, found: Probe) -> NDArray[np.bool_]:
    """Tells which of a probe's points a layer counts."""
    least, most = layer.escape or (STEPS + 1, STEPS + 1)
    is_wanted = (found.escape >= least) & (found.escape <= min(most, STEPS + bool(layer.trapped)))
    return is_wanted & (found.step >= layer.points[0]) & (found.step <= layer.points[1])


def _box_of(formula: Formula, shows_trapped: bool) -> tuple[Point, Point]:
    """Returns the lower left and upper right corners of the figure's box."""
    found = probe(formula)
    shown = _shown_points(found, shows_trapped)
    if not shown.any():
        return (-formula.bailout,) * 2, (formula.bailout,) * 2
    re, im = found.re[shown], found.im[shown]
    (left, right), (bottom, top) = (
        extent(re),
        extent(np.append(im, -im) if formula.is_mirrored else im),
    )
    return (left, bottom), (right, top)


def extent(values: NDArray[np.floating], rarest: int = 100) -> Point:
    """Returns the range of the values without their outliers.

    It drops one in `rarest` on each side, and is never much wider than the range that drops a
    tenth.
    """
    ordered = np.sort(values).tolist()
    low, high, inner_low, inner_high = (
        ordered[place]
        for part in (rarest, 10)
        for place in (len(ordered) // part, -1 - len(ordered) // part)
    )
    slack = inner_high - inner_low
    return max(low, inner_low - slack), min(high, inner_high + slack)


def _shown_points(found: Probe, shows_trapped: bool) -> NDArray[np.bool_]:
    is_trapped = found.escape > STEPS
    is_lingering = ~is_trapped & (3 * found.step <= 2 * found.escape)  # Not yet on its way out.
    choices = [is_trapped] * shows_trapped + [
        is_lingering & (found.escape >= n) for n in _LONG_ENOUGH
    ]
    return next((x for x in choices if x.sum() >= _FEWEST_POINTS), found.step > 0)
