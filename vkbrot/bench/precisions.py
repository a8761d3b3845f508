"""What each precision costs the splitting sampler, on a zoom that all of them resolve."""

from collections.abc import Iterator
from typing import Any

from vkbrot.gpu.context import Context
from vkbrot.scene.model import Scene
from vkbrot.trace.batch import Slice
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.workload import Workload

_LEAST_WAITS = 4
PRECISIONS = ("single", "extended", "double")
_ZOOM = {"size": 256, "view": {"center": "-1.25275-0.343i", "span": 0.004}}


def precisions(context: Context, seconds: float) -> Iterator[dict[str, Any]]:
    for precision in PRECISIONS[: 2 + context.adapter.has_float64]:
        size = 32 if context.adapter.is_cpu else _ZOOM["size"]
        recipe = Scene.read(_ZOOM | {"size": size, "precision": precision}, "bench").to_recipe()
        with Workload(context, recipe, make_plan(context, context.stream, recipe)) as workload:
            rate = _rounds_per_second(workload, seconds) * recipe.samples_per_round
        yield {
            "section": "precision",
            "name": precision.capitalize(),
            "scene": f"splitting at span {recipe.span:g}",
            "samples_per_second": rate,
        }


def _rounds_per_second(workload: Workload, seconds: float) -> float:
    """A chain's moves come one after another, so even the least work takes a while.

    The run must be several times as long as that wait, or it would measure little else.
    """
    wait = min(workload.run([0], {}, cells=Slice(0, 16)).seconds for _ in range(2))
    rounds = 1
    while (taken := workload.run(range(rounds), {}).seconds) < max(seconds, _LEAST_WAITS * wait):
        rounds *= 4
    return rounds / taken
