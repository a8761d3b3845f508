"""Gradients, for `colormap` and `palette`: by name, by their colours, or from a file."""

import logging
import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vkbrot.errors import quoted, suggest
from vkbrot.scene import units
from vkbrot.scene.colors import color, hex_of
from vkbrot.scene.document import canonical, input_path
from vkbrot.scene.gradient_files import STEPS, SUFFIXES, read_gradient

# Evenly spaced colours, or each with its position from 0 to 1.
Gradient = tuple[str, ...] | tuple[tuple[float, str], ...]

_OWN = {
    "fire": "#000000 #4a0a05 #b5300a #f08a1c #ffd978 #ffffff",
    "ice": "#000000 #0a1845 #1450a8 #3fa5e0 #b5ecf5 #ffffff",
    "gray": "#000000 #ffffff",
    "ink": "#ffffff #000000",
}
# Existing pictures used just this many colours of these maps, and must not change.
_COARSE = dict.fromkeys(["inferno", "magma", "plasma", "viridis", "cividis"], 9)
_FILE_AND_NAME = re.compile(rf"(?is)(.*?(?:{'|'.join(map(re.escape, SUFFIXES))}))(?:#(.*))?")
# A CSS gradient. Its direction is ignored.
_CSS = re.compile(
    r"(?is)(?:background(?:-image)? *: *)?linear-gradient\("
    r"(?:\s*(?:to [a-z ]+|-?[\d.]+(?:deg|turn|rad))\s*,)?(.*)\) *;?"
)
_ALL_OR_NONE = "give every colour a position, or none: [[0, black], [0.2, red], ...]."
_POSITION = re.compile(r"(?!\d{6})[-+]?[\d.,]+(e-\d+)? ?%?")


def gradient(value: Any) -> Gradient:
    if isinstance(value, list | tuple):
        return _of_stops(value)
    if found := _CSS.fullmatch(str(value).strip()):
        return _of_stops(re.split(r",(?![^(]*\))", found[1]))
    if found := _FILE_AND_NAME.fullmatch(str(value)):
        path = input_path(found[1], typed_as=value)
        if not path.is_file():
            raise ValueError(f"{path}: there is no such file.")
        return tuple(map(hex_of, read_gradient(path, (found[2] or "").strip())))
    if "," in str(value):
        raise ValueError(f"{quoted(value)} is not a list. Put colours in brackets: [red, blue].")
    if Path(str(value)).suffix:
        raise ValueError(f"{quoted(value)} is not a file of a known kind: {', '.join(SUFFIXES)}.")
    return _named(str(value))


def stops_of(gradient: Gradient) -> list[tuple[float, str]]:
    last = len(gradient) - 1
    stops: tuple[str | tuple[float, str], ...] = gradient
    return [(n / last, stop) if isinstance(stop, str) else stop for n, stop in enumerate(stops)]


def _of_stops(typed: Sequence[Any]) -> Gradient:
    stops = [stop for each in typed[: STEPS + 1] for stop in _stops_in(each)]
    if not 2 <= len(stops) <= STEPS:
        raise ValueError(f"give 2 to {STEPS} colours, such as [black, orange, white].")
    colors = tuple(color(value) for _, value in stops)
    given = {n: units.fraction(place) for n, (place, _) in enumerate(stops) if place is not None}
    if not given:
        return colors
    if len(given) < len(stops) and not all(isinstance(each, str) for each in typed):
        raise ValueError(_ALL_OR_NONE)
    if any(a > b for a, b in pairwise([0, *given.values(), 1])):
        shown = quoted(list(given.values()))
        raise ValueError(f"the positions must rise from 0 to 1, and are {shown}.")
    # As in CSS, colours with no position are spread evenly between those that have one.
    known = {0: 0.0, **given}
    known.setdefault(len(stops) - 1, 1.0)
    positions = np.interp(range(len(stops)), list(known), list(known.values())).tolist()
    return tuple(zip(positions, colors, strict=True))


def _stops_in(typed: Any) -> list[tuple[Any, Any]]:
    """Reads positions and colours from `red`, `red 20%`, `red 20% 40%` or a pair in any order."""
    if isinstance(typed, list | tuple):
        if len(typed) != 2:
            raise ValueError(_ALL_OR_NONE)
        first, second = typed
        return [(first, second) if _POSITION.fullmatch(str(first)) else (second, first)]
    words = re.findall(r"(?:\([^()]*\)|\S)+", str(typed)[:200])
    positions = [word for word in words if _POSITION.fullmatch(word)]
    if not 0 < len(positions) < len(words):
        return [(None, typed)]
    name = " ".join(word for word in words if word not in positions)
    return [(position, name) for position in positions]


def _named(typed: str) -> tuple[str, ...]:
    """Looks up a gradient by name. A name that ends in _r gives it reversed."""
    name = canonical(typed)
    base = name.removesuffix("_r")
    if own := _OWN.get(base.replace("grey", "gray")):
        colors = own.split()
    else:
        colors = _from_the_library(re.sub(r"(?i)[-_ ]r$", "", typed.strip()))
    return tuple(colors[:: 1 if name == base else -1])


@cache
def _from_the_library(name: str) -> list[str]:
    from cmap import Catalog, Colormap

    # It would warn that another collection has a map of the same name.
    logging.getLogger("cmap").setLevel(logging.ERROR)
    try:
        colormap = Colormap(Catalog()[name].qualified_name)
    except (KeyError, ValueError):
        hint = suggest(name.lower(), [*_OWN, *Catalog()])
        if not hint.endswith("?"):
            hint = "Write a name such as inferno, a list of colours, or a gradient's file."
        raise ValueError(f"{quoted(name)} is not a colour map. {hint}") from None
    steps = _COARSE.get(name.lower(), STEPS)
    return [colormap(n / (steps - 1)).hex.lower()[:7] for n in range(steps)]
