"""Smooths where noise outweighs detail, which is where the points are sparse.

A band is split into detail at a few scales. It is expected to have the same contrast there as the
band of the next shorter orbits, which has more of them and so less noise. What it has beyond that
is kept in so far as its local energy stands above what noise alone would give.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from vkbrot.develop.blocks import Block
from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.grain import Band, densities_of
from vkbrot.develop.lines import BLUR_GAIN, Line, as_planes, middle, summed
from vkbrot.parallel import in_order
from vkbrot.scene.window import Window


class Scale(NamedTuple):
    gap: int
    window: tuple[int, int]  # The gaps of the two blurs over which energy is summed.
    # The energy that is put down to each kind of noise at full strength, over its variance. They
    # are fitted to long renders of whole views and zooms.
    grain: float
    clumps: float


SCALES = (
    Scale(1, (1, 2), grain=2.0, clumps=1.8),
    Scale(2, (2, 4), grain=0.14, clumps=0.18),
    Scale(4, (2, 4), grain=0.022, clumps=0.19),
)
_STRONG_GRAIN, _STRONG_CLUMPS = 0.01, 0.09
_SPECK = 1.5  # Times the second brightest neighbour.
# Of the change from a pixel to a speck. If it were sudden, a device's rounding could tip it.
_SPECK_STEEPNESS = 256
_TINY = 1e-30


class Denoiser(NamedTuple):
    bands: Sequence[Band]
    strengths: Sequence[float]  # By layer.
    unit: float  # The film's mean density, which the bands' noise is reckoned against.
    has_specks: bool
    # Levels are read this way, since they are stored in scenes and must stay as they are.
    has_sudden_specks: bool = False

    @property
    def margin(self) -> int:
        """Returns the number of pixels that `denoised` takes off each side."""
        return 1 + sum(scale.gap for scale in SCALES) + len(self.bands) * sum(SCALES[-1].window)

    def noise_of(self, band: Band, scale: Scale) -> float:
        """Returns the energy that is put down to noise, divided by the density."""
        return _noise_at(scale, band) * math.sqrt(self.strengths[band.layer]) * BLUR_GAIN**2

    def bands_in(self, layer: int) -> list[int]:
        """Names the bands that add up to a layer by their own layers, from the innermost."""
        (inner,) = (band.inner for band in self.bands if band.layer == layer)
        return [layer] if inner is None else [*self.bands_in(inner), layer]

    def denoised(self, padded: Planes) -> Planes:
        margin, width = self.margin, padded.shape[2] - 2
        lines = [self._inside(x).ravel() for x in densities_of(self.bands, padded, self.unit)]
        length = len(lines[0]) - 2 * (margin - 1) * (width + 1)
        clean = {x.layer: middle(lines[n], length).copy() for n, x in enumerate(self.bands)}

        for scale in SCALES:
            step = 2 * sum(scale.window) * (width + 1)  # What each band's line is shorter by.
            contrast = np.zeros(length + len(self.bands) * step, np.float32)
            for index, band in enumerate(self.bands):
                noise = self.noise_of(band, scale)
                lines[index], removed, contrast = _split(
                    lines[index], width, scale, noise, contrast
                )
                clean[band.layer] -= middle(removed, length)

        for line in clean.values():
            line.clip(0, np.inf, out=line)
        result = np.empty_like(padded[:, margin:-margin, margin:-margin])
        for layer, plane in enumerate(result):
            if self.strengths[layer]:
                whole = reduce(np.add, (clean[band] for band in self.bands_in(layer)))
                np.multiply(as_planes(whole, (-1, width), plane.shape), self.unit, out=plane)
            else:
                plane[:] = padded[layer, margin:-margin, margin:-margin]
        return result

    def denoised_whole(self, layers: Planes, *, is_mirrored: bool = False) -> Planes:
        """Takes a whole picture, whose right half may be the mirror image of its left."""
        picture, clean = Window(0, 0, *layers.shape[:0:-1]), np.empty_like(layers)
        worked = picture._replace(width=-(-picture.width // 2)) if is_mirrored else picture

        def fill(block: Block) -> None:
            padded = block.with_margin(self.margin, picture)
            clean[block.window.within(picture)] = self.denoised(padded)

        blocks = [Block(x, (), lambda x: layers[x.within(picture)]) for x in worked.pieces()]
        list(in_order(fill, blocks))
        rest = picture.width - worked.width
        clean[:, :, worked.width :] = clean[:, :, :rest][:, :, ::-1]
        return clean

    def _inside(self, band: Plane) -> Plane:
        """Returns the band without its outermost pixels, and without any specks."""
        if self.has_specks:
            return without_specks(band, suddenly=self.has_sudden_specks)
        return band[1:-1, 1:-1]


def _noise_at(scale: Scale, band: Band) -> float:
    """Strong noise comes from few orbits and has long tails, so it needs a wider allowance."""
    grain = band.grain * (0.4 + 0.6 * band.grain / (band.grain + _STRONG_GRAIN))
    clumps = band.clumps * (0.03 + band.clumps / (band.clumps + _STRONG_CLUMPS))
    return scale.grain * grain + scale.clumps * clumps


def _split(
    line: Line, width: int, scale: Scale, noise: float, expected: Line
) -> tuple[Line, Line, Line]:
    """Splits a line into its smooth part, the noise in its detail, and the detail's contrast."""
    smooth = summed(line, width, scale.gap)
    smooth *= 1 / BLUR_GAIN
    density = middle(smooth, len(expected))
    detail = middle(line, len(expected)) - density
    surprise = np.multiply(density, expected, out=expected)
    np.subtract(detail, surprise, out=surprise)
    energy = summed(summed(surprise * surprise, width, scale.window[0]), width, scale.window[1])

    density, detail, surprise = (middle(x, len(energy)) for x in (density, detail, surprise))
    doubt = density * np.float32(noise)
    energy += _TINY
    np.maximum(energy, doubt, out=energy)
    doubt /= energy
    removed = np.multiply(doubt, surprise, out=surprise)
    # Less is passed on than is kept, or this band's last noise would be a speck in all the others.
    detail -= np.multiply(removed, np.subtract(2, doubt, out=doubt), out=doubt)
    detail /= np.add(density, _TINY, out=energy)
    return smooth, removed, detail


def without_specks(density: Plane, *, suddenly: bool = False) -> Plane:
    """Dims lone bright pixels: rare hits by the adaptive sampler's heaviest samples."""
    height, width = density.shape[0] - 2, density.shape[1] - 2
    shifted = [density[row:, column:][:height, :width] for row in range(3) for column in range(3)]
    own, first, second = shifted.pop(4), np.zeros_like(shifted[0]), np.zeros_like(shifted[0])
    for neighbour in shifted:
        np.maximum(second, np.minimum(first, neighbour), out=second)
        np.maximum(first, neighbour, out=first)
    excess = np.maximum(own - _SPECK * second, 0)
    dimmed = second if suddenly else np.maximum(own - _SPECK_STEEPNESS * excess, second)
    return np.where(excess > 0, dimmed, own)
