"""The plane's coordinates, drawn over a preview to choose a zoom by."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from vkbrot.develop.developer import TileRow
from vkbrot.scene.recipe import Recipe

_LINES_ACROSS = 8


def with_grid(tile_rows: Iterable[TileRow], recipe: Recipe, reduction: int) -> Iterator[TileRow]:
    """Draws the grid. A preview is small, so it comes back as one row of tiles."""
    listed = list(tile_rows)
    pixels = np.vstack([tile_row.pixels[16] for tile_row in listed])
    yield listed[0]._replace(pixels={16: _drawn_on(pixels, recipe, reduction)})


def _drawn_on(pixels: NDArray[np.uint16], recipe: Recipe, reduction: int) -> NDArray[np.uint16]:
    height, width, _ = pixels.shape
    picture = Image.fromarray((pixels >> 8).astype(np.uint8))
    draw = ImageDraw.Draw(picture, "RGBA")
    font = ImageFont.load_default(max(10, min(width, height) // 60))
    middle = np.array([recipe.width, recipe.height]) / 2 / reduction
    directions = np.array(recipe.axes).T / reduction  # On the picture, of a unit of re and of im.
    reach = math.hypot(recipe.width, recipe.height) * recipe.pixel / 2
    step = _round_step(recipe.span / _LINES_ACROSS)
    digits = max(0, -math.floor(math.log10(step)))

    for axis, unit in enumerate(["", "i"]):
        center = recipe.center[axis]
        for multiple in range(
            math.ceil((center - reach) / step), math.ceil((center + reach) / step)
        ):
            through = middle + directions[axis] * (multiple * step - center)
            line = through + np.linspace(-reach, reach, 400)[:, None] * directions[1 - axis]
            draw.line([*line[0], *line[-1]], fill=(160, 160, 160, 110))
            visible = line[((line > 4) & (line < [width - 4, height - 4])).all(axis=1)]
            if len(visible):
                x, y = visible[visible.sum(axis=1).argmin()] + 3
                label = f"{multiple * step:.{digits}f}{unit}"
                draw.text((x, y), label, "white", font, stroke_width=2, stroke_fill="black")
    return np.asarray(picture).astype(np.uint16) * np.uint16(257)


def _round_step(about: float) -> float:
    power = 10.0 ** math.floor(math.log10(about))
    return min((power * factor for factor in (1, 2, 5, 10)), key=lambda step: abs(step - about))
