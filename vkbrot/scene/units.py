"""Numbers and quantities, from the many ways in which people write them.

Each reader takes text or a Python value, and raises a ValueError that says what to write instead.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from vkbrot.errors import quoted

_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?"
_COUNTS = {
    **{"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12},
    **{"thousand": 10**3, "million": 10**6, "billion": 10**9, "b": 10**9, "trillion": 10**12},
}
_SECONDS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    "ms": Fraction(1, 1000),
}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024)]
}
_MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000} | dict.fromkeys(
    ["in", "inch", "inches", '"'], Fraction(254, 10)
)
_PAPERS = {f"a{n}": sides for n, sides in enumerate([(841, 1189), (594, 841), (420, 594)])} | {
    f"a{n}": sides for n, sides in enumerate([(297, 420), (210, 297), (148, 210)], 3)
}


def _text(value: object) -> str:
    if isinstance(value, bool | list | tuple | dict) or value is None:
        raise ValueError(f"expected one value, not {quoted(value)}.")
    text = str(value).strip().lower().replace("\u2212", "-").replace("\u2013", "-")
    if len(text) > 200:
        raise ValueError(f"{quoted(text)} is too long for a number.")
    return text


def number(value: object, *, whole: bool = False) -> Fraction:
    """An exact number. Where a `whole` one is expected, 1,000 can only be a thousand."""
    text = re.sub(r"(?<=\d)(_(?=\d)|[ '\u2019](?=\d{3}(?!\d)))", "", _text(value))
    text = re.sub(r"^([-+]) +", r"\1", text)
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", text):
        if not whole and text.count(",") == 1 and "." not in text:
            meanings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
            raise ValueError(f"{quoted(value)} has two meanings. Write {meanings}.")
        text = text.replace(",", "")
    elif whole and re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        if text.count(".") == 1:
            raise ValueError(
                f"{quoted(value)} has two meanings. Write {text.replace('.', '')} or "
                f"{float(text):g}."
            )
        text = text.replace(".", "")
    text = text.replace(",", ".")
    if not re.fullmatch(rf"[-+]?{_DIGITS}", text, flags=re.ASCII):
        raise ValueError(f"{quoted(value)} is not a finite number. Write one such as 2.5 or 1e9.")
    exact = Fraction(Decimal(text))
    if abs(exact) > 10**100:
        raise ValueError(f"{quoted(value)} is too large.")
    return exact


def _split(value: object) -> tuple[str, str]:
    """A quantity's number and its unit."""
    parts = re.fullmatch(r"(.*?[\d.]) *([^\d]*)", _text(value))
    return (parts[1], parts[2]) if parts else (_text(value), "")


def _quantity(value: object, units: Mapping[str, object], example: str, whole: bool) -> Fraction:
    digits, unit = _split(value)
    if unit not in units:
        raise ValueError(f"{quoted(unit)} is no unit here. Write a value such as {example}.")
    return number(digits, whole=whole and not unit) * Fraction(str(units[unit]))


def real(value: object) -> float:
    return float(number(value))


def count(value: object) -> int:
    exact = _quantity(value, _COUNTS, "5000, 1e9 or 10G", whole=True)
    if exact.denominator != 1:
        raise ValueError(f"{quoted(value)} is not a whole number.")
    return int(exact)


def degrees(value: object) -> float:
    units = dict.fromkeys(["", "deg", "degrees", "\u00b0"], 1)
    return float(_quantity(value, units, "90", whole=False))


def percentile(value: object) -> float:
    return float(_quantity(value, {"": 1, "%": 1}, "99.5", whole=False))


def share(value: object) -> float:
    """A part of one, from 1% or 0.01."""
    return float(_quantity(value, {"": 1, "%": Fraction(1, 100)}, "1% or 0.01", whole=False))


def duration(value: object) -> float:
    """Seconds, from 90, 10m or 1h30m."""
    terms = re.findall(r".+?[a-z]+(?![-+]?\d+$)(?<!\de)|.+", _text(value))
    if len(terms) > 1 and not all(term.rstrip()[-1].isalpha() for term in terms):
        raise ValueError(f"{quoted(value)} lacks a unit. Write a value such as 1h30m.")
    seconds = sum(_quantity(term, _SECONDS, "90s, 10m or 2h", whole=False) for term in terms)
    if seconds <= 0:
        raise ValueError(f"{quoted(value)} is no time at all. Write a value such as 90s or 10m.")
    return float(seconds)


