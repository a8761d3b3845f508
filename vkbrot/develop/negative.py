"""A film's densities in the forms that developing needs, which any number of tones can share."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL.Image import Resampling

from vkbrot.develop import grain
from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.denoise import Denoiser
from vkbrot.develop.resampling import Resizing, resized
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import cached, in_order
from vkbrot.scene.window import Window

_METER_SIDE = 256  # Levels are read at this size, where noise and the picture's size hardly tell.
_GUIDE_SIDE = 1024
_NOISE_PATCHES, _PIXELS_FOR_NOISE = 9, 2**19


class Negative:
    """The host works all this out, so that no device can change what a scene stores."""

    def __init__(self, film: StoredFilm) -> None:
        self.film, self.overview = film, film.overview_density()
        self.is_mirrored = film.is_mirrored

    def density(self, window: Window) -> Planes:
        if self.film.reduction > 1:
            return self.film.density(window, np.float32)
        self.film.check_chunks(window)  # Damage must not go unnoticed, though they are not needed.
        return self.overview[window.within(self.film.picture)]

    @cached
    def meter(self) -> Planes:
        """Returns a small copy of the picture without its bleed, to read levels from."""
        height, width = self.overview.shape[1:]
        margin = self.film.recipe.bleed * width / self.film.picture.width
        margin = min(margin, (min(height, width) - 1) / 2)
        box = margin, margin, width - margin, height - margin
        return resized(self.overview, Resizing.at_most(_METER_SIDE, Resampling.BOX, box))

    def meter_denoiser(self, strengths: Sequence[float]) -> Denoiser:
        meter, _ = in_order(partial(getattr, self), ["meter", "_bands"])  # Side by side.
        return self.denoiser(strengths, meter.shape[2])

    @property
    def to_the_guide(self) -> Resizing:
        """Returns the resizing that takes the overview to the guide's size."""
        _, _, width, height = self.film.picture
        box = 0, 0, width / self.film.reduction, height / self.film.reduction
        return Resizing.at_most(_GUIDE_SIDE, Resampling.BILINEAR, box)

    @property
    def guide_denoiser(self) -> Denoiser:
        return self.denoiser([1] * len(self.overview), self.to_the_guide.size[0])

    @cached
    def guide(self) -> Planes:
        """Returns a denoised copy of a fixed size, for effects that look beyond one pixel."""
        is_mirrored = self.is_mirrored and self.film.picture.width % self.film.reduction == 0
        small = resized(self.overview, self.to_the_guide)
        return self.guide_denoiser.denoised_whole(small, is_mirrored=is_mirrored)

    def denoiser(self, strengths: Sequence[float], width: float) -> Denoiser:
        """Makes a denoiser for a copy of the picture that is this many pixels wide."""
        bands = [band.reduced(self.film.picture.width / width) for band in self._bands]
        has_specks = self.film.recipe.sampler == "adaptive"
        return Denoiser(bands, strengths, self._unit, has_specks)

    def measure_noise(self) -> list[float]:
        """Returns each layer's variance in a pixel, divided by its density."""
        by_layer = sorted(self._bands)
        return [(band.grain + band.clumps) * self._unit for band in by_layer]

    @cached
    def _unit(self) -> float:
        """Returns the scale for noise.

        Without it, the squares of tiny densities would underflow.
        """
        return float(self.overview.mean()) or 1.0

    @cached
    def _bands(self) -> list[grain.Band]:
        recipe, tiles, unit = self.film.recipe, list(self.film.picture.pieces()), self._unit
        chosen = sorted({int((n * 0.618 + 0.5) % 1 * len(tiles)) for n in range(_NOISE_PATCHES)})
        bands, patches = grain.bands_of(recipe.layers), [tiles[index] for index in chosen]
        share = min(1, _PIXELS_FOR_NOISE / sum(patch.area for patch in patches))

        def samples_in(patch: Window) -> Plane:
            rows = math.ceil(share * patch.height)
            middle = patch._replace(top=patch.top + (patch.height - rows) // 2, height=rows)
            return grain.noise_samples(grain.densities_of(bands, self.density(middle), unit))

        medians = grain.medians_of(list(in_order(samples_in, patches)))
        is_known = recipe.sampler == "uniform" and self.film.samples
        one_point = 1 / (self.film.samples * unit) if is_known else math.inf
        return grain.with_noise(bands, medians, recipe, one_point)
