"""Whether a device gives the reference's counts. The tests hold these digests to the reference."""

import hashlib
from typing import Any

from vkbrot.gpu.context import Context
from vkbrot.knobs import Tuning
from vkbrot.scene.model import Scene
from vkbrot.trace.plan import SPLITS_WEIGHT, CellPlan, Cells, grid
from vkbrot.trace.workload import Workload

ROUNDS = 4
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


def counts_correctly(context: Context, tuning: Tuning) -> bool:
    precisions = ["single", "double"] if context.adapter.has_float64 else ["single"]
    return all(_hash_of_counts(context, name, tuning) == EXPECTED[name] for name in precisions)


def scene_and_cells(precision: str) -> tuple[Scene, Cells]:
    tree = _SCENE | _BY_PRECISION[precision] | {"precision": precision}
    scene = Scene.read(tree, "the device check")
    cells = grid(scene.to_recipe(), 7)
    if scene.to_recipe().lattice_points > 1:
        cells[::4, 1] |= SPLITS_WEIGHT
    return scene, cells


def _hash_of_counts(context: Context, precision: str, tuning: Tuning) -> str:
    scene, cells = scene_and_cells(precision)
    recipe = scene.to_recipe()
    with Workload(context, recipe, CellPlan(cells)) as workload:
        workload.run(range(ROUNDS), tuning)
        counts = workload.histogram.read(recipe.picture)
    return hashlib.sha256(counts.astype("<u8").tobytes()).hexdigest()
