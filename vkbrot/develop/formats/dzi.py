"""A Deep Zoom pyramid, by libvips: an index, and a folder of tiles beside it."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.formats import jpeg
from vkbrot.develop.formats.picture import Picture
from vkbrot.develop.formats.vips import save_streamed
from vkbrot.drafts import discard, draft_beside
from vkbrot.files import move_aside, real_path, sync
from vkbrot.parallel import in_order
from vkbrot.progress import log

_PYRAMID_PATH = re.compile(r"\d+(/\d+_\d+\.jpe?g)?|vips-properties\.xml")


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    """Writes the index to `path`, which is a draft, and puts the tiles in their place."""
    index = picture.output.path
    tiles = real_path(index.with_name(f"{index.stem}_files"))
    with draft_beside(tiles) as draft:
        draft.mkdir()
        options = {"suffix": f".jpg[Q={picture.output.quality}]", "tile_size": 510, "keep": "icc"}
        save_streamed(picture, tile_rows, lambda image: image.dzsave(str(draft / "new"), **options))
        # libvips misses a write that fails only when its file is closed.
        are_whole = all(map(jpeg.is_whole, draft.rglob("*.jpg")))
        if not (are_whole and (draft / "new.dzi").read_bytes().rstrip().endswith(b"</Image>")):
            raise OSError("its tiles are cut short")
        list(in_order(sync, draft.rglob("*")))
        path.write_bytes((draft / "new.dzi").read_bytes())

        is_replaced = index.exists() and _holds_only_a_pyramid(tiles)
        aside = move_aside(tiles) if tiles.exists() else None
        (draft / "new_files").rename(tiles)
        sync(tiles.parent)
    if aside and is_replaced:
        discard(aside)
    elif aside:
        log.warning("%s is not this picture's tiles, and is now %s.", tiles.name, aside)


def _holds_only_a_pyramid(folder: Path) -> bool:
    inside = (path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    return folder.is_dir() and all(map(_PYRAMID_PATH.fullmatch, inside))
