"""The gradient files of GIMP (.ggr, .gpl), Fractint (.map) and Ultra Fractal (.ugr)."""

import colorsys
import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from vkbrot.errors import InputError, quoted, suggest
from vkbrot.scene.document import read_text

SUFFIXES = (".ggr", ".gpl", ".map", ".ugr")
STEPS = 256  # A gradient is kept as at most this many colours, evenly spaced.

Rgb = Sequence[float]  # From 0 to 255.

_MOST_BYTES = 2**23
_MAP_ROWS = 256  # Fractint reads no further.
_UGR_PLACES = 400  # On a circle.
# How a GIMP segment blends, by its number. Each takes a place that is a half at its midpoint.
_BLENDS: dict[float, Callable[[float], float]] = {
    0: lambda place: place,
    2: lambda place: (1 - math.cos(math.pi * place)) / 2,
    3: lambda place: math.sqrt(1 - (1 - place) ** 2),
    4: lambda place: 1 - math.sqrt(1 - place**2),
    5: lambda place: float(place >= 0.5),
}
_NUMBER = re.compile(r"(?i)-?\d{1,3}(\.\d+)?(e[-+]?\d{1,3})?")
_CURVED = 1
_IN_RGB, _HUE_RISING, _HUE_FALLING = 0, 1, 2


def read_gradient(path: Path, name: str) -> list[Rgb]:
    """Reads a gradient file. `name` chooses among several gradients, and may be empty."""
    try:
        text = read_text(path, _MOST_BYTES, "a gradient")
    except InputError as error:
        raise ValueError(str(error)) from None
    suffix = path.suffix.lower()
    if suffix == ".ugr":
        return _ultra_fractal(_entry_named(name, text, path), path)
    if name:
        raise ValueError(f"{path} holds one gradient. Leave out #{name}.")
    lines = list(enumerate(map(str.strip, text.partition("\x1a")[0].splitlines()), 1))
    if suffix == ".ggr":
        return _gimp_gradient(lines, path)
    rows = _rows_of_colors(lines, path)
    colors = list(islice(rows, _MAP_ROWS) if suffix == ".map" else rows)
    if len(colors) < 2:
        raise ValueError(f"{path} holds fewer than two lines of red, green and blue.")
    return colors if len(colors) <= STEPS else _between(colors, range(len(colors)), len(colors) - 1)


def _rows_of_colors(lines: list[tuple[int, str]], path: Path) -> Iterator[Rgb]:
    """Reads red, green and blue from each line, and ignores any other words as comments."""
    for number, line in lines:
        if re.match(r"[-+.]?\d", line):
            found = re.match(r"(\d{1,3})[\s,]+(\d{1,3})[\s,]+(\d{1,3})(?!\.?\d)", line)
            if not found or max(color := list(map(int, found.groups()))) > 256:
                raise ValueError(
                    f"{path}:{number}: {quoted(line)} is not three whole numbers from 0 to 255."
                )
            yield [min(x, 255) for x in color]  # Some of Fractint's own maps have 256.


def _between(
    colors: Sequence[Rgb], places: Sequence[int], last: int, period: int | None = None
) -> list[Rgb]:
    evenly = np.linspace(0, last, STEPS)
    channels = [np.interp(evenly, places, x, period=period) for x in np.transpose(colors)]
    return list(np.transpose(channels).tolist())


def _entry_named(name: str, text: str, path: Path) -> str:
    entries = {}
    for entry in re.sub(r"(?m)^[ \t]*;.*", "", text).split("}")[:-1]:
        heading, _, body = entry.partition("{")
        if "gradient:" in body.lower():
            entries[heading.strip().rpartition("\n")[2].lower()] = body
    if not entries:
        raise ValueError(f"{path} holds no Ultra Fractal gradient.")
    if not name and len(entries) == 1:
        return next(iter(entries.values()))
    if not name:
        example = f"{path.name}#{next(iter(entries))}"
        raise ValueError(f"{path} holds {len(entries)} gradients. Name one: {quoted(example)}.")
    for key, body in entries.items():
        if name.lower() == key or f'title="{name.lower()}"' in body.lower():
            return body
    raise ValueError(f"{path} has no gradient {quoted(name)}. {suggest(name.lower(), entries)}")


def _ultra_fractal(entry: str, path: Path) -> list[Rgb]:
    stops = re.findall(r"\bindex=(-?\d{1,9})\s+color=(\d{1,10})\b", entry.lower())
    if not stops or len(stops) != len(re.findall(r"\bcolor=", entry.lower())):
        raise ValueError(f"{path}: this gradient is not a list of index=N color=N.")
    colors = [[(int(color) >> shift) & 255 for shift in (0, 8, 16)] for _, color in stops]
    return _between(colors, [int(index) for index, _ in stops], _UGR_PLACES - 1, _UGR_PLACES)


def _gimp_gradient(lines: list[tuple[int, str]], path: Path) -> list[Rgb]:
    """Reads a .ggr file. Pillow's reader lacks the segments that blend by hue or in a step."""
    lines = [(number, line) for number, line in lines if line and not line.startswith("Name:")]
    if len(lines) < 3 or lines[0][1] != "GIMP Gradient" or lines[1][1] != str(len(lines) - 2):
        raise ValueError(f"{path} is not a whole GIMP gradient.")
    segments = [_segment(line, f"{path}:{number}") for number, line in lines[2:]]
    places = np.linspace(0, 1, STEPS)
    owners = np.searchsorted([segment[2] for segment in segments[:-1]], places)
    return [_color_in(segments[n], place) for n, place in zip(owners, places, strict=True)]


def _segment(line: str, place: str) -> list[float]:
    """Parses a segment: left end, midpoint, right end, two RGBA colours, blend and space."""
    words = line.replace(",", ".").split()[:13]
    if len(words) == 13 and all(map(_NUMBER.fullmatch, words)):
        *numbers, blend, space = map(float, words)
        if blend in (*_BLENDS, _CURVED) and space in (_IN_RGB, _HUE_RISING, _HUE_FALLING):
            return [*(min(max(x, 0), 1) for x in numbers), blend, space]
    raise ValueError(f"{place}: {quoted(line)} is not a segment of a GIMP gradient.")


def _color_in(segment: list[float], place: float) -> Rgb:
    """Returns a segment's colour at a place. Transparency counts as black."""
    left, middle, right, *_, blend, space = segment
    first, last = np.array(segment[3:7]), np.array(segment[7:11])
    place, middle = np.clip((np.array([place, middle]) - left) / max(right - left, 1e-9), 0, 1)
    middle = min(max(middle, 1e-6), 1 - 1e-6)
    if blend == _CURVED:
        part = place ** math.log(0.5, middle)
    else:
        part = _BLENDS[blend](float(np.interp(place, [0, middle, 1], [0, 0.5, 1])))
    *color, opacity = first + part * (last - first)
    if space != _IN_RGB:
        start, end = (np.array(colorsys.rgb_to_hsv(*x[:3])) for x in (first, last))
        way = 1 if space == _HUE_RISING else -1
        end[0] = start[0] + way * ((way * (end[0] - start[0])) % 1 or 1)
        hue, saturation, value = start + part * (end - start)
        color = list(colorsys.hsv_to_rgb(hue % 1, saturation, value))
    return [255 * opacity * channel for channel in color]
