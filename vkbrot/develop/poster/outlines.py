"""Fills outlines. No font library draws them, since each version of one gives other pixels."""

import numpy as np
from numpy.typing import NDArray

from vkbrot.scene.window import Window

Edges = NDArray[np.float64]  # By edge, by its start and end, and by x and y. They form loops.

_SCANS = 16  # In each row of pixels.
_STEPS = 256  # Along a scan, in each pixel.


def coverage(edges: Edges, window: Window) -> NDArray[np.float32]:
    """Returns the part of each pixel that the loops wind round, by row and column."""
    scan, x, turn = _crossings(edges - window[:2], window.height)
    x = np.rint(x.clip(0, window.width) * _STEPS).astype(np.int64)
    order = np.lexsort((x, scan))
    is_inside = np.cumsum(turn[order]) != 0
    change = np.diff(is_inside.astype(np.int64), prepend=0)
    column, rest = np.divmod(x[order], _STEPS)
    changes = np.zeros((window.height, window.width + 2), np.int32)
    np.add.at(changes, (scan[order] // _SCANS, column), change * (_STEPS - rest))
    np.add.at(changes, (scan[order] // _SCANS, column + 1), change * rest)
    return np.asarray(changes.cumsum(axis=1)[:, :-2] / (_SCANS * _STEPS), np.float32)


def _crossings(
    edges: Edges, rows: int
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]:
    """Returns the scan, x and direction (1 down, -1 up) of each crossing of an edge and a scan."""
    heights = edges[:, :, 1] * _SCANS - 0.5
    ends = np.ceil(heights.clip(0, rows * _SCANS)).astype(np.int64)
    counts = np.abs(ends[:, 1] - ends[:, 0])
    edge = np.repeat(np.arange(len(edges)), counts)
    scan = np.arange(len(edge)) + (ends.min(axis=1) - counts.cumsum() + counts)[edge]
    (x0, x1), (y0, y1) = edges[edge, :, 0].T, heights[edge].T
    return scan, x0 + (x1 - x0) * (scan - y0) / (y1 - y0), np.where(y1 > y0, 1, -1)
