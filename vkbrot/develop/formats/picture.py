"""What a writer is given: a picture's facts, and its rows in the output's colours and depth."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop import profiles
from vkbrot.develop.color import dithered
from vkbrot.develop.image_hash import RowHashes
from vkbrot.develop.poster.page import Page
from vkbrot.scene.output import Output
from vkbrot.scene.window import Window

_STRIP_BYTES = 2**20


class Strip(NamedTuple):
    top: int
    pixels: NDArray[Any]  # By row, column and channel.


@dataclass(frozen=True)
class Picture:
    output: Output
    width: int
    height: int
    dpi: float
    record: dict[str, Any]
    region: Window  # What it shows of the film,
    trim: Window  # and the part of that which is no bleed.
    ground: NDArray[Any] | None  # The colour that is made transparent, if any.
    page: Page | None = None  # That of a poster.
    hashes: RowHashes = field(default_factory=RowHashes)  # Of the rows written so far.

    @property
    def has_alpha(self) -> bool:
        return self.ground is not None

    @property
    def colors(self) -> int:
        return profiles.channels_of(self.output.embedded_profile)

    @property
    def channels(self) -> int:
        return self.colors + self.has_alpha

    @property
    def profile(self) -> bytes:
        return profiles.bytes_of(self.output.embedded_profile)

    @property
    def raw_bytes(self) -> int:
        return self.width * self.height * self.channels * self.output.bits // 8

    @property
    def rows_per_strip(self) -> int:
        return max(1, _STRIP_BYTES // (2 * self.channels * self.width))

    def strips(self, tile_rows: Iterable[NDArray[Any]]) -> Iterator[Strip]:
        """Regroups rows of 8 or 16 bits into strips of equal height."""
        top, rows = 0, self.rows_per_strip
        rest = np.empty((0, self.width, self.channels), np.uint8)
        for tile_row in tile_rows:
            while len(rest) + len(tile_row) >= rows:
                needed = rows - len(rest)
                yield Strip(
                    top, np.vstack([rest, tile_row[:needed]]) if len(rest) else tile_row[:rows]
                )
                top, rest, tile_row = top + rows, rest[:0], tile_row[needed:]
            rest = np.vstack([rest, tile_row])
        if len(rest):
            yield Strip(top, rest)

    def as_written(self, strip: Strip) -> NDArray[Any]:
        """Returns a strip's pixels at the file's depth, and adds them to the picture's hash."""
        pixels = self._at_depth(strip)
        if self.output.format in ("png", "tif", "exr"):  # The others are hashed as encoded.
            self.hashes.add(strip.top, pixels)
        return pixels

    def _at_depth(self, strip: Strip) -> NDArray[Any]:
        if self.output.bits == 8 * strip.pixels.itemsize:
            return strip.pixels
        planes = dithered(np.moveaxis(strip.pixels, 2, 0), (0, strip.top))
        return np.ascontiguousarray(np.moveaxis(planes, 0, 2))


def ends_with(path: Path, ending: bytes) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(ending)))
        return file.read() == ending
