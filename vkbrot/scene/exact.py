"""Powers, logarithms and expressions that come out the same on every host, as libm's do not."""

from decimal import Context, Decimal, DecimalException, localcontext
from math import pi

from vkbrot.formula.tree import Node, Point, evaluate
from vkbrot.scene.recipe import cos_and_sin

Complex = tuple[Decimal, Decimal]

_CONTEXT = Context(prec=40)
_ZERO = Decimal(0)
_LOG_OF_ZERO = Decimal(-(10**9))  # So that t^0.5 is 0 at t = 0.
_HALVINGS = 32  # An angle is halved this often, after which it equals its sine.


def power(base: float, exponent: float) -> float:
    return float(_CONTEXT.power(Decimal(base), Decimal(exponent)))


def log(number: float) -> float:
    return float(_CONTEXT.ln(Decimal(number)))


def value_of(expression: Node, t: float) -> Point:
    try:
        with localcontext(_CONTEXT):
            re, im = evaluate(expression, _Decimals(t))
    except (DecimalException, ArithmeticError, ValueError):
        raise ValueError("it divides by zero, or is too large") from None
    return float(re) + 0.0, float(im) + 0.0


class _Decimals:
    """The algebra of complex numbers in decimal arithmetic."""

    def __init__(self, t: float) -> None:
        self._t = t

    def number(self, value: Point) -> Complex:
        return Decimal(repr(value[0])), Decimal(repr(value[1]))

    def name(self, name: str) -> Complex:
        return self.number((self._t, 0.0))

    def add(self, a: Complex, b: Complex) -> Complex:
        return a[0] + b[0], a[1] + b[1]

    def multiply(self, a: Complex, b: Complex) -> Complex:
        return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]

    def whole_power(self, a: Complex, exponent: int) -> Complex:
        return self.multiply(a, self.whole_power(a, exponent - 1) if exponent > 2 else a)

    def apply(self, function: str, a: Complex) -> Complex:
        x, y = a
        match function:
            case "reciprocal":
                return x / (x * x + y * y), -y / (x * x + y * y)
            case "sqrt":
                return _root(a)
            case "log":
                return (_size(a).ln(), _angle(a)) if any(a) else (_LOG_OF_ZERO, _ZERO)
            case "exp":
                cos, sin = _cos_and_sin(y)
                return x.exp() * cos, x.exp() * sin
            case "sin" | "cos":
                (cos, sin), up, down = _cos_and_sin(x), y.exp() / 2, (-y).exp() / 2
                re, im = (sin, cos) if function == "sin" else (cos, -sin)
                return re * (up + down), im * (up - down)
        return {
            "neg": (-x, -y),
            "abs": (abs(x), abs(y)),
            "cabs": (_size(a), _ZERO),
            "conj": (x, -y),
            "real": (x, _ZERO),
            "imag": (y, _ZERO),
        }[function]


def _size(a: Complex) -> Decimal:
    return (a[0] * a[0] + a[1] * a[1]).sqrt()


def _root(a: Complex) -> Complex:
    if not (large := ((_size(a) + abs(a[0])) / 2).sqrt()):
        return a
    small = a[1] / (2 * large)
    return (large, small) if a[0] >= 0 else (abs(small), -large if a[1] < 0 else large)


def _angle(a: Complex) -> Decimal:
    for _ in range(_HALVINGS):
        a = _root(a)
    return a[1] / a[0] * (1 << _HALVINGS)


def _cos_and_sin(radians: Decimal) -> Complex:
    """A formula's pi is only a float, so this rounds to make its multiples give exact values."""
    cos, sin = cos_and_sin(float(f"{float(radians) / pi * 180:.15g}") % 360)
    return Decimal(cos), Decimal(sin)
