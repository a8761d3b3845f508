"""The elementary functions of one real, from exact operations alone. They belong to the recipe.

Each takes tame numbers and gives tame ones. In between, the ranges keep every product normal.
"""

import math

from vkbrot.formula.coefficients import (
    COEFFICIENTS,
    INVERSE_ROOT,
    ONE_OVER_LOG_2,
    ONE_OVER_PI,
    ROOT_2,
    Coefficients,
    Numbers,
)
from vkbrot.formula.line import Real

_LARGEST_GROWTH = 34.0  # Its exponential is just under the largest tame number.
# For these, exp(-x) is just under the smallest tame number.
_LARGEST_DECAY = {"single": 36.0, "double": 70.0}


def reciprocal(x: Real) -> Real:
    """Finds 1/x by Newton's method. x must be positive."""
    estimate = x.rough_reciprocal()
    for _ in range(_coefficients(x).newton_steps):
        estimate = estimate + estimate * (1 - x * estimate)
    return estimate.tamed()


def root(x: Real) -> Real:
    """Finds the square root of a positive x, by Newton's method on its part from 1 to 4."""
    halved = (x.exponent() * 0.5).floor()
    part = x * (halved * -2).power_of_two()
    estimate = _polynomial(INVERSE_ROOT, part)
    for _ in range(_coefficients(x).newton_steps - 1):
        estimate = estimate + estimate * 0.5 * (1 - part * estimate * estimate)
    near = part * estimate
    return ((near + estimate * 0.5 * (part - near * near)) * halved.power_of_two()).tamed()


def exp(x: Real) -> Real:
    doublings, cosh, sinh = _reduced(x.at_least(-_LARGEST_DECAY[x.line.precision]))
    return ((cosh + sinh) * doublings.power_of_two()).tamed()


def cosh_and_sinh(x: Real) -> tuple[Real, Real]:
    doublings, cosh, sinh = _reduced(x.at_least(-_LARGEST_GROWTH))
    up, down = (doublings - 1).power_of_two(), (-1 - doublings).power_of_two()
    even, odd = up + down, up - down
    return (cosh * even + sinh * odd).tamed(), (cosh * odd + sinh * even).tamed()


def _reduced(x: Real) -> tuple[Real, Real, Real]:
    """Splits x into n log 2 and a rest. Returns n, and the cosh and sinh of the rest."""
    numbers, x = _coefficients(x), x.at_most(_LARGEST_GROWTH)
    doublings = (x * ONE_OVER_LOG_2 + 0.5).floor()
    rest = _less_multiples(x, doublings, numbers.log_2, limit=0.36)
    square = (rest * rest).tamed()
    cosh, sinh_over_x = (
        _polynomial(terms, square) for terms in (numbers.cosh, numbers.sinh_over_x)
    )
    return doublings, cosh, rest * sinh_over_x


def cos_and_sin(x: Real) -> tuple[Real, Real]:
    numbers = _coefficients(x)
    half_turns = (x * ONE_OVER_PI + 0.5).floor()
    rest = _less_multiples(x, half_turns, numbers.pi, limit=1.6)
    square = (rest * rest).tamed()
    cos, sin = _polynomial(numbers.cos, square), rest * _polynomial(numbers.sin_over_x, square)
    is_odd = half_turns - (half_turns * 0.5).floor() * 2
    return is_odd.if_less(0.5, cos, -cos).tamed(), is_odd.if_less(0.5, sin, -sin).tamed()


def log(x: Real, doublings: Real) -> Real:
    """Returns the logarithm of x * 2^doublings. x must be positive."""
    numbers, own_doublings = _coefficients(x), (x * ROOT_2).exponent()
    part = x * (-own_doublings).power_of_two()
    ratio = (part - 1) * reciprocal(part + 1)
    of_part = ratio * _polynomial(numbers.atanh_over_x, (ratio * ratio).tamed()) * 2
    high, low = ((doublings + own_doublings) * piece for piece in numbers.log_2)
    return (of_part + low + high).tamed()


def angle(x: Real, y: Real) -> Real:
    """Returns the angle of (x, y), above -pi and up to pi. The origin's angle is 0."""
    across, up = abs(x), abs(y)
    longer = across.at_least(up).at_least(x.line.tiny)
    ratio = (across.at_most(up) * reciprocal(longer)).tamed()
    turn = ratio * _polynomial(_coefficients(x).atan_over_x, (ratio * ratio).tamed())
    turn = across.if_less(up, math.pi / 2 - turn, turn)
    turn = x.if_less(0, math.pi - turn, turn)
    return y.if_less(0, -turn, turn).tamed()


def _less_multiples(x: Real, multiple: Real, parts: Numbers, limit: float) -> Real:
    """Subtracts a multiple of a constant that is given in parts, and clamps the result.

    The clamp matters only where x is so large that its last bit is a whole turn.
    """
    for part in parts:
        x = x - multiple * part
    return x.clamped(limit).tamed()


def _polynomial(coefficients: Numbers, x: Real) -> Real:
    total = x.line.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total


def _coefficients(x: Real) -> Coefficients:
    return COEFFICIENTS[x.line.precision]
