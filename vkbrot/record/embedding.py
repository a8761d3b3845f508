"""Where a picture keeps its record, as JSON: in its XMP, or in an attribute of an EXR."""

import json
import re
from html import escape, unescape
from pathlib import Path
from typing import Any

EXR_ATTRIBUTE = "vkbrot"
VIPS_LOADERS = {
    ".png": "pngload",
    ".tif": "tiffload",
    ".tiff": "tiffload",
    ".jpg": "jpegload",
    ".jpeg": "jpegload",
}
SUFFIXES = (*VIPS_LOADERS, ".exr", ".pdf")


def as_xmp(record: dict[str, Any]) -> bytes:
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:vkbrot="urn:vkbrot:1">'
        f"<vkbrot:record>{escape(json.dumps(record), quote=False)}</vkbrot:record>"
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def text_in_picture(path: Path) -> str:
    """Raises ValueError or LookupError if there is none."""
    with path.open("rb") as file:
        if path.suffix.lower() == ".exr":
            return _text_in_exr(file.read(2**20))
        if path.suffix.lower() == ".pdf":  # Its XMP comes early, and is not compressed.
            return _text_in_xmp(file.read(2**20))
        import pyvips

        try:
            loader = getattr(pyvips.Image, VIPS_LOADERS[path.suffix.lower()] + "_source")
            xmp = loader(pyvips.Source.new_from_descriptor(file.fileno())).get("xmp-data")
        except pyvips.Error as error:
            raise ValueError from error
    return _text_in_xmp(xmp)


def _text_in_xmp(xmp: bytes) -> str:
    return unescape(re.split(b"</?vkbrot:record>", xmp)[1].decode())


def _text_in_exr(header: bytes) -> str:
    """An attribute is its name, its type, its length and its bytes; so this needs no OpenEXR."""
    _, found = header.split(f"{EXR_ATTRIBUTE}\0string\0".encode(), 1)
    return found[4 : 4 + int.from_bytes(found[:4], "little")].decode()
