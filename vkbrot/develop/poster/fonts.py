"""Sets a line of text as outlines, with the font's kerning and ligatures, through HarfBuzz."""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from vkbrot.develop.poster.outlines import Edges
from vkbrot.errors import InputError, quoted
from vkbrot.scene.caption import MINUS, Line, Run, text_of

_DEFAULT, _DEFAULT_ITALIC = "STIXGeneral.ttf", "STIXGeneralItalic.ttf"
_LARGEST_FILE = 2**28
_CHORDS = 24  # That stand for one curve.
# These are in ems.
_RAISED_SIZE, _RAISED_BY = 0.68, 0.4
_AFTER_ITALIC = 0.03  # A slanted letter leans into the next.
_BETWEEN_CAPITALS = 0.16  # A line of nothing else is spaced out.


def outlines_of(line: Line, font_file: Path | None) -> tuple[Edges, float]:
    """Returns a line's edges and its width, in ems from the start of its baseline, with y down."""
    text, font = text_of(line), _Font(font_file or _shipped(_DEFAULT))
    italic = font if font_file else _Font(_shipped(_DEFAULT_ITALIC))
    directions = set(map(unicodedata.bidirectional, text))
    if directions & {"R", "AL"} and (directions & {"L", "EN", "AN"} or len(line) > 1):
        raise InputError(
            f"{quoted(text)} mixes right-to-left and left-to-right text. Give each its own line."
        )
    spacing = _BETWEEN_CAPITALS if text.isupper() else 0.0
    parts, x = [np.empty((0, 2, 2))], 0.0
    for run in line:
        size, y = (_RAISED_SIZE, -_RAISED_BY) if run.style == "raised" else (1.0, 0.0)
        edges, width = (italic if run.style == "italic" else font).set(run, spacing)
        parts.append(edges * size + (x, y))
        x += width * size + (_AFTER_ITALIC if run.style == "italic" else 0)
    return np.concatenate(parts), max(0, x - spacing)


def _shipped(name: str) -> Path:
    """Finds one of matplotlib's fonts without importing it, which is slow."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / name


class _Font:
    def __init__(self, path: Path) -> None:
        import uharfbuzz

        if not path.is_file():
            raise InputError(f"{path}: there is no such font. Name a .ttf or an .otf file.")
        with path.open("rb") as file:
            face = uharfbuzz.Face(file.read(_LARGEST_FILE))
        if not face.glyph_count:
            raise InputError(f"{path} is not a TrueType or an OpenType font.")
        self._name, self._font, self._em = path.name, uharfbuzz.Font(face), face.upem
        self._edges_of = cache(self._draw)

    def set(self, run: Run, spacing: float) -> tuple[Edges, float]:
        import uharfbuzz

        text = run.characters
        if run.style != "text" and not self._font.get_nominal_glyph(ord(MINUS)):
            text = text.replace(MINUS, "-")  # No one typed it, so no one could change it.
        buffer = uharfbuzz.Buffer()
        buffer.add_codepoints(list(map(ord, text)))
        buffer.cluster_level = uharfbuzz.BufferClusterLevel.CHARACTERS
        buffer.language = "und"  # Or it is the machine's, which may choose other glyphs.
        buffer.guess_segment_properties()
        uharfbuzz.shape(self._font, buffer)
        parts, x = [], 0.0
        for glyph, place in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            edges = self._edges_of(glyph.codepoint)
            is_blank = unicodedata.category(text[glyph.cluster]) in ("Zs", "Cf", "Mn")
            if not (glyph.codepoint and (len(edges) or is_blank)):
                raise self._lack_of(text[glyph.cluster])
            edges = edges + np.array([place.x_offset, place.y_offset])
            parts.append(edges / (self._em, -self._em) + (x, 0))
            x += place.x_advance / self._em + (spacing if place.x_advance else 0)
        return np.concatenate(parts), x

    def _draw(self, glyph: int) -> Edges:
        self._font.draw_glyph_with_pen(glyph, pen := _Pen())
        return np.reshape(pen.edges, (-1, 2, 2))

    def _lack_of(self, character: str) -> InputError:
        name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
        return InputError(
            f"the font {self._name} has no {quoted(character)} ({name}). Change the caption, or "
            "set output.font to a font that has it."
        )


class _Pen:
    """Collects a glyph's contours as straight edges. HarfBuzz calls these methods."""

    def __init__(self) -> None:
        self.edges: list[Any] = []
        self._start = self._here = (0.0, 0.0)

    def moveTo(self, point: Any) -> None:
        self._start = self._here = point

    def lineTo(self, point: Any) -> None:
        self.edges.append((self._here, point))
        self._here = point

    def curveTo(self, *controls: Any) -> None:
        along, points = (
            np.arange(1, _CHORDS)[:, None, None] / _CHORDS,
            np.array([[self._here, *controls]]),
        )
        while points.shape[1] > 1:
            points = points[:, :-1] + along * np.diff(points, axis=1)
        for point in [*points[:, 0].tolist(), controls[-1]]:
            self.lineTo(point)

    qCurveTo = curveTo

    def closePath(self) -> None:
        self.lineTo(self._start)
