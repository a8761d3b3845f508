"""The price of each optimization: the speed left as they are turned off, one after another."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vkbrot.gpu.context import Context
from vkbrot.knobs import KNOBS, Tuning
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.measuring import run_for
from vkbrot.trace.plan import CellPlan, uniform_plan
from vkbrot.trace.program import Switches
from vkbrot.trace.workload import Workload


class Step(NamedTuple):
    name: str
    tuning: Tuning = {}  # noqa: RUF012
    switches: Mapping[str, bool] = {}
    formula: Mapping[str, Any] = {}


STEPS = [
    Step("Everything on"),
    Step("No summing before the add", {"cache_slots": 0, "merge_adds": 0}),
    Step("No narrow counters", {"counter_bits": 32}),
    Step("No specialization to the view", switches={"specializes": False}),
    Step("No classifying of cells", switches={"classifies": False}),
    Step("No interleaving of orbits", {"subgroups": 0, "steps_between_votes": 16}),
    Step("No locality: c at random", switches={"draws_neighbours": False}),
    Step("No bands: an add for each layer", switches={"uses_bands": False}),
    Step(
        "No cycle check, and a test at every step",
        {"steps_between_tests": 1},
        {"finds_cycles": False},
    ),
    Step("No bulb test", formula={"has_bulbs": False}),
    Step("No mirror: the plain kernel", formula={"is_mirrored": False}),
]
WIDTHS = KNOBS["vector_width"].choices


def ablation(
    context: Context, recipe: Recipe, tuning: Tuning, seconds: float
) -> Iterator[dict[str, Any]]:
    for width in WIDTHS:
        rate = _rate(context, recipe, {**tuning, "vector_width": width}, Switches(), seconds)
        yield {"section": "width", "name": f"Vector width {width}", "samples_per_second": rate}
    switches = Switches()
    for step in STEPS:
        tuning, switches = {**tuning, **step.tuning}, replace(switches, **step.switches)
        recipe = replace(recipe, formula=replace(recipe.formula, **step.formula))
        rate = _rate(context, recipe, tuning, switches, seconds)
        yield {"section": "ladder", "name": step.name, "samples_per_second": rate}


def _rate(
    context: Context, recipe: Recipe, tuning: Tuning, switches: Switches, seconds: float
) -> float:
    plan = uniform_plan(recipe)
    if not switches.draws_neighbours:
        cells = uniform_plan(recipe, levels=0).leaves
        plan = CellPlan(cells[np.random.default_rng(0).permutation(len(cells))])
    with Workload(context, recipe, plan, switches=switches) as workload:
        return run_for(workload, tuning, seconds).rounds_per_second * recipe.samples_per_round
