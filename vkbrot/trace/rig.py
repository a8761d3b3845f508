"""What the kernels of one exposure share: a stream, its constants, the counters and the cells."""

from collections.abc import Callable
from contextlib import ExitStack
from enum import IntEnum

from vkbrot.gpu.device import Buffer, Device, Owner, Pipeline
from vkbrot.gpu.stream import STATUS_WORDS, Stream
from vkbrot.scene.recipe import PASSES_PER_ROUND
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.counters import Counters
from vkbrot.trace.kernels import kernel
from vkbrot.trace.launch import Launch

MOST_ROUNDS_AT_ONCE = 1024


class Word(IntEnum):
    """Of the status, as spirv/frame.glsl names them."""

    SMOOTH_CELLS = 0
    ROUGH_CELLS = 1
    DRAWN = 2
    PARKED = 3
    STEPS = 4
    POINTS = 6
    TO_SHARE = 8


class Rig(Owner):
    def __init__(self, device: Device, canvas: Canvas, launch: Launch, cells: int) -> None:
        super().__init__()
        self.device, self.recipe, self.launch = device, canvas.recipe, launch
        self.all_cells = cells
        self.status = [0] * STATUS_WORDS
        self.on_submission: Callable[[], None] = lambda: None
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            keep = self._owned.enter_context
            self.stream = keep(Stream(device))
            self.counters = keep(Counters(self.stream, canvas, launch.route, launch.constants))
            self.cells = self.buffer(8 * cells)
            self.shifts = self.buffer(16 * PASSES_PER_ROUND * MOST_ROUNDS_AT_ONCE)
            frame = canvas.frame(launch.route) | self.counters.frame()
            frame["status"] = self.stream.status.address
            self.stream.set_uniforms(kernel("survey", self.recipe.precision), "Frame", frame)
            on_failure.pop_all()

    def buffer(self, size: int) -> Buffer:
        """One that lasts as long as the rig."""
        buffer = self._owned.enter_context(Buffer(self.device, size))
        self._owned.callback(self.stream.abandon)
        return buffer

    def pipeline(self, name: str, **changes: int) -> Pipeline:
        constants = self.launch.constants | changes | {"PAGED": self.counters.is_paged}
        if constants["PAGED"]:
            constants |= {"CACHE_SLOTS": 0, "MERGE_ADDS": False}
        return self.device.pipeline(kernel(name, self.recipe.precision), constants)

    def note(self, seconds: float, status: list[int]) -> None:
        """The listener for every submission."""
        self.status = status
        self.on_submission()
