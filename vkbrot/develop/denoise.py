"""Smooths where noise outweighs detail, which is where the points are sparse.

A density is split into detail at a few scales. Each is kept in so far as its local energy stands
above what noise alone would give; and the variance of noise grows in step with density.

A filter here gives a smaller plane than it takes: only the pixels whose neighbours it has all seen.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Plane = NDArray[np.float32]
# A plane's rows end to end, on which NumPy is twice as fast. What a blur carries from the end of
# one row into the start of the next stays in the margin.
Line = NDArray[np.float32]

REACH = 20  # The margin that `without_specks` and `denoised` take off together.
_SCALES = (1, 2, 4)
_NOISE_AT_SCALES = (0.641, 0.0796, 0.0186)  # The fraction of white noise's variance in each detail.
_FULL_STRENGTH = 3.0
_SPECK = 1.5  # Times the second brightest neighbour.
_BLUR_GAIN = 16


def grain_samples(patch: Plane) -> Plane:
    """The energy of the finest detail over the density, here and there in a patch of a layer."""
    padded = np.pad(patch, 4, mode="symmetric")
    line, width = padded.ravel(), padded.shape[1]
    smooth: Line = _summed(line, width, 1) / np.float32(_BLUR_GAIN)
    detail: Line = _middle(line, len(smooth)) - smooth
    energy = _summed(_summed(detail * detail, width, 1), width, 2)
    local = _middle(_summed(smooth, width, 2), len(energy))
    energy, local = (_as_plane(x, width, patch.shape)[::2, ::2] for x in (energy, local))
    is_lit = local > 0.1 * local.mean()
    ratios: Plane = energy[is_lit] / local[is_lit] / _BLUR_GAIN
    return ratios


def grain_of(samples: Sequence[Plane]) -> float:
    """The variance of noise over density."""
    pooled = np.concatenate(samples)
    return float(np.median(pooled)) / _NOISE_AT_SCALES[0] if pooled.size else 0.0


def without_specks(density: Plane) -> Plane:
    """Dims lone bright pixels: rare hits by the adaptive sampler's heaviest samples."""
    height, width = density.shape[0] - 2, density.shape[1] - 2
    shifted = [density[row:, column:][:height, :width] for row in range(3) for column in range(3)]
    own, first, second = shifted.pop(4), np.zeros_like(shifted[0]), np.zeros_like(shifted[0])
    for neighbour in shifted:
        np.maximum(second, np.minimum(first, neighbour), out=second)
        np.maximum(first, neighbour, out=first)
    return np.where(own > _SPECK * second, second, own)


def denoised(density: Plane, grain: float, strength: float) -> Plane:
    margin, (height, width) = 2 * (REACH - 1), density.shape
    line = density.ravel()
    length = len(line) - margin * (width + 1)
    result = _middle(line, length).copy()
    for scale, fraction in zip(_SCALES, _NOISE_AT_SCALES, strict=True):
        smooth = _summed(line, width, scale)
        smooth *= 1 / _BLUR_GAIN
        with_margin = length + 6 * scale * (width + 1)
        detail = _middle(line, with_margin) - _middle(smooth, with_margin)
        energy = _summed(_summed(detail * detail, width, scale), width, 2 * scale)
        noise_per_density = _FULL_STRENGTH * strength * fraction * grain * _BLUR_GAIN**2
        noise = _middle(smooth, length) * noise_per_density
        # The part of the detail that noise explains is taken away.
        energy += 1e-30
        np.maximum(energy, noise, out=energy)
        noise /= energy
        noise *= _middle(detail, length)
        result -= noise
        line = smooth
    return _as_plane(result.clip(0, np.inf, out=result), width, (height - margin, width - margin))


def _summed(line: Line, width: int, gap: int) -> Line:
    """A blur by weights of 1, 2 and 1, `gap` pixels apart along both axes, times _BLUR_GAIN."""
    for offset in gap * width, gap * width, gap, gap:
        line = line[:-offset] + line[offset:]
    return line


def _middle(line: Line, length: int) -> Line:
    return line[(len(line) - length) // 2 :][:length]


def _as_plane(line: Line, width: int, shape: tuple[int, ...]) -> Plane:
    return sliding_window_view(line, shape[1])[::width]
