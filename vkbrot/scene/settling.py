"""Gives the scenes of one document what their formulas come without, and says what was chosen."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from vkbrot.errors import InputError, quoted
from vkbrot.formula.formula import Formula
from vkbrot.progress import log
from vkbrot.scene import fitting, framing, orbit_keys
from vkbrot.scene.animation import Timeline
from vkbrot.scene.loading import noting_faults
from vkbrot.scene.spreading import spread

if TYPE_CHECKING:
    from vkbrot.scene.model import Scene

_MOST_PROBES = 6
_MOMENTS = 12  # An animation's view is fitted at this many moments, and at its keys.


def settled(scenes: Sequence["Scene"], faults: list[Any] | None = None) -> list["Scene"]:
    """Scenes with one formula get the same values, so that a sweep's pictures can be compared."""
    kin: dict[object, list[int]] = defaultdict(list)
    for place, scene in enumerate(scenes):
        kin[scene.formula, scene.power, *_lacking(scene, orbit_keys.DEFAULTS)].append(place)
    done: dict[int, Scene] = {}
    is_usual = True
    for places in kin.values():
        group = [scenes[place] for place in places]
        keys = _lacking(group[0], orbit_keys.DEFAULTS)
        values = orbit_keys.settled(_formulas_of(group), group[0].selections, keys) if keys else {}
        _tell(group[0], unusual := orbit_keys.unusual(values or {}))
        is_usual = is_usual and not unusual
        for place, scene in zip(places, group, strict=True):
            with noting_faults(faults, scene.origin):
                if values is None:
                    raise InputError(_no_orbits(scene))
                done[place] = scene.with_settled(values)
    has_several_formulas = len({scene.formula for scene in scenes}) > 1
    return _with_views([done[x] for x in sorted(done)], has_several_formulas, is_usual, faults)


def _with_views(
    scenes: list["Scene"], has_several_formulas: bool, is_usual: bool, faults: list[Any] | None
) -> list["Scene"]:
    """Gives each scene a view. Scenes that are not fitted separately share one."""

    def is_alone(scene: "Scene") -> bool:
        lacking = _lacking_in_the_view(scene)
        return bool(lacking) and (scene.view.fit or (has_several_formulas and len(lacking) == 2))

    sharing = [x for x in scenes if _lacking_in_the_view(x) and not is_alone(x)]
    shared = _shared_view(sharing, is_usual) if sharing else {}
    framed = []
    for scene in scenes:
        with noting_faults(faults, scene.origin):
            view = _fitted([scene]) if is_alone(scene) else shared
            values = {key: view[key] for key in _lacking_in_the_view(scene)}
            framed.append(scene.with_settled(values))
            if len(scenes) == 1 or (sharing and scene is sharing[0]):
                _tell(scene, values)
    if len(scenes) > 1 and any(map(is_alone, scenes)):
        log.info("Each job's view is fitted to its own figure. `vkbrot info` shows it.")
    return framed


def _shared_view(scenes: Sequence["Scene"], is_usual: bool) -> dict[str, Any]:
    """Finds one view for all.

    Where the default keys work it is the roomier one, because released digests depend on that.
    """
    if is_usual:
        return _as_keys(*framing.view_for(_formulas_of(scenes), scenes[0].selections))
    return _fitted(spread(scenes, _MOST_PROBES))


def _fitted(scenes: Sequence["Scene"]) -> dict[str, Any]:
    center = None if "view.center" in _lacking_in_the_view(scenes[0]) else scenes[0].view.center
    recipes = [still.to_recipe() for scene in scenes for still in _stills_of(scene)]
    return _as_keys(*fitting.fitted_view(list(dict.fromkeys(recipes)), center))


def _stills_of(scene: "Scene") -> list["Scene"]:
    """Picks moments of an animation. Its one view must hold the figure at all of them."""
    if not scene.animate:
        return [scene]
    timeline = Timeline(scene.with_settled(_as_keys(scene.view.center, scene.view.span)))
    moments = {*np.linspace(0, 1, _MOMENTS).tolist(), *(key.at for key in scene.animate.keys)}
    return list(map(timeline.at, sorted(moments)))


def _as_keys(center: tuple[float, float], span: float) -> dict[str, Any]:
    return {"view.center": center, "view.span": span}


def _lacking_in_the_view(scene: "Scene") -> list[str]:
    return _lacking(scene, ["view.center", "view.span"], even_if_named=scene.view.fit)


def _lacking(scene: "Scene", keys: Iterable[str], *, even_if_named: bool = False) -> list[str]:
    """Lists the keys that neither the scene nor its formula's name supplies."""
    if scene.brings_its_defaults and not even_if_named:
        return []
    return [key for key in keys if not scene.gives(key)]


def _formulas_of(scenes: Sequence["Scene"]) -> list[Formula]:
    """Picks a few formulas, evenly spread over the scenes and their keyframes."""
    formulas = dict.fromkeys(x for scene in scenes for x in scene.formulas_on_the_way())
    return spread(list(formulas), _MOST_PROBES)


def _tell(scene: "Scene", values: Mapping[str, Any]) -> None:
    if values:
        chosen = (f"{key}: {list(x) if isinstance(x, tuple) else x}" for key, x in values.items())
        log.info("For %s, vkbrot has chosen %s.", scene.formula, ", ".join(chosen))


def _no_orbits(scene: "Scene") -> str:
    way_out = "Check the formula, or give `start`, `source` and `bailout`"
    if not any(layer.trapped for layer in scene.layers):
        way_out += ". If its orbits never escape, give a layer `trapped`"
    return (
        f"{scene.origin}: formula: a probe found no orbits of {quoted(scene.formula)} to draw, "
        f"from any start that it tried. {way_out}."
    )
