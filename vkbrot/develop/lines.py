"""Blurs on a plane whose rows lie end to end, where NumPy is twice as fast.

A blur gives a shorter line than it takes: only the pixels whose neighbours it has all seen. What it
carries from the end of one row into the start of the next stays in the plane's margin.
"""

import math

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Planes

Line = NDArray[np.float32]

BLUR_GAIN = 16


def summed(line: Line, width: int, gap: int) -> Line:
    """Blurs by weights 1, 2 and 1, `gap` pixels apart on both axes. It scales by BLUR_GAIN."""
    for offset in gap * width, gap * width, gap, gap:
        line = line[:-offset] + line[offset:]
    return line


def middle(line: Line, length: int) -> Line:
    return line[(len(line) - length) // 2 :][:length]


def as_planes(line: Line, whole: tuple[int, ...], part: tuple[int, ...]) -> Planes:
    """Gives a part of the planes, of which the line holds what blurs have left. Both are shapes."""
    strides = [line.itemsize * math.prod(whole[axis + 1 :]) for axis in range(len(whole))]
    return np.ndarray(part, line.dtype, line, strides=strides)
