"""Formulas in extended precision: the fixed-point numbers of spirv/fixed_point.glsl."""

from collections.abc import Mapping
from functools import lru_cache
from math import hypot, ldexp
from typing import NamedTuple

from vkbrot.formula.line import Routine
from vkbrot.formula.routines import Expression, Parameter, Routines
from vkbrot.formula.tree import PREVIOUS, Node, Point, evaluate

FRACTION_BITS = 52
LARGEST = 2000.0  # The limit for every intermediate value. The format ends at 2048.

_POLYNOMIAL = {"number", "name", "+", "*", "neg", "whole power", "abs", "conj", "real", "imag"}


class FixedRoutines(NamedTuple):
    """A formula's fixed-point routines, each named after the function that it replaces."""

    fixed_start: Routine
    fixed_step: Routine


def words_of(number: float) -> tuple[int, int]:
    """Returns a number's two fixed-point words, the low one first."""
    high, low = divmod(round(ldexp(number, FRACTION_BITS)) % 2**64, 2**32)
    return low, high


def is_polynomial(node: Node) -> bool:
    return node.kinds <= _POLYNOMIAL


@lru_cache(64)
def compile_fixed(start: Node, step: Node, names: tuple[str, ...]) -> FixedRoutines:
    parameters = tuple(map(Parameter, names))
    lines = (
        Routines(Expression(node, parameters, "double", False, LARGEST)) for node in (start, step)
    )
    return FixedRoutines(*(line.value for line in lines))


class Sizes:
    """The algebra of bounds on a polynomial's modulus. `largest` is that of any of its parts."""

    def __init__(self, names: Mapping[str, float]) -> None:
        self._names, self.largest = dict(names), 0.0

    def of(self, node: Node, z: float) -> float:
        self._names["z"] = self._names[PREVIOUS] = z
        return evaluate(node, self)

    def _noted(self, size: float) -> float:
        self.largest = max(self.largest, size)
        return min(size, 2 * LARGEST)  # So that a power of it cannot overflow.

    def number(self, value: Point) -> float:
        return self._noted(hypot(*value))

    def name(self, name: str) -> float:
        return self._noted(self._names[name])

    def add(self, a: float, b: float) -> float:
        return self._noted(a + b)

    def multiply(self, a: float, b: float) -> float:
        return self._noted(a * b)

    def whole_power(self, a: float, exponent: int) -> float:
        return self._noted(a**exponent)

    def apply(self, function: str, a: float) -> float:
        return a
