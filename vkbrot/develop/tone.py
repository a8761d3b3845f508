"""From densities to light, and from light to the values of a picture."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.develop.table import Function, tabulated
from vkbrot.scene.look import LayerTone
from vkbrot.scene.model import Scene

Planes = NDArray[np.float32]  # By layer or by channel, then row and column.

_METER_SIDE = 256  # Levels are read at this size, where noise and the picture's size hardly tell.
_DISPLAY_GAMMA = 2.2  # A curve gives brightness as seen; light is that to this power.
_LOG_STRENGTH, _ASINH_STRENGTH = 20.0, 6.0
_KNEE = 0.5  # Light above this is compressed,
_BLEACH = 0.25  # and loses saturation at this rate, as on film.
_INK_DEPTH = 3.0
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_BRIGHTEST = 1e6
_PIXELS_WORTH_TABLES = 2**19


class Levels(NamedTuple):
    black: float
    white: float
    # Evenly from black to white, on a scale where those are 0 and 1.
    quantiles: NDArray[np.float64]


class ToneMap:
    """A scene's tone, with its black and white points read from an overview of the densities."""

    def __init__(self, scene: Scene, overview: Planes, *, pixels: int = 0) -> None:
        """If it is to map many `pixels`, it makes tables of its curves first."""
        self._scene, self._uses_tables = scene, pixels > _PIXELS_WORTH_TABLES
        self._tones = [scene.tone_of(index) for index in range(len(overview))]
        self._paper = _linear(scene.tone.paper or "#000000")
        self._is_inked = bool(_LUMINANCE @ self._paper > 0.18) and not scene.tone.colormap
        margin = scene.bleed.pixels(scene.dpi) * overview.shape[2] / scene.pixels[0]
        self._levels = [
            _measure(plane, tone, margin) for plane, tone in zip(overview, self._tones, strict=True)
        ]
        self._curves = [self._quick(partial(self._curve, index)) for index in range(len(overview))]
        self._colormap = scene.tone.colormap and self._quick(partial(_mapped, scene.tone.colormap))
        self._encode = _srgb_table() if self._uses_tables else _srgb

    def _quick(self, function: Function) -> Function:
        return tabulated(function, 2.0**-32, _BRIGHTEST, bits=12) if self._uses_tables else function

    def light(self, density: Planes) -> Planes:
        """Linear sRGB, in which white is 1 and highlights may pass it."""
        given = [
            curve((plane - levels.black) * (1 / (levels.white - levels.black)))
            for curve, levels, plane in zip(self._curves, self._levels, density, strict=True)
        ]
        if self._colormap:
            light: Planes = self._colormap(np.mean(given, axis=0))
        else:
            light = np.empty((3, *density.shape[1:]), np.float32)
            light[:] = self._paper[:, None, None]
            for index, layer in enumerate(given):
                if self._is_inked:
                    light *= layer
                else:
                    light += layer if layer.ndim == 3 else self._tint(index)[:, None, None] * layer
        if (saturation := self._scene.tone.saturation) != 1:
            weights = (_LUMINANCE * (1 - saturation)).tolist()
            grey = weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2]
            light *= saturation
            light += grey
            np.maximum(light, 0, out=light)
        return light

    def encoded(self, light: Planes) -> NDArray[np.uint16]:
        """16-bit sRGB, by channel, row and column."""
        is_mapped = self._scene.tone.colormap or all(layer.colormap for layer in self._tones)
        return self._encode(light if self._is_inked or is_mapped else _rolled_off(light))

    def _tint(self, index: int) -> Planes:
        return _linear(self._scene.color_of(index))

    def _curve(self, index: int, level: Planes) -> Planes:
        """What a layer gives at a level: an amount of light, a colour, or what passes its ink."""
        amount, colormap = self._amount(index, level), self._tones[index].colormap
        if self._is_inked:
            return self._through_ink(index, amount)
        return _mapped(colormap, amount) if colormap and not self._scene.tone.colormap else amount

    def _amount(self, index: int, level: Planes) -> Planes:
        """It is 0 at the layer's black point, and 1 at its white point."""
        tone, levels = self._tones[index], self._levels[index]
        level = np.clip(level, 0, _BRIGHTEST)
        if tone.curve == "log":
            level = np.log1p(level * _LOG_STRENGTH) / float(np.log1p(_LOG_STRENGTH))
        elif tone.curve == "asinh":
            level = np.arcsinh(level * _ASINH_STRENGTH) / float(np.arcsinh(_ASINH_STRENGTH))
        elif tone.curve == "equalize":
            ranks = np.linspace(0, 1, len(levels.quantiles))
            level = np.interp(level, levels.quantiles, ranks).astype(np.float32)
        exponent = _DISPLAY_GAMMA / tone.gamma
        level = np.minimum(level, _BRIGHTEST ** min(1 / exponent, 1))
        amount: Planes = level**exponent * (self._scene.layers[index].gain * 2**tone.exposure)
        return amount

    def _through_ink(self, index: int, amount: Planes) -> Planes:
        """The fraction of each channel that gets through a layer."""
        is_plain = len(self._tones) == 1 and not self._scene.layers[0].color
        ink = _linear("#000000") if is_plain else self._tint(index)
        bare = np.exp(-_INK_DEPTH * amount ** (1 / _DISPLAY_GAMMA)) ** _DISPLAY_GAMMA
        return np.array([passed + (1 - passed) * bare for passed in ink])


