"""The adaptive plan: a quadtree whose cells are small where samples add most to the view.

Every cell gets the same passes and a sample weighs its cell's area, so the plan changes the noise
but never the density. It depends on neither seed nor budget. To be the same on every machine, it
uses integer sums, operations that IEEE 754 rounds exactly, and stable sorts.
"""

from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.device import Buffer, Device
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace import launch
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.kernels import kernel
from vkbrot.trace.plan import Cells, Plan, children, grid, half_sides, shifts, uniform_plan
from vkbrot.trace.route import plan_route

_PILOT_STEPS = 16384
_PILOT_PASSES = 16
_INHERITED = (
    0.25  # How much of its parent's estimate a cell keeps, lest a missed island be starved.
)
_STEPS_PER_DRAW = 40  # What a sample and a hit cost, in steps.
_STEPS_PER_HIT = 20
_NEAR = 1.0
_HITS = 1.0


def make_plan(device: Device, recipe: Recipe) -> Plan:
    if recipe.sampler == "uniform":
        return uniform_plan(recipe)
    launch.require_precision(device.adapter, recipe)
    with Stream(device) as stream:
        cells = grid(recipe, recipe.coarsest_depth)
        findings = _pilot(stream, recipe, cells, 4 * _PILOT_PASSES)
        while len(cells) < recipe.cells:
            chosen = _most_deserving(recipe, cells, findings)
            quarters = children(cells[chosen])
            fresh = _pilot(stream, recipe, quarters, _PILOT_PASSES)
            copies = np.where(chosen, 4, 1)
            is_new = np.repeat(chosen, copies)
            cells, findings = np.repeat(cells, copies, axis=0), np.repeat(findings, copies, axis=0)
            cells[is_new] = quarters
            findings[is_new] = findings[is_new] * _INHERITED + fresh * (1 - _INHERITED)
    return Plan(cells)


def _most_deserving(
    recipe: Recipe, cells: Cells, findings: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The cells to split next. The best share of samples is area * sqrt(variance / cost)."""
    steps, hits, near_misses = findings.T
    sides = half_sides(cells).astype(np.float64)
    cost = _STEPS_PER_DRAW + steps + _STEPS_PER_HIT * hits
    deserved = sides * sides * np.sqrt((_HITS * hits + _NEAR * near_misses + 2.0**-40) / cost)
    deserved[sides <= 1 << 31 - recipe.finest_depth] = -1
    splits = min(len(cells) // 8, (recipe.cells - len(cells)) // 3)
    threshold = np.partition(deserved, -splits)[-splits]
    chosen: NDArray[np.bool_] = deserved > threshold
    chosen[np.flatnonzero(deserved == threshold)[: splits - chosen.sum()]] = True
    return chosen


def _pilot(stream: Stream, recipe: Recipe, cells: Cells, passes: int) -> NDArray[np.float64]:
    """For each cell, a sample's mean steps, hits and near misses."""
    device, route = stream.device, plan_route(recipe.layers)
    constants = launch.scene_constants(recipe, route, launch.Switches()) | {"WORKGROUP_SIZE": 64}
    pilot = device.pipeline(kernel("pilot", recipe.precision), constants)
    frame = Canvas(recipe, Window(0, 0, recipe.width, recipe.height)).frame(route)
    no_counters = {"pitch": 0, "plane_size": 0, "page_row_bits": 0, "status": 0, "pages": []}
    stream.set_uniforms(pilot, "Frame", frame | no_counters)

    longest = min(recipe.longest_orbit, _PILOT_STEPS)
    shortest = min(layer.escape[0] if layer.escape else longest + 1 for layer in recipe.layers)
    if is_cut_short := longest < recipe.longest_orbit:
        shortest = min(shortest, longest // 4)  # The longest orbits are among fairly long ones.
    table, total = shifts([0, 1]), passes * len(cells)
    at_once = 2**12 * device.adapter.cores
    with ExitStack() as owned:
        sizes = cells.nbytes, table.nbytes, 24 * len(cells)
        listed, shifted, findings = (owned.enter_context(Buffer(device, size)) for size in sizes)
        owned.callback(stream.abandon)
        stream.upload(listed, cells)
        stream.upload(shifted, table)
        with stream.submission() as commands:
            commands.clear(findings)
        for first in range(0, total, at_once):
            with stream.submission() as commands:
                commands.spread(
                    pilot,
                    min(at_once, total - first),
                    cells=listed.address,
                    shifts=shifted.address,
                    findings=findings.address,
                    view_area=(recipe.width**2 + recipe.height**2)
                    * recipe.pixel
                    * recipe.pixel
                    / 4,
                    first=first,
                    end=min(first + at_once, total),
                    passes=passes,
                    shortest=shortest,
                    longest=longest,
                    keep_undecided=is_cut_short or bool(route.trapped_leg),
                )
        sums = stream.download(findings, 24 * len(cells)).view(np.uint64).reshape(-1, 3)
    return sums.astype(np.float64) * (np.array([1, 1, 2.0**-32]) / passes)
