"""The adaptive plan: a quadtree whose cells are small where samples add most to the view.

Every cell gets the same passes and a sample weighs its cell's area, so the plan changes the noise
but never the density. It depends on neither seed nor budget. To be the same on every machine, it
uses integer sums, operations that IEEE 754 rounds exactly, and stable sorts.
"""

import math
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
_FIRST_PASSES = 256
_STEPS_PER_DRAW, _STEPS_PER_HIT = 10, 20  # What a sample and a hit cost, in steps.


def make_plan(device: Device, recipe: Recipe) -> Plan:
    if recipe.sampler == "uniform":
        return uniform_plan(recipe)
    launch.require_precision(device.adapter, recipe)
    cells = np.zeros((recipe.cells, 2), np.uint32)
    findings, deserved = np.zeros((recipe.cells, 3)), np.zeros(recipe.cells)
    count, passes = recipe.coarse_cells, _later_passes(recipe)
    inherited = 0.5 / math.sqrt(passes)  # Of its parent's estimate, in case it missed an island.
    with Stream(device) as stream:
        cells[:count] = grid(recipe, recipe.coarsest_depth)
        findings[:count] = _pilot(stream, recipe, cells[:count], _FIRST_PASSES)
        deserved[:count] = _deserved(recipe, cells[:count], findings[:count])
        while count < recipe.cells:
            parents = _most_deserving(deserved[:count], recipe.cells)
            # A cell's first quarter takes its place, and the other three go to the end.
            ends = count + np.arange(3 * len(parents)).reshape(-1, 3)
            places, count = np.column_stack([parents, ends]).ravel(), count + ends.size
            quarters = children(cells[parents])
            found = _pilot(stream, recipe, quarters, passes) * (1 - inherited)
            found += np.repeat(findings[parents], 4, axis=0) * inherited
            cells[places], findings[places] = quarters, found
            deserved[places] = _deserved(recipe, quarters, found)
    return Plan(cells)


def _later_passes(recipe: Recipe) -> int:
    """A larger picture can afford a surer pilot, which then needs fewer precautions."""
    return 16 if recipe.cells < 2**18 else 64 if recipe.cells < 2**21 else 256


def _deserved(recipe: Recipe, cells: Cells, findings: NDArray[np.float64]) -> NDArray[np.float64]:
    """The best share of the samples is area * sqrt(variance / cost), and variance goes as hits."""
    steps, hits, near_misses = findings.T
    variance = hits + near_misses / _later_passes(recipe) + 2.0**-50
    cost = _STEPS_PER_DRAW + steps + _STEPS_PER_HIT * hits
    sides = half_sides(cells).astype(np.float64)
    can_split = sides > 1 << 31 - recipe.finest_depth
    return np.where(can_split, sides * sides * np.sqrt(variance / cost), 0)


def _most_deserving(deserved: NDArray[np.float64], target: int) -> NDArray[np.intp]:
    """Those with over twice their share, but few enough to leave splits for deeper levels."""
    left, largest = (target - len(deserved)) // 3, deserved.max()
    shares = (deserved * (2.0**38 / largest)).astype(np.int64)  # A sum of floats has an order.
    splits = min(int((shares > 2 * shares.sum() // target).sum()), left // 4)
    splits = min(max(splits, min(len(deserved) // 16, target // 200)), left)
    threshold = np.partition(deserved, -splits)[-splits]
    above = np.flatnonzero(deserved > threshold)
    return np.append(above, np.flatnonzero(deserved == threshold)[: splits - len(above)])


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
    table, total = shifts(range(-(-passes // 32))), passes * len(cells)
    at_once = (2**12 if device.adapter.is_cpu else 2**15) * device.adapter.cores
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
                    reach=1 + 2 / math.sqrt(_later_passes(recipe)),
                    first=first,
                    end=min(first + at_once, total),
                    passes=passes,
                    shortest=shortest,
                    longest=longest,
                    keep_undecided=is_cut_short or bool(route.trapped_leg),
                )
        sums = stream.download(findings, 24 * len(cells)).view(np.uint64).reshape(-1, 3)
    means: NDArray[np.float64] = sums * (np.array([1, 1, 2.0**-32]) / passes)
    return means
