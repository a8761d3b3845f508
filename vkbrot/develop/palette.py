"""Hue by each pixel's mean layer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Plane, Planes, along
from vkbrot.scene.gradients import Gradient
from vkbrot.scene.levels import Ranks

_STEPS = 4096
_EVEN_PART = 0.1  # Ranks alone would spread a mean layer that hardly varies over many hues.
_LEAST_SPREAD = 1e-3
_DEEPENING, _PASTEL_DEEPENING = 1.4, 13.0
# The variance of the positions of a pixel's points, which lie from 0 to 1, and how far its true
# mean layer is taken to stray from that of its surroundings, as a part of the picture's spread.
_POSITIONS_VARIANCE, _STRAY = 0.1, 0.04


class Palette:
    def __init__(self, gradient: Gradient, hues: Ranks, noise: float) -> None:
        """`noise` is the variance of the layers' total in a pixel, over that total."""
        spread = max(hues[-1] - hues[0], _LEAST_SPREAD)
        self.least_hue = (hues[0] + hues[-1] - spread) / 2
        self.steps_per_hue = (_STEPS - 1) / spread
        ranks = np.linspace(0, 1, len(hues))
        reached = (np.subtract(hues, hues[0]) / spread) * (1 - _EVEN_PART) + ranks * _EVEN_PART
        places = np.interp(np.linspace(0, reached[-1], _STEPS), reached, ranks)
        self._tints = along(gradient, places)
        # By channel and step: the colour of dim light, and what bright light adds to that.
        self.deep = _deepened(self._tints)
        self.paling = self._tints - self.deep
        # A pixel's own points count for as much as its surroundings when their total is this.
        self.trust = min(noise * _POSITIONS_VARIANCE / (_STRAY * spread) ** 2, 1e6) + 1e-20

    def steps(self, total: Plane, moment: Plane, hue_nearby: Plane) -> NDArray[np.intp]:
        """The fewer points a pixel has, the more it takes the hue of its surroundings."""
        hue = moment + hue_nearby * self.trust
        hue /= total + self.trust
        hue -= self.least_hue
        hue *= self.steps_per_hue
        return hue.astype(np.intp)

    def as_light(self, steps: NDArray[np.intp], amount: Plane) -> Planes:
        """Dim light has a deeper colour, since a pale one would only look grey or muddy."""
        light: Planes = self.paling.take(steps, axis=1, mode="clip")
        light *= np.minimum(amount, 1) ** 2
        light += self.deep.take(steps, axis=1, mode="clip")
        light *= amount
        return light

    def as_ink(self, steps: NDArray[np.intp], bare: Plane) -> Planes:
        """The part of each channel that passes."""
        passed: Planes = self._tints.take(steps, axis=1, mode="clip")
        passed += (1 - passed) * bare
        return passed


def _deepened(tints: Planes) -> Planes:
    """Pastels gain most, since a dim cream looks like khaki. Pure colours and greys need little."""
    peak = tints.max(axis=0) + 1e-20
    white = tints.min(axis=0) / peak
    power = _DEEPENING + _PASTEL_DEEPENING * white * (1 - white) ** 2
    return np.asarray(peak * (tints / peak) ** power, np.float32)


def noise_of_total(
    weights: Sequence[float], noises: Sequence[float], means: Sequence[float]
) -> float:
    """From each layer's weight in the total, its noise and its mean density."""
    parts = np.multiply(weights, means)
    return float(parts @ np.multiply(weights, noises) / (parts.sum() or 1))
