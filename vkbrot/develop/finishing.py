"""What is done to developed rows for one output: its size or border, its colours, transparency."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop import color, profiles
from vkbrot.develop.color import FULL, Rows
from vkbrot.develop.formats.picture import Picture
from vkbrot.develop.shrinking import AREA, LANCZOS, shrunk
from vkbrot.parallel import in_order
from vkbrot.scene.window import Window

_PIXELS_IN_A_STRIP = 2**19
_SLIGHTLY_SMALLER = 0.6


def depth_for(picture: Picture) -> int:
    """Returns the bits that `finished` needs in its rows: 8 only if it leaves them alone."""
    is_resized = (picture.width, picture.height) != picture.region[2:]
    is_altered = is_resized or picture.page or picture.has_alpha or picture.output.profile
    return max(picture.output.bits, 16 if is_altered else 8)


def finished(tile_rows: Iterable[Rows], picture: Picture) -> Iterable[Rows]:
    output, size = picture.output, (picture.width, picture.height)
    if picture.page:
        tile_rows = picture.page.rows(_scaled(tile_rows, picture, picture.page.layout.picture))
    elif size != picture.region[2:]:
        tile_rows = _averaged(tile_rows, picture.region[2:], size, output.format == "exr")
    if picture.ground is not None:
        return in_order(lambda rows: _with_alpha(rows, picture), _in_strips(tile_rows))
    return (profiles.converted(rows, output) for rows in tile_rows)


def _scaled(tile_rows: Iterable[Rows], picture: Picture, place: Window) -> Iterator[Rows]:
    """Yields the picture with no bleed, at the size of its place on a poster."""

    def trimmed() -> Iterator[Rows]:
        top = picture.region.top
        for rows in tile_rows:
            window = picture.region._replace(top=top, height=len(rows))
            if part := window.overlap(picture.trim):
                yield rows[part.within(window)[1:]]
            top = window.bottom

    size, is_linear = (place.width, place.height), picture.output.format == "exr"
    if is_linear or place.height < _SLIGHTLY_SMALLER * picture.trim.height:
        return _averaged(trimmed(), picture.trim[2:], size, is_linear)
    # At such a size, averaging blurs some pixels and not others, which shows as a grid in the
    # grain. In linear light, this filter would put a black ring round each star.
    return in_order(_in_16_bits, shrunk(_in_strips(trimmed()), picture.trim[2:], size, LANCZOS))


def _averaged(
    tile_rows: Iterable[Rows], old: tuple[int, int], new: tuple[int, int], is_linear: bool
) -> Iterator[Rows]:
    light = shrunk(in_order(_in_linear_light, _in_strips(tile_rows)), old, new, AREA)
    return light if is_linear else map(color.srgb_table(), light)


def _in_strips(tile_rows: Iterable[Rows]) -> Iterator[Rows]:
    for rows in tile_rows:
        step = max(1, _PIXELS_IN_A_STRIP // rows.shape[1])
        yield from (rows[top : top + step] for top in range(0, len(rows), step))


def _in_16_bits(rows: Rows) -> Rows:
    return np.ascontiguousarray((rows + 0.5).clip(0, FULL), np.uint16)


def _in_linear_light(rows: Rows) -> Rows:
    return _light_of_values()[rows] if rows.dtype == np.uint16 else rows


@cache
def _light_of_values() -> NDArray[np.float32]:
    return color.decoded(np.linspace(0, 1, FULL + 1, dtype=np.float32))


def _with_alpha(rows: Rows, picture: Picture) -> Rows:
    """Makes each pixel as transparent as it can be while still giving the picture on its ground."""
    assert picture.ground is not None
    is_linear, ground = rows.dtype == np.float32, picture.ground.astype(np.float32)
    white = 1 if is_linear else FULL
    marks = rows - ground
    alpha = np.zeros(rows.shape[:2], np.float32)
    for channel, level in enumerate(ground.tolist()):
        for room in (x for x in (white - level, -level) if abs(x) > white / 256):
            np.maximum(alpha, marks[:, :, channel] / room, out=alpha)
    alpha = np.minimum(alpha, 1)[:, :, None]
    if is_linear:  # An EXR's colours are multiplied by its alpha.
        return np.dstack([np.maximum(marks + alpha * ground, 0), alpha])
    straight = _in_16_bits(ground + marks / np.maximum(alpha, 1e-9))
    opacity = _in_16_bits(alpha * FULL)
    return np.dstack([profiles.converted(straight, picture.output), opacity])
