"""The headers of EXR and JPEG files. Both readers raise ValueError for one that is damaged."""

import re
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

JPEG_START, JPEG_SCAN = b"\xff\xd8", 0xDA
_EXR_START = b"v/1\x01"
_EXR_ATTRIBUTE = re.compile(rb"([^\0]+)\0[^\0]+\0(....)", re.DOTALL)  # Its name, type and length.
_MOST_EXR_HEADER_BYTES = 2**22


class Segment(NamedTuple):
    """A part of a JPEG's header."""

    marker: int
    body: bytes

    def encoded(self) -> bytes:
        return struct.pack(">BBH", 0xFF, self.marker, 2 + len(self.body)) + self.body


def jpeg_segments(file: IO[bytes]) -> Iterator[Segment]:
    """Reads a JPEG from its start, up to the data of its first scan."""
    if file.read(2) == JPEG_START:
        while len(head := file.read(4)) == 4:
            fill, marker, length = struct.unpack(">BBH", head)
            if fill != 0xFF or length < 2:
                break
            yield Segment(marker, file.read(length - 2))
            if marker == JPEG_SCAN:
                return
    raise ValueError("its header is damaged")


def exr_attributes(file: IO[bytes]) -> dict[str, bytes]:
    """Reads the values in an EXR's header. OpenEXR's own call crashes on a damaged one."""
    header, place, values = file.read(_MOST_EXR_HEADER_BYTES), 8, {}
    while found := _EXR_ATTRIBUTE.match(header, place):
        place = found.end() + int.from_bytes(found[2], "little")
        values[found[1].decode("latin-1")] = header[found.end() : place]
    if not header.startswith(_EXR_START) or header[place : place + 1] != b"\0":
        raise ValueError("its header is damaged")
    file.seek(place + 1)
    return values


def exr_has_all_its_chunks(file: IO[bytes]) -> bool:
    """Reads an EXR's table of chunks. OpenEXR would print its own complaint about a short file."""
    exr_attributes(file)
    table, first = file.tell(), int.from_bytes(file.read(8), "little")
    if not table < first < (size := file.seek(0, 2)):  # The table is filled in last.
        return False
    file.seek(table)
    places = [int.from_bytes(file.read(8), "little") for _ in range(table, first, 8)]
    file.seek(min(last := max(places), size) + 4)  # A chunk starts with its row and its length.
    return all(places) and last + 8 + int.from_bytes(file.read(4), "little") <= size
