"""Whether a device gives the reference's counts. The tests hold these digests to the reference."""

import hashlib
from typing import Any

from vkbrot.gpu.device import Device
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.plan import uniform_plan

ROUNDS = range(4)
SCENE: dict[str, Any] = {
    "size": "97x80",
    "view": {"center": [-0.5, 0.1], "rotate": 25},
    "layers": [{"escape": 5000}, {"escape": [10, 200]}],
}
EXPECTED = {
    "single": "156d437a3af09c77b5b3846c4c50a3f010fcf72753eee3f1c9c1c8e34a75253c",
    "double": "028fe4d334e1989aaf9ac21cf8885401e5b44a2bcab746fea3b2965d8dff3ff3",
}


def counts_correctly(device: Device) -> bool:
    precisions = ["single", "double"] if device.adapter.has_float64 else ["single"]
    return all(_hash_of_counts(device, name) == EXPECTED[name] for name in precisions)


def _hash_of_counts(device: Device, precision: str) -> str:
    recipe = Recipe.of(Scene.read(SCENE | {"precision": precision}, "the device check"))
    window = Window(0, 0, recipe.width, recipe.height)
    with Exposure(device, recipe, uniform_plan(recipe), window, {}) as exposure:
        exposure.add(ROUNDS)
        exposure.settle()
        return hashlib.sha256(exposure.read(window).astype("<u8").tobytes()).hexdigest()
