"""From densities to light, and from light to the values of a picture."""

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop import color
from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.curves import Curve, colormap_table, ink_table, light_table
from vkbrot.develop.mix import Mix
from vkbrot.develop.negative import Negative
from vkbrot.develop.palette import Palette, Row, Wheel, noise_of_total
from vkbrot.develop.surroundings import Surroundings
from vkbrot.develop.table import Table
from vkbrot.scene.gradients import stops_of
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene

_PALETTE_GAIN = 1.4  # One tint gives less light than several layers' together,
_PALETTE_GAMMA = 1.18  # and a palette's dark end would hide the dim parts.
_LIGHT_PAPER, _DARK_INK = 0.18, 0.05
_PALEST_INK = 0.4  # In a palette. One that is meant as light has a brighter colour somewhere.


class ToneMap:
    """A scene's tone, at some levels. spirv/develop/light.comp is the twin of `light`.

    With a palette, the layers go through one curve together, and then get one tint. Without one,
    each has its own curve and its own tint.
    """

    def __init__(self, scene: Scene, levels: Levels, negative: Negative) -> None:
        self._scene, self._levels = scene, levels
        self.tone = tone = scene.tone
        layers = range(len(scene.layers))
        self.mix, self.paper = Mix(scene, levels), color.linear(_paper_of(scene))
        self.is_inked = bool(color.LUMINANCE @ self.paper > _LIGHT_PAPER) and not tone.colormap
        are_mapped = all(scene.tone_of(index).colormap for index in layers) and not tone.palette
        self.can_pass_white = not (self.is_inked or tone.colormap or are_mapped)
        self.colormap = colormap_table(tone.colormap) if tone.colormap else None
        self.palette: Palette | None = None
        if tone.palette:
            means = negative.meter.mean(axis=(1, 2)).tolist()
            noise = noise_of_total(self.mix.weights, negative.measure_noise(), means)
            is_round = self.mix.dimensions == 2
            self.palette = (
                Wheel(tone.palette, noise) if is_round else Row(tone.palette, levels.hues, noise)
            )
            self.curves, self.tints = [self._palette_curve()], []
        else:
            self.curves = list(map(self._layer_curve, layers))
            self.tints = list(map(self._layer_tint, layers))
        nothing, no_hue = (
            np.zeros((n, 1, 1), np.float32) for n in (len(layers), self.mix.dimensions)
        )
        self.ground = self.light(nothing, Surroundings(hue=no_hue))  # A pixel with no density.

    @property
    def needs_surroundings(self) -> bool:
        return bool(self.tone.clarity or self.tone.palette or self.tone.glow)

    def light(self, density: Planes, near: Surroundings) -> Planes:
        """Turns densities into linear sRGB, in which white is 1 and highlights may pass it."""
        light = (self._by_palette if self.palette else self._by_layer)(density, near)
        light = color.saturated(light, self.tone.saturation)
        if near.glow is not None:
            light += near.glow * light if self.is_inked else near.glow
            np.maximum(light, 0, out=light)
        return light

    def encoded(self, light: Planes) -> NDArray[np.uint16]:
        """Turns light into 16-bit sRGB, by channel, row and column."""
        return color.srgb_table()(color.rolled_off(light) if self.can_pass_white else light)

    def _by_palette(self, density: Planes, near: Surroundings) -> Planes:
        assert self.palette and near.hue is not None
        total, moments = self.mix.sums(density)
        hue = self.palette.hue(total, moments, near.hue)
        given = self.curves[0](_clarified(self.mix.level(total), near))
        if self.is_inked:
            return self.palette.as_ink(hue, given) * self.paper[:, None, None]
        light = self.palette.as_light(hue, given)
        light += self.paper[:, None, None]
        return light

    def _by_layer(self, density: Planes, near: Surroundings) -> Planes:
        layers = zip(self.curves, density, self.mix.blacks, self.mix.scales, strict=True)
        given = [curve(_clarified((x - black) * scale, near)) for curve, x, black, scale in layers]
        if self.colormap:
            return self.colormap(np.mean(given, axis=0))
        light = np.empty((3, *density.shape[1:]), np.float32)
        light[:] = self.paper[:, None, None]
        for layer, tint in zip(given, np.array(self.tints)[:, :, None, None], strict=True):
            if self.is_inked:
                light *= tint + (1 - tint) * layer
            else:
                light += tint * layer
        return light

    def _palette_curve(self) -> Table:
        evenly = np.linspace(0, 1, max(map(len, self._levels.ranks)))
        ranks = [np.interp(evenly, np.linspace(0, 1, len(x)), x) for x in self._levels.ranks]
        curve = Curve.of(self.tone, self._levels, tuple(np.mean(ranks, axis=0)), _PALETTE_GAIN)
        if self.is_inked:
            return ink_table(curve)
        return light_table(curve._replace(gamma=curve.gamma * _PALETTE_GAMMA))

    def _layer_curve(self, index: int) -> Table:
        tone = self._scene.tone_of(index)
        curve = Curve.of(
            tone, self._levels, self._levels.ranks[index], self._scene.layers[index].gain
        )
        if self.is_inked:
            return ink_table(curve)
        if tone.colormap and not self.colormap:
            return colormap_table(tone.colormap, curve)
        return light_table(curve)

    def _layer_tint(self, index: int) -> Planes:
        layers = self._scene.layers
        if self.is_inked and len(layers) == 1 and not layers[0].color:
            return color.linear("#000000")
        has_its_own_colors = self.curves[index].values.ndim > 1
        return color.linear("#ffffff" if has_its_own_colors else self._scene.color_of(index))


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
