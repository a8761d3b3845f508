"""Runs spirv/pilot.comp, which tells the adaptive plan what a cell's samples are worth."""

from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.device import Buffer, Device, Owner
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.scene.window import Window
from vkbrot.trace import launch
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.kernels import kernel
from vkbrot.trace.plan import Cells, shifts
from vkbrot.trace.route import plan_route

_MOST_STEPS = 16384
_USUAL_PASSES = 2048  # Of a whole render. The plan may not depend on the real number.
_SUMS_PER_CELL = 3


class Pilot(Owner):
    def __init__(self, device: Device, recipe: Recipe) -> None:
        super().__init__()
        launch.require_precision(device.adapter, recipe)
        route = plan_route(recipe.layers)
        constants = launch.scene_constants(recipe, route, launch.Switches())
        module = kernel("pilot", recipe.precision)
        self._pipeline = device.pipeline(module, constants | {"WORKGROUP_SIZE": 64})
        self._pixel_area = recipe.pixel * recipe.pixel

        longest = min(recipe.longest_orbit, _MOST_STEPS)
        shortest = min(layer.escape[0] if layer.escape else longest + 1 for layer in recipe.layers)
        if is_cut_short := longest < recipe.longest_orbit:
            shortest = min(shortest, longest // 4)  # The longest orbits are among fairly long ones.
        self._wanted = {
            "view_area": (recipe.width**2 + recipe.height**2) * self._pixel_area / 4,
            "shortest": shortest,
            "longest": longest,
            "keep_undecided": is_cut_short or bool(route.trapped_leg),
        }

        frame = Canvas(recipe, Window(0, 0, recipe.width, recipe.height)).frame(route)
        no_counters = {"pitch": 0, "plane_size": 0, "page_row_bits": 0, "status": 0, "pages": []}
        with ExitStack() as owned:
            self._stream = owned.enter_context(Stream(device))
            self._stream.set_uniforms(module, "Frame", frame | no_counters)
            self._owned = owned.pop_all()

    def findings(self, cells: Cells, passes: int) -> NDArray[np.float64]:
        """For each cell, a sample's mean cost, hits and near misses."""
        stream, adapter = self._stream, self._stream.device.adapter
        table, total = shifts(range(-(-passes // PASSES_PER_ROUND))), passes * len(cells)
        at_once = (2**12 if adapter.is_cpu else 2**15) * adapter.cores
        with ExitStack() as owned:
            sizes = cells.nbytes, table.nbytes, 8 * _SUMS_PER_CELL * len(cells)
            listed, shifted, found = (owned.enter_context(Buffer(stream.device, n)) for n in sizes)
            owned.callback(stream.abandon)
            stream.upload(listed, cells)
            stream.upload(shifted, table)
            with stream.submission() as commands:
                commands.clear(found)
            for first in range(0, total, at_once):
                with stream.submission() as commands:
                    commands.spread(
                        self._pipeline,
                        min(at_once, total - first),
                        cells=listed.address,
                        shifts=shifted.address,
                        findings=found.address,
                        even_spread=2 * self._pixel_area * _USUAL_PASSES / passes,
                        first=first,
                        end=min(first + at_once, total),
                        passes=passes,
                        **self._wanted,
                    )
            sums = stream.download(found, sizes[-1]).view(np.uint64).reshape(-1, _SUMS_PER_CELL)
        # Hits come in sixteenths, from the three quarters of the passes that do not scout.
        means: NDArray[np.float64] = sums * (np.array([1, 1 / 12, 2.0**-32]) / passes)
        return means
