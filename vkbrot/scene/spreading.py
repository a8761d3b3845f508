"""Picks a few scenes or frames to stand for all. Digests depend on which it picks."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def spread(items: Sequence[T], count: int) -> list[T]:
    """Picks at most this many items, evenly from the first to the last."""
    places = {(len(items) - 1) * step // (count - 1) for step in range(count)}
    return [items[place] for place in sorted(places)]
