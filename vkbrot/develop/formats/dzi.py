"""A Deep Zoom pyramid, by libvips: an index, and a folder of tiles beside it."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.formats import jpeg
from vkbrot.develop.formats.picture import Picture
from vkbrot.develop.formats.vips import save_streamed
from vkbrot.files import sync
from vkbrot.parallel import in_order
from vkbrot.stamps import tiles_of


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    options = {"suffix": f".jpg[Q={picture.output.quality}]", "tile_size": 510, "keep": "icc"}
    save_streamed(picture, tile_rows, lambda x: x.dzsave(str(path.with_suffix("")), **options))
    tiles = tiles_of(path)
    assert tiles
    (tiles / "vips-properties.xml").unlink(missing_ok=True)  # No viewer reads it, and it is dated.
    # libvips misses a write that fails only when its file is closed.
    are_whole = all(map(jpeg.is_whole, tiles.rglob("*.jpg")))
    if not (are_whole and path.read_bytes().rstrip().endswith(b"</Image>")):
        raise OSError("its tiles are cut short")
    list(in_order(sync, tiles.rglob("*")))
