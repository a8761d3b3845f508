"""TIFF, in strips that are deflated on all cores, or by libvips for LZW."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import tifffile
from isal import isal_zlib as zlib
from numpy.typing import NDArray

from vkbrot.develop.formats.picture import Picture, Strip
from vkbrot.parallel import in_order
from vkbrot.record.embedding import as_xmp

_PHOTOMETRIC = {1: "minisblack", 3: "rgb", 4: "separated"}  # By colours.
_CLASSIC_TIFF_BYTES = 2**32 - 2**28
_LZW_AT_WORST = 1.5  # It makes noise larger.
_XMP_TAG = 700


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    is_lzw = picture.output.compression == "lzw"
    (_write_with_lzw if is_lzw else _write_in_strips)(path, picture, tile_rows)


def _write_in_strips(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    is_deflated = picture.output.compression == "deflate"

    def encoded(strip: Strip) -> bytes:
        pixels = picture.as_written(strip)
        if not is_deflated:
            return pixels.tobytes()
        differences = pixels.copy()  # The horizontal predictor.
        differences[:, 1:] -= pixels[:, :-1]
        return zlib.compress(differences.data, 1)

    shape = picture.height, picture.width, picture.channels
    dtype, xmp = np.dtype(f"uint{picture.output.bits}"), as_xmp(picture.record)
    tifffile.imwrite(
        path,
        in_order(encoded, picture.strips(tile_rows)),
        shape=shape if picture.channels > 1 else shape[:2],
        dtype=dtype,
        bigtiff=picture.raw_bytes > _CLASSIC_TIFF_BYTES,
        photometric=_PHOTOMETRIC[picture.colors],
        extrasamples=["unassalpha"] if picture.has_alpha else None,
        planarconfig="contig" if picture.channels > 1 else None,
        rowsperstrip=picture.rows_per_strip,
        compression="adobe_deflate" if is_deflated else None,
        predictor="horizontal" if is_deflated else None,
        resolution=(picture.dpi, picture.dpi),
        resolutionunit="inch",
        iccprofile=picture.profile,
        extratags=[(_XMP_TAG, "B", len(xmp), xmp, True)],
        software="vkbrot",
        metadata=None,
    )


def _write_with_lzw(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    from vkbrot.develop.formats.vips import save_streamed

    options = {"compression": "lzw", "predictor": "horizontal", "resunit": "inch"}
    is_big = picture.raw_bytes * _LZW_AT_WORST > _CLASSIC_TIFF_BYTES
    save_streamed(picture, tile_rows, lambda x: x.tiffsave(str(path), bigtiff=is_big, **options))
    if not is_whole(path):  # libvips misses a write that fails only when the file is closed.
        raise OSError("the file is cut short")


def is_whole(path: Path) -> bool:
    try:
        with tifffile.TiffFile(path) as file:
            page = file.pages.first
            end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    except (ValueError, LookupError):
        return False
    return bool(end <= path.stat().st_size)
