"""Smooths where noise outweighs detail, which is where the points are sparse.

A density is split into detail at a few scales. Each is kept in so far as its local energy stands
above what noise alone would give; and the variance of noise grows in step with density.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

REACH = 21  # How far a pixel's result depends on its neighbours.
_SCALES = (1, 2, 4)
_NOISE_SHARES = (0.641, 0.0796, 0.0186)  # Of white noise's variance, in the detail at each scale.
_FULL_STRENGTH = 3.0
_SPECK = 1.5  # Times the second brightest neighbour.


def grain_of(patches: Sequence[Plane]) -> float:
    """The variance of noise over density, from the finest detail in some patches of a layer."""
    ratios = []
    for patch in patches:
        smooth = _blurred(patch, 1)
        energy, local = _blurred(_blurred((patch - smooth) ** 2, 1), 2), _blurred(smooth, 2)
        is_lit = local > 0.1 * local.mean()
        ratios.append(energy[is_lit] / local[is_lit])
    pooled = np.concatenate(ratios)
    return float(np.median(pooled)) / _NOISE_SHARES[0] if pooled.size else 0.0


def without_specks(density: Plane) -> Plane:
    """Dims lone bright pixels: rare hits by the adaptive sampler's heaviest samples."""
    (height, width), padded = density.shape, np.pad(density, 1, mode="reflect")
    first, second = np.zeros_like(density), np.zeros_like(density)
    for row, column in set(product(range(3), repeat=2)) - {(1, 1)}:
        neighbour = padded[row : row + height, column : column + width]
        second = np.maximum(second, np.minimum(first, neighbour))
        first = np.maximum(first, neighbour)
    return np.where(density > _SPECK * second, second, density)


def denoised(density: Plane, grain: float, strength: float) -> Plane:
    kept = np.zeros_like(density)
    for scale, share in zip(_SCALES, _NOISE_SHARES, strict=True):
        smooth = _blurred(density, scale)
        detail = density - smooth
        energy = _blurred(_blurred(detail * detail, scale), 2 * scale)
        noise = smooth * (_FULL_STRENGTH * strength * share * grain)
        kept += detail * np.maximum(1 - noise / np.maximum(energy, noise / 4 + 1e-37), 0)
        density = smooth
    kept += density
    return kept.clip(0)


def _blurred(plane: Plane, gap: int) -> Plane:
    """By weights of 1, 2 and 1, `gap` pixels apart, along both axes."""
    padded = np.pad(plane, gap, mode="symmetric")
    rows = padded[: -2 * gap] + padded[2 * gap :] + 2 * padded[gap:-gap]
    blurred: Plane = (rows[:, : -2 * gap] + rows[:, 2 * gap :] + 2 * rows[:, gap:-gap]) / 16
    return blurred
