"""A film and its scene's tone, as the rows of a picture, from the top down and on all cores."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.develop import denoise
from vkbrot.develop.blocks import Block, blocks_of
from vkbrot.develop.color import Planes
from vkbrot.develop.levels import levels_of
from vkbrot.develop.negative import Negative
from vkbrot.develop.resampling import resized
from vkbrot.develop.tone import ToneMap
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import in_order
from vkbrot.scene.levels import Levels
from vkbrot.scene.window import TILE, Window


class TileRow(NamedTuple):
    """Some whole rows of a picture, by row, column and channel. What was not asked for is empty."""

    top: int
    srgb: NDArray[np.uint16]
    light: NDArray[np.float32]  # Linear.


class Developer:
    """With `preview`, the picture is the film's overview. A `negative` is of the same counts."""

    def __init__(
        self, film: StoredFilm, *, preview: bool = False, negative: Negative | None = None
    ) -> None:
        self._film, self._is_preview = film, preview
        self._negative = negative or Negative(film)
        self._overview = overview = self._negative.overview
        self.reduction = film.reduction if preview else 1
        self.picture = Window(0, 0, *overview.shape[:0:-1]) if preview else film.picture
        self._strengths = [film.scene.tone_of(index).denoise for index in range(len(overview))]
        self._margin = denoise.reach(len(overview)) if any(self._strengths) else 0
        # Only the left half is worked out if the right is its mirror image.
        is_symmetric = film.recipe.is_folded and film.recipe.is_transposed
        has_same_rounds_everywhere = len(film.ledger.regions) == 1
        self._is_mirrored = is_symmetric and has_same_rounds_everywhere and self.reduction == 1

    @cached_property
    def levels(self) -> Levels:
        return levels_of(self._negative, self._film.scene)

    @cached_property
    def _tone_map(self) -> ToneMap:
        return ToneMap(self._film.scene, self.levels, self._negative, self.picture.area)

    def ground(self, *, linear: bool) -> NDArray[Any]:
        """The colour of a pixel with no density."""
        light = self._tone_map.ground
        return (light if linear else self._tone_map.encoded(light)).ravel()

    def thumbnail(self, side: int) -> NDArray[np.uint8]:
        """The picture, with at most this many pixels a side."""
        scale = min(1, side / max(self._overview.shape[1:]))
        width, height = (max(1, round(length * scale)) for length in self._overview.shape[:0:-1])
        small = resized(self._overview, (width, height), Image.Resampling.BOX)
        if any(self._strengths):
            small = self._negative.denoised_copy(small, self._strengths)
        whole = Window(0, 0, width, height)
        light = self._tone_map.light(small, self._tone_map.surroundings.within(whole, whole))
        srgb = np.dstack(list(self._tone_map.encoded(light)))
        return np.asarray((srgb + np.uint32(128)) // 257, np.uint8)

    def tile_rows(
        self, region: Window, *, srgb: bool, light: bool
    ) -> Generator[TileRow, None, None]:
        """Of a region of the picture, with the tone of the whole."""
        picture, worked, tone_map = self.picture, self._folded(region), self._tone_map
        surroundings = tone_map.surroundings

        def with_tile_rows() -> Iterator[tuple[Block, TileRow]]:
            for block in blocks_of(worked, self._margin, picture, self._density):
                if block.window.left == worked.left:
                    height = block.window.height
                    tile_row = TileRow(
                        block.window.top,
                        np.empty((height * srgb, region.width, 3), np.uint16),
                        np.empty((height * light, region.width, 3), np.float32),
                    )
                yield block, tile_row

        def develop(task: tuple[Block, TileRow]) -> TileRow | None:
            """Gives the row of tiles if this is its last block."""
            block, tile_row = task
            density = block.with_margin(self._margin, picture)
            if self._margin:
                density = self._negative.denoised(density, self._strengths, self.reduction)
            lit = tone_map.light(density, surroundings.within(block.window, picture))
            if light:
                self._place(lit, block.window, tile_row.light, region)
            if srgb:
                self._place(tone_map.encoded(lit), block.window, tile_row.srgb, region)
            return tile_row if block.window.right == worked.right else None

        with closing(in_order(develop, with_tile_rows())) as finished:
            yield from (tile_row for tile_row in finished if tile_row is not None)

    def _mirror_image(self, window: Window) -> Window:
        return window._replace(left=self.picture.width - window.right)

    def _folded(self, region: Window) -> Window:
        """The part of the left half that a region of a mirrored picture shows."""
        if not self._is_mirrored:
            return region
        nearer = min(region, self._mirror_image(region))
        return nearer._replace(width=min(nearer.right, -(-self.picture.width // 2)) - nearer.left)

    def _place(
        self, planes: NDArray[Any], window: Window, rows: NDArray[Any], region: Window
    ) -> None:
        target = region._replace(top=window.top, height=window.height)
        mirrored = [(planes[:, :, ::-1], self._mirror_image(window))] * self._is_mirrored
        for image, place in [(planes, window), *mirrored]:
            if part := place.overlap(target):
                for channel, plane in enumerate(image[part.within(place)]):
                    rows[(*part.within(target)[1:], channel)] = plane

    def _density(self, piece: Window) -> Planes:
        if self._is_preview:
            return self._overview[piece.within(self.picture)]
        if self._is_mirrored:  # Damage must not go unnoticed, even to chunks that are not needed.
            last_column = (self.picture.width - 1) // TILE
            self._film.check_chunks(
                Window((last_column - piece.left // TILE) * TILE, piece.top, 1, 1)
            )
        return self._negative.density(piece)
