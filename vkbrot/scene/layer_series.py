"""A layer with a `count`, as that many layers that share out its orbits by length or by angle."""

from bisect import bisect_right
from itertools import pairwise
from typing import Any

import numpy as np

from vkbrot.scene.colors import hex_of
from vkbrot.scene.sectors import Sector

_SPECTRUM = [(32, 48, 255), (0, 160, 200), (60, 190, 50), (255, 160, 0), (255, 32, 16)]
_WHEEL = [
    (255, 60, 40),
    (255, 180, 20),
    (70, 210, 80),
    (0, 190, 230),
    (70, 90, 255),
    (230, 60, 220),
]
_LAYERS_IN_WHITE = 3  # More are dimmed, so that all together are no brighter.

Series = list[tuple[dict[str, Any], str]]  # Each layer's own key, and its colour.


def by_escape(least: int, most: int, count: int, first_point: int) -> Series:
    """Splits a range of steps into layers, from blue for the shortest to red for the longest."""
    ranges = _escape_ranges(least, most, count, first_point)
    colors = _colors(_SPECTRUM, count, min(1, _LAYERS_IN_WHITE / count), ends_at_the_last=True)
    return list(zip([{"escape": x} for x in ranges], colors, strict=True))


def by_angle(angles: tuple[float, float], count: int) -> Series:
    """Splits angles into equal sectors round a colour wheel.

    Few sectors light any one pixel, so none is dimmed.
    """
    start, sector = angles[0], Sector.of(*angles)
    width = sector.width if sector else 360
    edges = [start + width * number / count for number in range(count + 1)]
    colors = _colors([*_WHEEL, _WHEEL[0]], count, 1, ends_at_the_last=False)
    return list(zip([{"angle": x} for x in pairwise(edges)], colors, strict=True))


def _escape_ranges(least: int, most: int, count: int, first_point: int) -> list[tuple[int, int]]:
    """Cuts a range into parts that each plot something.

    Their edges decide counts, so they are found with integers alone.
    """
    if most - max(least, first_point) < count - 1:
        raise ValueError(f"escape steps {least} to {most} are too few for {count} layers.")
    ranges, low = [], least
    for number in range(1, count + 1):
        power = least ** (count - number) * most**number
        edge = bisect_right(range(most + 1), power, key=lambda step: step**count) - 1
        high = min(max(edge, low, first_point), most - (count - number))
        ranges.append((low, high))
        low = high + 1
    return ranges


def _colors(
    stops: list[tuple[int, int, int]], count: int, brightness: float, *, ends_at_the_last: bool
) -> list[str]:
    if count == 1:
        return ["#ffffff"]
    places = np.linspace(0, len(stops) - 1, count, endpoint=ends_at_the_last)
    channels = [np.interp(places, range(len(stops)), x) for x in np.transpose(stops)]
    return [hex_of(color * brightness**0.45) for color in np.transpose(channels)]
