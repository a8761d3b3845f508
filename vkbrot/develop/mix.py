"""All layers as one: how bright a pixel is, and which layer most of that comes from."""

import numpy as np

from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.grain import by_orbit_length
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene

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
        weights = np.minimum(np.multiply(self.scales, gains) / len(gains), _MOST_WEIGHT)
        self.weights: list[float] = weights.tolist()
        self.black = float(weights @ blacks)
        shown = [index for index in by_orbit_length(recipe.layers) if gains[index]]
        self.positions = dict(zip(shown, np.linspace(0, 1, len(shown)).tolist(), strict=True))

    def sums(self, density: Planes) -> tuple[Plane, Plane]:
        """The layers' total, and that times their mean position, from 0 to 1 by orbit length.

        A lone layer has its own brightness for a position.
        """
        total, moment = np.zeros((2, *density.shape[1:]), np.float32)
        for index, position in self.positions.items():
            part = density[index] * self.weights[index]
            total += part
            part *= position if len(self.positions) > 1 else part / (1 + part)
            moment += part
        return total, moment

    def level(self, total: Plane) -> Plane:
        """It is 0 at the layers' black points, and 1 at their white points."""
        return (total - self.black).clip(0)

    def level_and_hue(self, density: Planes) -> tuple[Plane, Plane]:
        total, moment = self.sums(density)
        return self.level(total), moment / (total + _TINY)
