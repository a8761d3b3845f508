"""Levels at any moment of an animation, from those measured at a few."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vkbrot.scene.levels import LEAST_WHITE, Levels

# The width of the smoothing, as a fraction of the animation's length. It is less at the ends, where
# all the probes lie to one side. Otherwise a dive would end with the levels of its earlier frames.
_SMOOTHING, _SMOOTHING_AT_THE_ENDS = 0.1, 0.035
_MOST_BLACK = 0.999  # As a fraction of white.


class LevelTrack:
    def __init__(
        self, measured: Sequence[Levels], is_lit: NDArray[np.bool_], *, loops: bool = False
    ) -> None:
        """`measured` and `is_lit` are for evenly spaced moments.

        A dark layer's levels are ignored.
        """
        blacks, whites = np.transpose([levels.layers for levels in measured])
        self._log_whites, self._fog = np.log(whites), blacks / whites  # By layer and moment.
        self._ranks = np.array([levels.ranks for levels in measured])
        self._hues = np.array([levels.hues for levels in measured])
        self._trust = np.where(is_lit.T, 1, 1e-200)
        self._loops = loops

    def at(self, moment: float) -> Levels:
        distances = np.linspace(0, 1, len(self._hues)) - moment
        outwards = (2 * moment - 1) ** 4
        if self._loops:  # A loop has no ends.
            distances, outwards = (distances + 0.5) % 1 - 0.5, 0
        smoothing = _SMOOTHING + (_SMOOTHING_AT_THE_ENDS - _SMOOTHING) * outwards
        nearness = np.exp(-0.5 * (distances / smoothing) ** 2)
        if self._loops:
            nearness[[0, -1]] /= 2  # A loop's first and last probes are the same moment.
        weights = nearness * self._trust
        weights /= weights.sum(axis=1, keepdims=True)
        whites = np.maximum(np.exp((weights * self._log_whites).sum(axis=1)), LEAST_WHITE)
        blacks = whites * np.minimum((weights * self._fog).sum(axis=1), _MOST_BLACK)
        ranks = np.einsum("lm,mlr->lr", weights, self._ranks)
        return Levels(
            tuple((black, white) for black, white in map(_rounded, np.transpose([blacks, whites]))),
            tuple(map(_rounded, np.sort(ranks))),
            _rounded(np.sort(nearness @ self._hues / nearness.sum())),
        )


def _rounded(values: NDArray[np.float64]) -> tuple[float, ...]:
    """Drops the last digits, in which hosts differ. A frame with other levels would be redone."""
    return tuple(float(f"{value:.5g}") for value in values)
