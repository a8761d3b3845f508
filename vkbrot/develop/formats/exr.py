"""OpenEXR, from linear light."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.formats.checks import require_extra
from vkbrot.develop.formats.picture import Picture, Strip
from vkbrot.record.embedding import as_exr_attributes
from vkbrot.record.headers import exr_has_all_its_chunks

_SRGB_CHROMATICITIES = [(0.64, 0.33), (0.3, 0.6), (0.15, 0.06), (0.3127, 0.329)]


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.float32]]) -> None:
    import Imath
    import OpenEXR

    header = OpenEXR.Header(picture.width, picture.height)
    names = "RGBA"[: picture.channels]
    header["channels"] = {
        name: Imath.Channel(Imath.PixelType(Imath.PixelType.FLOAT)) for name in names
    }
    header["chromaticities"] = Imath.Chromaticities(*[Imath.chromaticity(0.0, 0.0)] * 4)
    header["xDensity"] = float(picture.dpi)
    header |= as_exr_attributes(picture.record)
    file = OpenEXR.OutputFile(str(path), header)
    try:
        for tile_row in tile_rows:
            pixels = picture.as_written(Strip(file.currentScanLine(), tile_row))
            channels = {name: pixels[:, :, n].tobytes() for n, name in enumerate(names)}
            file.writePixels(channels, len(tile_row))
    finally:
        file.close()
    if not is_whole(path):  # Closing reports no failure.
        raise OSError("the file is cut short")
    _fill_in_chromaticities(path)


def _fill_in_chromaticities(path: Path) -> None:
    """Patches them into the file. OpenEXR's only interface for writing in parts leaves zeros."""
    name_type_and_length = b"chromaticities\0chromaticities\0" + (32).to_bytes(4, "little")
    with path.open("r+b") as file:
        file.seek(file.read(4096).index(name_type_and_length) + len(name_type_and_length))
        file.write(np.array(_SRGB_CHROMATICITIES, "<f4").tobytes())


def is_whole(path: Path) -> bool:
    require_extra(path, "exr")
    try:
        with path.open("rb") as file:
            return exr_has_all_its_chunks(file)
    except (OSError, ValueError):
        return False
