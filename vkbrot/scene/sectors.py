"""The angles of c that a layer counts."""

from typing import NamedTuple

_DIGITS = 9  # So that an edge and its mirror image, such as 360/7 and 6*360/7, pair up exactly.


def _within_a_turn(degrees: float) -> float:
    return round(degrees % 360.0, _DIGITS) % 360


class Sector(NamedTuple):
    """The angles from `start` anticlockwise to just before `end`. Both are in [0, 360)."""

    start: float
    end: float

    @classmethod
    def of(cls, start: float, end: float) -> "Sector | None":
        """Returns the sector between two angles, or None for a whole turn."""
        sector = cls(_within_a_turn(start), _within_a_turn(end))
        return sector if sector.width else None

    @property
    def width(self) -> float:
        return (self.end - self.start) % 360

    @property
    def middle(self) -> float:
        return (self.start + self.width / 2) % 360

    @property
    def mirrored(self) -> "Sector":
        return Sector(_within_a_turn(-self.end), _within_a_turn(-self.start))

    def holds(self, degrees: float) -> bool:
        return (degrees - self.start) % 360 < self.width

    def includes(self, other: "Sector") -> bool:
        return (other.start - self.start) % 360 + other.width <= self.width
