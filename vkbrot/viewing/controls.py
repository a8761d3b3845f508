"""The page's controls: what they show of a scene, and what they do to it."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, get_args

from vkbrot.errors import InputError, quoted
from vkbrot.formula.named import NAMED
from vkbrot.gpu.adapter import Adapter
from vkbrot.scene import layer_series
from vkbrot.scene.document import Tree
from vkbrot.scene.model import Scene
from vkbrot.scene.named_looks import LOOKS, without_its_look
from vkbrot.scene.tone import Tone
from vkbrot.viewing.requests import Change, Plane, Slider, View

WIDEST_SPAN = 1000.0
_PLAIN, _OWN = "plain", "own"  # No look, and the one that the scene was opened with.
_SPARE_PARAMETERS = {"a": (0.5, 0.0), "b": (0.5, 0.0), "k": (0.5, 0.0)}
_KEYS_OF_A_NAMED_FORMULA = "power", "parameters", "start", "source", "bailout", "shortcuts", "view"


class Controls:
    def __init__(self, opened: Scene, adapter: Adapter) -> None:
        self._adapter = adapter
        self._looks: dict[str, Tree] = {_PLAIN: {}} | {name: {"look": name} for name in LOOKS}
        if not self._look_of(opened):
            given = opened.given()
            others = without_its_look(given).get("tone", {})
            own = {key: x for key, x in given["tone"].items() if key not in others}
            self._looks = {_OWN: own} | self._looks

    def state_of(self, scene: Scene) -> dict[str, Any]:
        view = scene.view
        return {
            "view": {"center": view.center, "span": view.span, "rotate": view.rotate % 360},
            "spans": (self._least_span(scene, view.center), WIDEST_SPAN),
            "trim": scene.trim,
            "bleed": scene.bleed.pixels(scene.dpi),
            "paper": _paper_of(scene),
            "formula": _expression_of(scene),
            "formulas": list(NAMED),
            "parameters": dict(sorted(scene.parameters.items())),  # A change would reorder them.
            "projection": {key: getattr(view.projection, key) for key in get_args(Plane)},
            "steps": _steps_of(scene),
            "looks": list(self._looks),
            "look": self._look_of(scene),
            "tone": {key: getattr(scene.tone, key) for key in get_args(Slider)},
        }

    def looks_of(self, scene: Scene) -> dict[str, Scene]:
        return {name: self._under_look(scene, name) for name in self._looks}

    def changed(self, scene: Scene, change: Change) -> Scene:
        if change.look:
            scene = self._under_look(scene, change.look)
        keys: dict[str, Any] = {}
        if change.formula is not None:
            keys |= _formula_keys(scene, change.formula)
        if change.view == "fit":
            keys |= {"view.center": None, "view.span": None, "view.fit": True}
        elif change.view:
            keys |= self._view_keys(scene, change.view)
        if change.steps:
            keys["layers"] = _layers_over(scene, *sorted(change.steps))
        keys |= {f"view.projection.{key}": x for key, x in change.projection.items()}
        keys |= {f"parameters.{key}": x for key, x in change.parameters.items()}
        keys |= {f"tone.{key}": x for key, x in change.tone.items()}
        return scene.changed(keys)

    def _under_look(self, scene: Scene, name: str) -> Scene:
        if name not in self._looks:
            raise InputError(f"There is no look {quoted(name)}.")
        return scene.changed(
            {"tone": without_its_look(scene.given()).get("tone", {}) | self._looks[name]}
        )

    def _look_of(self, scene: Scene) -> str | None:
        """A look is known by its colours, since the sliders may have changed the rest."""

        def colors(tone: Tone) -> object:
            return tone.palette, tone.colormap, tone.paper

        tones = ((name, Tone.model_validate(keys)) for name, keys in self._looks.items())
        return next((name for name, tone in tones if colors(tone) == colors(scene.tone)), None)

    def _view_keys(self, scene: Scene, view: View) -> dict[str, Any]:
        """Returns the view's keys, with no more digits than make a visible difference."""
        span = min(max(view.span, self._least_span(scene, view.center)), WIDEST_SPAN)
        digits = 4 - math.floor(math.log10(span))
        return {
            "view.center": [round(part, digits) + 0.0 for part in view.center],
            "view.span": float(f"{span:.4g}"),
            "view.rotate": round(view.rotate % 360, 1),
        }

    def _least_span(self, scene: Scene, center: tuple[float, float]) -> float:
        """Returns the deepest that this device can render the scene, at its size."""
        recipe = replace(scene.to_recipe(), center=center, span=1e-9)
        goes_deep = self._adapter.has_float64 or recipe.formula.fits_fixed_point
        return float(f"{1.06 * recipe.least_span('double' if goes_deep else 'single'):.3g}")


def _paper_of(scene: Scene) -> str:
    if scene.size[0].in_pixels:
        return "{} \u00d7 {} px".format(*scene.trim)
    return "{:.0f} \u00d7 {:.0f} mm".format(*(25.4 * side / scene.dpi for side in scene.trim))


def _expression_of(scene: Scene) -> str:
    """Returns the formula, with a name spelt out so that it can be edited."""
    text = NAMED[scene.formula].expression if scene.formula in NAMED else scene.formula
    return re.sub(r"\bpower\b", f"{scene.power:g}", text)


def _formula_keys(scene: Scene, text: str) -> dict[str, Any]:
    """A name brings its own view and start. An expression keeps all that it has a use for."""
    if text in NAMED:
        return {"formula": text} | dict.fromkeys(_KEYS_OF_A_NAMED_FORMULA)
    words = set(re.findall(r"[a-z][a-z0-9_]*", f"{text} {scene.start}".lower()))
    parameters = {
        key: x for key, x in (_SPARE_PARAMETERS | scene.parameters).items() if key in words
    }
    keys: dict[str, Any] = {"formula": text, "parameters": parameters}
    keys |= {} if "power" in words else {"power": None}
    keys |= {"start": scene.start} if isinstance(scene.start, str) else {}
    return keys | {f"view.{key}": getattr(scene.view, key) for key in ("center", "span", "rotate")}


def _steps_of(scene: Scene) -> tuple[int, int]:
    """Returns the shortest and the longest orbit that the layers name."""
    ranges = [layer.escape_range or (layer.trapped or 1,) * 2 for layer in scene.layers]
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def _layers_over(scene: Scene, least: int, most: int) -> list[Tree]:
    """Stretches the layers to another range. Each keeps its place in it, on a log scale."""
    (old_least, old_most), layers = _steps_of(scene), [layer.given() for layer in scene.layers]
    with suppress(ValueError):  # A series stays one, so that it is saved as one.
        old, new = (
            [
                keys
                for keys, _ in layer_series.by_escape(
                    *x, len(layers), scene.layers[0].point_range[0]
                )
            ]
            for x in [(old_least, old_most), (least, most)]
        )
        if old == [{"escape": layer.escape_range} for layer in scene.layers]:
            return [layer | keys for layer, keys in zip(layers, new, strict=True)]

    def moved(step: int) -> int:
        if step == old_most:
            return most
        place = math.log(step / old_least) / math.log(old_most / old_least)
        return round(least * math.pow(most / least, place))

    for keys, layer in zip(layers, scene.layers, strict=True):
        if layer.escape_range:
            low, high = layer.escape_range
            low = least if low == old_least else moved(low - 1) + 1
            keys["escape"] = [min(low, moved(high)), moved(high)]  # A range may shrink to nothing.
        elif layer.trapped:
            keys["trapped"] = least if most == old_most == old_least else moved(layer.trapped)
    return layers
