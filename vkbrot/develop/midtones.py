"""`tone.gamma: auto`: the gamma at which a figure's faint veils show, and its ground stays dark."""

import math

import numpy as np

from vkbrot.develop.color import Plane
from vkbrot.develop.curves import Curve
from vkbrot.scene.levels import Ranks
from vkbrot.scene.tone import PLAIN_GAMMA, Tone

_MIDTONE = 0.3  # The brightness, as seen, of the figure's middle level.
_GROUND_PART, _BRIGHTEST_GROUND = 0.2, 0.07  # The darkest fifth of the frame stays below this.
_LEAST, _MOST = 0.7, 1.8


def fitted_gamma(level: Plane, tone: Tone, ranks: Ranks) -> float:
    """Chooses the gamma from each pixel's level, where black is 0 and white is 1."""
    curve = Curve(tone.curve, gamma=1, exposure=0, ranks=ranks, gain=1)
    levels = np.sort(curve.curved(np.minimum(level, 1)), axis=None).astype(float)
    if not levels.any():
        return PLAIN_GAMMA
    # A pixel counts by how well it can be seen, so the empty part of a frame does not.
    seen = np.cumsum(np.sqrt(levels))
    middle = levels[np.searchsorted(seen, seen[-1] / 2)]
    ground = levels[int(_GROUND_PART * len(levels))]
    gamma = min(_gamma_for(middle, _MIDTONE), _gamma_for(ground, _BRIGHTEST_GROUND))
    return round(min(max(gamma, _LEAST), _MOST), 2)


def _gamma_for(level: float, brightness: float) -> float:
    return math.log(max(level, 1e-30)) / math.log(brightness)
