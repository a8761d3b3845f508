"""Reads a tone's levels from a film, or takes them from another film or a picture."""

from collections.abc import Iterable
from functools import cache, partial, reduce
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.engine import HOST, Engine
from vkbrot.develop.midtones import fitted_gamma
from vkbrot.develop.mix import Mix, wholes_of
from vkbrot.develop.negative import Negative
from vkbrot.errors import InputError
from vkbrot.film.stored import StoredFilm
from vkbrot.record import reading
from vkbrot.scene.document import Text
from vkbrot.scene.levels import LEAST_WHITE, Levels, Ranks, read_levels
from vkbrot.scene.model import Scene
from vkbrot.scene.tone import LayerTone

_RANKS = np.linspace(0, 1, 65)
_FOG = 4.0  # The percentile that `black: auto` takes,
_MOST_FOG = 0.9  # up to this much of white.
_BRIGHTEST = 2e-5  # The part of the pixels that shows a zoom's subject, however small that is.
_FAINT = 1 / 6  # The level of the fog round such a subject. Much less would be black.
_LEAST_WHITE_FOR_A_SUBJECT = 99.0  # A lower `white` means to burn out what is bright.


def levels_of(negative: Negative, scene: Scene, engine: Engine = HOST) -> Levels:
    """Returns the levels that the scene fixes, and measures the rest.

    Engines round differently, so whatever goes into a scene must be measured on the host.
    """
    given = scene.tone.levels if isinstance(scene.tone.levels, Levels) else Levels(())
    if given.ranks and given.hues and (given.gamma or not scene.has_auto_gamma):
        return given
    tones = [scene.tone_of(index) for index in range(len(scene.layers))]
    strengths = [tone.denoise for tone in tones]
    meter = engine.denoised_meter(negative, strengths) if any(strengths) else negative.meter
    area = negative.film.recipe.pixel**2
    wholes = wholes_of(negative.film.recipe.layers)
    ascending = {
        whole: np.sort(_one_of(meter, whole)[_one_of(negative.meter, whole) > 0]).astype(float)
        / area
        for whole in set(wholes)
    }
    lit = [ascending[whole] for whole in wholes]
    measure = partial(_black_and_white, is_a_zoom=negative.film.recipe.is_a_zoom)
    pairs = given.layers or tuple(map(_shared, map(measure, lit, tones), wholes))
    ranks = given.ranks or tuple(map(_ranks, lit, pairs))
    level, hue = Mix(scene, Levels(pairs)).level_and_hue(meter)
    gamma = given.gamma
    if scene.has_auto_gamma and not gamma:
        gamma = fitted_gamma(level, scene.tone, ranks[0])
    return Levels(pairs, ranks, given.hues or _hues(hue[0], np.minimum(level, 1) ** 2), gamma)


def in_use(levels: Levels, scene: Scene) -> Levels:
    """Drops the ranks and the gamma that the scene's tone does not use."""
    curves = {scene.tone.curve, *(scene.tone_of(n).curve for n in range(len(scene.layers)))}
    ranks = levels.ranks if "equalize" in curves else ()
    gamma = levels.gamma if scene.has_auto_gamma else None
    return Levels(levels.layers, ranks, levels.hues if scene.tone.palette else (), gamma)


def _one_of(planes: Planes, whole: tuple[int, ...]) -> Plane:
    """Sums sectors that share their levels, dimmed so that the sum passes for one of them."""
    one: Plane = reduce(np.add, (planes[index] for index in whole)) / len(whole) ** 0.5
    return one


def _shared(pair: tuple[float, float], whole: tuple[int, ...]) -> tuple[float, float]:
    """Lowers both levels, so that the sectors' blacks add up to that of their sum."""
    excess = pair[0] * (1 - len(whole) ** -0.5)
    return pair[0] - excess, pair[1] - excess


def _quantiles(ascending: NDArray[np.float64], ranks: ArrayLike) -> NDArray[np.float64]:
    """Finds quantiles of sorted values. NumPy's own would sort again, and be much slower."""
    places = np.multiply(ranks, len(ascending) - 1)
    below = places.astype(int)
    low, high = ascending[below], ascending[np.minimum(below + 1, len(ascending) - 1)]
    return np.asarray(low + (high - low) * (places - below))


