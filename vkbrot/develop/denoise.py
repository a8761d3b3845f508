"""Smooths where noise outweighs detail, which is where the points are sparse.

A density is split into detail at a few scales. Each is kept in so far as its local energy stands
above what noise alone would give; and the variance of noise grows in step with density.

A filter here gives a smaller plane than it takes: only the pixels whose neighbours it has all seen.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

REACH = 20  # The margin that `without_specks` and `denoised` take off together.
_SCALES = (1, 2, 4)
_NOISE_AT_SCALES = (0.641, 0.0796, 0.0186)  # The fraction of white noise's variance in each detail.
_FULL_STRENGTH = 3.0
_SPECK = 1.5  # Times the second brightest neighbour.
_BLUR_GAIN = 16


def grain_samples(patch: Plane) -> Plane:
    """The energy of the finest detail over the density, here and there in a patch of a layer."""
    patch = np.pad(patch, 4, mode="symmetric")
    smooth: Plane = _summed(patch, 1) / np.float32(_BLUR_GAIN)
    detail: Plane = middle_of(patch, smooth.shape) - smooth
    energy = _summed(_summed(detail * detail, 1), 2)
    local = middle_of(_summed(smooth, 2), energy.shape)
    energy, local = energy[::2, ::2], local[::2, ::2]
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
    margin = 2 * (REACH - 1)
    shape = density.shape[0] - margin, density.shape[1] - margin
    result = middle_of(density, shape).copy()
    for scale, fraction in zip(_SCALES, _NOISE_AT_SCALES, strict=True):
        smooth = _summed(density, scale)
        smooth *= 1 / _BLUR_GAIN
        around = shape[0] + 6 * scale, shape[1] + 6 * scale
        detail = middle_of(density, around) - middle_of(smooth, around)
        energy = _summed(_summed(detail * detail, scale), 2 * scale)
        noise_per_density = _FULL_STRENGTH * strength * fraction * grain * _BLUR_GAIN**2
        noise = middle_of(smooth, shape) * noise_per_density
        # The part of the detail that noise explains is taken away.
        energy += 1e-30
        np.maximum(energy, noise, out=energy)
        noise /= energy
        noise *= middle_of(detail, shape)
        result -= noise
        density = smooth
    return np.maximum(result, 0, out=result)


def middle_of(plane: Plane, shape: tuple[int, ...]) -> Plane:
    top, left = (plane.shape[0] - shape[0]) // 2, (plane.shape[1] - shape[1]) // 2
    return plane[top : top + shape[0], left : left + shape[1]]


def _summed(plane: Plane, gap: int) -> Plane:
    """A blur by weights of 1, 2 and 1, `gap` pixels apart along both axes, times _BLUR_GAIN."""
    plane = plane[:-gap] + plane[gap:]
    plane = plane[:-gap] + plane[gap:]
    plane = plane[:, :-gap] + plane[:, gap:]
    return plane[:, :-gap] + plane[:, gap:]
