"""A film and its scene's tone, as the rows of a picture, from the top down and on all cores."""

from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.develop import denoise
from vkbrot.develop.blocks import Block, blocks_of
from vkbrot.develop.tone import Planes, ToneMap
from vkbrot.film.store import Store
from vkbrot.parallel import in_order
from vkbrot.scene.window import TILE, Window

_GRAIN_PATCHES = 9


class TileRow(NamedTuple):
    """Some whole rows of a picture, by row, column and channel. What was not asked for is empty."""

    top: int
    srgb: NDArray[np.uint16]
    light: NDArray[np.float32]  # Linear.


class Developer:
    """With `preview`, the picture is the film's overview."""

    def __init__(self, film: Store, *, preview: bool = False) -> None:
        self._film, self._is_preview = film, preview
        self._overview = overview = film.overview_density()
        self.reduction = film.reduction if preview else 1
        self.picture = Window(0, 0, *overview.shape[:0:-1]) if preview else film.picture
        self._strengths = [film.scene.tone_of(index).denoise for index in range(len(overview))]
        self._margin = denoise.REACH if any(self._strengths) else 0
        # Densities can be so small that their squares would underflow.
        self._units = [float(plane.mean()) or 1.0 for plane in overview]
        # Only the left half is worked out if the right is its mirror image.
        is_symmetric = film.recipe.is_folded and film.recipe.is_transposed
        has_same_rounds_everywhere = len(film.ledger.regions) == 1
        self._is_mirrored = is_symmetric and has_same_rounds_everywhere and self.reduction == 1

    @cached_property
    def _tone_map(self) -> ToneMap:
        return ToneMap(self._film.scene, self._overview, pixels=self.picture.area)

    def thumbnail(self, side: int) -> NDArray[np.uint8]:
        """The picture, with at most this many pixels a side."""
        scale = min(1, side / max(self._overview.shape[1:]))
        width, height = (max(1, round(length * scale)) for length in self._overview.shape[:0:-1])
        small = [
            Image.fromarray(plane).resize((width, height), Image.Resampling.BOX)
            for plane in self._overview
        ]
        srgb = self._tone_map.encoded(self._tone_map.light(np.array(small, np.float32)))
        return np.asarray((np.dstack(list(srgb)) + np.uint32(128)) // 257, np.uint8)

    def as_an_image(self) -> Image.Image:
        """With all its filters. For a small picture, or a preview."""
        rows = np.vstack([row.srgb for row in self.tile_rows(srgb=True, light=False)])
        return Image.fromarray(((rows + np.uint32(128)) // 257).astype(np.uint8))

    def tile_rows(self, *, srgb: bool, light: bool) -> Generator[TileRow, None, None]:
        picture = self.picture
        region = picture._replace(width=-(-picture.width // 2)) if self._is_mirrored else picture
        tone_map, grains = self._tone_map, self._measure_grains() if self._margin else []

        def with_tile_rows() -> Iterator[tuple[Block, TileRow]]:
            for block in blocks_of(region, self._margin, picture, self._density):
                if block.window.left == 0:
                    height = block.window.height
                    tile_row = TileRow(
                        block.window.top,
                        np.empty((height * srgb, picture.width, 3), np.uint16),
                        np.empty((height * light, picture.width, 3), np.float32),
                    )
                yield block, tile_row

        def develop(task: tuple[Block, TileRow]) -> TileRow | None:
            """Gives the row of tiles if this is its last block."""
            block, tile_row = task
            lit = tone_map.light(self._filtered(block.with_margin(self._margin, picture), grains))
            if light:
                self._place(lit, tile_row.light, block.window.left)
            if srgb:
                self._place(tone_map.encoded(lit), tile_row.srgb, block.window.left)
            return tile_row if block.window.right == region.right else None

        with closing(in_order(develop, with_tile_rows())) as finished:
            yield from (tile_row for tile_row in finished if tile_row is not None)

    def _place(self, planes: NDArray[np.generic], rows: NDArray[np.generic], left: int) -> None:
        columns = slice(left, left + planes.shape[2])
        for channel, plane in enumerate(planes):
            rows[:, columns, channel] = plane
            if self._is_mirrored:
                rows[:, ::-1][:, columns, channel] = plane

    def _density(self, piece: Window) -> Planes:
        if self._is_preview:
            return self._overview[piece.within(self.picture)]
        # Damage must not go unnoticed, even to chunks that are not needed.
        if self._is_mirrored:
            last_column = (self.picture.width - 1) // TILE
            self._film.check_chunks(
                Window((last_column - piece.left // TILE) * TILE, piece.top, 1, 1)
            )
        if self._film.reduction == 1:  # The overview has all the pixels.
            self._film.check_chunks(piece)
            return self._overview[piece.within(self.picture)]
        return self._film.density(piece, np.float32)

    def _filtered(self, padded: Planes, grains: list[float]) -> Planes:
        """Without the margin that it is given."""
        if not (margin := self._margin):
            return padded
        density = padded[:, margin:-margin, margin:-margin].copy()
        has_specks = self._film.recipe.sampler == "adaptive"
        for layer, (strength, unit) in enumerate(zip(self._strengths, self._units, strict=True)):
            if strength:
                plane = padded[layer] if has_specks else padded[layer, 1:-1, 1:-1]
                plane = plane * (1 / unit)
                plane = denoise.without_specks(plane) if has_specks else plane
                plane = denoise.denoised(plane, grains[layer], strength)
                np.multiply(plane, unit, out=density[layer])
        return density

    def _measure_grains(self) -> list[float]:
        tiles = list(self.picture.pieces())
        chosen = sorted({int((n * 0.618 + 0.5) % 1 * len(tiles)) for n in range(_GRAIN_PATCHES)})

        def samples_in(tile: Window) -> list[Planes]:
            planes = zip(self._density(tile), self._units, strict=True)
            return [denoise.grain_samples(plane / unit) for plane, unit in planes]

        by_tile = list(in_order(samples_in, (tiles[index] for index in chosen)))
        return [denoise.grain_of(by_layer) for by_layer in zip(*by_tile, strict=True)]
