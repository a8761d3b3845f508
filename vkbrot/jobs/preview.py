"""A scene made small and quick, to frame it by."""

import math
from collections.abc import Sequence

from vkbrot.develop.outputs import as_preview
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.scene.sections import Layer

_SIDE = 1000
_MOST_SAMPLES = 2 * 10**8  # A scene that asks for more is previewed for a time instead.
_SECONDS = 2
# One round is the least that can be traced, and its cost grows with these.
_LONGEST_TRAPPED = 1000
_LONGEST_ESCAPE = 100_000


def previewed(scene: Scene) -> Scene:
    recipe = scene.to_recipe()
    is_slow = scene.animate or recipe.sampler != "uniform" or recipe.has_trapped_layer
    scale = min(1, _SIDE / max(scene.pixels) / (2 if is_slow else 1))
    changes: dict[str, object] = {
        "size": [max(1, round(side * scale)) for side in scene.trim],
        "bleed": round(scene.bleed.pixels(scene.dpi) * scale),
    }
    if scene.animate:
        changes |= {"samples": "50/px", "animate.shutter": None}
    elif (scene.rounds or math.inf) * recipe.samples_per_round > _MOST_SAMPLES or is_slow:
        changes["time"] = _SECONDS
    for index, layer in enumerate(scene.layers):
        for key, value in _shortened(layer).items():
            log.info("To be quick, the preview sets layers[%d].%s to %s.", index, key, value)
            changes[f"layers.{index}.{key}"] = value
    return scene.changed(changes)


def _shortened(layer: Layer) -> dict[str, object]:
    first_point, last_point = layer.point_range
    if layer.trapped and layer.trapped > _LONGEST_TRAPPED:
        scale = _LONGEST_TRAPPED / layer.trapped
        points = [max(min(step, 2), round(step * scale)) for step in (first_point, last_point)]
        return {"trapped": _LONGEST_TRAPPED} | ({"points": points} if layer.points else {})
    if layer.escape:
        longest = max(_LONGEST_ESCAPE, 5 * layer.escape[0], 5 * first_point)
        return {"escape": [layer.escape[0], longest]} if layer.escape[1] > longest else {}
    return {}


def previewed_output(outputs: Sequence[Output], scene: Scene) -> Output:
    preview, *_ = (as_preview(output, scene) for output in outputs)
    suffix = outputs[0].path.suffix
    return (
        Output(path=preview.path.with_suffix(suffix))
        if scene.animate and outputs[0].is_video
        else preview
    )
