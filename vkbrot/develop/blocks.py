"""Cuts a picture into blocks that a filter can work on alone, reading each tile only once.

A filter needs a margin of pixels round its block. So the blocks lie that far up and left of the
tiles: each then needs only its own tile, and the edges of those that came before it.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from vkbrot.develop.color import Planes
from vkbrot.parallel import in_order
from vkbrot.scene.window import TILE, Window

LARGEST = Window(0, 0, 2 * TILE, TILE)  # No block has more pixels.


class Patch(NamedTuple):
    window: Window
    planes: Planes

    def bottom_rows(self, count: int) -> "Patch":
        left, _, width, height = self.window
        rows = min(count, height)
        window = Window(left, self.window.bottom - rows, width, rows)
        return Patch(window, self.planes[window.within(self.window)].copy())


class Block(NamedTuple):
    window: Window
    patches: tuple[Patch, ...]  # They cover it, and as much of its margin as is in the picture.
    read: Callable[[Window], Planes] | None = None  # In their place, if it has not been read.

    def with_margin(self, margin: int, picture: Window) -> Planes:
        """Returns the block with a margin round it. Beyond its edges, the picture is mirrored."""
        wanted = self.window.grown(margin)
        known = wanted.overlap(picture) or wanted
        patches = (Patch(known, self.read(known)),) if self.read else self.patches
        if not margin:
            return patches[0].planes
        planes = np.empty((len(patches[0].planes), known.height, known.width), np.float32)
        for patch in patches:
            if part := patch.window.overlap(known):
                planes[part.within(known)] = patch.planes[part.within(patch.window)]
        if known == wanted:
            return planes
        rows = known.top - wanted.top, wanted.bottom - known.bottom
        columns = known.left - wanted.left, wanted.right - known.right
        return np.pad(planes, [(0, 0), rows, columns], mode="symmetric")


def largest_blocks_of(region: Window) -> Iterator[Window]:
    for top in range(region.top, region.bottom, LARGEST.height):
        for left in range(region.left, region.right, LARGEST.width):
            if window := LARGEST._replace(left=left, top=top).overlap(region):
                yield window


def unread_blocks_of(region: Window, read: Callable[[Window], Planes]) -> Iterator[Block]:
    """Yields blocks for a device that holds the counts. They are read only if it fails."""
    return (Block(window, (), read) for window in largest_blocks_of(region))


def blocks_of(
    region: Window, margin: int, picture: Window, read: Callable[[Window], Planes]
) -> Iterator[Block]:
    """Yields the blocks row by row. The margin must be at most half a tile."""
    source = region.grown(margin).overlap(picture) or region
    above: dict[int, Patch] = {}  # The bottom of the last row of tiles, by left edge.
    on_the_left: tuple[Patch, ...] = ()
    with closing(in_order(lambda piece: Patch(piece, read(piece)), source.pieces())) as patches:
        for patch in patches:
            piece = patch.window
            here = (patch, above[piece.left]) if piece.left in above else (patch,)
            left, top = piece.left - margin, piece.top - margin
            right = piece.right - (margin if piece.right < source.right else 0)
            bottom = piece.bottom - (margin if piece.bottom < source.bottom else 0)
            if window := Window(left, top, right - left, bottom - top).overlap(region):
                yield Block(window, here + on_the_left)
            on_the_left = here if piece.right < source.right else ()
            if margin:
                above[piece.left] = patch.bottom_rows(2 * margin)
