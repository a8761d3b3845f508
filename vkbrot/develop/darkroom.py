"""A film and a scene's look, as light for any part of the picture."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.develop.denoise import REACH, denoised, grain_of, without_specks
from vkbrot.develop.tone import Grade, Planes, to_8_bits
from vkbrot.film.store import Store
from vkbrot.progress import THREADS
from vkbrot.scene.window import Window

_PATCHES = 9


class Darkroom:
    """With `preview`, the picture is the film's overview."""

    def __init__(self, film: Store, *, preview: bool = False) -> None:
        self._film = film
        overview = film.overview_density()
        self.grade = Grade(film.scene, overview)
        self.reduction = film.reduction if preview else 1
        self.picture = Window(0, 0, *overview.shape[:0:-1]) if preview else film.picture
        self._overview = overview if preview else None
        self._strengths = [film.scene.tone_of(index).denoise for index in range(len(overview))]
        self._reach = REACH if any(self._strengths) else 0
        self._tile = lru_cache(3 * (THREADS + 4) if self._reach else 0)(self._read_tile)
        # Densities can be so small that their squares would underflow.
        self._units = [float(plane.mean()) or 1.0 for plane in overview]
        self._grains = self._measure_grains() if self._reach else []

    def light(self, window: Window) -> Planes:
        reach = self._reach
        padded = Window(
            window.left - reach,
            window.top - reach,
            window.width + 2 * reach,
            window.height + 2 * reach,
        )
        padded = padded.overlap(self.picture) or window
        density = self._density(padded)
        for layer, (strength, unit) in enumerate(zip(self._strengths, self._units, strict=True)):
            if strength:
                plane = density[layer] / unit
                if self._film.recipe.sampler == "adaptive":
                    plane = without_specks(plane)
                density[layer] = denoised(plane, self._grains[layer], strength) * unit
        return self.grade.light(density[window.within(padded)])

    def _density(self, window: Window) -> Planes:
        if self._overview is not None:
            return self._overview[window.within(self.picture)].copy()
        density = np.empty((len(self._units), window.height, window.width), np.float32)
        for piece in window.pieces():
            tile = self._film.tile_of(piece)
            density[piece.within(window)] = self._tile(tile)[piece.within(tile)]
        return density

    def _read_tile(self, tile: Window) -> Planes:
        return self._film.density(tile, np.float32)

    def _measure_grains(self) -> list[float]:
        tiles = list(self.picture.pieces())
        chosen = sorted({int((n * 0.618 + 0.5) % 1 * len(tiles)) for n in range(_PATCHES)})
        patches = [self._density(tiles[index]) for index in chosen]
        return [
            grain_of([patch[layer] / unit for patch in patches])
            for layer, unit in enumerate(self._units)
        ]


def thumbnail(film: Store, side: int) -> NDArray[np.uint8]:
    """The picture, with at most this many pixels a side."""
    overview = film.overview_density()
    scale = min(1, side / max(overview.shape[1:]))
    width, height = (max(1, round(length * scale)) for length in overview.shape[:0:-1])
    small = [
        Image.fromarray(plane).resize((width, height), Image.Resampling.BOX) for plane in overview
    ]
    grade = Grade(film.scene, overview)
    return to_8_bits(grade.picture(grade.light(np.array(small, np.float32))))
