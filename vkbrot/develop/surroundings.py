"""Clarity and glow: what a pixel takes from the picture round it.

Their sizes are fractions of the picture's, and they are worked out once, on a small clean copy. So
they are the same in a preview and a poster, have no seams, and never see a poster's grain.
"""

from typing import NamedTuple

import numpy as np
from PIL.Image import Resampling

from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.resampling import Resizing, blurred, part_of, resized
from vkbrot.parallel import in_order
from vkbrot.scene.window import Window

CLARITY_SIZES = (0.001, 0.003, 0.01, 0.03)
_MOST_CONTRAST = 0.25  # That each size adds to the logarithm. More would ring bright edges.
_DARKNESS = 0.01  # A level below this has no contrast to bring out.
GLOW = {0.005: 0.3, 0.016: 0.3, 0.05: 0.2}  # The light that spills, by how far.
_GLOW_SIDE = 400
_HIGHLIGHT = 0.25  # Dimmer light spills less and less,
_MOST_SPILT = 4.0  # and brighter light no more than this does.


class Surroundings(NamedTuple):
    """Planes of any size, which cover the picture. What a tone has no use for is None."""

    gain: Planes | None = None  # A factor on the level.
    hue: Planes | None = None  # The layers' mean position, without its noise.
    glow: Planes | None = None  # Light to add.

    def within(self, window: Window, picture: Window) -> "Surroundings":
        parts = (None if x is None else resized(*part_of(x, window, picture)) for x in self)
        return Surroundings(*parts)


def clarity_gain(level: Plane, clarity: float) -> Planes:
    logarithm = np.log(level + np.float32(_DARKNESS))[None]

    def contrast(size: float) -> Planes:
        detail: Planes = logarithm - blurred(logarithm, size * min(level.shape))
        return np.asarray(np.tanh(detail / _MOST_CONTRAST))

    lift = sum(in_order(contrast, CLARITY_SIZES))
    lift -= np.maximum(lift, 0) * np.tanh(level) ** 2  # Highlights would burn out.
    return np.asarray(np.exp(lift * (clarity * _MOST_CONTRAST)), np.float32)


def spilt(marks: Planes) -> Planes:
    """`marks` are the light less that of the bare ground. Ink takes light away, so it bleeds."""
    peak = np.abs(marks).max(axis=0)
    part: Plane = peak / (peak + _HIGHLIGHT) / np.maximum(peak / _MOST_SPILT, 1)
    return marks * part


def to_the_glow(width: int, height: int) -> Resizing:
    scale = min(1, _GLOW_SIDE / min(height, width))
    return Resizing((round(width * scale), round(height * scale)), Resampling.BILINEAR)


def glow_round(spilling: Planes, glow: float) -> Planes:
    small = resized(spilling, to_the_glow(*spilling.shape[:0:-1]))
    side = min(small.shape[1:])
    return np.asarray(sum(blurred(small, size * side) * (glow * x) for size, x in GLOW.items()))
