"""Hue by each pixel's mean layer: along a row by orbit length, or round a wheel by sector."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from vkbrot.develop.color import Plane, Planes, along
from vkbrot.scene.gradients import Gradient, stops_of
from vkbrot.scene.levels import Ranks

_STEPS = 4096
_EVEN_PART = 0.1  # Ranks alone would spread a mean layer that hardly varies over many hues.
_LEAST_SPREAD = 1e-3
_DEEPENING, _PASTEL_DEEPENING = 1.4, 13.0
# The variance of the positions of a pixel's points, which lie from 0 to 1, and how far its true
# mean layer is taken to stray from that of its surroundings, as a part of the picture's spread.
_POSITIONS_VARIANCE, _STRAY = 0.1, 0.04
_PURE = 0.45  # From this distance to the wheel's centre on, a hue has its whole colour.
_PALENESS = 0.6  # At the centre, the wheel's mean colour goes this far towards white.
_WHEELS_DEPTH = 0.6
_MOST_PARTS = 8  # The way from a palette's last colour back to its first is one of these.


class Palette(ABC):
    def __init__(self, tints: Planes, deep: Planes, spread: float, noise: float) -> None:
        """`noise` is the variance of the layers' total in a pixel, over that total."""
        # By channel and step: the colour of dim light, and what bright light adds to that.
        self.deep, self.paling = deep, tints - deep
        # A pixel's own points count for as much as its surroundings when their total is this.
        self.trust = min(noise * _POSITIONS_VARIANCE / (_STRAY * spread) ** 2, 1e6) + 1e-20

    def hue(self, total: Plane, moments: Planes, hue_nearby: Planes) -> Planes:
        """The fewer points a pixel has, the more it takes the hue of its surroundings."""
        hue = moments + hue_nearby * self.trust
        hue /= total + self.trust
        return hue

    def as_light(self, hue: Planes, amount: Plane) -> Planes:
        """Dim light has a deeper colour, since a pale one would only look grey or muddy."""
        deep, light = self._colors(hue)
        light *= np.minimum(amount, 1) ** 2
        light += deep
        light *= amount
        return light

    def as_ink(self, hue: Planes, bare: Plane) -> Planes:
        """Returns the fraction of each channel that passes through the ink."""
        passed, paling = self._colors(hue)
        passed += paling
        passed += (1 - passed) * bare
        return passed

    @abstractmethod
    def _colors(self, hue: Planes) -> tuple[Planes, Planes]:
        """Returns each pixel's `deep` and `paling`."""


class Row(Palette):
    """The gradient is spread over the ranks of a picture's hues."""

    def __init__(self, gradient: Gradient, hues: Ranks, noise: float) -> None:
        spread = max(hues[-1] - hues[0], _LEAST_SPREAD)
        self.least_hue = (hues[0] + hues[-1] - spread) / 2
        self.steps_per_hue = (_STEPS - 1) / spread
        ranks = np.linspace(0, 1, len(hues))
        reached = (np.subtract(hues, hues[0]) / spread) * (1 - _EVEN_PART) + ranks * _EVEN_PART
        places = np.interp(np.linspace(0, reached[-1], _STEPS), reached, ranks)
        tints = along(gradient, places)
        super().__init__(tints, _deepened(tints), spread, noise)

    def _colors(self, hue: Planes) -> tuple[Planes, Planes]:
        steps = ((hue[0] - self.least_hue) * self.steps_per_hue).astype(np.intp)
        return self.deep.take(steps, 1, mode="clip"), self.paling.take(steps, 1, mode="clip")


class Wheel(Palette):
    """The gradient is bent into a circle, which pales towards its centre, where hues cancel."""

    def __init__(self, gradient: Gradient, noise: float) -> None:
        stops = list(stops_of(gradient))
        if stops[0][1] != stops[-1][1]:
            kept = 1 - 1 / min(len(stops), _MOST_PARTS)
            stops = [*((place * kept, color) for place, color in stops), (1.0, stops[0][1])]
        tints = along(tuple(stops), (np.arange(_STEPS) + 0.5) / _STEPS)
        # All its hues show side by side, and at full depth they would be garish.
        super().__init__(tints, tints + _WHEELS_DEPTH * (_deepened(tints) - tints), 2.0, noise)
        mean = tints.mean(axis=1)
        self.pale: Plane = mean + _PALENESS * (tints.max(axis=0).mean() - mean)

    def _colors(self, hue: Planes) -> tuple[Planes, Planes]:
        x, y = hue
        steps = (np.arctan2(y, x) * (_STEPS / math.tau) + _STEPS).astype(np.intp) % _STEPS
        impurity = np.maximum(1 - np.sqrt(x * x + y * y) / _PURE, 0) ** 2
        deep, paling = self.deep.take(steps, 1), self.paling.take(steps, 1)
        deep += (self.pale[:, None, None] - deep) * impurity
        paling *= 1 - impurity
        return deep, paling


def _deepened(tints: Planes) -> Planes:
    """Pastels gain most, since a dim cream looks like khaki. Pure colours and greys need little."""
    peak = tints.max(axis=0) + 1e-20
    white = tints.min(axis=0) / peak
    power = _DEEPENING + _PASTEL_DEEPENING * white * (1 - white) ** 2
    return np.asarray(peak * (tints / peak) ** power, np.float32)


def noise_of_total(
    weights: Sequence[float], noises: Sequence[float], means: Sequence[float]
) -> float:
    """Combines the layers' noise, from each one's weight in the total and its mean density."""
    parts = np.multiply(weights, means)
    return float(parts @ np.multiply(weights, noises) / (parts.sum() or 1))
