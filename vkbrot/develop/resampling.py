"""Planes at other sizes, and wide blurs."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

from vkbrot.develop.color import Plane, Planes
from vkbrot.scene.window import Window

Box = tuple[float, float, float, float]  # Left, top, right and bottom.

_WIDEST_BLUR = 2.0  # A wider one is made on a smaller copy.


def resized(
    planes: Planes, size: tuple[int, int], how: Resampling, box: Box | None = None
) -> Planes:
    return np.array([Image.fromarray(x).resize(size, how, box) for x in planes], np.float32)


def shrunk(planes: Planes, side: int, how: Resampling, box: Box) -> Planes:
    """A part of the planes, with at most this many pixels along its shorter side."""
    lengths = np.subtract(box[2:], box[:2])
    width, height = np.maximum(np.rint(lengths * min(1, side / lengths.min())), 1).astype(int)
    return resized(planes, (width, height), how, box)


def part_of(planes: Planes, window: Window, picture: Window) -> Planes:
    """A window of planes that are stretched over the whole picture. Windows join with no seam."""
    height, width = planes.shape[1:]
    if (width, height) == picture[2:]:
        return planes[window.within(picture)]
    scale = np.array([width / picture.width, height / picture.height] * 2)
    box = np.minimum(scale * [*window[:2], window.right, window.bottom], [width, height] * 2)
    # Only what the filter reaches is copied.
    slack = int(np.ceil(2 * max(1, *scale))) + 1
    left, top = np.maximum(box[:2].astype(int) - slack, 0)
    near = planes[:, top : int(box[3]) + 1 + slack, left : int(box[2]) + 1 + slack]
    return resized(near, window[2:], Resampling.BICUBIC, tuple(box - [left, top] * 2))


def blurred(planes: Planes, sigma: float) -> Planes:
    """By a Gaussian, with the planes mirrored at their edges."""
    height, width = planes.shape[1:]
    if (factor := sigma / _WIDEST_BLUR) > 1:
        size = max(1, round(width / factor)), max(1, round(height / factor))
        small = blurred(resized(planes, size, Resampling.BILINEAR), _WIDEST_BLUR)
        return resized(small, (width, height), Resampling.BILINEAR)
    reach = int(3 * sigma + 1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    weights = (weights / weights.sum()).astype(np.float32)
    padded = np.pad(planes, [(0, 0), (reach, reach), (reach, reach)], mode="symmetric")
    rows = np.asarray(sum(weight * padded[:, n : n + height] for n, weight in enumerate(weights)))
    return np.asarray(sum(weight * rows[:, :, n : n + width] for n, weight in enumerate(weights)))


def averaged_rows(
    strips: Iterable[NDArray[np.float32]], height: int, size: tuple[int, int]
) -> Iterator[NDArray[np.float32]]:
    """A picture's rows at a smaller size. Each pixel is the mean over just the area it covers."""
    edges, top = np.linspace(0, height, size[1] + 1), 0
    begun: Plane | float = 0.0  # The part of the next row that earlier strips have covered.
    for strip in strips:
        bottom = top + len(strip)
        first, last = np.searchsorted(edges, top, "right") - 1, np.searchsorted(edges, bottom)
        covered = np.clip(edges[first : last + 1, None] - np.arange(top, bottom), 0, 1)
        weights = (np.diff(covered, axis=0) * (size[1] / height)).astype(np.float32)
        rows = np.tensordot(weights, strip, 1)
        rows[0] += begun
        rows, begun = (rows[:-1], rows[-1]) if edges[last] > bottom else (rows, 0.0)
        if len(rows):
            yield _averaged_columns(rows, size[0])
        top = bottom


def _averaged_columns(rows: NDArray[np.float32], width: int) -> NDArray[np.float32]:
    edges = np.linspace(0, rows.shape[1], width + 1)
    columns = np.maximum(np.ceil(edges).astype(int) - 1, 0)
    sums = rows.cumsum(axis=1, dtype=np.float64)[:, columns]
    sums -= rows[:, columns] * (columns + 1 - edges)[:, None]
    means = np.diff(sums, axis=1) * (width / rows.shape[1])
    return np.asarray(means.clip(0), np.float32)
