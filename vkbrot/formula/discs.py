"""Bounds where a formula takes discs of z, of the previous z and of c, rounding included.

Each part of the formula is bounded by its value at the discs' centres, plus a term that is linear
in the offsets from them, plus a rest. Keeping the linear term apart lets it cancel, as it does in
the orbits themselves. The bound only saves work, so it need not be exact, only never too small.
"""

from collections.abc import Mapping
from typing import NamedTuple

from vkbrot.formula.line import HUGE, Real
from vkbrot.formula.slopes import slope_of
from vkbrot.formula.tree import FOLDS, PREVIOUS, Point
from vkbrot.formula.values import Complex, Values

_ROUNDING = {"single": 1e-6, "double": 1e-14}  # Well above the relative error of a product.
_SAFETY = 1.0001
_LARGEST = HUGE / 32  # Above this, numbers may be clamped, so no bound is given.


class Disc(NamedTuple):
    center: Complex
    slopes: Mapping[str, Complex]  # The linear term's factors, by the variables that it has.
    rest: Real
    varies: Real  # 1, or 0 if all orbits have this very value, and so round it alike.


class Offset(NamedTuple):
    """A variable is within `error` of its centre plus `by_c` times c's offset."""

    by_c: Complex
    error: Real


def size(a: Complex) -> Real:
    if a.x.constant == 0 or a.y.constant == 0:
        return abs(a.x + a.y)
    return (a.x * a.x + a.y * a.y).inexact_root()


def _times(slopes: Mapping[str, Complex], factor: Complex) -> dict[str, Complex]:
    return {name: slope * factor for name, slope in slopes.items()}


class Discs:
    """The algebra of discs, for a c that is at most `spread` from its centre."""

    def __init__(self, values: Values, z: Offset, previous: Offset, spread: Real) -> None:
        self._values, self._rounding = values, _ROUNDING[values.line.precision]
        self._zero = self._doubt = values.line.constant(0)  # With any doubt, the bound is void.
        self._offsets = {"z": z, PREVIOUS: previous, "c": Offset(values.one, self._zero)}
        self._radii = {name: size(x.by_c) * spread + x.error for name, x in self._offsets.items()}

    def result(self, disc: Disc) -> Offset:
        """Turns the disc that a step gives into the Offset of the next z."""
        by_c, error = self._values.zero, disc.rest
        for name, slope in disc.slopes.items():
            by_c += slope * self._offsets[name].by_c
            error += size(slope) * self._offsets[name].error
        error *= _SAFETY
        error = error.if_less(HUGE, error, HUGE)  # Also in place of an overflow.
        return Offset(by_c, self._zero.if_less(self._doubt, HUGE, error))

    def number(self, value: Point) -> Disc:
        return Disc(self._values.number(value), {}, self._zero, self._zero)

    def name(self, name: str) -> Disc:
        center, one = self._values.name(name), self._values.one
        if name not in self._radii:
            return Disc(center, {}, self._zero, self._zero)
        varies = one.x if name == "c" else self._zero.if_less(self._radii[name], 1, 0)
        return Disc(center, {name: one}, self._zero, varies)

    def add(self, a: Disc, b: Disc) -> Disc:
        slopes, varies = self._sum(a.slopes, b.slopes), a.varies.at_least(b.varies)
        total = Disc(a.center + b.center, slopes, a.rest + b.rest, varies)
        return self._rounded(total, self._farthest(a) + self._farthest(b))

    def multiply(self, a: Disc, b: Disc) -> Disc:
        product = Disc(
            center=a.center * b.center,
            slopes=self._sum(_times(a.slopes, b.center), _times(b.slopes, a.center)),
            rest=size(a.center) * b.rest
            + size(b.center) * a.rest
            + self._reach(a) * self._reach(b),
            varies=a.varies.at_least(b.varies),
        )
        return self._rounded(product, self._farthest(a) * self._farthest(b))

    def whole_power(self, a: Disc, exponent: int) -> Disc:
        farthest, reach, lower = self._farthest(a), self._reach(a), self._values.one.x
        for _ in range(exponent - 2):
            lower = lower * farthest
        bend = lower * reach * reach * (exponent * (exponent - 1) / 2)
        slope = (a.center ** (exponent - 1)).scaled(exponent)
        power = self._mapped(a, a.center**exponent, slope, bend)
        return self._rounded(power, lower * farthest * farthest * (exponent - 1))

    def apply(self, function: str, a: Disc) -> Disc:
        values, reach = self._values, self._reach(a)
        center = values.apply(function, a.center)
        if function in FOLDS:  # None of them moves two points further apart.
            folded = Disc(center, {}, reach, a.varies)
            return self._rounded(folded, self._farthest(a) * 2) if function == "cabs" else folded
        slope = slope_of(function, a.center, values)
        if function == "neg":
            return self._mapped(a, center, slope, self._zero)
        mapped = self._mapped(a, center, slope, self._bend(function, a, size(center), size(slope)))
        return self._rounded(mapped, (size(center) + size(slope) * (self._farthest(a) + 1)) * 16)

    def _bend(self, function: str, a: Disc, value: Real, slope: Real) -> Real:
        """Bounds the terms of second and higher order. The bound holds while the disc is small."""
        reach = self._reach(a)
        if function in ("exp", "sin", "cos"):
            self._require(reach, at_most=1)
            return (value + slope) * reach * reach
        self._require(reach, at_most=size(a.center) * 0.5)
        if function == "reciprocal":
            return (reach * value) * (reach * value) * value * 2
        to_the_cut = a.center.x.if_less(0, abs(a.center.y), HUGE)
        self._require(reach * 2, at_most=to_the_cut)
        squared = (reach * slope) * (reach * slope)
        return squared if function == "log" else squared * slope * 2

    def _sum(self, a: Mapping[str, Complex], b: Mapping[str, Complex]) -> dict[str, Complex]:
        zero = self._values.zero
        return {name: a.get(name, zero) + b.get(name, zero) for name in sorted({*a, *b})}

    def _mapped(self, a: Disc, center: Complex, slope: Complex, bend: Real) -> Disc:
        return Disc(center, _times(a.slopes, slope), size(slope) * a.rest + bend, a.varies)

    def _rounded(self, disc: Disc, magnitude: Real) -> Disc:
        """Widens the disc for rounding. The small floor covers values that taming sets to 0."""
        if self._values.line.tames:
            largest = sum(map(size, disc.slopes.values()), magnitude)
            self._require(self._zero.if_less(disc.varies, largest, 0), at_most=_LARGEST)
        rounding = (magnitude + 0.01) * self._rounding
        return disc._replace(rest=disc.rest + self._zero.if_less(disc.varies, rounding, 0))

    def _require(self, value: Real, at_most: Real | float) -> None:
        self._doubt = (self._zero + at_most).if_less(value, 1, self._doubt)

    def _reach(self, a: Disc) -> Real:
        return sum((size(x) * self._radii[name] for name, x in a.slopes.items()), a.rest) * _SAFETY

    def _farthest(self, a: Disc) -> Real:
        return size(a.center) + self._reach(a)
