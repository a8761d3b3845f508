"""Where a picture keeps its record, as JSON: in its XMP, or in attributes of an EXR."""

import hashlib
import json
import re
import struct
from html import escape, unescape
from pathlib import Path
from typing import IO, Any

from vkbrot.record.headers import Segment, exr_attributes, jpeg_segments

HASH_KEY = "image_sha256"
VIPS_LOADERS = {
    ".png": "pngload",
    ".tif": "tiffload",
    ".tiff": "tiffload",
    ".jpg": "jpegload",
    ".jpeg": "jpegload",
}
SUFFIXES = (*VIPS_LOADERS, ".exr", ".pdf")

_EXR_PART = re.compile(r"vkbrot\d*")  # Up to 0.1.0, the record was one attribute with no number.
_EXR_PART_BYTES = 255  # ffmpeg 5.1 misreads a file with a longer attribute.
_JPEG_PART_BYTES = 60000  # A segment holds 64 kB, and libvips allows no more than this.
_APP1 = 0xE1
_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
# The MD5 and length of the whole, and the offset of this part.
_EXTENSION_HEAD = struct.Struct(">32sII")
_RECORD_START = 200  # This many characters hold the image's hash and the digest.


def as_xmp(record: dict[str, Any]) -> bytes:
    return _packet(_element(_as_json(record)))


def as_exr_attributes(record: dict[str, Any]) -> dict[str, bytes]:
    parts = _parts_of(_as_json(record).encode(), _EXR_PART_BYTES)
    return {f"vkbrot{number:05}": part for number, part in enumerate(parts.values())}


def as_jpeg_segments(record: dict[str, Any]) -> list[Segment]:
    """Packs a record as XMP. The end of a long record goes in extended XMP."""
    if len(xmp := as_xmp(record)) <= _JPEG_PART_BYTES:
        return [Segment(_APP1, _XMP + xmp)]
    text = _as_json(record)
    rest = _description(_element(text[_RECORD_START:], "rest")).encode()
    name = hashlib.md5(rest, usedforsecurity=False).hexdigest().upper()
    note = (
        '<xmpNote:HasExtendedXMP xmlns:xmpNote="http://ns.adobe.com/xmp/note/">'
        f"{name}</xmpNote:HasExtendedXMP>"
    )
    return [Segment(_APP1, _XMP + _packet(_element(text[:_RECORD_START]) + note))] + [
        Segment(_APP1, _EXTENDED_XMP + _EXTENSION_HEAD.pack(name.encode(), len(rest), at) + part)
        for at, part in _parts_of(rest, _JPEG_PART_BYTES).items()
    ]


def _as_json(record: dict[str, Any]) -> str:
    """Puts the hashes first, since they are filled in later and must not be split between parts."""
    return json.dumps({key: record[key] for key in (HASH_KEY, "digest") if key in record} | record)


def _parts_of(data: bytes, size: int) -> dict[int, bytes]:
    return {start: data[start : start + size] for start in range(0, len(data), size)}


def _element(text: str, name: str = "record") -> str:
    return f"<vkbrot:{name}>{escape(text, quote=False)}</vkbrot:{name}>"


def _description(elements: str) -> str:
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description rdf:about="" xmlns:vkbrot="urn:vkbrot:1">{elements}'
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )


def _packet(elements: str) -> bytes:
    start = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    return f'{start}{_description(elements)}<?xpacket end="w"?>'.encode()


def text_in_picture(path: Path) -> str:
    """Reads the JSON of a picture's record. Raises ValueError or LookupError if there is none."""
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        if suffix == ".exr":
            attributes = sorted(exr_attributes(file).items())
            return b"".join(part for name, part in attributes if _EXR_PART.fullmatch(name)).decode()
        if suffix == ".pdf":  # Its XMP comes early, and is not compressed.
            return _text_in_xmp(file.read(2**22))
        if suffix in (".jpg", ".jpeg"):
            return _text_in_jpeg(file)
        import pyvips

        try:
            loader = getattr(pyvips.Image, VIPS_LOADERS[suffix] + "_source")
            xmp = loader(pyvips.Source.new_from_descriptor(file.fileno())).get("xmp-data")
        except pyvips.Error as error:
            raise ValueError from error
    return _text_in_xmp(xmp)


def _text_in_jpeg(file: IO[bytes]) -> str:
    bodies = [body for marker, body in jpeg_segments(file) if marker == _APP1]
    start = _text_in_xmp(b"".join(body for body in bodies if body.startswith(_XMP)))
    extension = sorted(body for body in bodies if body.startswith(_EXTENDED_XMP))
    rest = b"".join(body[len(_EXTENDED_XMP) + _EXTENSION_HEAD.size :] for body in extension)
    return start + _text_in_xmp(rest, "rest") if b"<vkbrot:rest>" in rest else start


def _text_in_xmp(xmp: bytes, name: str = "record") -> str:
    return unescape(re.split(f"</?vkbrot:{name}>".encode(), xmp)[1].decode())
