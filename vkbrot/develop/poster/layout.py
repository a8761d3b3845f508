"""Where a poster's picture and each line of its caption go."""

from typing import NamedTuple

import numpy as np

from vkbrot.develop.poster.fonts import outlines_of
from vkbrot.develop.poster.outlines import Edges
from vkbrot.errors import InputError
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.scene.sizes import Length
from vkbrot.scene.window import Window

# These are parts of the trim's shorter side.
_MARGIN_FOR_A_CAPTION = 0.08
_SMALLEST_TITLE, _LARGEST_TITLE = 0.018, 0.032
# These are in ems of the title, which is the first line.
_DETAIL = 0.54  # The size of the other lines.
_CAPITAL = 0.66
_TO_THE_SECOND_LINE, _TO_A_FURTHER_LINE = 1.12, 0.82
_CLEAR = 2.4  # Above and below the caption together.

_CLEAR_ABOVE = 0.4  # Text that is truly centred seems to sag.
_TITLE_INK, _DETAIL_INK = 0.9, 0.7  # From the paper's colour to white or black.


class Lettering(NamedTuple):
    """One line, in the pixels of the file."""

    edges: Edges
    ink: float


class Layout(NamedTuple):
    """Where a poster's picture and caption go, in the pixels of the file."""

    picture: Window
    foot: Window  # All that is below the picture, within the trim.
    lines: list[Lettering]
    margin: float  # As a part of the trim's shorter side.


def layout_of(output: Output, scene: Scene, reduction: int = 1) -> Layout | None:
    """Returns None for an output that is no poster, and refuses one that cannot be made.

    The picture hangs from the top margin, as a print does in its mat, so the room that its shape
    leaves goes to the foot. A caption moves it only if the foot is too low for small type.
    """
    if not output.is_a_poster:
        return None
    whole = Window(0, 0, *(-(-side // reduction) for side in scene.pixels))
    shown = output.trim_of(whole, scene.bleed.pixels(scene.dpi) // reduction)
    trim = _in_the_file(shown, output.region_of(whole), output.pixels_of(whole, scene.dpi))
    shorter = min(trim.width, trim.height)
    if isinstance(output.margin, Length):
        margin = output.margin.pixels(output.dpi_of(whole, scene.dpi, reduction))
    else:
        margin = round(shorter * (output.margin or _MARGIN_FOR_A_CAPTION))
    needed = _depth_of(max(2, len(output.lines))) + _CLEAR
    foot = max(margin, round(needed * _SMALLEST_TITLE * shorter) if output.lines else 0)
    scale = min(
        (trim.width - 2 * margin) / shown.width, (trim.height - margin - foot) / shown.height
    )
    width, height = round(shown.width * scale), round(shown.height * scale)
    if min(width, height) < 1:
        raise InputError(
            f"{output.path}: a margin of {margin} pixels leaves no room for the picture, whose "
            f"shorter side is {shorter}. Write a smaller one, such as 8%."
        )
    picture = Window(trim.left + (trim.width - width) // 2, trim.top + margin, width, height)
    below = trim._replace(top=picture.bottom, height=trim.bottom - picture.bottom)
    title = min(_LARGEST_TITLE * shorter, below.height / needed)
    measure = min(max(width, trim.width / 2), 0.9 * trim.width)
    try:
        return Layout(picture, below, _lettered(output, below, title, measure), margin / shorter)
    except InputError as error:
        raise InputError(f"{output.path}: {error}") from None


def _in_the_file(part: Window, region: Window, size: tuple[int, int]) -> Window:
    scale = np.divide(size, region[2:])
    corner = np.rint(np.subtract(part[:2], region[:2]) * scale).astype(int)
    sides = np.minimum(np.rint(part[2:] * scale).astype(int), size - corner)
    return Window(*corner.tolist(), *sides.tolist())


def _depth_of(lines: int) -> float:
    """The distance from the top of the title's capitals to the baseline of the last line."""
    return _CAPITAL + (_TO_THE_SECOND_LINE + (lines - 2) * _TO_A_FURTHER_LINE if lines > 1 else 0)


def _lettered(output: Output, foot: Window, title: float, measure: float) -> list[Lettering]:
    """Centres the lines. They shrink to fit the measure, and the title stays the largest."""
    if not (lines := [outlines_of(line, output.font) for line in output.lines]):
        return []
    widths = [max(width, 1.0) for _, width in lines]
    title = min(title, measure / widths[0])
    detail = min([_DETAIL * title, *(measure / width for width in widths[1:])])
    top = foot.top + _CLEAR_ABOVE * (foot.height - title * _depth_of(len(lines)))
    lettered = []
    for number, (edges, width) in enumerate(lines, 1):
        size, ink = (title, _TITLE_INK) if number == 1 else (detail, _DETAIL_INK)
        # A baseline on the edge of a pixel keeps small type crisp.
        start = foot.left + (foot.width - width * size) / 2, round(top + title * _depth_of(number))
        lettered.append(Lettering(edges * size + start, ink))
    return lettered