def _srgb(light: Planes) -> NDArray[np.uint16]:
    light = np.minimum(light, 1)
    values = np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    encoded: NDArray[np.uint16] = (values * 65535 + 0.5).astype(np.uint16)
    return encoded


@cache
def _srgb_table() -> Function:
    return tabulated(_srgb, 2.0**-21, 1.0, bits=14)


def _measure(density: Planes, tone: LayerTone, margin: float) -> Levels:
    height, width = density.shape
    margin = min(margin, (min(height, width) - 1) / 2)
    inside = np.array([width, height]) - 2 * margin
    size = np.maximum(np.rint(inside * min(1, _METER_SIDE / inside.min())), 1).astype(int)
    box = margin, margin, width - margin, height - margin
    small = Image.fromarray(density).resize(tuple(size.tolist()), Image.Resampling.BOX, box)
    lit = (values := np.asarray(small, np.float64))[values > 0]
    if not lit.size:
        return Levels(0.0, 1.0, np.array([0.0, 1.0]))
    quantiles = np.percentile(lit, np.linspace(tone.black, tone.white, 65))
    # A mean over neighbouring ranks, since one rank alone would make an animation flicker.
    ranks = tone.white + np.linspace(-1, 1, 33) * min(0.5, 0.7 * min(tone.white, 100 - tone.white))
    white = float(np.percentile(lit, ranks).mean())
    quantiles = np.minimum(quantiles, white)
    black = quantiles[0] = min(float(quantiles[0]), 0.999 * white) if tone.black else 0.0
    return Levels(black, white, (quantiles - black) / (white - black))


@cache
def _linear(color: str) -> Planes:
    values = np.frombuffer(bytes.fromhex(color[1:]), np.uint8) / np.float32(255)
    return _decoded(values.astype(np.float32))


def _decoded(values: Planes) -> Planes:
    return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _shoulder(light: Planes) -> Planes:
    """Leaves light below the knee as it is, and brings the rest smoothly up to 1."""
    excess = np.maximum(light - _KNEE, 0)
    softened: Planes = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return softened


def _rolled_off(light: Planes) -> Planes:
    """Scales all channels alike and mixes in grey, neither of which turns the hue."""
    peak = np.maximum(light.max(axis=0), 1e-30)
    kept = 1 / (1 + _BLEACH * np.maximum(peak - _KNEE, 0) ** 2 / (peak + 1))
    brightness = _shoulder(peak)
    kept *= brightness
    rolled: Planes = light * (kept / peak)
    rolled += brightness - kept
    return rolled


def _mapped(colors: tuple[str, ...], amount: Planes) -> Planes:
    stops = np.frombuffer(bytes.fromhex("".join(colors).replace("#", "")), np.uint8) / 255
    place, places = _shoulder(amount) ** (1 / _DISPLAY_GAMMA), np.linspace(0, 1, len(colors))
    return _decoded(np.array([np.interp(place, places, stops[n::3]) for n in range(3)], np.float32))
