"""Traces rounds of a window's samples with one tuning."""

from collections.abc import Sequence
from contextlib import ExitStack

from vkbrot.gpu.device import Owner, Pipeline
from vkbrot.scene.recipe import PASSES_PER_ROUND
from vkbrot.trace.batch import ALL_CELLS, Batch, Slice
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.direct import DirectKernel, direct_pipeline
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.plan import SHIFT_BYTES, along_a_curve, key_of, shifts
from vkbrot.trace.program import Program
from vkbrot.trace.samples import Samples
from vkbrot.trace.two_pass import TwoPassKernel, two_pass_pipeline

MOST_ROUNDS_AT_ONCE = 1024


def start_building(program: Program, config: KernelConfig) -> tuple[Pipeline, Pipeline]:
    """A tracer's pipelines, so that other threads can build them before it is needed."""
    return direct_pipeline(program, config), two_pass_pipeline(program, config)


class Tracer(Owner):
    """It owns neither cells nor counts, so another may take its place after any `drain`."""

    def __init__(self, samples: Samples, config: KernelConfig, seed: int) -> None:
        super().__init__()
        self.config, self._key = config, key_of(seed)
        self._stream = samples.context.stream
        self._undrained: Batch | None = None
        self.direct = DirectKernel(samples, config)
        with ExitStack() as owned:
            size = MOST_ROUNDS_AT_ONCE * PASSES_PER_ROUND * SHIFT_BYTES
            self._shifts = owned.enter_context(samples.context.buffers.lend(size))
            self.two_pass = owned.enter_context(TwoPassKernel(samples, config))
            self._owned = owned.pop_all()

    @property
    def seconds(self) -> float:
        """The device's, so far."""
        return self.direct.seconds + self.two_pass.seconds

    def trace(self, rounds: Sequence[int], into: Histogram, cells: Slice = ALL_CELLS) -> None:
        """The last orbits stay suspended, to run on beside those of the next rounds."""
        if self._undrained and self._undrained.into is not into:
            self.drain()
        into.begin_adding(self.config.counters)
        for first in range(0, len(rounds), MOST_ROUNDS_AT_ONCE):
            table = along_a_curve(shifts(rounds[first : first + MOST_ROUNDS_AT_ONCE]))
            self._stream.upload(self._shifts, table)
            self._undrained = Batch(self._shifts.address, len(table), self._key, cells, into)
            self.direct.trace(self._undrained)
            self.two_pass.trace(self._undrained)
        self._stream.finish()

    def drain(self) -> None:
        """Runs the suspended orbits to their ends. The histogram then holds whole rounds."""
        if self._undrained:
            self.two_pass.drain(self._undrained)
        self._undrained = None
