"""Whether a device gives the reference's counts. The tests hold these digests to the reference."""

import hashlib
from typing import Any

from vkbrot.gpu.device import Device
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.plan import SHARING, Cells, Plan, grid

ROUNDS = range(4)
_SCENE = {"size": "97x80", "layers": [{"escape": 5000}, {"escape": [10, 200]}]}
# A wide view and a zoom, so that every tracing kernel runs.
_BY_PRECISION: dict[str, dict[str, Any]] = {
    "single": {"view": {"center": [-0.5, 0.1], "rotate": 25}},
    "double": {"view": {"center": [-0.9, 0.3], "span": 0.8}, "sampler": "adaptive"},
}
EXPECTED = {
    "single": "156d437a3af09c77b5b3846c4c50a3f010fcf72753eee3f1c9c1c8e34a75253c",
    "double": "752ef8c932391239290f0df0c143161d74a06aafc59fda35246488a2ecbf9338",
}


def counts_correctly(device: Device) -> bool:
    precisions = ["single", "double"] if device.adapter.has_float64 else ["single"]
    return all(_hash_of_counts(device, name) == EXPECTED[name] for name in precisions)


def scene_and_cells(precision: str) -> tuple[Scene, Cells]:
    tree = _SCENE | _BY_PRECISION[precision] | {"precision": precision}
    recipe = Recipe.of(scene := Scene.read(tree, "the device check"))
    cells = grid(recipe, 7)
    if recipe.sharers > 1:
        cells[::4, 1] |= SHARING
    return scene, cells


def _hash_of_counts(device: Device, precision: str) -> str:
    scene, cells = scene_and_cells(precision)
    window = Window(0, 0, *scene.pixels)
    with Exposure(device, Recipe.of(scene), Plan(cells), window, {}) as exposure:
        exposure.add(ROUNDS)
        exposure.settle()
        return hashlib.sha256(exposure.read(window).astype("<u8").tobytes()).hexdigest()
