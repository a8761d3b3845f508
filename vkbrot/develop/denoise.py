"""Smooths where noise outweighs detail, which is where the points are sparse.

A band is split into detail at a few scales. It is expected to have the same contrast there as the
band of the next shorter orbits, which has more of them and so less noise. What it has beyond that
is kept in so far as its local energy stands above what noise alone would give.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.grain import Band
from vkbrot.develop.lines import BLUR_GAIN, Line, as_plane, middle, summed


class Scale(NamedTuple):
    gap: int
    window: tuple[int, int]  # The gaps of the two blurs over which energy is summed.
    # The energy that is put down to each kind of noise at full strength, over its variance. They
    # are fitted to long renders of whole views and zooms.
    grain: float
    clumps: float


_SCALES = (
    Scale(1, (1, 2), grain=2.0, clumps=1.8),
    Scale(2, (2, 4), grain=0.14, clumps=0.18),
    Scale(4, (2, 4), grain=0.022, clumps=0.19),
)
_STRONG_GRAIN, _STRONG_CLUMPS = 0.01, 0.09
_SPECK = 1.5  # Times the second brightest neighbour.
_TINY = 1e-30


def reach(layers: int) -> int:
    """The margin that `denoised` takes off."""
    return 1 + sum(scale.gap for scale in _SCALES) + layers * sum(_SCALES[-1].window)


def denoised(
    layers: Planes, bands: Sequence[Band], strengths: Sequence[float], *, has_specks: bool
) -> Planes:
    """Strengths are by layer. The film's mean density must be 1."""
    margin, width = reach(len(layers)), layers.shape[2] - 2
    result = layers[:, margin:-margin, margin:-margin].copy()
    planes = (band.of(layers) for band in bands)
    lines = [(without_specks(x) if has_specks else x[1:-1, 1:-1]).ravel() for x in planes]
    length = len(lines[0]) - 2 * (margin - 1) * (width + 1)
    clean = [middle(line, length).copy() for line in lines]

    for scale in _SCALES:
        step = 2 * sum(scale.window) * (width + 1)  # What each band's line is shorter by.
        contrast = np.zeros(length + len(bands) * step, np.float32)
        for index, band in enumerate(bands):
            noise = _noise_at(scale, band) * math.sqrt(strengths[band.layer])
            lines[index], removed, contrast = _split(lines[index], width, scale, noise, contrast)
            clean[index] -= middle(removed, length)

    by_layer = {band.layer: (band, line) for band, line in zip(bands, clean, strict=True)}

    def whole(layer: int) -> Line:
        band, line = by_layer[layer]
        line.clip(0, np.inf, out=line)
        return line if band.inner is None else line + whole(band.inner)

    for layer in np.flatnonzero(strengths).tolist():
        result[layer] = as_plane(whole(layer), width, result.shape[1:])
    return result


def _noise_at(scale: Scale, band: Band) -> float:
    """Strong noise comes from few orbits and has long tails, so it needs a wider allowance."""
    grain = band.grain * (0.4 + 0.6 * band.grain / (band.grain + _STRONG_GRAIN))
    clumps = band.clumps * (0.03 + band.clumps / (band.clumps + _STRONG_CLUMPS))
    return scale.grain * grain + scale.clumps * clumps


def _split(
    line: Line, width: int, scale: Scale, noise: float, expected: Line
) -> tuple[Line, Line, Line]:
    """The smooth part, the noise in the detail, and the contrast of the detail that is left."""
    smooth = summed(line, width, scale.gap)
    smooth *= 1 / BLUR_GAIN
    density = middle(smooth, len(expected))
    detail = middle(line, len(expected)) - density
    surprise = detail - density * expected
    energy = summed(summed(surprise * surprise, width, scale.window[0]), width, scale.window[1])

    density, detail, surprise = (middle(x, len(energy)) for x in (density, detail, surprise))
    doubt = density * np.float32(noise * BLUR_GAIN**2)
    energy += _TINY
    np.maximum(energy, doubt, out=energy)
    doubt /= energy
    removed = doubt * surprise
    # Less is passed on than is kept, or this band's last noise would be a speck in all the others.
    detail -= removed * (2 - doubt)
    detail /= density + _TINY
    return smooth, removed, detail


def without_specks(density: Plane) -> Plane:
    """Dims lone bright pixels: rare hits by the adaptive sampler's heaviest samples."""
    height, width = density.shape[0] - 2, density.shape[1] - 2
    shifted = [density[row:, column:][:height, :width] for row in range(3) for column in range(3)]
    own, first, second = shifted.pop(4), np.zeros_like(shifted[0]), np.zeros_like(shifted[0])
    for neighbour in shifted:
        np.maximum(second, np.minimum(first, neighbour), out=second)
        np.maximum(first, neighbour, out=first)
    return np.where(own > _SPECK * second, second, own)
