"""Whether an orbit that has escaped only grows. It saves escape tests, and changes no count."""

from collections.abc import Mapping
from math import hypot
from typing import NamedTuple

from vkbrot.formula.tree import PREVIOUS, Node, Point, evaluate

_SMALLEST_FACTOR = 1e-9  # Far above what taming sets to 0.


class _Growth(NamedTuple):
    """Outside the bailout, a part's size is between these two times (|z| / bailout)^degree."""

    degree: int
    least: float
    most: float


class _NotProvedError(Exception):
    pass


class _Growths:
    def __init__(self, parameters: Mapping[str, Point], bailout: float, largest_c: float) -> None:
        self._names = {name: self.number(value) for name, value in parameters.items()}
        self._names |= {"z": _Growth(1, bailout, bailout), "c": _Growth(0, 0, largest_c)}
        self._names[PREVIOUS] = _Growth(1, 0, bailout)  # It is no larger than z.

    def number(self, value: Point) -> _Growth:
        return _checked(0, hypot(*value), hypot(*value))

    def name(self, name: str) -> _Growth:
        return self._names[name]

    def add(self, a: _Growth, b: _Growth) -> _Growth:
        lower, higher = sorted([a, b])
        return _checked(higher.degree, max(0, higher.least - lower.most), a.most + b.most)

    def multiply(self, a: _Growth, b: _Growth) -> _Growth:
        return _checked(a.degree + b.degree, a.least * b.least, a.most * b.most)

    def whole_power(self, a: _Growth, exponent: int) -> _Growth:
        return _checked(a.degree * exponent, a.least**exponent, a.most**exponent)

    def apply(self, function: str, a: _Growth) -> _Growth:
        if function not in ("neg", "conj", "abs"):
            raise _NotProvedError
        return a


def _checked(degree: int, least: float, most: float) -> _Growth:
    return _Growth(degree, least if least > _SMALLEST_FACTOR else 0, most)


def only_grows(
    step: Node, parameters: Mapping[str, Point], bailout: float, largest_c: float
) -> bool:
    """Tries to prove that escaped orbits keep growing.

    If the step reads the previous z, the start must be inside the bailout.
    """
    try:
        degree, least, most = evaluate(step, _Growths(parameters, bailout, largest_c))
    except (_NotProvedError, OverflowError):
        return False
    return degree > 0 and least - 1e-3 * most > 1.01 * bailout  # With room for rounding.
