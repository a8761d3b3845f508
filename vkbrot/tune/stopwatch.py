"""Times tunings on a device, in the working histogram of a real render, and checks their counts.

A batch keeps its passes, since speed depends on how many are traced at once. A trial saves its time
by taking only a slice of the cells.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from vkbrot.film.stored import sha256
from vkbrot.gpu.device import Pipeline
from vkbrot.knobs import Tuning
from vkbrot.parallel import in_order
from vkbrot.trace.accumulator import Accumulator
from vkbrot.trace.batch import Slice
from vkbrot.trace.config import KernelConfig, resolve
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.samplers import new_tracer, start_building
from vkbrot.trace.tracer import Seconds, Tracer
from vkbrot.tune.sizes import Run, find_sizes

_PROBES_IN_A_SLICE = 8
_FEWEST_CELLS_IN_A_PROBE = 256
_PROBE_GROWTH = 2  # While it has no counts.
_FEWEST_RUNS_IN_A_SLICE, _LONGEST_RUN = 16, 1024


class WrongCountsError(Exception):
    """A candidate's counts are not the default's."""


class Timing(NamedTuple):
    """In the device's seconds, as if the slice were part of a whole batch."""

    direct: float
    two_pass: float
    is_cut_short: bool = False  # Then the histogram is empty, and these are lower bounds.

    @classmethod
    def of(cls, seconds: Seconds, cells: Slice) -> "Timing":
        """A whole batch would wait for its last orbits only once."""
        return cls(seconds.direct, seconds.busy + seconds.wait / cells.of)

    @property
    def total(self) -> float:
        return self.direct + self.two_pass


class _TooSlowError(Exception):
    pass


class Stopwatch:
    def __init__(
        self, accumulator: Accumulator, default: Tuning, tuning_seconds: float, batch_seconds: float
    ) -> None:
        """`batch_seconds` are those of a real render."""
        self._accumulator, self.default = accumulator, default
        self._samples, self._stream = accumulator.samples, accumulator.samples.context.stream
        self.warm_up(default)
        self.sizes = find_sizes(self._time_the_default, tuning_seconds, batch_seconds)
        for probe in self._probes():
            self.probe_seconds = self.time(default, *probe).total
            self._probe, self._checksum = probe, self.histogram.checksum()
            if self.can_check:
                break

    @property
    def can_check(self) -> bool:
        """Whether the probe has counts. One without any would pass most wrong candidates."""
        return self._checksum != 0

    def _probes(self) -> Iterator[tuple[range, Slice]]:
        """A small part of a trial, and then ever larger ones, up to a lap of the race."""
        sizes = self.sizes
        thinnest = _PROBES_IN_A_SLICE * sizes.slices
        parts = max(1, min(thinnest, self._samples.two_pass_cells // _FEWEST_CELLS_IN_A_PROBE))
        parts = max(parts, thinnest // sizes.rounds)
        rounds = max(1, sizes.rounds * parts // thinnest)
        while parts > sizes.race_slices:
            yield range(rounds), Slice(0, parts)
            parts //= _PROBE_GROWTH
        while rounds < sizes.rounds:
            yield range(rounds), Slice(0, sizes.race_slices)
            rounds *= _PROBE_GROWTH
        yield range(sizes.rounds), Slice(0, sizes.race_slices)

    @property
    def histogram(self) -> Histogram:
        return self._accumulator.borrow_working_histogram()

    def config(self, tuning: Tuning) -> KernelConfig:
        return resolve(self._samples.program, self._samples.canvas.window, tuning)

    def build(self, tuning: Tuning) -> tuple[Pipeline, ...]:
        return start_building(self._samples.program, self.config(tuning))

    def warm_up(self, tuning: Tuning) -> None:
        """lavapipe compiles a kernel at its first use, and counts that as the device's time."""
        self.time(tuning, range(1), Slice(0, 2**20))

    def check(self, tuning: Tuning, most_seconds: float) -> Timing:
        """Traces a thin, fixed slice. Raises WrongCountsError unless it matches the default's."""
        if self._samples.context.adapter.is_cpu:
            self.warm_up(tuning)
        timing = self.time(tuning, *self._probe, most_seconds=most_seconds)
        if not timing.is_cut_short and self.histogram.checksum() != self._checksum:
            raise WrongCountsError("its counts have another checksum")
        return timing

    def time(
        self, tuning: Tuning, rounds: Sequence[int], cells: Slice, most_seconds: float = math.inf
    ) -> Timing:
        """Leaves just this slice's counts in the working histogram."""
        seconds, is_cut_short = self._run(tuning, rounds, cells, most_seconds)
        return Timing.of(seconds, cells)._replace(is_cut_short=is_cut_short)

    def _run(
        self, tuning: Tuning, rounds: Sequence[int], cells: Slice, most_seconds: float = math.inf
    ) -> tuple[Seconds, bool]:
        """Also tells whether it was cut short."""
        histogram = self.histogram
        if not histogram.is_empty:
            histogram.clear()
        with new_tracer(self._samples, self.config(tuning), self._accumulator.seed) as tracer:
            if cells.of > 1:
                tracer.time_finely()
            try:
                with self._limiting(tracer, cells, most_seconds):
                    tracer.trace(rounds, histogram, self._in_runs(cells))
                    tracer.drain()
            except _TooSlowError:
                histogram.clear()
                return tracer.times, True
        return tracer.times, False

    def _in_runs(self, cells: Slice) -> Slice:
        """Trapped orbits of neighbouring cells queue for the same counters, so a slice needs runs.

        Other scenes do without: single cells make slices that are more alike.
        """
        if not self._samples.program.recipe.has_trapped_layer:
            return cells
        longest = self._samples.two_pass_cells // cells.of // _FEWEST_RUNS_IN_A_SLICE
        return cells._replace(run=1 << (min(max(1, longest), _LONGEST_RUN).bit_length() - 1))

    def digest(self) -> bytes:
        """Of the working histogram."""
        read, pieces = self.histogram.read, self._samples.canvas.window.pieces()
        return hashlib.sha256(b"".join(in_order(lambda x: sha256(read(x)), pieces))).digest()

    @contextmanager
    def _limiting(self, tracer: Tracer, cells: Slice, most_seconds: float) -> Iterator[None]:
        outer = self._stream.check_in

        def check_in() -> None:
            outer()
            if Timing.of(tracer.times, cells).total > most_seconds:
                raise _TooSlowError

        with self._stream.checking_in(check_in):
            yield

    def _time_the_default(self, rounds: int, parts: int) -> Run:
        seconds, _ = self._run(self.default, range(rounds), Slice(0, parts))
        return Run(seconds, has_counts=self.histogram.checksum() != 0)
