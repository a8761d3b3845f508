"""A sweep's `{from, to, count}`: evenly spaced values, written as a person would write them."""

import math
from collections.abc import Mapping
from typing import Any

from vkbrot.scene import pairs, units
from vkbrot.scene.fields import between

MOST_VALUES = 10_000

_KEYS = ("from", "to", "count")
_WHOLE = frozenset({"seed", "size", "samples", "escape", "trapped", "points", "count", "frames"})
_DIGITS_OF_A_STEP = 7


def is_a_range(values: object) -> bool:
    """Tells whether a mapping has `from` or `to`, which no section of a scene has."""
    return isinstance(values, Mapping) and not {"from", "to"}.isdisjoint(values)


def values_in(typed: Mapping[str, Any], key: str) -> list[str]:
    """Lists a range's values, with both ends. They are rounded if the key takes whole numbers."""
    if set(typed) != set(_KEYS):
        raise ValueError("a range has from, to and count, as in {from: 0, to: 1, count: 5}.")
    count = between(2, MOST_VALUES, units.count).reader(typed["count"])
    if is_whole := not _WHOLE.isdisjoint(key.split(".")):
        first, last = (complex(units.count(typed[end])) for end in _KEYS[:2])
    else:
        first, last = (complex(*pairs.point(typed[end])) for end in _KEYS[:2])
    step = (last - first) / (count - 1)
    if not step or (is_whole and abs(step) < 1):
        raise ValueError(f"this range does not hold {count} different values. Lower its count.")
    digits = 0 if is_whole else _DIGITS_OF_A_STEP - 1 - math.floor(math.log10(abs(step)))
    inner = (first + n * step for n in range(1, count - 1))
    rounded = (complex(round(x.real, digits), round(x.imag, digits)) for x in inner)
    return list(map(_written, [first, *rounded, last]))


def _written(value: complex) -> str:
    re, im = (repr(part + 0.0).removesuffix(".0") for part in (value.real, value.imag))
    return f"{re}{'+' if value.imag > 0 else ''}{im}i" if value.imag else re
