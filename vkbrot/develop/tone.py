"""From densities to light, and from light to the values of a picture."""

import math
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop import color
from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.mix import Mix
from vkbrot.develop.negative import Negative
from vkbrot.develop.palette import Palette, noise_of_total
from vkbrot.develop.surroundings import Surroundings, clarity_gain, glow_round
from vkbrot.develop.table import Function, tabulated
from vkbrot.scene.gradients import Gradient, stops_of
from vkbrot.scene.levels import Levels, Ranks
from vkbrot.scene.model import Scene
from vkbrot.scene.tone import LayerTone

_DISPLAY_GAMMA = 2.2  # A curve gives brightness as seen; light is that to this power.
_LOG_STRENGTH, _ASINH_STRENGTH = 20.0, 6.0
_PALETTE_GAIN = 1.4  # One tint gives less light than several layers' together,
_PALETTE_GAMMA = 1.18  # and a palette's dark end would hide the dim parts.
_INK_DEPTH = 3.0
_LIGHT_PAPER, _DARK_INK = 0.18, 0.05
_PALEST_INK = 0.4  # In a palette. One that is meant as light has a brighter colour somewhere.
_BRIGHTEST = 1e6
_PIXELS_WORTH_TABLES = 2**19


class ToneMap:
    """A scene's tone, at some levels."""

    def __init__(self, scene: Scene, levels: Levels, negative: Negative, pixels: int) -> None:
        """If it is to map many `pixels`, it makes tables of its curves first."""
        self._scene, self._tone, self._levels, self._negative = scene, scene.tone, levels, negative
        self._uses_tables = pixels > _PIXELS_WORTH_TABLES
        self._tones = [scene.tone_of(index) for index in range(len(scene.layers))]
        self._mix, self._paper = Mix(scene, levels), color.linear(_paper_of(scene))
        is_on_light_paper = bool(color.LUMINANCE @ self._paper > _LIGHT_PAPER)
        self._is_inked = is_on_light_paper and not self._tone.colormap
        self._encode = color.srgb_table() if self._uses_tables else color.srgb
        self._colormap = self._tone.colormap and self._quick(partial(_mapped, self._tone.colormap))
        self._palette = self._tone.palette and self._palette_of(self._tone.palette)
        curves = [partial(self._layer_curve, index) for index in range(len(scene.layers))]
        self._curves = list(map(self._quick, [self._palette_curve] if self._palette else curves))

    @cached_property
    def surroundings(self) -> Surroundings:
        """Of the whole picture."""
        tone, found = self._tone, Surroundings()
        if not (tone.clarity or tone.palette or tone.glow):
            return found
        level, hue = self._mix.level_and_hue(guide := self._negative.guide)
        found = Surroundings(
            gain=clarity_gain(level, tone.clarity) if tone.clarity else None,
            hue=hue[None] if tone.palette else None,
        )
        if tone.glow:
            marks = self.light(guide, found) - self.ground
            found = found._replace(glow=glow_round(marks, tone.glow))
        return found

    @cached_property
    def ground(self) -> Planes:
        """The light of one pixel with no density."""
        nothing = np.zeros((len(self._tones), 1, 1), np.float32)
        return self.light(nothing, Surroundings(hue=nothing))

    def light(self, density: Planes, near: Surroundings) -> Planes:
        """Linear sRGB, in which white is 1 and highlights may pass it."""
        light = (self._by_palette if self._palette else self._by_layer)(density, near)
        light = color.saturated(light, self._tone.saturation)
        if near.glow is not None:
            light += near.glow * light if self._is_inked else near.glow
            np.maximum(light, 0, out=light)
        return light

    def encoded(self, light: Planes) -> NDArray[np.uint16]:
        """16-bit sRGB, by channel, row and column."""
        are_mapped = all(layer.colormap for layer in self._tones) and not self._palette
        is_in_range = self._is_inked or self._colormap or are_mapped
        return self._encode(light if is_in_range else color.rolled_off(light))

    def _quick(self, function: Function) -> Function:
        return tabulated(function, 2.0**-32, _BRIGHTEST, bits=12) if self._uses_tables else function

    # With a palette, the layers go through one curve together, and then get one tint.

    def _palette_of(self, gradient: Gradient) -> Palette:
        means = self._negative.meter.mean(axis=(1, 2)).tolist()
        noise = noise_of_total(self._mix.weights, self._negative.measure_noise(), means)
        return Palette(gradient, self._levels.hues, noise)

    def _by_palette(self, density: Planes, near: Surroundings) -> Planes:
        assert self._palette and near.hue is not None
        total, moment = self._mix.sums(density)
        steps = self._palette.steps(total, moment, near.hue[0])
        given = self._curves[0](_clarified(self._mix.level(total), near))
        if self._is_inked:
            return self._palette.as_ink(steps, given) * self._paper[:, None, None]
        light = self._palette.as_light(steps, given)
        light += self._paper[:, None, None]
        return light

    def _palette_curve(self, level: Plane) -> Plane:
        """An amount of light, or the part of the paper that is left bare."""
        evenly = np.linspace(0, 1, max(map(len, self._levels.ranks)))
        ranks = [np.interp(evenly, np.linspace(0, 1, len(x)), x) for x in self._levels.ranks]
        gamma = self._tone.gamma * (1 if self._is_inked else _PALETTE_GAMMA)
        tone = self._tone.model_copy(update={"gamma": gamma})
        amount = _amount(level, tone, tuple(np.mean(ranks, axis=0))) * _PALETTE_GAIN
        return _left_bare(amount) if self._is_inked else amount

    # Without one, each has its own curve and its own tint.

    def _by_layer(self, density: Planes, near: Surroundings) -> Planes:
        layers = zip(self._curves, density, self._mix.blacks, self._mix.scales, strict=True)
        given = [curve(_clarified((x - black) * scale, near)) for curve, x, black, scale in layers]
        if self._colormap:
            return self._colormap(np.mean(given, axis=0))
        light = np.empty((3, *density.shape[1:]), np.float32)
        light[:] = self._paper[:, None, None]
        for index, layer in enumerate(given):
            if self._is_inked:
                light *= layer
            else:
                light += layer if layer.ndim == 3 else self._tint(index)[:, None, None] * layer
        return light

    def _tint(self, index: int) -> Planes:
        return color.linear(self._scene.color_of(index))

    def _layer_curve(self, index: int, level: Plane) -> Planes:
        """What a layer gives at a level: an amount of light, a colour, or what passes its ink."""
        tone, layer = self._tones[index], self._scene.layers[index]
        amount = _amount(level, tone, self._levels.ranks[index]) * layer.gain
        if self._is_inked:
            is_plain = len(self._tones) == 1 and not layer.color
            ink = color.linear("#000000") if is_plain else self._tint(index)
            bare = _left_bare(amount)
            return np.array([passed + (1 - passed) * bare for passed in ink])
        return _mapped(tone.colormap, amount) if tone.colormap and not self._colormap else amount