def _white_for_a_subject(lit: NDArray[np.float64]) -> float:
    """A small subject lies above any percentile of its fog, which must not come out white.

    This passes the usual white only where a very few pixels are many times as bright as most.
    """
    fog, subject = lit[len(lit) // 2], lit[-max(4, int(_BRIGHTEST * len(lit))) :].mean()
    return float(min(np.cbrt(fog * subject * subject) / 2, fog / _FAINT))


def _black_and_white(
    lit: NDArray[np.float64], tone: LayerTone, *, is_a_zoom: bool
) -> tuple[float, float]:
    if not lit.size:
        return 0.0, 1.0
    # A mean over neighbouring ranks, since one rank alone would make an animation flicker.
    ranks = tone.white + np.linspace(-1, 1, 33) * min(0.5, 0.7 * min(tone.white, 100 - tone.white))
    white = max(float(_quantiles(lit, ranks / 100).mean()), LEAST_WHITE)
    if is_a_zoom and tone.white >= _LEAST_WHITE_FOR_A_SUBJECT:
        white = max(white, _white_for_a_subject(lit))
    if isinstance(tone.black, str):
        return min(float(_quantiles(lit, _FOG / 100)), _MOST_FOG * white), white
    black = float(_quantiles(lit, tone.black / 100)) if tone.black else 0.0
    return min(black, 0.999 * white), white


def _ranks(lit: NDArray[np.float64], pair: tuple[float, float]) -> Ranks:
    """Returns the quantiles of the pixels between black and white."""
    black, white = pair
    if not (between := lit[lit.searchsorted(black) : lit.searchsorted(white, "right")]).size:
        return _rounded(_RANKS)
    return _rounded([0, *((_quantiles(between, _RANKS[1:]) - black) / (white - black)).tolist()])


def _hues(hue: NDArray[np.float32], weights: NDArray[np.float32]) -> Ranks:
    """Ranks the hues, weighting each pixel by its light, so that the whole palette is seen."""
    if not weights.any():
        return _rounded(_RANKS)
    hue, weights = hue[is_lit := weights > 0], weights[is_lit]
    order = hue.argsort()
    reached = weights[order].cumsum(dtype=float)
    ranks = hue[order[np.searchsorted(reached / reached[-1], _RANKS)]]
    # The ends would hang on single pixels, so they follow on from their neighbours.
    ranks[0] = max(ranks[0], 2 * ranks[1] - ranks[2])
    ranks[-1] = min(ranks[-1], 2 * ranks[-2] - ranks[-3])
    return _rounded(ranks)


def _rounded(values: Iterable[float]) -> Ranks:
    return tuple(float(f"{value:.6g}") for value in values)


def levels_in(path: Path) -> Levels | None:
    """Returns a film's levels under its own tone, or those that a picture records, if any."""
    if reading.is_film(path) or path.suffix.lower() == ".film":
        film = StoredFilm.open(path)
        return _with_its_gamma(levels_of(Negative(film), film.scene), film.scene)
    record = reading.read_record(path)
    if (recorded := record.get("levels")) is None:
        return None
    try:
        levels = read_levels(recorded if isinstance(recorded, list | dict) else [])
    except ValueError as error:
        raise InputError(f"{path}: its levels are damaged: {error}") from None
    assert isinstance(levels, Levels)
    return _with_its_gamma(levels, Scene.read(record["scene"], str(path)))


def _with_its_gamma(levels: Levels, scene: Scene) -> Levels:
    """Adds the gamma in use, so that a scene with `gamma: auto` can match this one."""
    return levels._replace(gamma=scene.tone.gamma_at(levels))


def with_levels_read(scenes: Iterable[Scene]) -> list[Scene]:
    """Replaces each `tone.levels` that names a film or a picture by that file's levels."""
    read = cache(levels_in)

    def settled(scene: Scene) -> Scene:
        if not isinstance(path := scene.tone.levels, Path):
            return scene
        try:
            levels = read(path)
        except InputError as error:
            raise InputError(f"{scene.name}: tone.levels: {error}") from None
        if levels is None:
            raise InputError(
                f"{scene.name}: tone.levels: {path} is from a vkbrot that recorded no levels. "
                "Name its film, or develop it again."
            )
        levels = levels if scene.has_auto_gamma else levels._replace(gamma=None)
        files = (*scene.origin.files, path) if scene.origin.files else ()
        changed = scene.changed({Text.at("tone.levels", str(path)): levels})
        return changed.named(scene.name, files, scene.origin.swept)

    return list(map(settled, scenes))
