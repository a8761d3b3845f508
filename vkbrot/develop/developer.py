"""A film and its scene's tone, as the rows of a picture, from the top down and on all cores."""

from collections.abc import Collection, Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling

from vkbrot.develop import color
from vkbrot.develop.blocks import Block, blocks_of, unread_blocks_of
from vkbrot.develop.color import Planes
from vkbrot.develop.engine import HOST, Engine, Target, Treatment
from vkbrot.develop.levels import levels_of
from vkbrot.develop.negative import Negative
from vkbrot.develop.resampling import Resizing, resized
from vkbrot.develop.surroundings import Surroundings
from vkbrot.develop.tone import ToneMap
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import cached, in_order
from vkbrot.scene.levels import Levels
from vkbrot.scene.window import TILE, Window

_TYPES = {8: np.uint8, 16: np.uint16, 32: np.float32}


class TileRow(NamedTuple):
    """Some whole rows of a picture."""

    top: int
    # By depth, then row, column and channel: sRGB in 8 or 16 bits, and linear light in 32.
    pixels: dict[int, NDArray[Any]]


class Developer:
    """Develops a film, or with `preview` its overview. A `negative` must be of the same counts.

    `is_recorded` means that its levels go into a file, from which a scene may take them.
    """

    def __init__(
        self,
        film: StoredFilm,
        engine: Engine = HOST,
        *,
        preview: bool = False,
        negative: Negative | None = None,
        is_recorded: bool = True,
    ) -> None:
        self._film, self._engine = film, engine
        self._metering = HOST if is_recorded else engine
        self._negative = negative or Negative(film)
        self._overview = overview = self._negative.overview
        self._is_preview = preview
        self.reduction = film.reduction if preview else 1
        self.picture = Window(0, 0, *overview.shape[:0:-1]) if preview else film.picture
        # Only the left half is worked out if the right is its mirror image.
        self._is_mirrored = self._negative.is_mirrored and self.reduction == 1

    @cached
    def levels(self) -> Levels:
        return levels_of(self._negative, self._film.scene, self._metering)

    def ground(self, *, linear: bool) -> NDArray[Any]:
        """Returns the colour of a pixel with no density."""
        light = self._tone_map.ground
        return (light if linear else self._tone_map.encoded(light)).ravel()

    def paper(self, *, linear: bool) -> NDArray[Any]:
        """The colour of a poster's border: the ground, unless a colour map hides the paper."""
        tone = self._film.scene.tone
        if tone.colormap and tone.paper and not tone.is_transparent:
            light = color.linear(tone.paper)
            paper = light if linear else color.srgb(light)
        else:
            paper = self.ground(linear=linear)
        # A colour of 8 bits is not dithered, so the border is flat.
        return paper if linear else np.rint(paper / 257).astype(np.uint16) * np.uint16(257)

    def thumbnail(self, side: int) -> NDArray[np.uint8]:
        """Develops the picture with at most this many pixels a side."""
        scale = min(1, side / max(self._overview.shape[1:]))
        width, height = (max(1, round(length * scale)) for length in self._overview.shape[:0:-1])
        small = resized(self._overview, Resizing((width, height), Resampling.BOX))
        whole, srgb = Window(0, 0, width, height), np.empty((height, width, 3), np.uint16)
        treatment = self._treatment(whole, width)
        for block in blocks_of(whole, treatment.margin, whole, lambda x: small[x.within(whole)]):
            target = Target(srgb[block.window.within(whole)[1:]], block.window, False, (0, 0))
            self._engine.develop(block, treatment, [target])
        return np.asarray((srgb + np.uint32(128)) // 257, np.uint8)

    def tile_rows(self, region: Window, depths: Collection[int]) -> Generator[TileRow, None, None]:
        """Yields the rows of a region of the picture, with the tone of the whole."""
        worked = self._folded(region)
        treatment = self._treatment(self.picture, self._film.picture.width / self.reduction)

        def with_tile_rows() -> Iterator[tuple[Block, TileRow]]:
            for block in self._blocks(worked, treatment.margin):
                if block.window.left == worked.left:
                    shape = block.window.height, region.width, 3
                    pixels = {bits: np.empty(shape, _TYPES[bits]) for bits in depths}
                    tile_row = TileRow(block.window.top, pixels)
                yield block, tile_row

        def develop(task: tuple[Block, TileRow]) -> TileRow | None:
            """Returns the row of tiles if this is its last block."""
            block, tile_row = task
            targets = list(self._targets(block.window, tile_row, region))
            self._engine.develop(block, treatment, targets)
            return tile_row if block.window.right == worked.right else None

        with closing(in_order(develop, with_tile_rows())) as finished:
            yield from (tile_row for tile_row in finished if tile_row is not None)

    @cached
    def _tone_map(self) -> ToneMap:
        return ToneMap(self._film.scene, self.levels, self._negative)

    @cached
    def _surroundings(self) -> Surroundings:
        if not self._tone_map.needs_surroundings:
            return Surroundings()
        return self._engine.surroundings(self._negative, self._tone_map)

    def _treatment(self, picture: Window, width: float) -> Treatment:
        """`width` is the film's width in the picture's pixels, so it may be fractional."""
        scene = self._film.scene
        strengths = [scene.tone_of(index).denoise for index in range(len(scene.layers))]
        denoiser = self._negative.denoiser(strengths, width) if any(strengths) else None
        return Treatment(picture, denoiser, self._tone_map, self._surroundings)

    def _blocks(self, region: Window, margin: int) -> Iterator[Block]:
        if not self._is_preview and self._engine.holds_the_counts:
            return unread_blocks_of(region, self._negative.density)
        return blocks_of(region, margin, self.picture, self._density)

    def _mirror_image(self, window: Window) -> Window:
        return window._replace(left=self.picture.width - window.right)

    def _folded(self, region: Window) -> Window:
        """Returns the part of the left half that a region of a mirrored picture shows."""
        if not self._is_mirrored:
            return region
        nearer = min(region, self._mirror_image(region))
        return nearer._replace(width=min(nearer.right, -(-self.picture.width // 2)) - nearer.left)

    def _targets(self, window: Window, tile_row: TileRow, region: Window) -> Iterator[Target]:
        rows = region._replace(top=window.top, height=window.height)
        for is_flipped in [False, True] if self._is_mirrored else [False]:
            if shown := (self._mirror_image(window) if is_flipped else window).overlap(rows):
                part = self._mirror_image(shown) if is_flipped else shown
                corner = shown.left - region.left, shown.top - region.top
                for pixels in tile_row.pixels.values():
                    yield Target(pixels[shown.within(rows)[1:]], part, is_flipped, corner)

    def _density(self, piece: Window) -> Planes:
        if self._is_preview:
            return self._overview[piece.within(self.picture)]
        if self._is_mirrored:  # Damage must not go unnoticed, even to chunks that are not needed.
            last_column = (self.picture.width - 1) // TILE
            self._film.check_chunks(
                Window((last_column - piece.left // TILE) * TILE, piece.top, 1, 1)
            )
        return self._negative.density(piece)
