"""What each precision costs the splitting sampler, on a zoom that all of them resolve."""

from collections.abc import Iterator
from typing import Any

from vkbrot.bench.measuring import run_for
from vkbrot.gpu.context import Context
from vkbrot.scene.model import Scene
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.workload import Workload

PRECISIONS = ("single", "extended", "double")
_ZOOM = {"size": 256, "view": {"center": "-1.25275-0.343i", "span": 0.004}}


def precisions(context: Context, seconds: float) -> Iterator[dict[str, Any]]:
    for precision in PRECISIONS[: 2 + context.adapter.has_float64]:
        size = 32 if context.adapter.is_cpu else _ZOOM["size"]
        recipe = Scene.read(_ZOOM | {"size": size, "precision": precision}, "bench").to_recipe()
        with Workload(context, recipe, make_plan(context, context.stream, recipe)) as workload:
            rate = run_for(workload, {}, seconds).rounds_per_second * recipe.samples_per_round
        yield {
            "section": "precision",
            "name": precision.capitalize(),
            "scene": f"splitting at span {recipe.span:g}",
            "samples_per_second": rate,
        }
