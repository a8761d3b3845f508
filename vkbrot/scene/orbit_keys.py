"""A start, a source and a bailout for formulas that come with none.

They decide counts, so all hosts must settle the same. The defaults stay wherever they serve.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from vkbrot.formula.formula import Formula, Source
from vkbrot.formula.growth import only_grows
from vkbrot.formula.probe import STEPS, probe, stays
from vkbrot.formula.tree import Point
from vkbrot.scene import formulas, framing
from vkbrot.scene.recipe import Selection

DEFAULTS = {"start": (0, 0), "source.span": 4, "bailout": 2, "source.center": (0, 0)}
MOST_LIGHT_FROM_THE_EDGE = 0.02

# The critical points of the usual formulas, such as Nova, z - z^3, z*log(z), sin(z), z + c/z and
# z^2 + c/z^2.
_CRITICAL_POINTS: tuple[Point | str, ...] = (
    *((1.0, 0.0), (-1.0, 0.0), (0.5, 0.0), "2/3", "sqrt(1/3)", "exp(-1)", "pi/2"),
    *("sqrt(c)", "sqrt(sqrt(c))"),
)
_OTHER_STARTS = ("c", (1.0, 0.0), (0.5, 0.0), (0.5, 0.5))
_SPANS = sorted([6.0, 12.0, 24.0, *(2.0**n for n in range(-4, 10))])
# Spans of the source and bailouts with which to look for any orbits at all.
_SCALES = ((4, 2), (16, 2), (16, 16), (0.5, 2), (128, 2), (128, 128), (0.03125, 2))
_PERIODIC = frozenset({"exp", "sin", "cos", "tan", "sinh", "cosh", "tanh"})
_SPAN_OF_A_PERIOD = 8.0  # A figure that repeats for ever is cut off by any source.
_LARGEST_BAILOUT = 512.0
# Orbits that drift off, as those of z + c do, fill any bailout. We take them to be drifting if they
# still fill it at this many spans of the source.
_DRIFT, _BAILOUT_OF_A_DRIFT = 8, 8.0
_AT_A_POLE = 1e9
_FEWEST_ORBITS = 8
_FEWEST_POINTS = 1000
_RIM, _MOST_LIGHT_AT_THE_RIM = 0.5, 0.02  # The rim starts at this part of the bailout's square.
_MOST_FALSE_ESCAPES = 0.1
_WITNESSES = [np.array([0.3137, -0.8291]), np.array([0.4713, 0.1579])]  # Two values of c.


def settled(
    group: Sequence[Formula], layers: Sequence[Selection], keys: Collection[str]
) -> dict[str, Any] | None:
    """Chooses values of these keys for a whole group. Returns None if no start gives orbits."""
    if not (values := _with_orbits(group, layers, keys)):
        return _with_no_figure(group, keys)
    best, may_rise, may_narrow = dict(values), "bailout" in keys, bool(unusual(values))
    while True:
        tried = [_with(formula, values) for formula in group]
        if has_orbits := any(_has_orbits(formula, layers) for formula in tried):
            best = dict(values)
        if may_rise and any(map(_is_cut_off, tried)):
            may_rise = values["bailout"] < min(_DRIFT * tried[0].source.span, _LARGEST_BAILOUT)
            values["bailout"] = 2 * values["bailout"] if may_rise else _BAILOUT_OF_A_DRIFT
        elif may_narrow:
            values, may_narrow = values | _source_of_the_orbits(group, layers, values), False
        elif (span := _wider(tried[0], keys)) and (
            any(_has_edges(x, layers) for x in tried) if has_orbits else _is_bounded(tried[0])
        ):
            values["source.span"] = span
        else:
            return best


def unusual(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value != DEFAULTS[key]}


def _with(formula: Formula, values: dict[str, Any]) -> Formula:
    if "start" in values:
        formula = replace(formula, start=formulas.read_start(values["start"], frozenset()))
    center, span = formula.source
    source = Source(values.get("source.center", center), values.get("source.span", span))
    return replace(formula, source=source, bailout=values.get("bailout", formula.bailout))


def _with_orbits(
    group: Sequence[Formula], layers: Sequence[Selection], keys: Collection[str]
) -> dict[str, Any] | None:
    """Returns the first values with which a probe finds orbits that the layers want."""
    starts = _starts_for(group) if "start" in keys else [None]
    for start, scale in ((start, scale) for start in starts for scale in _SCALES):
        values = {
            key: x
            for key, x in zip(DEFAULTS, (start, *map(float, scale), (0.0, 0.0)), strict=True)
            if key in keys
        }
        if any(_has_orbits(_with(formula, values), layers) for formula in group):
            return values
    return None


def _with_no_figure(group: Sequence[Formula], keys: Collection[str]) -> dict[str, Any] | None:
    """Chooses values for formulas with no long orbits.

    Short orbits still draw something, and a bailout that was given may be passed only rarely.
    """
    plain = {key: value for key, value in DEFAULTS.items() if key in keys}
    if "start" not in keys:
        return plain
    for start in _starts_for(group):
        escapes = np.hstack([probe(_with(x, {"start": start})).escapes for x in group])
        if "bailout" not in keys or ((escapes > 1) & (escapes <= STEPS)).any():
            return plain | {"start": start}
    return None


def _source_of_the_orbits(
    group: Sequence[Formula], layers: Sequence[Selection], values: dict[str, Any]
) -> dict[str, Any]:
    """Chooses a source that wastes few samples, unless the scene gives its own."""
    if not {"source.span", "source.center"} <= values.keys():
        return {}
    tried = [_with(formula, values) for formula in group]
    sources = [framing.source_round(x, layers) for x in tried]
    corners = np.array([np.add(x.center, way * x.span / 2) for x in sources for way in (-1, 1)])
    low, high = corners.min(axis=0), corners.max(axis=0)
    span = next((span for span in _SPANS if span > 1.2 * (high - low).max()), np.inf)
    if span >= values["source.span"]:
        return {}
    center = framing.rounded_center(tuple(((low + high) / 2).tolist()), 10 * span)
    return {"source.center": center, "source.span": span}


def _starts_for(group: Sequence[Formula]) -> Iterator[Point | str]:
    """Yields starts to try: 0, then critical points, which give a formula's Mandelbrot set."""
    critical = (x for x in _CRITICAL_POINTS if _is_critical(group[0], x))
    for start in chain([(0.0, 0.0)], critical, _OTHER_STARTS):
        if any(_depends_on_c(_with(formula, {"start": start})) for formula in group):
            yield start


