"""PDF: one page of the picture's size, with its trim, its bleed and its output intent."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pydyf
from numpy.typing import NDArray
from PIL.ImageCms import PyCMSError
from pydyf import Array, Dictionary, Stream, String

from vkbrot.develop import profiles
from vkbrot.develop.formats import png
from vkbrot.develop.formats.picture import Picture, ends_with
from vkbrot.record.embedding import as_xmp

_POINTS_IN_AN_INCH = 72
_LONGEST_SIDE = 14400  # In units. A larger page has larger units.
_PNG_PREDICTOR = 15
_INTENTS = {
    "relative": "/RelativeColorimetric",
    "absolute": "/AbsoluteColorimetric",
    "perceptual": "/Perceptual",
    "saturation": "/Saturation",
}


class _Number(pydyf.Object):  # type: ignore[misc]
    value = 0

    @property
    def data(self) -> bytes:
        return b"%d" % self.value


class _PassingStream(pydyf.Object):  # type: ignore[misc]
    """A stream that is written as its parts come. Its length follows, as an object of its own."""

    def __init__(self, keys: dict[str, Any], parts: Iterable[bytes]) -> None:
        super().__init__()
        self._keys, self._parts, self.length = keys, parts, _Number()

    @property
    def indirect(self) -> Iterator[bytes]:
        keys = Dictionary(self._keys | {"Length": self.length.reference})
        yield b"%d 0 obj\n%s\nstream\n" % (self.number, keys.data)
        for part in self._parts:
            self.length.value += len(part)
            yield part
        yield b"\nendstream\nendobj"


class _Document(pydyf.PDF):  # type: ignore[misc]
    def add(self, item: Any) -> bytes:
        self.add_object(item)
        return bytes(item.reference)

    def write_line(self, content: bytes | Iterator[bytes], output: IO[bytes]) -> None:
        for part in [content] if isinstance(content, bytes) else content:
            self.current_position += output.write(part)
        super().write_line(b"", output)


def write(path: Path, picture: Picture, tile_rows: Iterable[NDArray[np.uint16]]) -> None:
    document, profile = _Document(), picture.output.embedded_profile
    document.info["Producer"] = String("vkbrot")
    xmp = Stream([as_xmp(picture.record)], {"Type": "/Metadata", "Subtype": "/XML"})
    document.catalog["Metadata"] = document.add(xmp)
    icc = document.add(Stream([picture.profile], {"N": picture.channels}))
    intent = {
        "Type": "/OutputIntent",
        "S": "/GTS_PDFX",  # What any printing condition is filed under. It claims no conformance.
        "OutputConditionIdentifier": String("Custom"),
        "Info": String(_description_of(profile)),
        "DestOutputProfile": icc,
    }
    document.catalog["OutputIntents"] = Array([Dictionary(intent)])

    image = _PassingStream(_image_keys(picture, icc), png.zlib_stream(picture, tile_rows))
    document.add(image)
    document.add(image.length)
    document.add_page(_page(picture, image.reference, document))
    with path.open("wb") as file:
        document.write(file)


def _description_of(profile: Path | None) -> str:
    try:
        return profiles.description_of(profile)
    except PyCMSError:  # It takes only ASCII, and the profile is of use all the same.
        return "Custom"


def _image_keys(picture: Picture, icc: bytes) -> dict[str, Any]:
    layout = {"Colors": picture.channels, "BitsPerComponent": picture.output.bits}
    return {
        "Type": "/XObject",
        "Subtype": "/Image",
        "Width": picture.width,
        "Height": picture.height,
        "BitsPerComponent": picture.output.bits,
        # Inks are those of the output intent, and a press must not convert them again.
        "ColorSpace": "/DeviceCMYK" if picture.channels == 4 else Array(["/ICCBased", icc]),
        "Intent": _INTENTS[picture.output.intent],
        "Filter": "/FlateDecode",
        "DecodeParms": Dictionary(layout | {"Predictor": _PNG_PREDICTOR, "Columns": picture.width}),
    }


def _page(picture: Picture, image: bytes, document: _Document) -> Any:
    region, trim = picture.region, picture.trim
    points = _POINTS_IN_AN_INCH / picture.dpi * picture.width / region.width  # Of a film's pixel.
    unit = int(max(region[2:]) * points // _LONGEST_SIDE) + 1
    scale = points / unit
    page = [0, 0, region.width * scale, region.height * scale]
    left, bottom = trim.left - region.left, region.bottom - trim.bottom
    drawing = Stream()
    drawing.set_matrix(page[2], 0, 0, page[3], 0, 0)
    drawing.draw_x_object("Picture")
    keys = {
        "Type": "/Page",
        "Parent": document.pages.reference,
        "MediaBox": Array(page),
        "BleedBox": Array(page),
        "TrimBox": Array(
            x * scale for x in (left, bottom, left + trim.width, bottom + trim.height)
        ),
        "Resources": Dictionary({"XObject": Dictionary({"Picture": image})}),
        "Contents": document.add(drawing),
    }
    return Dictionary(keys | ({"UserUnit": unit} if unit > 1 else {}))


def is_whole(path: Path) -> bool:
    return ends_with(path, b"%%EOF\n")
