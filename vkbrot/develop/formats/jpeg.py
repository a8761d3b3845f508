"""JPEG, by libvips."""

from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.formats.picture import Picture, ends_with
from vkbrot.develop.formats.vips import save_streamed
from vkbrot.record.embedding import as_jpeg_segments
from vkbrot.record.headers import JPEG_START, Segment, jpeg_segments

_FIRST_MARKERS = 0xE0, 0xE1
_BYTES_AT_ONCE = 2**20


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    def save(image: Any) -> None:
        image.jpegsave(str(path), Q=picture.output.quality, subsample_mode="off", keep="icc:exif")

    save_streamed(picture, tile_rows, save)
    if not is_whole(path):  # libvips misses a write that fails only when the file is closed.
        raise OSError("the file is cut short")
    _insert(path, as_jpeg_segments(picture.record))


def _insert(path: Path, added: list[Segment]) -> None:
    """Puts segments after the JFIF and Exif ones. libvips itself drops a long record."""
    with path.open("r+b") as file:
        first = takewhile(lambda segment: segment.marker in _FIRST_MARKERS, jpeg_segments(file))
        place = len(JPEG_START) + sum(len(segment.encoded()) for segment in first)
        waiting = b"".join(segment.encoded() for segment in added)
        while waiting:  # The rest of the file moves along, a block at a time.
            file.seek(place)
            waiting += file.read(_BYTES_AT_ONCE)
            file.seek(place)
            place += file.write(waiting[:_BYTES_AT_ONCE])
            waiting = waiting[_BYTES_AT_ONCE:]


def is_whole(path: Path) -> bool:
    return ends_with(path, b"\xff\xd9")
