"""How one value of a scene moves from keyframe to keyframe."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from vkbrot.scene import exact

_SWEEPS = 50  # Each at least halves the error of a spline's slopes.
# A multiple of a stretch's mean slope. A cubic whose ends are no steeper does not overshoot.
_STEEPEST = 3


class Key(NamedTuple):
    """A value at one moment."""

    at: float
    value: Any
    eases: bool  # Whether it comes to rest there.


class Track:
    """`keys` begin at moment 0. Numbers and pairs move, and any other value jumps at its key.

    A `geometric` value moves by a steady factor, which the eye sees as an even pace.
    """

    def __init__(self, keys: Sequence[Key], *, geometric: bool, smooth: bool, loop: bool) -> None:
        self.keys, self._is_geometric = keys, geometric
        # By component and stretch: the speeds at its two ends, over its mean speed.
        linear = [(float(not a.eases), float(not b.eases)) for a, b in pairwise(keys)]
        self._speeds = [linear, linear]
        if (smooth or loop) and all(_numbers_in(key.value) for key in keys):
            for component, numbers in enumerate(
                zip(*(_numbers_in(x.value) for x in keys), strict=True)
            ):
                heights = list(map(exact.log, numbers)) if geometric else numbers
                self._speeds[component] = _speeds(keys, heights, smooth=smooth, loop=loop)

    def stretch_at(self, moment: float) -> int:
        """Returns the number of the last key that is not after the moment."""
        return bisect_right(self.keys, moment, key=lambda key: key.at) - 1

    def at(self, moment: float) -> Any:
        if (number := self.stretch_at(moment)) == len(self.keys) - 1:
            return self.keys[-1].value
        (begin, a, _), (end, b, _) = self.keys[number : number + 2]
        if not (_numbers_in(a) and _numbers_in(b)):
            return a
        time, moved = (moment - begin) / (end - begin), []
        for x, y, speeds in zip(_numbers_in(a), _numbers_in(b), self._speeds, strict=False):
            first, last = speeds[number]
            part = time + time * (1 - time) * ((1 - last) * time - (1 - first) * (1 - time))
            moved.append(self._between(x, y, min(max(part, 0), 1)))
        return moved if isinstance(a, list) else moved[0]

    def _between(self, x: float, y: float, part: float) -> float:
        if not self._is_geometric:
            return x + (y - x) * part
        value = x * exact.power(y / x, part)
        return round(value) if isinstance(x, int) else float(f"{value:.12g}")


def is_nearly_equal(a: Any, b: Any) -> bool:
    pairs = list(zip(_numbers_in(a), _numbers_in(b), strict=False))
    return all(math.isclose(x, y) for x, y in pairs) if pairs else bool(a == b)


def _numbers_in(value: Any) -> list[float]:
    items = value if isinstance(value, list) else [value]
    are_numbers = all(type(item) in (int, float) for item in items)
    return items if are_numbers and len(items) <= 2 else []


def _speeds(
    keys: Sequence[Key], heights: Sequence[float], *, smooth: bool, loop: bool
) -> list[tuple[float, float]]:
    """Takes the slopes of a cubic spline, and limits them so that it does not overshoot."""
    lengths = [b.at - a.at for a, b in pairwise(keys)]
    means = [(b - a) / length for (a, b), length in zip(pairwise(heights), lengths, strict=True)]
    last = len(lengths)

    def sides(key: int) -> list[tuple[int, int]]:
        """Lists each stretch that ends at the key, with the key at its other end."""
        if loop and key in (0, last):
            return [(last - 1, last - 1), (0, 1)]
        return [(key - 1, key - 1)] * (key > 0) + [(key, key + 1)] * (key < last)

    slopes = [0.0] * len(keys)
    for _ in range(_SWEEPS):
        before = list(slopes)
        for key in (key for key in range(len(keys)) if not keys[key].eases):
            pull = weight = 0.0
            for stretch, other in sides(key):
                far_slope = before[other] if smooth else means[stretch]
                pull += (3 * means[stretch] - far_slope) / lengths[stretch]
                weight += 2 / lengths[stretch]
            around = [means[stretch] for stretch, _ in sides(key)]
            low, high = min(0, _STEEPEST * max(around)), max(0, _STEEPEST * min(around))
            slopes[key] = min(max(pull / weight, low), high)

    def speed(key: int, stretch: int) -> float:
        if (smooth or key in (0, last)) and means[stretch]:
            return round(slopes[key] / means[stretch], 9)
        return float(not keys[key].eases)

    return [(speed(stretch, stretch), speed(stretch + 1, stretch)) for stretch in range(last)]
