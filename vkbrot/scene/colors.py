"""Colours and colour maps, by name or by value."""

import re

from PIL import ImageColor

from vkbrot.errors import quoted, suggest
from vkbrot.scene.document import canonical

_MATPLOTLIBS = ("inferno", "magma", "plasma", "viridis", "cividis")
_STOPS = 9  # Evenly along each of those.
_OWN = {
    "fire": "#000000 #4a0a05 #b5300a #f08a1c #ffd978 #ffffff",
    "ice": "#000000 #0a1845 #1450a8 #3fa5e0 #b5ecf5 #ffffff",
    "gray": "#000000 #ffffff",
    "ink": "#ffffff #000000",
}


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
        return "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(text))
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
    return "#{:02x}{:02x}{:02x}".format(*map(round, channels))


def colormap(value: object) -> tuple[str, ...]:
    """The colours from no light to full light. A name that ends in _r runs backwards."""
    if isinstance(value, list | tuple):
        if not 2 <= len(value) <= 256:
            raise ValueError("a colour map takes 2 to 256 colours, such as [black, orange, white].")
        return tuple(map(color, value))
    name = canonical(str(value)).replace("grey", "gray")
    if (base := name.removesuffix("_r")) in _OWN:
        stops = _OWN[base].split()
    elif base in _MATPLOTLIBS:
        from cmap import Colormap

        stops = [Colormap(base)(n / (_STOPS - 1)).hex.lower() for n in range(_STOPS)]
    else:
        hint = suggest(name, [*_MATPLOTLIBS, *_OWN])
        raise ValueError(f"{quoted(value)} is not a colour map. {hint}")
    return tuple(stops[:: -1 if name.endswith("_r") else 1])
