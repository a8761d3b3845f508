"""How a formula carries a small offset along, by dual numbers. This belongs to the recipe."""

from collections.abc import Mapping
from typing import NamedTuple

from vkbrot.formula.tree import Point
from vkbrot.formula.values import Complex, Values


class Dual(NamedTuple):
    value: Complex
    offset: Complex


def slope_of(function: str, a: Complex, values: Values) -> Complex:
    """Returns the derivative of a holomorphic function."""
    result = values.apply(function, a)
    match function:
        case "neg":
            return -values.one
        case "reciprocal":
            return -(result * result)
        case "sqrt":
            return values.apply("reciprocal", result).scaled(0.5)
        case "log":
            return values.apply("reciprocal", a)
        case "sin":
            return values.apply("cos", a)
        case "cos":
            return -values.apply("sin", a)
    return result


class Slopes:
    def __init__(self, values: Values, offsets: Mapping[str, Complex]) -> None:
        self._values, self._offsets = values, offsets

    def number(self, value: Point) -> Dual:
        return Dual(self._values.number(value), self._values.zero)

    def name(self, name: str) -> Dual:
        return Dual(self._values.name(name), self._offsets.get(name, self._values.zero))

    def add(self, a: Dual, b: Dual) -> Dual:
        return Dual(a.value + b.value, a.offset + b.offset)

    def multiply(self, a: Dual, b: Dual) -> Dual:
        return Dual(a.value * b.value, a.offset * b.value + a.value * b.offset)

    def whole_power(self, a: Dual, exponent: int) -> Dual:
        return Dual(a.value**exponent, (a.value ** (exponent - 1) * a.offset).scaled(exponent))

    def apply(self, function: str, a: Dual) -> Dual:
        values, (value, offset) = self._values, a
        result = values.apply(function, value)
        if function in ("neg", "conj", "real", "imag"):
            return Dual(result, values.apply(function, offset))
        if function == "abs":
            return Dual(result, Complex(offset.x * value.x.sign(), offset.y * value.y.sign()))
        if function == "cabs":
            direction = values.apply("conj", value) * values.apply("reciprocal", result)
            return Dual(result, values.apply("real", direction * offset))
        return Dual(result, slope_of(function, value, values) * offset)
