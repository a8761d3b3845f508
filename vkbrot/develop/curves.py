"""A tone's curves, as tables. The host and the kernels look up the same ones."""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop import color
from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.table import Table, tabulated
from vkbrot.scene.gradients import Gradient
from vkbrot.scene.levels import Levels, Ranks
from vkbrot.scene.tone import LayerTone

_DISPLAY_GAMMA = 2.2  # A curve gives brightness as seen; light is that to this power.
_LOG_STRENGTH, _ASINH_STRENGTH = 20.0, 6.0
_INK_DEPTH = 3.0
_DIMMEST, _BRIGHTEST = 2.0**-32, 1e6
_TABLE_BITS = 12
_KEPT_TABLES = 16


class Curve(NamedTuple):
    """Maps a level, which is 0 at the black point and 1 at the white, to an amount of light."""

    shape: str
    gamma: float
    exposure: float
    ranks: Ranks  # For `equalize`.
    gain: float

    @classmethod
    def of(cls, tone: LayerTone, levels: Levels, ranks: Ranks, gain: float) -> Self:
        used = ranks if tone.curve == "equalize" else ()
        return cls(tone.curve, tone.gamma_at(levels), tone.exposure, used, gain)

    def amount(self, level: Plane) -> Plane:
        exponent = _DISPLAY_GAMMA / self.gamma
        curved = np.minimum(self.curved(level), _BRIGHTEST ** min(1 / exponent, 1))
        return np.asarray(curved**exponent * 2**self.exposure, np.float32) * self.gain

    def curved(self, level: Plane) -> NDArray[np.floating]:
        """Applies the curve's shape to a level, but not its gamma."""
        curved: NDArray[np.floating] = np.clip(level, 0, _BRIGHTEST)
        if self.shape == "log":
            curved = np.log1p(curved * _LOG_STRENGTH) / math.log1p(_LOG_STRENGTH)
        elif self.shape == "asinh":
            curved = np.arcsinh(curved * _ASINH_STRENGTH) / math.asinh(_ASINH_STRENGTH)
        elif self.shape == "equalize":
            curved = np.interp(curved, self.ranks, np.linspace(0, 1, len(self.ranks)))
        return curved


@lru_cache(_KEPT_TABLES)
def light_table(curve: Curve) -> Table:
    return tabulated(curve.amount, _DIMMEST, _BRIGHTEST, _TABLE_BITS)


@lru_cache(_KEPT_TABLES)
def ink_table(curve: Curve) -> Table:
    """Tabulates the fraction of the paper that a level leaves bare."""

    def left_bare(level: Plane) -> Plane:
        depth = _INK_DEPTH * curve.amount(level) ** (1 / _DISPLAY_GAMMA)
        return np.asarray(np.exp(-depth) ** _DISPLAY_GAMMA, np.float32)

    return tabulated(left_bare, _DIMMEST, _BRIGHTEST, _TABLE_BITS)


@lru_cache(_KEPT_TABLES)
def colormap_table(gradient: Gradient, curve: Curve | None = None) -> Table:
    """Tabulates the colour for a level, or with no curve, for an amount of light."""

    def mapped(argument: Plane) -> Planes:
        amount = curve.amount(argument) if curve else argument
        return color.along(gradient, color.shoulder(amount) ** (1 / _DISPLAY_GAMMA))

    return tabulated(mapped, _DIMMEST, _BRIGHTEST, _TABLE_BITS)
