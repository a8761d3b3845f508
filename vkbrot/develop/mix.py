"""All layers as one: how bright a pixel is, and which layer most of that comes from."""

import math
from collections.abc import Sequence

import numpy as np

from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.grain import by_orbit_length
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Selection

_TINY = 1e-30
_MOST_WEIGHT = 1e36  # It must stay a float32.


class Mix:
    def __init__(self, scene: Scene, levels: Levels) -> None:
        recipe = scene.to_recipe()
        blacks, whites = np.transpose(levels.layers) * recipe.pixel**2
        # Each layer's black point, and what its density is multiplied by to bring its white to 1.
        self.blacks: list[float] = blacks.tolist()
        self.scales: list[float] = np.minimum(1 / (whites - blacks), _MOST_WEIGHT).tolist()
        gains = [
            layer.gain * 2 ** (scene.tone_of(index).exposure - scene.tone.exposure)
            for index, layer in enumerate(scene.layers)
        ]
        # Sectors together weigh as much as the layer that they were cut from.
        wholes = wholes_of(recipe.layers)
        parts = len(set(wholes)) * np.sqrt([len(whole) for whole in wholes])
        weights = np.minimum(np.multiply(self.scales, gains) / parts, _MOST_WEIGHT)
        self.weights: list[float] = weights.tolist()
        self.black = float(weights @ blacks)
        shown = [index for index in by_orbit_length(recipe.layers) if gains[index]]
        self.positions = _on_a_circle(recipe.layers, shown) or _in_a_row(shown)
        self.dimensions = max(map(len, self.positions.values()), default=1)

    def sums(self, density: Planes) -> tuple[Plane, Planes]:
        """Returns the layers' total, and that total times their mean position.

        A lone layer has its own brightness for a position.
        """
        sums = np.zeros((1 + self.dimensions, *density.shape[1:]), np.float32)
        total, moments = sums[0], sums[1:]
        for index, position in self.positions.items():
            part = density[index] * self.weights[index]
            total += part
            for moment, along in zip(moments, position, strict=True):
                moment += part * (along if len(self.positions) > 1 else part / (1 + part))
        return total, moments

    def level(self, total: Plane) -> Plane:
        """Rescales a total to be 0 at the layers' black points, and 1 at their white points."""
        return (total - self.black).clip(0)

    def level_and_hue(self, density: Planes) -> tuple[Plane, Planes]:
        total, moments = self.sums(density)
        return self.level(total), moments / (total + _TINY)


def wholes_of(layers: Sequence[Selection]) -> list[tuple[int, ...]]:
    """Groups each layer with those that differ from it only in their sector."""

    def are_alike(a: Selection, b: Selection) -> bool:
        return bool(a.angle and b.angle) and a._replace(angle=b.angle) == b

    return [
        tuple(m for m, other in enumerate(layers) if m == n or are_alike(layer, other))
        for n, layer in enumerate(layers)
    ]


def _in_a_row(shown: Sequence[int]) -> dict[int, tuple[float, ...]]:
    return {
        index: (x,) for index, x in zip(shown, np.linspace(0, 1, len(shown)).tolist(), strict=True)
    }


def _on_a_circle(layers: Sequence[Selection], shown: Sequence[int]) -> dict[int, tuple[float, ...]]:
    """Places two or more sectors evenly round a circle, and any other layer at its centre."""
    middles = {index: sector.middle for index in shown if (sector := layers[index].angle)}
    if len(order := sorted(set(middles.values()))) < 2:
        return {}
    turns = {index: math.tau * order.index(x) / len(order) for index, x in middles.items()}
    return dict.fromkeys(shown, (0.0, 0.0)) | {
        n: (math.cos(x), math.sin(x)) for n, x in turns.items()
    }
