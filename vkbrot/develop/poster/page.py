"""A poster's rows: the paper, the scaled picture on it, and the caption."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from vkbrot.develop import color
from vkbrot.develop.color import FULL, Rows
from vkbrot.develop.poster.layout import Layout
from vkbrot.develop.poster.outlines import coverage
from vkbrot.scene.window import Window

_PIXELS_IN_A_STRIP = 2**19
_LIGHT_PAPER = 0.18  # Its luminance. Dark type reads better above this.


class Page(NamedTuple):
    layout: Layout
    size: tuple[int, int]
    paper: Rows  # One pixel.

    def rows(self, picture: Iterable[Rows]) -> Iterator[Rows]:
        """Takes the rows of the picture, at the size that it has on the page."""
        place = self.layout.picture
        yield from self._border(0, place.top)
        for rows in picture:
            strip = self._blank(len(rows))
            strip[:, place.left : place.right] = rows
            yield strip
        yield from self._border(place.bottom, self.size[1])

    def _blank(self, height: int) -> Rows:
        return np.tile(self.paper, (height, self.size[0], 1))

    def _border(self, top: int, bottom: int) -> Iterator[Rows]:
        step = max(1, _PIXELS_IN_A_STRIP // self.size[0])
        for start in range(top, bottom, step):
            window = Window(0, start, self.size[0], min(step, bottom - start))
            strip = self._blank(window.height)
            if part := window.overlap(self.layout.foot):
                self._letter(strip[part.within(window)[1:]], part)
            yield strip

    def _letter(self, pixels: Rows, window: Window) -> None:
        """Mixes the ink with the paper in sRGB, which is what type is drawn for."""
        is_linear = pixels.dtype == np.float32
        encoded = color.srgb(self.paper) if is_linear else self.paper
        paper = np.asarray(encoded / FULL, np.float32)
        extreme = 0 if color.LUMINANCE @ color.decoded(paper) > _LIGHT_PAPER else 1
        for edges, ink in self.layout.lines:
            covered = coverage(edges, window)
            mixed = paper + (extreme - paper) * (covered[covered > 0, None] * ink)
            pixels[covered > 0] = color.decoded(mixed) if is_linear else np.rint(mixed * FULL)
