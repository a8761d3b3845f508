"""Colours, by name or by value."""

import colorsys
import re
from collections.abc import Iterable

from PIL import ImageColor

from vkbrot.errors import quoted, suggest

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"


def color(value: object) -> str:
    """Reads a CSS colour, and returns it as #rrggbb."""
    text = str(value).strip().rstrip(";").lower()[:80]
    if found := re.fullmatch(r"(rgb|hsl)a? ?\((.*)\)", text):
        return _from_function(value, found[1], re.split(r"[\s,/]+", found[2].strip()))
    numbers = re.findall(r"[\d.]+%?", text)
    if len(numbers) > 1 and not re.search("[a-z#]", text):
        scale = "255"
        if all(re.fullmatch(r"0?\.\d+|0|1(\.0*)?", number) for number in numbers):
            scale, numbers = "1", [f"{100 * float(number):g}%" for number in numbers]
        raise ValueError(
            f"this is not a colour as it stands. With channels from 0 to {scale}, write "
            f"rgb({', '.join(numbers)})."
        )
    text = re.sub(r"[-_ ]", "", text)
    if found := re.fullmatch(r"(?:0x(?=.{6}$))?([0-9a-f]{6}|[0-9a-f]{8})", text):
        text = "#" + found[1]
    if (
        re.fullmatch(r"#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})", text)
        or text in ImageColor.colormap
    ):
        red, green, blue, *alpha = ImageColor.getrgb(text)
        return _opaque(value, [red, green, blue], is_opaque=alpha in ([], [255]))
    hint = suggest(text, ImageColor.colormap)
    if not hint.endswith("?"):
        hint = 'Write a CSS name or "#rrggbb".'
    raise ValueError(f"{quoted(value)} is not a colour. {hint}")


def _from_function(value: object, name: str, parts: list[str]) -> str:
    channels = _rgb(parts[:3]) if name == "rgb" else _hsl(parts[:3])
    if not channels or len(parts) > 4:
        wanted = "three whole numbers from 0 to 255, or percentages"
        wanted = wanted if name == "rgb" else "a hue in degrees and two percentages"
        raise ValueError(f"{quoted(value)} is not {wanted}.")
    is_opaque = all(re.fullmatch(r"1(\.0*)?|100(\.0*)?%|255", alpha) for alpha in parts[3:])
    return _opaque(value, channels, is_opaque=is_opaque)


def _rgb(parts: list[str]) -> list[float] | None:
    if len(parts) != 3 or not all(re.fullmatch(rf"[0-9]+|{_NUMBER}%", x) for x in parts):
        return None
    channels = [float(x[:-1]) * 2.55 if x.endswith("%") else float(x) for x in parts]
    return channels if max(channels) <= 255 else None


def _hsl(parts: list[str]) -> list[float] | None:
    percentage = rf"({_NUMBER}(?=%)|[0-9]+)%?"
    pattern = rf"(-?{_NUMBER})(deg|\u00b0|turn)? {percentage} {percentage}"
    if not (found := re.fullmatch(pattern, " ".join(parts))):
        return None
    hue = float(found[1]) / (1 if found[2] == "turn" else 360)
    saturation, lightness = float(found[3]) / 100, float(found[4]) / 100
    if max(saturation, lightness) > 1:
        return None
    return [255 * x for x in colorsys.hls_to_rgb(hue % 1, lightness, saturation)]


def _opaque(value: object, channels: Iterable[float], *, is_opaque: bool) -> str:
    if not is_opaque:
        raise ValueError(
            f'{quoted(value)} is not opaque. Write "{hex_of(channels)}", or a darker colour.'
        )
    return hex_of(channels)


def hex_of(channels: Iterable[float]) -> str:
    """Writes red, green and blue, each from 0 to 255, as #rrggbb."""
    return "#{:02x}{:02x}{:02x}".format(*map(round, channels))
