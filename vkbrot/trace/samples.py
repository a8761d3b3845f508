"""A window's cells, classified once by spirv/classify.comp, for any seed, tuning and rounds."""

from contextlib import ExitStack
from typing import Any

from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Owner
from vkbrot.gpu.memory import Buffer, Uniforms
from vkbrot.gpu.stream import Stream
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.plan import Plan
from vkbrot.trace.program import Program

LATEST_DIRECT_ESCAPE = 32
_CLASSIFYING_STEPS = 8192  # Few discs last so long, but theirs are the costliest samples.
_CELLS_AT_ONCE_PER_CORE = 2**13


def write_scene_block(
    stream: Stream, program: Program, canvas: Canvas, owner: ExitStack
) -> Uniforms:
    """The kernels' Scene block for a window."""
    data = program.module("direct").pack("Scene", canvas.scene_block(program.schedule))
    block = owner.enter_context(Uniforms(stream.device, 0, len(data)))
    owner.callback(stream.abandon)
    with stream.submission() as commands:
        commands.write(block, data)
    return block


class Samples(Owner):
    """`cells` lists the direct cells from its front, and the two-pass ones from its back."""

    def __init__(self, context: Context, program: Program, plan: Plan, window: Window) -> None:
        super().__init__()
        self.context, self.program = context, program
        self.canvas, self.capacity = Canvas(program.recipe, window), plan.cells
        with ExitStack() as owned:
            self.cells = owned.enter_context(context.buffers.lend(plan.cells * plan.cell_bytes))
            leaves = owned.enter_context(context.buffers.lend(plan.leaves.nbytes))
            self.scene_block = write_scene_block(context.stream, program, self.canvas, owned)
            status = self._classify(plan, leaves)
            self._owned = owned.pop_all()
        self.direct_cells: int = status["direct_cells"]
        self.two_pass_cells: int = status["two_pass_cells"]

    def _classify(self, plan: Plan, leaves: Buffer) -> dict[str, Any]:
        stream = self.context.stream
        classify = self.program.pipeline("classify", WORKGROUP_SIZE=128)
        status: dict[str, Any] = {}

        def listen(seconds: float, data: bytes) -> None:
            status.update(classify.module.unpack("Status", data))

        stream.upload(leaves, plan.leaves)
        at_once = _CELLS_AT_ONCE_PER_CORE * self.context.adapter.cores
        for first in range(0, plan.cells, at_once):
            end = min(first + at_once, plan.cells)
            with stream.submission(listen) as commands:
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
        stream.finish()
        return status
