"""A costly function of one float32, looked up by the float's leading bits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MANTISSA_BITS = 23


@dataclass(frozen=True, eq=False)
class Table:
    values: NDArray[Any]  # By step, or by channel and step.
    first: int  # The leading bits of the first step,
    shift: int  # which leave out this many.

    def __call__(self, arguments: NDArray[np.float32]) -> NDArray[Any]:
        steps = arguments.view(np.int32) >> self.shift
        steps -= self.first
        found: NDArray[Any] = self.values.take(steps, axis=-1, mode="clip")
        return found


def tabulated(
    function: Callable[[NDArray[np.float32]], NDArray[Any]],
    lowest: float,
    highest: float,
    bits: int,
) -> Table:
    """Tabulates a function at 2^bits steps an octave. Arguments up to `lowest` count as 0."""
    shift = _MANTISSA_BITS - bits
    first, last = (np.array([lowest, highest], np.float32).view(np.int32) >> shift).tolist()
    middles = (np.arange(first, last + 1, dtype=np.int32) << shift) + (1 << (shift - 1))
    arguments = middles.view(np.float32)
    arguments[[0, -1]] = 0, highest
    return Table(function(arguments), first, shift)
