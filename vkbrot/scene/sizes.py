"""Lengths and sizes, in pixels or on paper."""

import re
from fractions import Fraction
from typing import NamedTuple

from vkbrot.errors import quoted
from vkbrot.scene.fields import Read
from vkbrot.scene.pairs import two_meanings, whole_pair_in
from vkbrot.scene.units import count, quantity, split_unit, text_of

_PIXELS = ("", "px", "pixels")
_INCH = Fraction(254, 10)
_INCHES = ("in", "inch", "inches", '"')
_MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000} | dict.fromkeys(_INCHES, _INCH)
_NAMED_SIZES = {
    "a0": "841x1189mm",
    "a1": "594x841mm",
    "a2": "420x594mm",
    "a3": "297x420mm",
    "a4": "210x297mm",
    "a5": "148x210mm",
    "b0": "1000x1414mm",
    "b1": "707x1000mm",
    "b2": "500x707mm",
    "b3": "353x500mm",
    "b4": "250x353mm",
    "b5": "176x250mm",
    "letter": "8.5x11in",
    "legal": "8.5x14in",
    "tabloid": "11x17in",
    "720p": "1280x720",
    "1080p": "1920x1080",
    "1440p": "2560x1440",
    "4k": "3840x2160",
    "8k": "7680x4320",
}
_LONGEST_SHAPE = 3  # The largest aspect ratio at which two sides could be mistaken for one number.


class Length(NamedTuple):
    amount: Fraction
    in_pixels: bool  # Else in millimetres.

    def pixels(self, dpi: float) -> int:
        scale = 1 if self.in_pixels else Fraction(dpi) / _INCH
        return int(self.amount * scale + Fraction(1, 2))

    def __str__(self) -> str:
        return f"{self.amount}px" if self.in_pixels else f"{float(self.amount)}mm"


def length(value: object, default_unit: str = "", example: str = "4096, 60cm or 24in") -> Length:
    digits, unit = split_unit(value)
    unit = unit or default_unit
    if unit in _PIXELS:
        result = Length(Fraction(count(digits)), in_pixels=True)
    elif unit in _INCHES and (parts := re.fullmatch(r"(?:(\d+)[ -])?(\d+)/([1-9]\d*)", digits)):
        whole, above, below = (int(part or 0) for part in parts.groups())
        if above >= below:
            raise ValueError(
                f"{quoted(value)} is not a fraction of an inch. Write 1/8in or 24x36in."
            )
        result = Length((whole + Fraction(above, below)) * _INCH, in_pixels=False)
    else:
        millimetres = quantity(digits + unit, _MILLIMETRES, example, whole=False)
        result = Length(millimetres, in_pixels=False)
    if result.amount < 0:
        raise ValueError(f"{quoted(value)} is negative.")
    return result


def size(value: object) -> tuple[Length, Length]:
    """Reads a width and a height."""
    if isinstance(value, dict) and set(value) == {"width", "height"}:
        value = [value["width"], value["height"]]
    if not isinstance(value, list | tuple):
        text = text_of(value)
        named = re.fullmatch(r"(?:din ?|iso ?|us ?)?(\w+?)[-, ]*(portrait|landscape)?", text)
        if named and named[1] in _NAMED_SIZES:
            return _turned(size(_NAMED_SIZES[named[1]]), named[2])
        if named and re.fullmatch(r"[ab]\d+", named[1]):
            series = f"{named[1][0]}0 to {named[1][0]}5".upper().replace("TO", "to")
            raise ValueError(f"{quoted(value)} is not {series}. Write a size such as 60x90cm.")
        if not re.match(r"[-+.]?\d", text):
            raise ValueError(f"{quoted(value)} is not a size. Write 4096x3072, A1 or 24x36in.")
        sides = re.split(r"(?<!p)x|[\u00d7*]| by ", text)
        value = sides if len(sides) > 1 else _sides_in_one_number(value)
    if len(value) != 2 or "" in value:
        raise ValueError("expected a width and a height, such as 4096x3072.")
    return length(value[0], default_unit=split_unit(value[1])[1]), length(value[1])


SIZE = Read(size, lambda sides: list(map(str, sides)), type=["string", "number", "array"])


def _turned(sides: tuple[Length, Length], orientation: str | None) -> tuple[Length, Length]:
    short, long = sorted(sides)
    return {"portrait": (short, long), "landscape": (long, short), None: sides}[orientation]


def _sides_in_one_number(value: object) -> list[object]:
    digits, unit = split_unit(value)
    if not isinstance(value, str):
        return [value, value]
    if unit in _PIXELS:
        sides = whole_pair_in(digits, "{}x{}", _may_be_pixels)
        return [sides[0], sides[-1]]
    found = re.fullmatch(r"([1-9]\d*)([, ])([1-9]\d*)", digits)
    if found and _is_a_usual_shape(int(found[1]), int(found[3])):
        as_two = f"{found[1]}x{found[3]}{unit}"
        if found[2] == " ":
            raise ValueError(f"{quoted(value)} is not one number. Write {as_two}.")
        raise two_meanings(value, as_two, f"{found[1]}.{found[3]}{unit}")
    return [value, value]


def _may_be_pixels(width: int, height: int) -> bool:
    """Tells whether two numbers round a comma are plausible as a width and a height."""
    return width >= 100 or _is_a_usual_shape(width, height)


def _is_a_usual_shape(width: int, height: int) -> bool:
    return max(width, height) <= _LONGEST_SHAPE * min(width, height)
