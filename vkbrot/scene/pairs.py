"""Two numbers in one value, where a comma or a space may as well be inside one number.

A value that can be read both ways is refused, with both spellings.
"""

import re
from collections.abc import Callable
from functools import partial

from vkbrot.errors import quoted
from vkbrot.scene.fields import Read
from vkbrot.scene.units import real, text_of


def two_meanings(value: object, as_two: str, as_one: str) -> ValueError:
    return ValueError(f"{quoted(value)} has two meanings. Write {as_two} or {as_one}.")


def whole_pair_in(value: str, spelling: str, is_likely: Callable[[int, int], bool]) -> list[str]:
    """Splits `20 5000` or `20,5000` into two whole numbers. Any other value is left whole."""
    if not (found := re.fullmatch(r"([1-9]\d*)( +|, *)([1-9]\d*)", text_of(value))):
        return [value]
    first, between, second = found.groups()
    may_be_thousands = len(first) <= 3 and len(second) == 3 and between in (" ", ",")
    if not may_be_thousands:
        return [first, second]
    if is_likely(int(first), int(second)):
        raise two_meanings(value, spelling.format(first, second), first + second)
    return [value]


def range_in(value: str) -> object:
    """Splits a range into its two ends. Any other value is returned as it is."""
    ends = re.split(r"\.\.|(?<=\d) *- *", value)
    if found := re.fullmatch(r"([1-9]\d*),([1-9]\d*(?:[kmg]|e\d))", text_of(value)):
        raise two_meanings(value, f"[{found[1]}, {found[2]}]", f"{found[1]}.{found[2]}")
    if len(ends) != 2:
        ends = whole_pair_in(value, "[{}, {}]", lambda low, high: low <= high)
    return ends if len(ends) == 2 else value


def point(value: object) -> tuple[float, float]:
    """Reads a point of the plane, from [re, im] or re+imi."""
    if isinstance(value, list | tuple):
        if len(value) == 1:
            raise ValueError("expected [re, im], with a comma between the two.")
        if len(value) != 2:
            raise ValueError(f"expected [re, im], not {len(value)} values. Write 0.5, not 0,5.")
        return real(value[0]), real(text_of(value[1]).rstrip("ij"))
    text = text_of(value).strip("()")
    if len(pair := re.split(r", +|; *", text)) == 2:
        return point(pair)
    # A space before three digits only groups the digits, as in -0.743 643 887.
    if len(parts := re.split(r"(?<=[\d.]) +(?=[-+]?\.?\d)(?!\d{3}(?!\d))", text)) > 1:
        if len(parts) > 2:
            raise ValueError(f"{quoted(value)} is not two numbers. Write [re, im].")
        return point(parts)
    # -0,5 and 1,25 are not ambiguous. As pairs, one would start with -0, and the other would lie
    # far outside the figure.
    found = re.fullmatch(r"(?!-0)([-+]?(\d+)),(([1-9]\d*)[ij]?)", text)
    if found and len(found[4]) <= len(found[2]):
        raise two_meanings(value, f"[{found[1]}, {found[4]}]", f"{found[1]}.{found[3]}")
    text = text.replace(" ", "").replace("*", "")
    if re.search(r"\.\d*,|,-|,\d*\.", text) and not text.endswith(("i", "j")):
        return point(text.split(","))  # That comma cannot be a decimal one.
    if not text.endswith(("i", "j")):
        return real(text), 0.0
    signs = [sign.start() for sign in re.finditer(r"(?<=[^e])[-+]", text)] or [0]
    re_part, im_part = text[: signs[-1]], text[signs[-1] : -1]
    return real(re_part or 0), real(im_part + "1" if im_part in ("", "+", "-") else im_part)


def point_within(value: object, limit: float) -> tuple[float, float]:
    found = point(value)
    if max(map(abs, found)) > limit:
        raise ValueError(f"{list(found)} is too far out. Keep both parts within {limit:g}.")
    return found


def point_field(limit: float) -> Read:
    return Read(partial(point_within, limit=limit), type=["array", "string", "number"])
