"""Blurs on a plane whose rows lie end to end, where NumPy is twice as fast.

A blur gives a shorter line than it takes: only the pixels whose neighbours it has all seen. What it
carries from the end of one row into the start of the next stays in the plane's margin.
"""

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Plane

Line = NDArray[np.float32]

BLUR_GAIN = 16


def summed(line: Line, width: int, gap: int) -> Line:
    """A blur by weights of 1, 2 and 1, `gap` pixels apart along both axes, times BLUR_GAIN."""
    for offset in gap * width, gap * width, gap, gap:
        line = line[:-offset] + line[offset:]
    return line


def middle(line: Line, length: int) -> Line:
    return line[(len(line) - length) // 2 :][:length]


def as_plane(line: Line, width: int, shape: tuple[int, ...]) -> Plane:
    return np.ndarray(shape, line.dtype, line, strides=(width * line.itemsize, line.itemsize))
