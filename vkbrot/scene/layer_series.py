"""A layer with a `count`, as that many layers that share out its orbits by their length."""

from bisect import bisect_right

import numpy as np

from vkbrot.scene.colors import hex_of

_SPECTRUM = [(32, 48, 255), (0, 160, 200), (60, 190, 50), (255, 160, 0), (255, 32, 16)]
_LAYERS_IN_WHITE = 3  # More are dimmed, so that all together are no brighter.


def escape_ranges(least: int, most: int, count: int, first_point: int) -> list[tuple[int, int]]:
    """Their edges decide counts, so they come from integers alone. Each range plots something."""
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


def spectrum(count: int) -> list[str]:
    """From blue for the shortest orbits to red for the longest."""
    if count == 1:
        return ["#ffffff"]
    places, dimming = np.linspace(0, len(_SPECTRUM) - 1, count), min(1, _LAYERS_IN_WHITE / count)
    channels = [np.interp(places, range(len(_SPECTRUM)), x) for x in np.transpose(_SPECTRUM)]
    return [hex_of(color * dimming**0.45) for color in np.transpose(channels)]
