"""A scene for a small copy: upright, with layers that fit its period, and free of fog."""

import cmath
import hashlib
import math
from dataclasses import replace
from typing import Any, NamedTuple

from vkbrot.finding.copies import Copy
from vkbrot.scene.model import Scene
from vkbrot.scene.named_looks import look_in
from vkbrot.scene.recipe import MAX_SIDE

_MIDDLE = -0.4  # The centre of the whole figure.
_RANGES = [(40, 1000), (20, 200), (10, 40)]  # In periods. Shorter orbits only blur the copy.
_COLORS = ["#ff3810", "#40c830", "#1058ff"]
# The source's span, as a multiple of the view's. Orbits from further away pass through the view at
# random, and only add fog.
_SOURCE_SPAN = 3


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
        """Makes the copy's scene, with the look of `around`, and its size if that is possible.

        No orbit is longer than `longest` periods.
        """
        given = around.given()
        paper = {key: x for key, x in given.items() if key in ("size", "dpi", "bleed")}
        look = look_in(given)
        return {
            **(paper if min(around.trim) <= self.largest_size else {"size": self.largest_size}),
            "view": {"center": list(self.center), "span": self.span, "rotate": self.rotate},
            "source": {
                "center": list(self.center),
                "span": float(f"{_SOURCE_SPAN * self.span:.3g}"),
            },
            "layers": [
                {"color": color, "escape": [least * self.period, min(most, longest) * self.period]}
                for color, (least, most) in _layers_like(around)
            ],
            "tone": look | {"gamma": 0.9, "denoise": 0.3},
        }


def _layers_like(around: Scene) -> list[tuple[str, tuple[int, int]]]:
    """Returns colours and ranges. A scene's own colours are kept, from its longest orbits down."""
    if len(around.layers) == 1:
        return [(around.color_of(0), (_RANGES[-1][0], _RANGES[0][1]))]
    order = sorted(range(len(around.layers)), key=lambda n: -around.layers[n].point_range[1])
    colors = [around.color_of(order[place]) for place in (0, len(order) // 2, -1)]
    return list(zip(colors if around.gives("layers") else _COLORS, _RANGES, strict=True))
