"""A contact sheet: small pictures in a grid, each with a caption."""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from PIL.PngImagePlugin import PngInfo

from vkbrot.replacing import writing_a_report

_SHEET_SIDE = 4096
_GAP = 4
_CAPTION = 20
_FONT_SIZES, _PITCH_FOR_THE_FONT = (12, 10), 290  # Larger pictures get larger type.
_TITLE = "Title", "A contact sheet by vkbrot"
_LABELS_KEY, _HASH_KEY = "Pictures", "Pixels"
_UNREADABLE = OSError, ValueError, SyntaxError, Image.DecompressionBombError


def side_for(places: int, largest_side: int = 256) -> int:
    """Returns the side of each picture on a sheet with this many places."""
    return min(largest_side, _SHEET_SIDE // (math.isqrt(places - 1) + 1)) - _GAP


def caption_for(swept: Mapping[str, str]) -> str:
    """Lists a job's swept values as they were typed, each with the last word of its key."""
    names = (re.sub(r".*\.(?=\D)", "", key) for key in swept)
    pairs = zip(names, swept.values(), strict=True)
    return ", ".join(text if name == "formula" else f"{name}: {text}" for name, text in pairs)


class ContactSheet:
    def __init__(self, places: int, largest_side: int = 256) -> None:
        self._columns = math.isqrt(places - 1) + 1
        self.side = side_for(places, largest_side)
        self._pitch = self.side + _GAP
        self._type_scale = max(1, self._pitch / _PITCH_FOR_THE_FONT)
        self._row_pitch = self._pitch + round(_CAPTION * self._type_scale)
        rows = -(-places // self._columns)
        size = self._columns * self._pitch, rows * self._row_pitch
        self._sheet = Image.new("RGB", size, "#181818")

    def paste(self, place: int, picture: Image.Image) -> None:
        picture = ImageOps.contain(picture.convert("RGB"), (self.side, self.side))
        left, top = self._corner(place)
        margins = (self._pitch - picture.width) // 2, (self._pitch - picture.height) // 2
        self._sheet.paste(picture, (left + margins[0], top + margins[1]))

    def caption(self, place: int, text: str, color: str = "#d0d0d0") -> None:
        left, top = self._corner(place)
        fonts = [ImageFont.load_default(round(size * self._type_scale)) for size in _FONT_SIZES]
        font = next((x for x in fonts if x.getlength(text) <= self.side - _GAP), fonts[-1])
        half = min(len(text) // 2, 100)
        while half and font.getlength(text) > self.side - _GAP:  # Jobs may differ at either end.
            text, half = f"{text[:half]}...{text[-half:]}", half - 1
        ImageDraw.Draw(self._sheet).text((left + _GAP, top + self._pitch + 2), text, color, font)

    def save(self, path: Path, labels: Sequence[str] = ()) -> None:
        """`labels` name its pictures, for `pictures_on`."""
        (notes := PngInfo()).add_text(*_TITLE)
        notes.add_text(_LABELS_KEY, json.dumps(labels))
        notes.add_text(_HASH_KEY, _hash_of(self._sheet))
        with writing_a_report(path, is_own=_unaltered_sheet(path) is not None) as draft:
            self._sheet.save(draft, "PNG", compress_level=1, pnginfo=notes)

    def box_of(self, place: int) -> tuple[int, int, int, int]:
        left, top = (edge + _GAP // 2 for edge in self._corner(place))
        return left, top, left + self.side, top + self.side

    def _corner(self, place: int) -> tuple[int, int]:
        row, column = divmod(place, self._columns)
        return column * self._pitch, row * self._row_pitch


def labels_on(path: Path) -> list[str]:
    """Returns the labels of a saved sheet, which is not decoded for this."""
    with suppress(*_UNREADABLE, LookupError, TypeError), Image.open(path) as saved:
        return list(json.loads(saved.info[_LABELS_KEY]))
    return []


def pictures_on(path: Path) -> dict[str, Image.Image]:
    """Returns the pictures of a saved sheet, by their labels."""
    if not ((labels := labels_on(path)) and (saved := _unaltered_sheet(path))):
        return {}
    sheet = ContactSheet(len(labels))
    return {label: saved.crop(sheet.box_of(place)) for place, label in enumerate(labels)}


def is_a_sheet(path: Path) -> bool:
    with suppress(*_UNREADABLE), Image.open(path) as picture:
        return _TITLE in picture.info.items()
    return False


def _unaltered_sheet(path: Path) -> Image.Image | None:
    with suppress(*_UNREADABLE), Image.open(path) as saved:
        # Those of 0.1 have no hash.
        if is_a_sheet(path) and saved.info.get(_HASH_KEY) in (None, _hash_of(saved)):
            return saved.copy()
    return None


def _hash_of(picture: Image.Image) -> str:
    return hashlib.sha256(picture.tobytes()).hexdigest()


def thumbnail_of(picture: Path, side: int) -> Image.Image | None:
    """Makes a thumbnail with libvips, which needs little memory for a picture of any size."""
    import pyvips

    with suppress(pyvips.Error, OSError), picture.open("rb") as file:
        source = pyvips.Source.new_from_descriptor(file.fileno())
        small = pyvips.Image.thumbnail_source(source, side).colourspace("srgb")
        return Image.fromarray(small.numpy())
    return None