def size_in_bytes(value: object) -> int:
    size = int(_quantity(value, _BYTES, "512MB or 8GiB", whole=True))
    if size <= 0:
        raise ValueError(f"{quoted(value)} is no memory at all. Write a value such as 2GB.")
    return size


def point(value: object) -> tuple[float, float]:
    """A point of the plane, from [re, im] or re+imi."""
    if isinstance(value, list | tuple):
        if len(value) != 2:
            raise ValueError(f"expected [re, im], not {len(value)} values. Write 0.5, not 0,5.")
        return real(value[0]), real(_text(value[1]).rstrip("ij"))
    text = _text(value).strip("()")
    if len(pair := re.split(r", +|; *", text)) == 2:
        return point(pair)
    text = text.replace(" ", "").replace("*", "")
    if re.search(r"\.\d*,|,-|,\d*\.", text) and not text.endswith(("i", "j")):
        return point(text.split(","))  # That comma cannot be a decimal one.
    if not text.endswith(("i", "j")):
        return real(text), 0.0
    signs = [sign.start() for sign in re.finditer(r"(?<=[^e])[-+]", text)] or [0]
    re_part, im_part = text[: signs[-1]], text[signs[-1] : -1]
    return real(re_part or 0), real(im_part + "1" if im_part in ("", "+", "-") else im_part)


class Length(NamedTuple):
    amount: Fraction
    in_pixels: bool  # Else in millimetres.

    def pixels(self, dpi: float) -> int:
        scale = 1 if self.in_pixels else Fraction(dpi) / Fraction(254, 10)
        return int(self.amount * scale + Fraction(1, 2))

    def __str__(self) -> str:
        return f"{self.amount}px" if self.in_pixels else f"{float(self.amount)}mm"


def length(value: object, default_unit: str = "") -> Length:
    digits, unit = _split(value)
    unit = unit or default_unit
    if unit in ("", "px", "pixels"):
        result = Length(Fraction(count(digits)), in_pixels=True)
    else:
        millimetres = _quantity(digits + unit, _MILLIMETRES, "4096, 60cm or 24in", whole=False)
        result = Length(millimetres, in_pixels=False)
    if result.amount < 0:
        raise ValueError(f"{quoted(value)} is negative.")
    return result


def size(value: object) -> tuple[Length, Length]:
    """A width and a height."""
    if isinstance(value, dict) and set(value) == {"width", "height"}:
        value = [value["width"], value["height"]]
    if not isinstance(value, list | tuple):
        text = _text(value)
        if paper := re.fullmatch(r"(?:din ?)?(a\d+)[-, ]*(portrait|landscape)?", text):
            if paper[1] not in _PAPERS:
                raise ValueError(f"{quoted(value)} is not A0 to A5. Write a size such as 60x90cm.")
            short, long = (Length(Fraction(side), in_pixels=False) for side in _PAPERS[paper[1]])
            return (long, short) if paper[2] == "landscape" else (short, long)
        if not re.match(r"[-+.]?\d", text):
            raise ValueError(f"{quoted(value)} is no size. Write 4096x3072, A1 or 24x36in.")
        value = re.split(r"(?<!p)x|[\u00d7*]| by ", text)
        value *= 2 if len(value) == 1 else 1
    if len(value) != 2:
        raise ValueError("expected a width and a height, such as 4096x3072.")
    return length(value[0], default_unit=_split(value[1])[1]), length(value[1])


class Samples(NamedTuple):
    amount: Fraction
    per_pixel: bool

    def __str__(self) -> str:
        return f"{float(self.amount):.17g}/px" if self.per_pixel else str(self.amount)


def samples(value: object) -> Samples:
    text, per_pixel = re.subn(r" *((/|per ) *(px|pixel)|spp)$", "", _text(value))
    amount = _quantity(text, _COUNTS, "1e10, 10G or 5000/px", whole=True)
    if amount <= 0:
        raise ValueError(f"{quoted(value)} is no samples at all. Write a value such as 1000/px.")
    return Samples(amount if per_pixel else Fraction(-(-amount // 1)), bool(per_pixel))


def show_bytes(size: float) -> str:
    power = sum(size >= 1000**n for n in range(1, 5))
    return f"{size / 1000**power:.3g} {['bytes', 'kB', 'MB', 'GB', 'TB'][power]}"


def show_count(amount: float) -> str:
    power = sum(amount >= 999.5 * 1000**n for n in range(5))
    return f"{amount / 1000**power:.3g}{['', ' k', ' M', ' G', ' T', ' P'][power]}"
