"""Develops an exposure for a page: the paper as `render` would, and what lies round it."""

import io
import math
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.Image import Resampling

from vkbrot.develop.color import Planes
from vkbrot.develop.developer import Developer
from vkbrot.develop.device.choice import Engines
from vkbrot.develop.negative import Negative
from vkbrot.develop.resampling import Resizing, resized
from vkbrot.scene.colors import hex_of
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene
from vkbrot.schedule.protocol import GivenUpError
from vkbrot.viewing.exposure import Exposure, LiveFilm
from vkbrot.viewing.layout import Layout, Screen, Size

THUMBNAIL = Screen((200, 200), (200, 200))
_QUALITY = 92
_PIXELS_FOR_QUICK_LEVELS = 160**2
_MANY_PICTURES = 2**24  # So that a device is thought worth opening.
_NEAR = 0.12  # Of the span. A view that has moved less than this has nearly the same levels.


class Print(NamedTuple):
    """A picture whose middle is the view's centre."""

    jpeg: bytes
    pixel: float  # Its side in the plane.


class Developed(NamedTuple):
    prints: list[Print]  # The paper comes last, so that it is drawn on top.
    levels: Levels
    ground: str  # The colour of a pixel with no density.


class Darkroom:
    """Any number of threads may use it."""

    def __init__(self, engines: Engines) -> None:
        self._engines = engines
        self._metered: tuple[Scene, Levels] | None = None

    def fine(
        self, exposure: Exposure, scene: Scene, around: Layout, is_wanted: Callable[[], bool]
    ) -> Developed:
        """Develops the paper by itself, as a render does. `around` is the size of the rest."""
        layout = exposure.layout
        paper = self._developer(exposure, layout.paper_scene(scene), layout)
        inner = Print(_jpeg(paper, is_wanted), layout.pixel(scene))
        self._metered = scene, paper.levels
        rest = self._whole(exposure, scene, around, paper.levels)
        outer = Print(_jpeg(rest, is_wanted), around.pixel(scene))
        return Developed([outer, inner], paper.levels, _ground_of(paper))

    def quick(self, exposure: Exposure, scene: Scene, layout: Layout) -> Developed:
        """Develops all as one picture. It keeps the last levels if it can, so it cannot flicker."""
        if not (metered := self._metered) or not _has_like_levels(metered[0], scene):
            pixels = min(math.prod(layout.paper), _PIXELS_FOR_QUICK_LEVELS)
            small = Layout.of(scene, Screen(scene.pixels, scene.pixels), pixels)
            paper = self._developer(exposure, small.paper_scene(scene), small)
            self._metered = metered = scene, paper.levels
        whole = self._whole(exposure, scene, layout, metered[1])
        return Developed([Print(_jpeg(whole), layout.pixel(scene))], metered[1], _ground_of(whole))

    def thumbnail(self, exposure: Exposure, scene: Scene) -> bytes:
        layout = Layout.of(scene, THUMBNAIL)
        return _jpeg(self._developer(exposure, layout.paper_scene(scene), layout))

    def _whole(self, exposure: Exposure, scene: Scene, layout: Layout, levels: Levels) -> Developer:
        tone = scene.tone.model_copy(update={"levels": levels})
        whole = layout.whole_scene(scene.model_copy(update={"tone": tone}))
        return self._developer(exposure, whole, layout)

    def _developer(self, exposure: Exposure, part: Scene, layout: Layout) -> Developer:
        negative = exposure.negatives.get(key := (part.pixels, layout))
        densities = negative.overview if negative else _densities_of(exposure, *key)
        traced = {"sampler": exposure.recipe.sampler, "precision": exposure.recipe.precision}
        film = LiveFilm.of(
            part.model_copy(update=traced), densities, exposure.samples, exposure.plan
        )
        negative = exposure.negatives[key] = negative or Negative(film)
        engine = self._engines.engine_for(film, pictures=_MANY_PICTURES)
        return Developer(film, engine, negative=negative, is_recorded=False)


def _densities_of(exposure: Exposure, size: Size, layout: Layout) -> Planes:
    """Returns the middle part of an exposure that has this size in that layout."""
    box = exposure.layout.box_of(size, layout)
    left, top, right, bottom = map(int, box)
    if layout == exposure.layout:
        return np.ascontiguousarray(exposure.densities[:, top:bottom, left:right])
    # A density is of a pixel, so it grows with the pixel's area.
    growth = math.pow(min(exposure.layout.trim) / min(layout.trim), 2)
    return resized(exposure.densities, Resizing(size, Resampling.BOX, box)) * np.float32(growth)


def _has_like_levels(a: Scene, b: Scene) -> bool:
    def all_else(scene: Scene) -> object:
        tone = scene.tone.model_dump(exclude={"exposure", "gamma", "clarity", "glow", "saturation"})
        orbits = scene.to_recipe().formula, scene.view.projection, scene.layers
        return orbits, scene.trim, tone, scene.has_auto_gamma

    moved = math.dist(a.view.center, b.view.center) + abs(a.view.span - b.view.span)
    turned = 2 * abs(math.sin(math.radians(a.view.rotate - b.view.rotate) / 2))
    return moved / a.view.span + turned / 2 < _NEAR and all_else(a) == all_else(b)


def _ground_of(developer: Developer) -> str:
    return hex_of(developer.ground(linear=False) / 257)


def _jpeg(developer: Developer, is_wanted: Callable[[], bool] = lambda: True) -> bytes:
    rows, file = [], io.BytesIO()
    with closing(developer.tile_rows(developer.picture, [8])) as tile_rows:
        for tile_row in tile_rows:
            if not is_wanted():
                raise GivenUpError
            rows.append(tile_row.pixels[8])
    Image.fromarray(np.vstack(rows)).save(file, "JPEG", quality=_QUALITY, subsampling=0)
    return file.getvalue()
