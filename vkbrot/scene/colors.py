"""Colours, by name or by value."""

import re
from collections.abc import Iterable

from PIL import ImageColor

from vkbrot.errors import quoted, suggest


def color(value: object) -> str:
    """A CSS colour, as #rrggbb."""
    text = str(value).strip().lower()[:80]
    numbers = re.findall(r"[\d.]+%?", text)
    if re.fullmatch(r"rgb ?\(.*\)", text):
        return _from_channels(value, numbers)
    if len(numbers) > 1 and not re.search("[a-z#]", text):
        scale = "255"
        if all(re.fullmatch(r"0?\.\d+|0|1(\.0*)?", number) for number in numbers):
            scale, numbers = "1", [f"{100 * float(number):g}%" for number in numbers]
        raise ValueError(
            f"this is not a colour as it stands. With channels from 0 to {scale}, write "
            f"rgb({', '.join(numbers)})."
        )
    text = re.sub(r"[-_ ]", "", text)
    if re.fullmatch(r"[0-9a-f]{6}", text):
        text = "#" + text
    if re.fullmatch(r"#([0-9a-f]{3}){1,2}", text) or text in ImageColor.colormap:
        return hex_of(ImageColor.getrgb(text))
    hint = suggest(text, ImageColor.colormap)
    if not hint.endswith("?"):
        hint = 'Write a CSS name or "#rrggbb".'
    raise ValueError(f"{quoted(value)} is not a colour. {hint}")


def _from_channels(value: object, numbers: list[str]) -> str:
    channels = [float(x[:-1]) * 2.55 if x.endswith("%") else float(x) for x in numbers]
    has_decimals = any("." in x and not x.endswith("%") for x in numbers)
    if len(channels) != 3 or max(channels) > 255 or has_decimals or "-" in str(value):
        raise ValueError(
            f"{quoted(value)} is not three whole numbers from 0 to 255, or percentages."
        )
    return hex_of(channels)


def hex_of(channels: Iterable[float]) -> str:
    """From red, green and blue, each from 0 to 255."""
    return "#{:02x}{:02x}{:02x}".format(*map(round, channels))
