"""Traces scenes with the core's own pieces, and with the reference."""

from dataclasses import replace
from functools import cache

import reference

from vkbrot.gpu.context import Context
from vkbrot.trace.plan import CellPlan
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.workload import Workload


@cache
def plan_of(context, recipe):
    return make_plan(context, context.stream, recipe)


def workload_of(context, scene, cells=None, **options):
    recipe = scene.to_recipe()
    plan = plan_of(context, recipe) if cells is None else CellPlan(cells)
    return Workload(context, recipe, plan, **options)


def trace(context, scene, rounds, tuning=None, **options):
    with workload_of(context, scene, **options) as workload:
        workload.run(rounds, tuning or {})
        return workload.histogram.read(workload.window)


def expected(context, scene, rounds, window=None, cells=None):
    """tests/test_adaptive.py holds an adaptive plan to its own reference."""
    recipe = scene.to_recipe()
    plan = {}
    if recipe.sampler == "adaptive":
        cells = plan_of(context, recipe).leaves if cells is None else cells
        plan = {"finest_depth": recipe.finest_depth, "lattice_points": recipe.lattice_points}
    return reference.counts(
        scene, rounds, precision=recipe.precision, window=window, cells=cells, **plan
    )


def disguised(context, **facts):
    """The same device, which says other things of itself."""
    return Context(replace(context.adapter, **facts))
