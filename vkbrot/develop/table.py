"""A costly function of one float32, looked up by the float's leading bits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Function = Callable[[NDArray[np.float32]], NDArray[Any]]

_MANTISSA_BITS = 23


def tabulated(function: Function, lowest: float, highest: float, bits: int) -> Function:
    """The table has 2^bits steps in each octave. All up to `lowest` counts as 0.

    The function may give several values for each, along new first axes.
    """
    shift = _MANTISSA_BITS - bits
    first, last = (np.array([lowest, highest], np.float32).view(np.int32) >> shift).tolist()
    middles = (np.arange(first, last + 1, dtype=np.int32) << shift) + (1 << (shift - 1))
    arguments = middles.view(np.float32)
    arguments[[0, -1]] = 0, highest
    table = function(arguments)

    def look_up(values: NDArray[np.float32]) -> NDArray[Any]:
        places = values.view(np.int32) >> shift
        places -= first
        found: NDArray[Any] = table.take(places, axis=-1, mode="clip")
        return found

    return look_up
