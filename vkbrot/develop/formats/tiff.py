"""TIFF, in strips that are deflated on all cores."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tifffile
from isal import isal_zlib as zlib
from numpy.typing import NDArray

from vkbrot.develop import profiles
from vkbrot.develop.formats.picture import Picture, Strip
from vkbrot.parallel import in_order
from vkbrot.record.embedding import as_xmp

_PHOTOMETRIC = {1: "minisblack", 3: "rgb", 4: "separated"}  # By channels.
_CLASSIC_TIFF_BYTES = 2**32 - 2**28
_XMP_TAG = 700


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    def deflated(strip: Strip) -> bytes:
        pixels = picture.at_depth(strip)
        differences = pixels.copy()  # The horizontal predictor.
        differences[:, 1:] -= pixels[:, :-1]
        return zlib.compress(differences.data, 1)

    shape = picture.height, picture.width, picture.channels
    dtype, xmp = np.dtype(f"uint{picture.output.bits}"), as_xmp(picture.record)
    tifffile.imwrite(
        path,
        in_order(deflated, picture.strips(tile_rows)),
        shape=shape if picture.channels > 1 else shape[:2],
        dtype=dtype,
        bigtiff=bool(np.prod(shape) * dtype.itemsize > _CLASSIC_TIFF_BYTES),
        photometric=_PHOTOMETRIC[picture.channels],
        planarconfig="contig" if picture.channels > 1 else None,
        rowsperstrip=picture.rows_per_strip,
        compression="adobe_deflate",
        predictor="horizontal",
        resolution=(picture.dpi, picture.dpi),
        resolutionunit="inch",
        iccprofile=profiles.bytes_of(picture.output.profile),
        extratags=[(_XMP_TAG, "B", len(xmp), xmp, True)],
        software="vkbrot",
        metadata=None,
    )


def is_whole(path: Path) -> bool:
    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    except (ValueError, LookupError):
        return False
    return bool(end <= path.stat().st_size)
