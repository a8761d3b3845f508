"""Planes at other sizes, and wide blurs."""

from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from PIL.Image import Resampling

from vkbrot.develop.color import Plane, Planes
from vkbrot.parallel import in_order
from vkbrot.scene.window import TILE, Window

Box = tuple[float, float, float, float]  # Left, top, right and bottom.

_WIDEST_BLUR = 2.0  # A wider one is made on a smaller copy.


class Resizing(NamedTuple):
    size: tuple[int, int]
    how: Resampling
    box: Box | None = None  # The part that is resized, if not the whole.

    @classmethod
    def at_most(cls, side: int, how: Resampling, box: Box) -> Self:
        """Makes a resizing that leaves at most this many pixels along the shorter side."""
        lengths = np.subtract(box[2:], box[:2])
        width, height = np.maximum(np.rint(lengths * min(1, side / lengths.min())), 1).tolist()
        return cls((int(width), int(height)), how, box)

    def changes(self, size: tuple[int, ...]) -> bool:
        return self.size != size or self.box not in (None, (0, 0, *size))


def resized(planes: Planes, resizing: Resizing) -> Planes:
    """Resizes planes. It returns the same array if there is nothing to do."""
    if not resizing.changes(planes.shape[:0:-1]):
        return planes
    result = np.empty((len(planes), *resizing.size[::-1]), np.float32)

    def fill(index: int) -> None:
        result[index] = np.asarray(Image.fromarray(planes[index]).resize(*resizing))

    list((in_order if planes[0].size > 2 * TILE**2 else map)(fill, range(len(planes))))
    return result


def part_of(planes: Planes, window: Window, picture: Window) -> tuple[Planes, Resizing]:
    """Returns the part of the planes that a window needs, and how to resize it.

    The planes are stretched over the whole picture. Windows join with no seam.
    """
    height, width = planes.shape[1:]
    if (width, height) == picture[2:]:
        return planes[window.within(picture)], Resizing(window[2:], Resampling.BICUBIC)
    scale = np.array([width / picture.width, height / picture.height] * 2)
    box = np.minimum(scale * [*window[:2], window.right, window.bottom], [width, height] * 2)
    slack = int(np.ceil(2 * max(1, *scale))) + 1
    left, top = np.maximum(box[:2].astype(int) - slack, 0)
    near = planes[:, top : int(box[3]) + 1 + slack, left : int(box[2]) + 1 + slack]
    return near, Resizing(window[2:], Resampling.BICUBIC, tuple(box - [left, top] * 2))


class Blur(NamedTuple):
    """A Gaussian blur, with the planes mirrored at their edges."""

    size: tuple[int, int]  # Of the copy that it is made on.
    weights: Plane  # From one end to the other.

    @classmethod
    def of(cls, sigma: float, size: tuple[int, ...]) -> Self:
        factor, sigma = max(sigma / _WIDEST_BLUR, 1), min(sigma, _WIDEST_BLUR)
        reach = int(3 * sigma + 1)
        weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
        width, height = (max(1, round(side / factor)) for side in size)
        return cls((width, height), (weights / weights.sum()).astype(np.float32))


def blurred(planes: Planes, sigma: float) -> Planes:
    size = planes.shape[2], planes.shape[1]
    (width, height), weights = Blur.of(sigma, size)
    small, reach = (
        resized(planes, Resizing((width, height), Resampling.BILINEAR)),
        len(weights) // 2,
    )
    padded = np.pad(small, [(0, 0), (reach, reach), (reach, reach)], mode="symmetric")
    rows = np.einsum("prcw,w->prc", sliding_window_view(padded, len(weights), axis=1), weights)
    small = np.einsum("prwc,w->prc", sliding_window_view(rows, width, axis=2), weights)
    return resized(small, Resizing(size, Resampling.BILINEAR))
