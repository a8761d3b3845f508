"""A rectangle of pixels in a picture, and the tiles that films are stored in."""

from collections.abc import Iterator
from typing import NamedTuple

TILE = 512


class Window(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    def grown(self, margin: int) -> "Window":
        left, top, width, height = self
        return Window(left - margin, top - margin, width + 2 * margin, height + 2 * margin)

    def overlap(self, other: "Window") -> "Window | None":
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        return (
            Window(left, top, right - left, bottom - top) if left < right and top < bottom else None
        )

    def around(self, hole: "Window") -> list["Window"]:
        """Returns the rectangles that are left when a hole is cut out of this window."""
        parts = [
            Window(self.left, self.top, self.width, hole.top - self.top),
            Window(self.left, hole.top, hole.left - self.left, hole.height),
            Window(hole.right, hole.top, self.right - hole.right, hole.height),
            Window(self.left, hole.bottom, self.width, self.bottom - hole.bottom),
        ]
        return [part for part in parts if part.area]

    def within(self, outer: "Window") -> tuple[slice, slice, slice]:
        """Indexes this window in an array of the outer one's layers, rows and columns."""
        top, left = self.top - outer.top, self.left - outer.left
        return slice(None), slice(top, top + self.height), slice(left, left + self.width)

    def pieces(self, side: int = TILE) -> Iterator["Window"]:
        """Cuts the window along the edges of tiles, or of larger squares."""
        for top in range(self.top // side * side, self.bottom, side):
            for left in range(self.left // side * side, self.right, side):
                if piece := self.overlap(Window(left, top, side, side)):
                    yield piece
