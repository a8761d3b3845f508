"""JPEG, by libvips."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.formats.picture import Picture, ends_with
from vkbrot.develop.formats.vips import save_streamed


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    def save(image: Any) -> None:
        image.jpegsave(str(path), Q=picture.output.quality, subsample_mode="off")

    save_streamed(picture, tile_rows, save)
    if not is_whole(path):  # libvips misses a write that fails only when the file is closed.
        raise OSError("the file is cut short")


def is_whole(path: Path) -> bool:
    return ends_with(path, b"\xff\xd9")