def _paper_of(scene: Scene) -> str:
    """A transparent ground is made from black, or from white if the colours are all dark inks."""
    if not scene.tone.is_transparent:
        return scene.tone.paper or "#000000"
    if palette := scene.tone.palette:
        tints, most = [tint for _, tint in stops_of(palette)], _PALEST_INK
    else:
        tints, most = list(map(scene.color_of, range(len(scene.layers)))), _DARK_INK
    return "#ffffff" if np.max(list(map(color.linear, tints))) < most else "#000000"


def _clarified(level: Plane, near: Surroundings) -> Plane:
    if near.gain is not None:
        level *= near.gain[0]
    return level


def _amount(level: Plane, tone: LayerTone, ranks: Ranks) -> Plane:
    """It is 0 at the black point, and 1 at the white point."""
    curved: NDArray[np.floating] = np.clip(level, 0, _BRIGHTEST)
    if tone.curve == "log":
        curved = np.log1p(curved * _LOG_STRENGTH) / math.log1p(_LOG_STRENGTH)
    elif tone.curve == "asinh":
        curved = np.arcsinh(curved * _ASINH_STRENGTH) / math.asinh(_ASINH_STRENGTH)
    elif tone.curve == "equalize":
        curved = np.interp(curved, ranks, np.linspace(0, 1, len(ranks)))
    exponent = _DISPLAY_GAMMA / tone.gamma
    curved = np.minimum(curved, _BRIGHTEST ** min(1 / exponent, 1))
    return np.asarray(curved**exponent * 2**tone.exposure, np.float32)


def _left_bare(amount: Plane) -> Plane:
    bare = np.exp(-_INK_DEPTH * amount ** (1 / _DISPLAY_GAMMA)) ** _DISPLAY_GAMMA
    return np.asarray(bare, np.float32)


def _mapped(gradient: Gradient, amount: Plane) -> Planes:
    return color.along(gradient, color.shoulder(amount) ** (1 / _DISPLAY_GAMMA))
