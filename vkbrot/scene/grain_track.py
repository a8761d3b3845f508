"""The sampler and the samples of each frame of a dive, from the grain of a few of them.

Samplers differ widely in the grain that a sample gives, and so do views. Every frame gets the
samples that give it the grain of the first, as far as the limits below allow.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

# The most samples for a frame, as a multiple of the budget. A sample of the splitting sampler costs
# far more than one of the others.
_MOST_SAMPLES = {"uniform": 256, "adaptive": 256, "splitting": 16}
_MOST_LUCK = 0.02  # The standard deviation of a frame's total light. More shows as flicker.
_STEEPEST = 1.15  # Where a limit forces another grain, its variance changes by this much a frame.


class Grain(NamedTuple):
    """How noisy a frame is. Each figure is a relative variance times the samples that gave it."""

    sampler: str
    samples_per_round: int
    of_pixels: float  # 0 if the frame was dark.
    of_the_light: float = 0.0


class GrainTrack:
    def __init__(self, grains: Mapping[int, Grain], budget: float) -> None:
        """`grains` are by frame, and include those on either side of each change of sampler."""
        self._grains, self._budget = dict(sorted(grains.items())), budget
        lit = {number: x for number, x in self._grains.items() if x.of_pixels}
        self._samples = dict(zip(lit, _even_samples(lit, budget), strict=True)) if lit else {}

    def at(self, number: int) -> tuple[str, float]:
        """Returns a frame's sampler and its samples."""
        nearest = min(self._grains, key=lambda measured: abs(measured - number))
        sampler = self._grains[nearest].sampler
        alike = {n: x for n, x in self._samples.items() if self._grains[n].sampler == sampler}
        if not alike:
            return sampler, self._budget
        return sampler, float(np.exp(np.interp(number, list(alike), np.log(list(alike.values())))))


def _even_samples(grains: Mapping[int, Grain], budget: float) -> list[float]:
    samplers, *figures = zip(*grains.values(), strict=True)
    one_round, of_pixels, of_the_light = np.array(figures, float)
    most = np.maximum(budget * np.array([_MOST_SAMPLES[x] for x in samplers]), one_round)
    fewest = np.clip(of_the_light / _MOST_LUCK**2, one_round, most)
    numbers = np.array(list(grains))
    slack = np.log(_STEEPEST) * abs(numbers - numbers[:, None])
    first = np.log(of_pixels[0] / (np.ceil(budget / one_round[0]) * one_round[0]))
    wanted = np.minimum(first, (np.log(of_pixels / fewest) + slack).min(axis=1))
    wanted = np.maximum(wanted, (np.log(of_pixels / most) - slack).max(axis=1))
    return list(of_pixels / np.exp(wanted))
