"""A view for formulas that come with none. It decides counts, so all hosts must settle the same."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula.formula import Formula
from vkbrot.formula.probe import STEPS, Probe, probe
from vkbrot.formula.tree import Point

_MOST_PROBES = 6
_LONG_ENOUGH = (
    12,
    4,
    2,
)  # Short orbits are a wide haze, so they count only if there are no others.
_FEWEST_POINTS = 500
_MARGIN = 1.25


def view_for(formulas: Sequence[Formula], *, shows_trapped: bool) -> tuple[Point, float]:
    """The centre and the span of a square that holds the figures of all."""
    distinct = list(dict.fromkeys(formulas))
    places = np.linspace(0, len(distinct) - 1, min(len(distinct), _MOST_PROBES)).astype(int)
    boxes = np.array([_box_of(distinct[place], shows_trapped) for place in places], np.float64)
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    span = float(f"{max(_MARGIN * (high - low).max(), 1e-3):.2g}")
    digits = 2 - int(f"{span:e}".partition("e")[2])
    re, im = (round(part, digits) + 0.0 for part in ((low + high) / 2).tolist())
    return (re, im), span


def _box_of(formula: Formula, shows_trapped: bool) -> tuple[Point, Point]:
    """The lower and the upper corner."""
    found = probe(formula)
    shown = _shown_points(found, shows_trapped)
    if not shown.any():
        return (-formula.bailout,) * 2, (formula.bailout,) * 2
    re, im = found.re[shown], found.im[shown]
    (left, right), (bottom, top) = (
        _extent(re),
        _extent(np.append(im, -im) if formula.is_mirrored else im),
    )
    return (left, bottom), (right, top)


def _extent(values: NDArray[np.float32]) -> Point:
    """All but a hundredth on each side, and not much more than all but a tenth."""
    ordered = np.sort(values).tolist()
    low, high, inner_low, inner_high = (
        ordered[place]
        for part in (100, 10)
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
