"""Planes at other sizes, and wide blurs."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image
from PIL.Image import Resampling

from vkbrot.develop.color import Plane, Planes
from vkbrot.parallel import in_order
from vkbrot.scene.window import TILE, Window

Box = tuple[float, float, float, float]  # Left, top, right and bottom.

_WIDEST_BLUR = 2.0  # A wider one is made on a smaller copy.
_ROWS_AT_ONCE = 64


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


def averaged_rows(
    strips: Iterable[NDArray[np.float32]], height: int, size: tuple[int, int]
) -> Iterator[NDArray[np.float32]]:
    """Shrinks a picture's rows. Each new pixel is the mean over exactly the area it covers."""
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


def interpolated_rows(
    strips: Iterable[NDArray[np.uint16]], height: int, size: tuple[int, int]
) -> Iterator[NDArray[np.uint16]]:
    """Shrinks a picture's sRGB rows slightly, by Lanczos's filter.

    At such a size, `averaged_rows` blurs some pixels and not others, which shows as a grid in the
    grain. In linear light, this filter would put a black ring round each star.
    """
    scale = height / size[1]
    reach, step = 3 * scale + 1, max(1, round(_ROWS_AT_ONCE / scale))

    def narrowed(strip: NDArray[np.uint16]) -> list[Image.Image]:
        planes = (Image.fromarray(x.astype(np.float32)) for x in np.moveaxis(strip, 2, 0))
        return [plane.resize((size[0], len(strip)), Resampling.LANCZOS) for plane in planes]

    def with_their_neighbours() -> Iterator[tuple[list[Planes], Resizing]]:
        coming, held, held_top = in_order(narrowed, strips), list[Planes](), 0
        for top in range(0, size[1], step):
            rows = min(step, size[1] - top)
            start, end = top * scale, min((top + rows) * scale, height)
            while held_top + sum(x.shape[1] for x in held) < min(end + reach, height):
                held = [*held, np.array(next(coming))]
            while held_top + held[0].shape[1] <= start - reach:
                held_top, held = held_top + held[0].shape[1], held[1:]
            box = 0, start - held_top, size[0], end - held_top
            yield held, Resizing((size[0], rows), Resampling.LANCZOS, box)
        list(coming)  # Its source may yet fail, or have work to finish.

    def shortened(task: tuple[list[Planes], Resizing]) -> NDArray[np.uint16]:
        planes = (Image.fromarray(np.vstack(parts)) for parts in zip(*task[0], strict=True))
        values = np.dstack([np.asarray(plane.resize(*task[1])) for plane in planes])
        return np.asarray((values + 0.5).clip(0, 65535), np.uint16)

    return in_order(shortened, with_their_neighbours())


def _averaged_columns(rows: NDArray[np.float32], width: int) -> NDArray[np.float32]:
    edges = np.linspace(0, rows.shape[1], width + 1)
    columns = np.maximum(np.ceil(edges).astype(int) - 1, 0)
    sums = rows.cumsum(axis=1, dtype=np.float64)[:, columns]
    sums -= rows[:, columns] * (columns + 1 - edges)[:, None]
    means = np.diff(sums, axis=1) * (width / rows.shape[1])
    return np.asarray(means.clip(0), np.float32)
