"""A formula's value, as two reals of a line. The order of operations belongs to the recipe."""

from collections.abc import Mapping
from dataclasses import dataclass

from vkbrot.formula import elementary
from vkbrot.formula.line import HUGE, Line, Real
from vkbrot.formula.tree import Point


@dataclass(frozen=True)
class Complex:
    x: Real
    y: Real

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.x + other.x, self.y + other.y)

    def __neg__(self) -> "Complex":
        return Complex(-self.x, -self.y)

    def __mul__(self, other: "Complex") -> "Complex":
        a, b = self.tamed(), other.tamed()
        return Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x)

    def __pow__(self, exponent: int) -> "Complex":
        """Raises to a power by squaring, from the exponent's top bit down."""
        result = self
        for bit in f"{exponent:b}"[1:]:
            result = result * result * self if bit == "1" else result * result
        return result

    def scaled(self, factor: Real | float) -> "Complex":
        zero = self.x.line.constant(0)
        return self * Complex(zero + factor, zero)

    def tamed(self) -> "Complex":
        return Complex(self.x.tamed(), self.y.tamed())


class Values:
    """The algebra of plain values."""

    def __init__(self, line: Line, names: Mapping[str, Complex]) -> None:
        self.line, self._names = line, names
        self.zero, self.one = self.number((0, 0)), self.number((1, 0))

    def number(self, value: Point) -> Complex:
        return Complex(*map(self.line.constant, value)).tamed()

    def name(self, name: str) -> Complex:
        return self._names[name]

    def add(self, a: Complex, b: Complex) -> Complex:
        return a + b

    def multiply(self, a: Complex, b: Complex) -> Complex:
        return a * b

    def whole_power(self, a: Complex, exponent: int) -> Complex:
        return a**exponent

    def apply(self, function: str, a: Complex) -> Complex:
        match function:
            case "neg":
                return -a
            case "conj":
                return Complex(a.x, -a.y)
            case "abs":
                return Complex(abs(a.x), abs(a.y))
            case "real" | "imag":
                return Complex(a.x if function == "real" else a.y, self.zero.y)
            case "cabs":
                return Complex(_modulus(a.tamed()), self.zero.y)
        return _HOLOMORPHIC[function](a.tamed())


class _Scaled:
    """A number over a power of two, so that its norm is from 1 to 8 however large it is."""

    def __init__(self, a: Complex) -> None:
        self._longer = abs(a.x).at_least(abs(a.y))
        self.doublings = self._longer.at_least(a.x.line.tiny).exponent()
        self.factor = (-self.doublings).power_of_two()
        self.part = Complex(a.x * self.factor, a.y * self.factor).tamed()
        self.norm = self.unless_zero(self.part.x * self.part.x + self.part.y * self.part.y, 1)

    def unless_zero(self, value: Real, at_zero: float) -> Real:
        return self._longer.if_less(value.line.tiny, at_zero, value)


def _modulus(a: Complex) -> Real:
    scaled = _Scaled(a)
    modulus = elementary.root(scaled.norm) * scaled.doublings.power_of_two()
    return scaled.unless_zero(modulus, 0).tamed()


def _reciprocal(a: Complex) -> Complex:
    """Makes 1/0 huge, so that an orbit that meets a pole escapes."""
    scaled = _Scaled(a)
    factor = elementary.reciprocal(scaled.norm) * scaled.factor
    return Complex(
        scaled.unless_zero(scaled.part.x * factor, HUGE), -scaled.part.y * factor
    ).tamed()


def _sqrt(a: Complex) -> Complex:
    half_sum = (_modulus(a) + abs(a.x)) * 0.5
    is_zero_below = a.x.line.tiny / 4
    longer = elementary.root(half_sum.at_least(is_zero_below))
    shorter = abs(a.y) * elementary.reciprocal(longer) * 0.5
    longer = half_sum.if_less(is_zero_below, 0, longer)
    re, im = a.x.if_less(0, shorter, longer), a.x.if_less(0, longer, shorter)
    return Complex(re, a.y.if_less(0, -im, im)).tamed()


def _exp(a: Complex) -> Complex:
    return Complex(*elementary.cos_and_sin(a.y)).scaled(elementary.exp(a.x))


def _log(a: Complex) -> Complex:
    """Makes log(0) hugely negative, so that a power of 0 is 0."""
    scaled = _Scaled(a)
    of_modulus = elementary.log(scaled.norm, scaled.doublings * 2) * 0.5
    turn = elementary.angle(scaled.part.x, scaled.part.y)
    return Complex(scaled.unless_zero(of_modulus, -HUGE).tamed(), turn)


def _sin(a: Complex) -> Complex:
    (cos, sin), (cosh, sinh) = elementary.cos_and_sin(a.x), elementary.cosh_and_sinh(a.y)
    return Complex(sin * cosh, cos * sinh)


def _cos(a: Complex) -> Complex:
    (cos, sin), (cosh, sinh) = elementary.cos_and_sin(a.x), elementary.cosh_and_sinh(a.y)
    return Complex(cos * cosh, -(sin * sinh))


_HOLOMORPHIC = {
    "reciprocal": _reciprocal,
    "sqrt": _sqrt,
    "exp": _exp,
    "log": _log,
    "sin": _sin,
    "cos": _cos,
}
