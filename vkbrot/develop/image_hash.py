"""The hash of a picture's image data, which its record holds. docs/films.md defines it.

The record is written before the image, so it starts with a blank, which is filled in last. So is
the digest, since the counts may be hashed while they are developed.
"""

import hashlib
import json
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.film.chunks import little_endian
from vkbrot.record.embedding import HASH_KEY, VIPS_LOADERS
from vkbrot.record.headers import JPEG_START, exr_attributes, jpeg_segments

KEY = HASH_KEY
BLANK = "0" * 64
_RECORD_WITHIN = 2**22  # Bytes of the file's start, or of its end.
_BYTES_AT_ONCE = 2**22
_LOCKED_BYTES = 1984  # hashlib lets go of Python's lock for 2048 bytes or more.
_SHORT_ROW = 2**14
_MOST_SIDE = 2**20  # Far above any picture's, so that a damaged size asks for no memory.
_JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE}  # Application segments and comments.


class RowHashes:
    """Takes a picture's rows in any order and on any thread."""

    def __init__(self) -> None:
        self._by_top: dict[int, bytes] = {}

    def add(self, top: int, rows: NDArray[Any]) -> None:
        self._by_top[top] = b"".join(_hash_of_a_row(x.data.cast("B")) for x in little_endian(rows))

    def hexdigest(self) -> str:
        return hashlib.sha256(b"".join(x for _, x in sorted(self._by_top.items()))).hexdigest()


def _hash_of_a_row(row: memoryview) -> bytes:
    """Hashes a short row in pieces, which is quicker than getting Python's lock back."""
    step, digest = _LOCKED_BYTES if len(row) <= _SHORT_ROW else len(row), hashlib.sha256()
    for start in range(0, len(row), step):
        digest.update(row[start : start + step])
    return digest.digest()


def fill_in(path: Path, kind: str, rows: RowHashes, digest: str) -> None:
    """Completes a file that has just been written from these rows. `kind` is its format."""
    _fill_in(path, kind, "digest", digest)
    value = hash_of(path, kind, BLANK) if kind in ("jpg", "pdf") else rows.hexdigest()
    _fill_in(path, kind, KEY, value)


def _fill_in(path: Path, kind: str, key: str, value: str) -> None:
    with path.open("r+b") as file:
        file.seek(_place_of(file, BLANK, key))
        file.write(value.encode())
        if kind == "png":
            _mend_png_checksum(file)


def hash_of(path: Path, kind: str, recorded: str) -> str:
    """Hashes the file as it is now. Raises ValueError or OSError if it cannot be decoded."""
    if kind in ("jpg", "pdf"):
        with path.open("rb") as file:
            start = _jpeg_tables(file) if kind == "jpg" else _blanked_start(file, recorded)
            return hashlib.file_digest(file, lambda: hashlib.sha256(start)).hexdigest()
    hashes = RowHashes()
    for top, rows in exr_rows(path) if kind == "exr" else decoded_rows(path):
        hashes.add(top, rows)
    return hashes.hexdigest()


def _place_of(file: IO[bytes], value: str, key: str = KEY) -> int:
    field = json.dumps({key: value}).strip("{}").encode()
    for start in 0, max(0, file.seek(0, 2) - _RECORD_WITHIN):
        file.seek(start)
        if (found := file.read(_RECORD_WITHIN).find(field)) >= 0:
            return start + found + field.index(value.encode())
    raise ValueError("its record has been moved")


def _mend_png_checksum(file: IO[bytes]) -> None:
    """Rewrites the checksum of the chunk that the file's position is in."""
    changed, end = file.tell(), file.seek(8)
    while end < changed:
        file.seek(end)
        typed_data = file.read(4 + int.from_bytes(file.read(4)))
        end = file.tell() + 4
    file.seek(end - 4)
    file.write(zlib.crc32(typed_data).to_bytes(4))


def _jpeg_tables(file: IO[bytes]) -> bytes:
    """Reads up to the first scan, and gives the segments that are no metadata."""
    kept = (x.encoded() for x in jpeg_segments(file) if x.marker not in _JPEG_METADATA)
    return JPEG_START + b"".join(kept)


def _blanked_start(file: IO[bytes], recorded: str) -> bytes:
    """Reads a PDF up to the end of its hash. Any object can cover the picture, so all count."""
    place = _place_of(file, recorded)
    file.seek(0)
    return file.read(place + len(BLANK))[:place] + BLANK.encode()


def decoded_rows(path: Path) -> Iterator[tuple[int, NDArray[np.uint8]]]:
    """Yields a PNG's, TIFF's or JPEG's rows as bytes, in groups, with each first row's number."""
    import pyvips

    pyvips.cache_set_max(0)
    load = getattr(pyvips.Image, VIPS_LOADERS[path.suffix.lower()] + "_source")
    try:
        with path.open("rb") as file:
            source = pyvips.Source.new_from_descriptor(file.fileno())
            image = load(source, access="sequential", fail_on="error")
            _require_a_size(image.width, image.height)
            region, step = pyvips.Region.new(image), max(1, _BYTES_AT_ONCE // (8 * image.width))
            for top in range(0, image.height, step):
                height = min(step, image.height - top)
                data = region.fetch(0, top, image.width, height)
                yield top, np.frombuffer(data, np.uint8).reshape(height, -1)
    except pyvips.Error:
        raise ValueError("it cannot be decoded") from None


def exr_rows(path: Path) -> Iterator[tuple[int, NDArray[np.float32]]]:
    """Yields an EXR's rows in groups, with each first row's number."""
    with path.open("rb") as file:
        header = exr_attributes(file)
    left, top, right, bottom = np.frombuffer(header.get("dataWindow", b""), "<i4").tolist()
    _require_a_size(width := right + 1 - left, bottom + 1 - top)
    names = "RGBA" if header.get("channels", b"").startswith(b"A\0") else "RGB"
    step = max(1, _BYTES_AT_ONCE // (16 * width))
    try:
        import OpenEXR

        with closing(OpenEXR.InputFile(str(path))) as picture:
            for first in range(top, bottom + 1, step):
                lines = {"scanLine1": first, "scanLine2": min(first + step - 1, bottom)}
                planes = picture.channels(list(names), **lines)
                yield first, np.dstack([np.frombuffer(x, "f4").reshape(-1, width) for x in planes])
    except Exception as error:  # The library raises many kinds.
        raise ValueError("it cannot be decoded") from error


def _require_a_size(width: int, height: int) -> None:
    if not (0 < width <= _MOST_SIDE and 0 < height <= _MOST_SIDE):
        raise ValueError("its size is damaged")
