"""A scene for a small copy: upright, with layers that fit its period."""

import cmath
import hashlib
import math
from dataclasses import replace
from typing import Any, NamedTuple

from vkbrot.finding.copies import Copy
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import MAX_SIDE

_MIDDLE = -0.4  # Of the whole figure.
# In periods. Shorter orbits only fog the copy.
_LAYERS = {"#ff3810": (40, 1000), "#40c830": (20, 200), "#1058ff": (10, 40)}


class Found(NamedTuple):
    name: str
    period: int
    center: tuple[float, float]
    span: float
    rotate: float
    largest_size: int  # In pixels along the shorter side.

    @classmethod
    def of(cls, copy: Copy, around: Scene) -> "Found":
        span = float(f"{abs(copy.size) * 1.6 * (1 + abs(copy.stretch)):.3g}")
        middle, digits = copy.nucleus + copy.size * _MIDDLE, 4 - math.floor(math.log10(span))
        center = round(middle.real, digits) + 0.0, round(middle.imag, digits) + 0.0
        rotate = round(90 + math.degrees(cmath.phase(copy.size)), 1) % 360
        recipe = replace(around.to_recipe(), center=center, span=span)
        largest = int(recipe.shorter_side * span / recipe.least_span("double"))
        suffix = hashlib.sha256(repr(center).encode()).hexdigest()[:4]
        name = f"period-{copy.period}-{suffix}"
        return cls(name, copy.period, center, span, rotate, min(largest, MAX_SIDE))

    def tree(self, around: Scene, longest: int = 1000) -> dict[str, Any]:
        """It has the size of the scene that it was found in, if that can be rendered.

        No orbit is longer than `longest` periods.
        """
        paper = {key: x for key, x in around.given().items() if key in ("size", "dpi", "bleed")}
        return {
            **(paper if min(around.trim) <= self.largest_size else {"size": self.largest_size}),
            "view": {"center": list(self.center), "span": self.span, "rotate": self.rotate},
            "layers": [
                {"color": color, "escape": [least * self.period, min(most, longest) * self.period]}
                for color, (least, most) in _LAYERS.items()
            ],
            "tone": {"black": 10, "gamma": 0.9, "denoise": 0.3},
        }
