"""Colours and colour maps, by name or by value."""

import re

from PIL import ImageColor

from vkbrot.errors import quoted, suggest
from vkbrot.scene.document import canonical

# The first five are nine even stops along Matplotlib's maps of those names.
COLORMAPS = {
    "inferno": "#000004 #210c4a #57106e #8a226a #bc3754 #e45a31 #f98e09 #f9cb35 #fcffa4",
    "magma": "#000004 #1d1147 #51127c #832681 #b73779 #e75263 #fc8961 #fec488 #fcfdbf",
    "plasma": "#0d0887 #4c02a1 #7e03a8 #aa2395 #cc4778 #e66c5c #f89540 #fdc527 #f0f921",
    "viridis": "#440154 #472d7b #3b528b #2c728e #21918c #28ae80 #5ec962 #addc30 #fde725",
    "cividis": "#00224e #1a386f #434e6c #61656f #7d7c78 #9b9476 #bcae6c #dec958 #fee838",
    "fire": "#000000 #4a0a05 #b5300a #f08a1c #ffd978 #ffffff",
    "ice": "#000000 #0a1845 #1450a8 #3fa5e0 #b5ecf5 #ffffff",
    "gray": "#000000 #ffffff",
    "ink": "#ffffff #000000",
}


def color(value: object) -> str:
    """A CSS name or a hex colour, as #rrggbb."""
    text = re.sub(r"[-_ ]", "", str(value).lower())[:80]
    if re.fullmatch(r"[0-9a-f]{6}", text):
        text = "#" + text
    if re.fullmatch(r"#([0-9a-f]{3}){1,2}", text) or text in ImageColor.colormap:
        return "#{:02x}{:02x}{:02x}".format(*ImageColor.getrgb(text))
    hint = suggest(text, ImageColor.colormap)
    if not hint.endswith("?"):
        hint = 'Write a CSS name or "#rrggbb".'
    raise ValueError(f"{quoted(value)} is not a colour. {hint}")


def colormap(value: object) -> tuple[str, ...]:
    """The colours from no light to full light. A name that ends in _r runs backwards."""
    if isinstance(value, list | tuple):
        if not 2 <= len(value) <= 256:
            raise ValueError("a colour map takes 2 to 256 colours, such as [black, orange, white].")
        return tuple(map(color, value))
    name = canonical(str(value)).replace("grey", "gray")
    if (stops := COLORMAPS.get(name.removesuffix("_r"))) is None:
        raise ValueError(f"{quoted(value)} is not a colour map. {suggest(name, COLORMAPS)}")
    return tuple(stops.split()[:: -1 if name.endswith("_r") else 1])
