"""The record that a film or a picture carries: its resolved scene, its digest and its samples.

Such a file may come from anywhere, so only the keys that name no file are taken from it.
"""

import json
import re
from html import escape, unescape
from pathlib import Path
from typing import Any

from vkbrot.errors import InputError
from vkbrot.scene.model import STORED_KEYS

FORMAT = 1
MAX_MANIFEST_BYTES = 2**24
FILM_MANIFEST = "zarr.json"
FILM_PENDING = "pending"  # A manifest in this folder is the newer one: see film/journal.py.
EXR_ATTRIBUTE = "vkbrot"

_PICTURES = {".png": "pngload", ".tif": "tiffload", ".tiff": "tiffload"} | {
    ".jpg": "jpegload",
    ".jpeg": "jpegload",
}


def is_film(path: Path) -> bool:
    return path.is_dir() and (path.suffix.lower() == ".film" or (path / FILM_MANIFEST).exists())


def holds_a_scene(path: Path) -> bool:
    return is_film(path) or path.suffix.lower() in (*_PICTURES, ".exr")


def as_xmp(record: dict[str, Any]) -> bytes:
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:vkbrot="urn:vkbrot:1">'
        f"<vkbrot:record>{escape(json.dumps(record), quote=False)}</vkbrot:record>"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def read_record(path: Path) -> dict[str, Any]:
    """The record of a picture or a film."""
    try:
        if is_film(path):
            newer = path / FILM_PENDING / FILM_MANIFEST
            with (newer if newer.exists() else path / FILM_MANIFEST).open("rb") as file:
                record = json.loads(file.read(MAX_MANIFEST_BYTES))["attributes"]["vkbrot"]
        else:
            record = json.loads(_text_in_picture(path))
        if record["format"] > FORMAT:
            raise InputError(
                f"{path} is in format {record['format']}, from a newer vkbrot; this one reads up "
                f"to format {FORMAT}. Upgrade vkbrot."
            )
        scene = {key: value for key, value in record["scene"].items() if key in STORED_KEYS}
        return dict(record) | {"scene": scene}
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: its scene is damaged, or vkbrot did not write it.") from None


def _text_in_picture(path: Path) -> str:
    path.open("rb").close()  # So that a missing file is reported as that.
    if path.suffix.lower() == ".exr":
        return _text_in_exr(path)
    import pyvips

    try:
        loader = getattr(pyvips.Image, _PICTURES[path.suffix.lower()])
        xmp = loader(str(path), revalidate=True).get("xmp-data").decode()
    except pyvips.Error as error:
        raise ValueError from error
    return unescape(re.split("</?vkbrot:record>", xmp)[1])


def _text_in_exr(path: Path) -> str:
    """An attribute is its name, its type, its length and its bytes; so this needs no OpenEXR."""
    with path.open("rb") as file:
        _, found = file.read(2**20).split(f"{EXR_ATTRIBUTE}\0string\0".encode(), 1)
    return found[4 : 4 + int.from_bytes(found[:4], "little")].decode()
