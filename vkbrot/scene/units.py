"""Numbers and quantities, from the many ways in which people write them.

Each reader takes text or a Python value, and raises a ValueError that says what to write instead.
"""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from pydantic import ByteSize, TypeAdapter
from rich import filesize

from vkbrot.errors import quoted

_DIGITS = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?"
_COUNTS = {
    **{"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12},
    **{"thousand": 10**3, "million": 10**6, "billion": 10**9, "b": 10**9, "trillion": 10**12},
}
_DEGREES = ("deg", "degrees", "\u00b0")
_SECONDS = {
    **dict.fromkeys(["", "s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 3600),
    **dict.fromkeys(["d", "day", "days"], 86400),
    "ms": Fraction(1, 1000),
}


def text_of(value: object) -> str:
    if isinstance(value, bool | list | tuple | dict) or value is None:
        raise ValueError(f"expected one value, not {quoted(value)}.")
    text = str(value).strip().lower().replace("\u2212", "-").replace("\u2013", "-")
    if len(text) > 200:
        raise ValueError(f"{quoted(text)} is too long for a number.")
    return text


def number(value: object, *, whole: bool = False) -> Fraction:
    """Reads an exact number. Where a `whole` one is expected, 1,000 can only be a thousand."""
    text = re.sub(r"(?<=\d)(_(?=\d)|[ '\u2019](?=\d{3}(?!\d)))", "", text_of(value))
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


def split_unit(value: object) -> tuple[str, str]:
    """Splits a quantity into its number and its unit."""
    parts = re.fullmatch(r"(.*?[\d.]) *([^\d]*)", text_of(value))
    return (parts[1], parts[2]) if parts else (text_of(value), "")


def quantity(value: object, units: Mapping[str, object], example: str, whole: bool) -> Fraction:
    digits, unit = split_unit(value)
    if unit not in units:
        raise ValueError(f"{quoted(unit)} is not a unit here. Write a value such as {example}.")
    return number(digits, whole=whole and not unit) * Fraction(str(units[unit]))


def real(value: object) -> float:
    return float(number(value))


def ratio(value: object) -> float:
    """Reads a number that may be written as a fraction, such as 1/350."""
    above, slash, below = text_of(value).partition("/")
    if not slash:
        return real(value)
    if not number(below):
        raise ValueError(f"{quoted(value)} divides by zero.")
    return float(number(above) / number(below))


def count(value: object) -> int:
    if type(value) is int and abs(value) < 2**64:  # A fast path, for resolved scenes.
        return value
    exact = quantity(value, _COUNTS, "5000, 1e9 or 10G", whole=True)
    if exact.denominator != 1:
        raise ValueError(f"{quoted(value)} is not a whole number.")
    return int(exact)


def degrees(value: object) -> float:
    return float(quantity(value, dict.fromkeys(["", *_DEGREES], 1), "90", whole=False))


def percentile(value: object) -> float:
    return float(quantity(value, {"": 1, "%": 1}, "99.5", whole=False))


def fraction(value: object) -> float:
    """Reads a share, written as 1% or 0.01."""
    return float(quantity(value, {"": 1, "%": Fraction(1, 100)}, "1% or 0.01", whole=False))


def shutter(value: object) -> float:
    """Reads a share of a frame's time. A camera gives it as an angle, out of 360 degrees."""
    return degrees(value) / 360 if split_unit(value)[1] in _DEGREES else fraction(value)


def frame_rate(value: object) -> float:
    return ratio(text_of(value).removesuffix("fps"))


def flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"expected true or false, not {quoted(value)}.")
    return word in ("true", "yes", "on", "1")


def duration(value: object) -> float:
    """Reads 90, 10m or 1h30m as seconds."""
    if ":" in text_of(value):
        raise ValueError(f"{quoted(value)} has two meanings. Write a value such as 1h30m or 1m30s.")
    terms = re.findall(r".+?[a-z]+(?![-+]?\d+$)(?<!\de)|.+", text_of(value))
    if len(terms) > 1 and not all(term.rstrip()[-1].isalpha() for term in terms):
        raise ValueError(f"{quoted(value)} lacks a unit. Write a value such as 1h30m.")
    seconds = sum(quantity(term, _SECONDS, "90s, 10m or 2h", whole=False) for term in terms)
    if seconds <= 0:
        raise ValueError(f"{quoted(value)} must be above zero. Write a value such as 90s or 10m.")
    return float(seconds)


def size_in_bytes(value: object) -> int:
    digits, unit = split_unit(value)
    try:
        factor = TypeAdapter(ByteSize).validate_python("1" + unit + "b" * unit.endswith("i"))
    except ValueError:
        raise ValueError(f"{quoted(unit)} is not a unit here. Write 512MB or 8GiB.") from None
    size = int(number(digits, whole=not unit) * factor)
    if size <= 0:
        raise ValueError(f"{quoted(value)} must be above zero. Write a value such as 2GB.")
    return size


class Samples(NamedTuple):
    amount: Fraction
    per_pixel: bool

    def __str__(self) -> str:
        return f"{float(self.amount):.17g}/px" if self.per_pixel else str(self.amount)


def samples(value: object) -> Samples:
    text, per_pixel = re.subn(r" *((/|per ) *(px|pixel)|spp)$", "", text_of(value))
    amount = quantity(text, _COUNTS, "1e10, 10G or 5000/px", whole=True)
    if amount <= 0:
        raise ValueError(f"{quoted(value)} must be above zero. Write a value such as 1000/px.")
    return Samples(amount if per_pixel else Fraction(-(-amount // 1)), bool(per_pixel))


def show_bytes(size: float) -> str:
    return filesize.decimal(int(size))


def show_seconds(seconds: float) -> str:
    unit, name = next(x for x in [(3600, "h"), (60, "min"), (0, "s")] if seconds >= 2 * x[0])
    amount = seconds / (unit or 1)
    return f"{amount:.{int(amount < 10)}f} {name}"


def show_count(amount: float) -> str:
    power = sum(amount >= 999.5 * 1000**n for n in range(5))
    return f"{amount / 1000**power:.3g}{['', ' k', ' M', ' G', ' T', ' P'][power]}"
