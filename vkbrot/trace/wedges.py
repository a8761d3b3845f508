"""The table from which spirv/wedges.glsl tells which layers want a c, by its angle."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from vkbrot.scene.recipe import Selection, cos_and_sin

_IMAGE_SHIFT = 8  # As in spirv/wedges.glsl.


class Wedges(NamedTuple):
    """The upper half of the plane, cut at every edge of a sector and of its mirror image."""

    edges: list[tuple[float, float]]  # As directions, anticlockwise.
    layers: list[int]  # For each wedge, a bit for each layer that wants it; then for its image.

    @classmethod
    def of(cls, layers: Sequence[Selection]) -> "Wedges":
        def wanting(degrees: float) -> int:
            wants = (not layer.angle or layer.angle.holds(degrees) for layer in layers)
            return sum(1 << index for index, is_wanted in enumerate(wants) if is_wanted)

        sectors = [
            x for layer in layers if layer.angle for x in (layer.angle, layer.angle.mirrored)
        ]
        edges = sorted({edge for sector in sectors for edge in sector if 0 < edge < 180})
        middles = [(a + b) / 2 for a, b in pairwise([0, *edges, 180])]
        wanted = [wanting(x) | wanting(-x) << _IMAGE_SHIFT for x in middles]
        return cls([cos_and_sin(edge) for edge in edges], wanted)
