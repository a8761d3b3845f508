"""A step without those of its flushes that are proved to change nothing.

A flush makes a tiny number 0. Most do act now and then, but what they change is so small that a
later sum rounds it away: as a rule the sum with c, unless c lies at an axis. The proof cuts the
plane of z into boxes, by the powers of two of its parts. It supposes that one flush acts, and
follows the sizes that each later operation can have in each box. The flush is dropped if no box
lets the difference reach the result.
"""

import math
from collections.abc import Mapping
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from vkbrot.formula.line import DTYPES, HUGE, TINY, Operation, Place, Routine

# The proof holds for any c whose parts are both at least 2^-bits in size.
AXIS_MARGIN_BITS = {"single": 16, "double": 40}

Range = tuple[float, float]  # The least and the greatest size of a number.

_MOST_COST = 128  # The proof's time grows with the square of a step's cost.
_ROUNDING = 1 + 2.0**-20
_NEARLY_DENORMAL = 2.0**-120  # Below this, devices round as they like.
_UNBOUNDED = 1e150  # Its square is still a number.


class _Sizes(NamedTuple):
    """What is known of one operation, with the flush and without. It has a value for each box."""

    least: Any
    least_nonzero: Any
    most: Any
    may_differ: Any = np.False_


def lean(step: Routine, largest_z: float, ranges: Mapping[Place, Range]) -> Routine:
    """Removes flushes that change nothing for a tame z up to `largest_z` and inputs in range."""
    if step.cost > _MOST_COST:
        return step
    proof = _Proof(step.precision, largest_z, ranges)
    for number in reversed(range(len(step.operations))):
        if step.operations[number].name == "flush" and proof.is_needless(step, number):
            step = step.without(number)
    return step


class _Proof:
    def __init__(self, precision: str, largest_z: float, ranges: Mapping[Place, Range]) -> None:
        self._tiny = tiny = TINY[precision]
        # This times any number is at most half the gap to either of its neighbours.
        self._half_gap = float(np.finfo(DTYPES[precision]).eps) / 4
        self._inputs = {
            x: _Sizes(least, max(least, tiny), most) for x, (least, most) in ranges.items()
        }
        # The first box along each axis holds just 0.
        least = np.append(0, 2.0 ** np.arange(math.log2(tiny), math.log2(largest_z)))
        along_re = least, np.maximum(least, tiny), 2 * least * _ROUNDING
        self._inputs["z", 0] = _Sizes(*along_re)
        self._inputs["z", 1] = _Sizes(*(x[:, None] for x in along_re))

    def is_needless(self, step: Routine, flush: int) -> bool:
        sizes: list[_Sizes] = []
        for number, operation in enumerate(step.operations):
            given = [sizes[x] for x in operation.operands]
            sizes.append(self._acting(given[0]) if number == flush else self._of(operation, given))
        return not any(np.any(sizes[x].may_differ) for x in step.outputs)

    def _of(self, operation: Operation, given: list[_Sizes]) -> _Sizes:
        match operation.name:
            case "input":
                return self._inputs[operation.value]
            case "constant":
                return _Sizes(*[abs(operation.value)] * 3)
            case "negate" | "abs":
                return given[0]
            case "add" | "subtract":
                return self._sum(*given)
            case "multiply":
                return _product(*given)
            case "twice":
                return _product(given[0], _Sizes(2, 2, 2))
            case "flush":
                return self._flushed(given[0])
        return _Sizes(0, 0, _UNBOUNDED, reduce(np.logical_or, (x.may_differ for x in given)))

    def _acting(self, a: _Sizes) -> _Sizes:
        may_act = (a.least_nonzero < self._tiny) & (a.most > 0)
        return _Sizes(0, a.least_nonzero, np.minimum(a.most, self._tiny), may_act)

    def _flushed(self, a: _Sizes) -> _Sizes:
        return _Sizes(
            np.where(a.least < self._tiny, 0, a.least),
            np.maximum(a.least_nonzero, self._tiny),
            # HUGE is a bound, since the value was clamped or proved not to need it.
            np.where(a.most < self._tiny, 0, np.minimum(a.most, HUGE)),
            a.may_differ & (a.most >= self._tiny),
        )

    def _sum(self, a: _Sizes, b: _Sizes) -> _Sizes:
        least = np.maximum(0, np.maximum(a.least - b.most, b.least - a.most)) / _ROUNDING
        # What is left when two numbers nearly cancel is at least the gap between neighbours.
        least_nonzero = np.maximum(a.least_nonzero, b.least_nonzero) * self._half_gap
        for one, other in (a, b), (b, a):
            alone = np.minimum(least_nonzero, other.least_nonzero)
            least_nonzero = np.where(one.least > 0, least_nonzero, alone)
        return _Sizes(
            least,
            np.maximum(least, least_nonzero),
            np.minimum((a.most + b.most) * _ROUNDING, _UNBOUNDED),
            self._still_differs(a, beside=b) | self._still_differs(b, beside=a),
        )

    def _still_differs(self, a: _Sizes, beside: _Sizes) -> Any:
        return a.may_differ & (a.most >= beside.least * self._half_gap)


def _product(a: _Sizes, b: _Sizes) -> _Sizes:
    least, least_nonzero = a.least * b.least, a.least_nonzero * b.least_nonzero
    most = a.most * b.most * _ROUNDING
    return _Sizes(
        np.where(least < _NEARLY_DENORMAL, 0, least / _ROUNDING),
        np.where(least_nonzero < _NEARLY_DENORMAL, 0, least_nonzero / _ROUNDING),
        np.where(most > 0, np.clip(most, _NEARLY_DENORMAL, _UNBOUNDED), 0),
        (a.may_differ | b.may_differ) & (most > 0),
    )
