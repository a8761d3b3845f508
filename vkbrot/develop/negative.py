"""A film's densities in the forms that developing needs, which any number of tones can share."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from PIL.Image import Resampling

from vkbrot.develop import denoise, grain
from vkbrot.develop.blocks import Block, blocks_of
from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.resampling import shrunk
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import in_order
from vkbrot.scene.window import Window

_METER_SIDE = 256  # Levels are read at this size, where noise and the picture's size hardly tell.
_GUIDE_SIDE = 1024
_NOISE_PATCHES = 9


class Negative:
    def __init__(self, film: StoredFilm) -> None:
        self.film, self.overview = film, film.overview_density()
        # Noise is reckoned against this. Densities can be so small that their squares underflow.
        self._unit = float(self.overview.mean()) or 1.0

    def density(self, piece: Window) -> Planes:
        if self.film.reduction > 1:
            return self.film.density(piece, np.float32)
        self.film.check_chunks(piece)  # Damage must not go unnoticed, though they are not needed.
        return self.overview[piece.within(self.film.picture)]

    @cached_property
    def meter(self) -> Planes:
        """A small copy of the trim."""
        height, width = self.overview.shape[1:]
        margin = self.film.recipe.bleed * width / self.film.picture.width
        margin = min(margin, (min(height, width) - 1) / 2)
        box = margin, margin, width - margin, height - margin
        return shrunk(self.overview, _METER_SIDE, Resampling.BOX, box)

    @cached_property
    def guide(self) -> Planes:
        """A clean copy of a fixed size, which all that looks beyond one pixel works from."""
        _, _, width, height = self.film.picture
        box = 0, 0, width / self.film.reduction, height / self.film.reduction
        small = shrunk(self.overview, _GUIDE_SIDE, Resampling.BILINEAR, box)
        return self.denoised_copy(small, [1] * len(small))

    def denoised_copy(self, small: Planes, strengths: Sequence[float]) -> Planes:
        """Of the whole picture at a smaller size."""
        picture, margin = Window(0, 0, *small.shape[:0:-1]), denoise.reach(len(small))
        factor, clean = self.film.picture.width / picture.width, np.empty_like(small)

        def fill(block: Block) -> None:
            padded = block.with_margin(margin, picture)
            clean[block.window.within(picture)] = self.denoised(padded, strengths, factor)

        blocks = blocks_of(picture, margin, picture, lambda piece: small[piece.within(picture)])
        list(in_order(fill, blocks))
        return clean

    def denoised(self, padded: Planes, strengths: Sequence[float], reduction: float) -> Planes:
        """Without the margin that it is given."""
        bands = [band.reduced(reduction) for band in self._bands]
        has_specks = self.film.recipe.sampler == "adaptive"
        clean = denoise.denoised(padded / self._unit, bands, strengths, has_specks=has_specks)
        clean *= self._unit
        return clean

    def measure_noise(self) -> list[float]:
        """By layer, the variance of a pixel over its density."""
        by_layer = sorted(self._bands)
        return [(band.grain + band.clumps) * self._unit for band in by_layer]

    @cached_property
    def _bands(self) -> list[grain.Band]:
        recipe, tiles = self.film.recipe, list(self.film.picture.pieces())
        chosen = sorted({int((n * 0.618 + 0.5) % 1 * len(tiles)) for n in range(_NOISE_PATCHES)})
        bands = grain.bands_of(recipe.layers)

        def samples_in(tile: Window) -> list[Plane]:
            layers = self.density(tile) / self._unit
            return [grain.noise_samples(band.of(layers)) for band in bands]

        by_tile = list(in_order(samples_in, (tiles[index] for index in chosen)))
        samples = [np.concatenate(by_band) for by_band in zip(*by_tile, strict=True)]
        is_known = recipe.sampler == "uniform" and self.film.samples
        one_point = 1 / (self.film.samples * self._unit) if is_known else math.inf
        return grain.with_noise(bands, samples, recipe, one_point)
