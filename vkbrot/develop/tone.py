"""From densities to light, and from light to the values of a picture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.scene.look import LayerTone
from vkbrot.scene.model import Scene

Planes = NDArray[np.float32]  # By layer or by channel, then row and column.

_METER_SIDE = 256  # Levels are read at this size, where noise and the picture's size hardly tell.
_DISPLAY_GAMMA = 2.2  # A curve gives brightness as seen; light is that to this power.
_LOG_STRENGTH, _ASINH_STRENGTH = 20.0, 6.0
_KNEE = 0.5  # Light above this is compressed,
_BLEACH = 0.25  # and loses saturation at this rate, as on film.
_INK_DEPTH = 3.0
_LUMINANCE = (0.2126, 0.7152, 0.0722)
_BRIGHTEST = 1e6


class Levels(NamedTuple):
    black: float
    white: float
    quantiles: NDArray[
        np.float64
    ]  # Evenly from black to white, on a scale where those are 0 and 1.


class Grade:
    """A scene's tone, with its black and white points read from an overview of the densities."""

    def __init__(self, scene: Scene, overview: Planes) -> None:
        self._scene = scene
        self._tones = [scene.tone_of(index) for index in range(len(overview))]
        paper = _linear(scene.tone.paper or "#000000")
        self._paper, self._is_inked = paper, bool(_weighted(_LUMINANCE, paper) > 0.18)
        margin = scene.bleed.pixels(scene.dpi) * overview.shape[2] / scene.pixels[0]
        self._levels = [
            _measure(plane, tone, margin) for plane, tone in zip(overview, self._tones, strict=True)
        ]

    def light(self, density: Planes) -> Planes:
        """Linear sRGB, in which white is 1 and highlights may pass it."""
        scene = self._scene
        amounts = [self._amount(index, plane) for index, plane in enumerate(density)]
        if scene.tone.colormap:
            light = _mapped(np.sum(amounts, axis=0) / len(amounts), scene.tone.colormap)
        elif self._is_inked:
            light = self._paper * self._through_inks(amounts)
        else:
            light = np.zeros((3, *density.shape[1:]), np.float32) + self._paper
            for index, (amount, tone) in enumerate(zip(amounts, self._tones, strict=True)):
                tint = _linear(scene.color_of(index))
                light += _mapped(amount, tone.colormap) if tone.colormap else tint * amount
        if scene.tone.saturation != 1:
            grey = _weighted(_LUMINANCE, light)
            light = np.maximum(grey + (light - grey) * scene.tone.saturation, 0)
        return light

    def picture(self, light: Planes) -> NDArray[np.uint16]:
        """16-bit sRGB, by row, column and channel."""
        is_mapped = self._scene.tone.colormap or all(layer.colormap for layer in self._tones)
        light = np.minimum(light, 1) if self._is_inked or is_mapped else _rolled_off(light)
        values = np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
        picture: NDArray[np.uint16] = (values * 65535 + 0.5).astype(np.uint16)
        return np.stack(list(picture), axis=-1)

    def _amount(self, index: int, density: Planes) -> Planes:
        """How much light a layer gives: 0 at its black point, and 1 at its white point."""
        tone, levels = self._tones[index], self._levels[index]
        level = np.clip((density - levels.black) / (levels.white - levels.black), 0, _BRIGHTEST)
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

    def _through_inks(self, amounts: list[Planes]) -> Planes:
        """The share of each channel that gets through the layers, taken as inks."""
        passed = np.ones((3, *amounts[0].shape), np.float32)
        for index, amount in enumerate(amounts):
            is_plain = len(amounts) == 1 and not self._scene.layers[0].color
            ink = _linear("#000000" if is_plain else self._scene.color_of(index))
            bare = np.exp(-_INK_DEPTH * amount ** (1 / _DISPLAY_GAMMA)) ** _DISPLAY_GAMMA
            passed *= ink + (1 - ink) * bare
        return passed


def to_8_bits(picture: NDArray[np.uint16]) -> NDArray[np.uint8]:
    return ((picture + np.uint32(128)) // 257).astype(np.uint8)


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


def _linear(color: str) -> Planes:
    values = np.frombuffer(bytes.fromhex(color[1:]), np.uint8)[:, None, None] / np.float32(255)
    return _decoded(values.astype(np.float32))


def _decoded(values: Planes) -> Planes:
    return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def _weighted(weights: tuple[float, float, float], light: Planes) -> Planes:
    total: Planes = weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2]
    return total


def _shoulder(light: Planes) -> Planes:
    """Leaves light below the knee as it is, and brings the rest smoothly up to 1."""
    excess = np.maximum(light - _KNEE, 0)
    softened: Planes = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return softened


def _rolled_off(light: Planes) -> Planes:
    """Scales all channels alike and mixes in grey, neither of which turns the hue."""
    peak = np.maximum(light.max(axis=0), 1e-30)
    kept = 1 / (1 + _BLEACH * np.maximum(peak - _KNEE, 0) ** 2 / (peak + 1))
    rolled: Planes = (light * (kept / peak) + (1 - kept)) * _shoulder(peak)
    return rolled


def _mapped(amount: Planes, colors: tuple[str, ...]) -> Planes:
    stops = np.frombuffer(bytes.fromhex("".join(colors).replace("#", "")), np.uint8) / 255
    place, places = _shoulder(amount) ** (1 / _DISPLAY_GAMMA), np.linspace(0, 1, len(colors))
    return _decoded(np.array([np.interp(place, places, stops[n::3]) for n in range(3)], np.float32))
