"""PNG. No encoder uses several cores, so its strips are deflated apart, and then joined."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np
import png
from isal import isal_zlib as zlib
from numpy.typing import NDArray

from vkbrot.develop.formats.picture import Picture, Strip, ends_with
from vkbrot.parallel import in_order
from vkbrot.record.embedding import as_xmp

_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By channels. In a stream to libvips, four may be CMYK.
_SUB_FILTER = 1
_ZLIB_HEADER, _LAST_DEFLATE_BLOCK = b"\x78\x01", b"\x03\x00"
_INCHES_IN_A_METRE = 1 / 0.0254


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    dots = round(picture.dpi * _INCHES_IN_A_METRE)
    metadata = [
        (b"iCCP", b"icc\0\0" + zlib.compress(picture.profile)),
        (b"pHYs", struct.pack(">IIB", dots, dots, 1)),
        (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + as_xmp(picture.record)),
    ]
    with path.open("wb") as file:
        write_stream(file, picture, tile_rows, metadata)


def write_stream(
    file: IO[bytes],
    picture: Picture,
    tile_rows: Iterable[NDArray[np.uint16]],
    metadata: Iterable[tuple[bytes, bytes]] = (),
) -> None:
    def chunks() -> Iterator[tuple[bytes, bytes]]:
        shape = picture.width, picture.height, picture.output.bits, _COLOR_TYPES[picture.channels]
        yield b"IHDR", struct.pack(">IIBBxxx", *shape)
        yield from metadata
        yield from ((b"IDAT", part) for part in zlib_stream(picture, tile_rows))
        yield b"IEND", b""

    png.write_chunks(file, chunks())


def zlib_stream(picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> Iterator[bytes]:
    """Yields the picture's filtered and compressed lines, in parts."""
    yield _ZLIB_HEADER
    checksum = zlib.adler32(b"")
    for lines, deflated in in_order(lambda x: _deflated(picture, x), picture.strips(tile_rows)):
        checksum = zlib.adler32(lines, checksum)
        yield deflated
    yield _LAST_DEFLATE_BLOCK + struct.pack(">I", checksum)


def _deflated(picture: Picture, strip: Strip) -> tuple[memoryview, bytes]:
    """Returns a strip's filtered lines, and the same as deflate blocks that end on a byte."""
    pixels = picture.as_written(strip)
    step = pixels[0, 0].nbytes
    rows = pixels.astype(pixels.dtype.newbyteorder(">")).reshape(len(pixels), -1).view(np.uint8)
    lines = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[:, 1 : 1 + step] = _SUB_FILTER, rows[:, :step]
    np.subtract(rows[:, step:], rows[:, :-step], out=lines[:, 1 + step :])
    compressor = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    return lines.data, compressor.compress(lines.data) + compressor.flush(zlib.Z_SYNC_FLUSH)


def is_whole(path: Path) -> bool:
    return ends_with(path, b"IEND\xae\x42\x60\x82")
