"""A contact sheet: small pictures in a grid, each with a caption."""

import math
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps
from PIL.PngImagePlugin import PngInfo

from vkbrot.drafts import replacing
from vkbrot.files import move_aside
from vkbrot.progress import log

_SHEET_SIDE = 4096
_GAP = 4
_CAPTION = 20
_MARK = "Title", "A contact sheet by vkbrot"


class ContactSheet:
    def __init__(self, places: int, largest_side: int = 256) -> None:
        self._columns = math.isqrt(places - 1) + 1
        self._pitch = min(largest_side, _SHEET_SIDE // self._columns)
        self.side = self._pitch - _GAP  # Of a picture on it.
        rows = -(-places // self._columns)
        size = self._columns * self._pitch, rows * (self._pitch + _CAPTION)
        self._sheet = Image.new("RGB", size, "#181818")

    def paste(self, place: int, picture: Image.Image) -> None:
        picture = ImageOps.contain(picture.convert("RGB"), (self.side, self.side))
        left, top = self._corner(place)
        margins = (self._pitch - picture.width) // 2, (self._pitch - picture.height) // 2
        self._sheet.paste(picture, (left + margins[0], top + margins[1]))

    def caption(self, place: int, text: str, color: str = "#d0d0d0") -> None:
        left, top = self._corner(place)
        corner, font = (left + _GAP, top + self._pitch + 2), ImageFont.load_default(12)
        ImageDraw.Draw(self._sheet).text(corner, text[-self._pitch // 7 :], color, font)

    def save(self, path: Path, *, overwrites: bool = False) -> None:
        """Unless it `overwrites`, a file there that is no contact sheet is moved aside."""
        if path.exists() and not overwrites and not _is_a_sheet(path):
            log.warning("%s is not vkbrot's, and is now %s.", path, move_aside(path))
        (notes := PngInfo()).add_text(*_MARK)
        with replacing(path) as draft:
            self._sheet.save(draft, "PNG", compress_level=1, pnginfo=notes)

    def _corner(self, place: int) -> tuple[int, int]:
        row, column = divmod(place, self._columns)
        return column * self._pitch, row * (self._pitch + _CAPTION)


def _is_a_sheet(path: Path) -> bool:
    with suppress(OSError, Image.DecompressionBombError), Image.open(path) as picture:
        return _MARK in picture.info.items()
    return False
