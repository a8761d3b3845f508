"""A window's samples. Its cells are classified once, by spirv/classify.comp."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Owner, Pipeline
from vkbrot.gpu.memory import Buffer, Uniforms
from vkbrot.gpu.stream import Stream
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.plan import CellPlan
from vkbrot.trace.program import Program

LATEST_DIRECT_ESCAPE = 32
_CLASSIFYING_STEPS = 8192  # Few discs last so long, but theirs are the costliest samples.
_MOST_CELLS_AT_ONCE_PER_CORE = 2**13  # The next cells may be far costlier than the last.


@contextmanager
def scene_block(stream: Stream, program: Program, canvas: Canvas) -> Iterator[Uniforms]:
    """Yields the kernels' Scene block for a window."""
    module = program.module("splitting" if program.recipe.sampler == "splitting" else "direct")
    data = module.pack("Scene", canvas.scene_block(program.schedule))
    with Uniforms(stream.device, 0, len(data)) as block:
        try:
            with stream.submission() as commands:
                commands.write(block, data)
            yield block
        finally:
            stream.abandon()


def classify_pipeline(program: Program) -> Pipeline:
    return program.pipeline("classify", WORKGROUP_SIZE=128)


class Samples(Owner):
    """What a sampler keeps for one window, over any seeds, tunings and rounds."""

    def __init__(self, context: Context, program: Program, window: Window) -> None:
        super().__init__()
        self.context, self.program = context, program
        self.canvas = Canvas(program.recipe, window)
        self.direct_cells = self.two_pass_cells = 0
        block = scene_block(context.stream, program, self.canvas)
        self.scene_block = self._owned.enter_context(block)


class ClassifiedCells(Samples):
    """`cells` lists the direct cells from its front, and the two-pass ones from its back."""

    def __init__(self, context: Context, program: Program, plan: CellPlan, window: Window) -> None:
        super().__init__(context, program, window)
        self.capacity = plan.cells
        with self._owned as owned:
            self.cells = owned.enter_context(context.buffers.lend(plan.cells * plan.cell_bytes))
            leaves = owned.enter_context(context.buffers.lend(plan.leaves.nbytes))
            owned.callback(context.stream.abandon)
            status = self._classify(plan, leaves)
            self._owned = owned.pop_all()
        self.direct_cells, self.two_pass_cells = status["direct_cells"], status["two_pass_cells"]

    def _classify(self, plan: CellPlan, leaves: Buffer) -> dict[str, Any]:
        stream = self.context.stream
        classify = classify_pipeline(self.program)
        status: dict[str, Any] = {}

        most = _MOST_CELLS_AT_ONCE_PER_CORE * self.context.adapter.cores
        pacer, first = Pacer(most // 2), 0

        def listen(cells: int, seconds: float, data: bytes) -> None:
            pacer.record(cells, seconds)
            status.update(classify.module.unpack("Status", data))

        stream.upload(leaves, plan.leaves)
        while first < plan.cells:
            stream.wait_for_a_slot()
            end = min(first + min(pacer.amount, most), plan.cells)
            with stream.submission(partial(listen, end - first)) as commands:
                if not first:
                    commands.clear(stream.status)
                commands.bind(self.scene_block)
                commands.spread(
                    classify,
                    end - first,
                    status=stream.status.address,
                    leaves=leaves.address,
                    cells=self.cells.address,
                    levels=plan.levels,
                    first=first,
                    end=end,
                    capacity=plan.cells,
                    latest_direct_escape=LATEST_DIRECT_ESCAPE,
                    steps=_CLASSIFYING_STEPS if self.program.switches.classifies else 0,
                )
            first = end
        stream.finish()
        return status