def _is_critical(formula: Formula, point: Point | str) -> bool:
    """Tells whether a step takes the point's neighbours on both sides to the same place."""
    c, nudge = [np.repeat(part[0], 2) for part in _WITNESSES], np.array([1e-5, -1e-5])
    re, *rest = _with(formula, {"start": point}).first(c)
    with np.errstate(all="ignore"):
        after = formula.next([re + nudge, *rest], c)
    return all(abs(part[0] - part[1]) < 1e-10 for part in after[:2])


def _depends_on_c(formula: Formula) -> bool:
    """Tells whether the start is neither a pole nor a point that the orbits cannot leave."""
    with np.errstate(all="ignore"):
        z = formula.next(formula.first(_WITNESSES), _WITNESSES)
        if not np.abs(z).max() < _AT_A_POLE:
            return False
        z = formula.next([np.clip(x, -formula.bailout, formula.bailout) for x in z], _WITNESSES)
    return any(part[0] != part[1] for part in z)


def _has_orbits(formula: Formula, layers: Sequence[Selection]) -> bool:
    return bool(framing.long_orbits(formula, layers).sum() >= _FEWEST_ORBITS)


def _wider(formula: Formula, keys: Collection[str]) -> float | None:
    """Returns the next span to try, if the source may grow."""
    most = _SPAN_OF_A_PERIOD if formula.step.kinds & _PERIODIC else np.inf
    spans = (span for span in _SPANS if formula.source.span < span <= most)
    return next(spans, None) if "source.span" in keys else None


def _is_bounded(formula: Formula) -> bool:
    """Tells whether far orbits only grow, in which case some source holds the whole figure."""
    return only_grows(formula.step, dict(formula.parameters), 1e5, 1e3)


def _has_edges(formula: Formula, layers: Sequence[Selection]) -> bool:
    circle = framing.circle_round(formula, layers)
    return light_from_the_edge(formula, layers, circle) > MOST_LIGHT_FROM_THE_EDGE


def light_from_the_edge(
    formula: Formula, layers: Sequence[Selection], circle: tuple[Point, float]
) -> float:
    """Returns the largest share of a layer's light in a circle that is from the source's edge."""
    found, ((re, im), radius) = probe(formula), circle
    is_inside = (found.re - re) ** 2 + (found.im - im) ** 2 < radius * radius
    shown = (is_inside & framing.counted_by(layer, found) for layer in layers)
    parts = (found.is_from_the_edge[x].sum() / x.sum() for x in shown if x.sum() >= _FEWEST_POINTS)
    return float(max(parts, default=0))


def _is_cut_off(formula: Formula) -> bool:
    """Tells whether the figure reaches the bailout, and many orbits past it would have stayed."""
    found = probe(formula)
    is_long = (found.escape >= framing.LONG_ORBIT) & (found.escape <= STEPS)
    is_at_the_rim = found.re**2 + found.im**2 > _RIM * formula.bailout**2
    if (is_long & is_at_the_rim).sum() <= _MOST_LIGHT_AT_THE_RIM * is_long.sum():
        return False
    is_long = (found.escapes >= framing.LONG_ORBIT) & (found.escapes <= STEPS)
    has_stayed = stays(replace(formula, bailout=4 * formula.bailout), found, is_long, 6)
    return bool(has_stayed.sum() > _MOST_FALSE_ESCAPES * is_long.sum())
