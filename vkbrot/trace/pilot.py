"""Runs spirv/pilot.comp, which tells the adaptive plan what a cell's samples are worth."""

from contextlib import ExitStack
from functools import partial

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.device import Owner
from vkbrot.gpu.memory import Buffer
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.plan import Cells, shifts
from vkbrot.trace.program import Program
from vkbrot.trace.samples import scene_block

MOST_PASSES = 256
_MOST_STEPS = 16384
_USUAL_PASSES = 2048  # Of a whole render. The plan may not depend on the real number.
_WORKGROUP_SIZE = 64
_ROW = 2**20  # Threads along x.
_CELLS_AT_ONCE = 2**17
# Hits come in sixteenths, from the three quarters of the passes that do not scout.
_UNITS = np.array([1, 1 / 12, 2.0**-32])


class Pilot(Owner):
    def __init__(self, stream: Stream, recipe: Recipe) -> None:
        super().__init__()
        program = Program(stream.device, recipe)
        self._stream = stream
        self._pipeline = program.pipeline("pilot", WORKGROUP_SIZE=_WORKGROUP_SIZE)
        self._findings_bytes = self._pipeline.module.size_of("Findings")
        self._pixel_area = recipe.pixel * recipe.pixel
        self._pacer = Pacer(2**12 * stream.device.adapter.cores)

        longest = min(recipe.longest_orbit, _MOST_STEPS)
        shortest = min(layer.escape[0] if layer.escape else longest + 1 for layer in recipe.layers)
        if is_cut_short := longest < recipe.longest_orbit:
            shortest = min(shortest, longest // 4)  # The longest orbits are among fairly long ones.
        self._wanted = {
            "view_area": (recipe.width**2 + recipe.height**2) * self._pixel_area / 4,
            "shortest": shortest,
            "longest": longest,
            "keeps_undecided": is_cut_short or bool(program.schedule.trapped_segment),
        }

        table = shifts(range(MOST_PASSES // PASSES_PER_ROUND))
        most_cells = min(recipe.cells, _CELLS_AT_ONCE)
        with ExitStack() as owned:
            self._shifts, self._cells, self._findings = (
                owned.enter_context(Buffer(stream.device, size))
                for size in (table.nbytes, 8 * most_cells, self._findings_bytes * most_cells)
            )
            self._scene_block = owned.enter_context(
                scene_block(stream, program, Canvas(recipe, recipe.picture))
            )
            stream.upload(self._shifts, table)
            self._owned = owned.pop_all()

    def findings(self, cells: Cells, passes: int) -> NDArray[np.float64]:
        """Returns a sample's mean cost, hits and near misses, for each cell."""
        starts = range(0, len(cells), _CELLS_AT_ONCE)
        sums = np.concatenate([self._sums(cells[n:][:_CELLS_AT_ONCE], passes) for n in starts])
        means: NDArray[np.float64] = sums * (_UNITS / passes)
        return means

    def _sums(self, cells: Cells, passes: int) -> NDArray[np.uint64]:
        stream, size = self._stream, self._findings_bytes * len(cells)
        stream.upload(self._cells, cells)
        first, total = 0, passes * len(cells)
        while first < total:
            stream.wait_for_a_slot()
            count = min(self._pacer.amount, total - first)
            with stream.submission(partial(self._pace, count)) as commands:
                if not first:
                    commands.clear(self._findings, 0, size)
                commands.bind(self._scene_block)
                commands.spread(
                    self._pipeline,
                    min(count, _ROW),
                    -(-count // _ROW),
                    cells=self._cells.address,
                    shifts=self._shifts.address,
                    findings=self._findings.address,
                    even_spread=2 * self._pixel_area * _USUAL_PASSES / passes,
                    first=first,
                    end=first + count,
                    passes=passes,
                    **self._wanted,
                )
            first += count
        return stream.download(self._findings, size).view(np.uint64).reshape(len(cells), -1)

    def _pace(self, samples: int, seconds: float, status: bytes) -> None:
        self._pacer.record(samples, seconds)
