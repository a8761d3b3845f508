"""Picks the pieces that a recipe's sampler needs: its plan, its samples and its tracer."""

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Pipeline
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.adaptive import plan_cells
from vkbrot.trace.branching import plan_branching
from vkbrot.trace.chains import chain_pipelines
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.direct import direct_pipeline
from vkbrot.trace.plan import Branching, CellPlan, Plan, uniform_plan
from vkbrot.trace.program import Program
from vkbrot.trace.samples import ClassifiedCells, Samples
from vkbrot.trace.splitting import SplitSamples, SplittingTracer
from vkbrot.trace.tracer import CellTracer, Tracer
from vkbrot.trace.two_pass import two_pass_pipeline


def make_plan(context: Context, stream: Stream, recipe: Recipe) -> Plan:
    if recipe.sampler == "splitting":
        return plan_branching(context, stream, recipe)
    return plan_cells(stream, recipe) if recipe.sampler == "adaptive" else uniform_plan(recipe)


def stored_plan(recipe: Recipe, stored: NDArray[np.uint32]) -> Plan:
    if recipe.sampler == "splitting":
        draws, *moves = stored.ravel().tolist()
        return Branching(draws, tuple(moves))
    return CellPlan(stored)


def new_samples(context: Context, program: Program, plan: Plan, window: Window) -> Samples:
    if isinstance(plan, Branching):
        return SplitSamples(context, program, plan, window)
    return ClassifiedCells(context, program, plan, window)


def new_tracer(samples: Samples, config: KernelConfig, seed: int) -> Tracer:
    if isinstance(samples, SplitSamples):
        return SplittingTracer(samples, config, seed)
    assert isinstance(samples, ClassifiedCells)
    return CellTracer(samples, config, seed)


def start_building(program: Program, config: KernelConfig) -> tuple[Pipeline, Pipeline]:
    """Starts a tracer's pipelines, so that other threads build them before they are needed."""
    if program.recipe.sampler == "splitting":
        return chain_pipelines(program, config)
    return direct_pipeline(program, config), two_pass_pipeline(program, config)
