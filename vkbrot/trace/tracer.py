"""Traces rounds of a window's samples with one tuning."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

from vkbrot.gpu.device import Owner
from vkbrot.scene.recipe import PASSES_PER_ROUND
from vkbrot.trace.batch import ALL_CELLS, Batch, Slice
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.direct import DirectKernel
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.plan import SHIFT_BYTES, along_a_curve, key_of, shifts
from vkbrot.trace.samples import ClassifiedCells
from vkbrot.trace.two_pass import TwoPassKernel

MOST_ROUNDS_AT_ONCE = 1024
_DIRECT_SAMPLES_PER_TWO_PASS = 16  # That take about as long.


class Seconds(NamedTuple):
    """The device's time so far. All but direct cells count as two-pass work."""

    direct: float
    two_pass: float
    busy: float  # Of the two-pass work, without the wait for a batch's last few orbits.

    @property
    def total(self) -> float:
        return self.direct + self.two_pass

    @property
    def wait(self) -> float:
        return self.two_pass - self.busy

    @property
    def without_the_wait(self) -> float:
        return self.direct + self.busy


class Underway(NamedTuple):
    """How far the batch in hand has come."""

    fraction: float = 0.0
    seconds: float = 0.0


class Tracer(Owner, ABC):
    """Traces rounds. It owns no samples or counts, so another may replace it after a `drain`."""

    def __init__(self, config: KernelConfig) -> None:
        super().__init__()
        self.config = config

    @property
    @abstractmethod
    def times(self) -> Seconds: ...

    @property
    def seconds(self) -> float:
        return self.times.total

    @property
    @abstractmethod
    def fraction_traced(self) -> float:
        """Tells roughly how far the running call of `trace` is. Any thread may ask."""

    def time_finely(self) -> None:
        """Makes `times.busy` exact enough to tune by, at a small cost."""

    @abstractmethod
    def trace(self, rounds: Sequence[int], into: Histogram, cells: Slice = ALL_CELLS) -> None:
        """Traces rounds. The last orbits stay suspended, to finish along with the next rounds."""

    @abstractmethod
    def drain(self) -> None:
        """Runs the suspended orbits to their ends. The histogram then holds whole rounds."""


class CellTracer(Tracer):
    """The tracer for the uniform and the adaptive sampler."""

    def __init__(self, samples: ClassifiedCells, config: KernelConfig, seed: int) -> None:
        super().__init__(config)
        self._key = key_of(seed)
        self._stream = samples.context.stream
        self._undrained: Batch | None = None
        self._samples, self._work_before, self._work_wanted = samples, 0, 0
        self.direct = DirectKernel(samples, config)
        with ExitStack() as owned:
            size = MOST_ROUNDS_AT_ONCE * PASSES_PER_ROUND * SHIFT_BYTES
            self._shifts = owned.enter_context(samples.context.buffers.lend(size))
            self.two_pass = owned.enter_context(TwoPassKernel(samples, config))
            self._owned = owned.pop_all()

    @property
    def times(self) -> Seconds:
        return Seconds(self.direct.seconds, self.two_pass.seconds, self.two_pass.busy_seconds)

    @property
    def fraction_traced(self) -> float:
        done = self._work(self.direct.samples, self.two_pass.samples) - self._work_before
        return min(1, done / max(1, self._work_wanted))

    @staticmethod
    def _work(direct: int, two_pass: int) -> int:
        return direct + _DIRECT_SAMPLES_PER_TWO_PASS * two_pass

    def time_finely(self) -> None:
        self.two_pass.most_dispatches_at_once = 1

    def trace(self, rounds: Sequence[int], into: Histogram, cells: Slice = ALL_CELLS) -> None:
        if self._undrained and self._undrained.into is not into:
            self.drain()
        into.begin_adding(self.config.counters)
        two_pass_cells = self._samples.two_pass_cells * len(self.config.first_segments)
        per_pass = self._work(self._samples.direct_cells, two_pass_cells) // cells.of
        self._work_before = self._work(self.direct.samples, self.two_pass.samples)
        self._work_wanted = per_pass * PASSES_PER_ROUND * len(rounds)
        for first in range(0, len(rounds), MOST_ROUNDS_AT_ONCE):
            table = along_a_curve(shifts(rounds[first : first + MOST_ROUNDS_AT_ONCE]))
            self._stream.upload(self._shifts, table)
            self._undrained = Batch(self._shifts.address, len(table), self._key, cells, into)
            self.direct.trace(self._undrained)
            self.two_pass.trace(self._undrained)
        self._stream.finish()

    def drain(self) -> None:
        if self._undrained:
            self.two_pass.drain(self._undrained)
        self._undrained = None
