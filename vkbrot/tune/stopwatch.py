"""Times tunings on a device, and checks their counts.

A batch keeps its passes, since speed depends on how many are traced at once. A trial saves its time
by taking only a slice of the cells.
"""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from vkbrot.errors import InputError
from vkbrot.film.stored import sha256
from vkbrot.gpu.device import Pipeline
from vkbrot.knobs import Tuning
from vkbrot.parallel import in_order
from vkbrot.trace.batch import Slice
from vkbrot.trace.config import KernelConfig, resolve
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.samplers import new_tracer, start_building
from vkbrot.trace.samples import Samples
from vkbrot.trace.tracer import Seconds
from vkbrot.tune.sizes import Measurement, find_sizes
from vkbrot.tune.space import Space, space_of

_CHECKS_IN_A_TRIAL = 8  # A check traces so much less than a trial, unless that gives no counts.
_FEWEST_CELLS_IN_A_CHECK = 256
_MOST_CANDIDATES_AHEAD, _SECONDS_AHEAD = 4, 0.6
_FEWEST_RUNS_IN_A_SLICE, _LONGEST_RUN = 16, 1024


class WrongCountsError(Exception):
    """A candidate's counts are not the default's."""


class Timing(NamedTuple):
    """A slice's time on the device, as if it were part of a whole batch."""

    direct: float
    two_pass: float
    is_cut_short: bool = False  # Then these are lower bounds.

    @classmethod
    def of(cls, seconds: Seconds, slices: int) -> "Timing":
        """A whole batch would wait for its last orbits only once."""
        return cls(seconds.direct, seconds.busy + seconds.wait / slices)

    @property
    def total(self) -> float:
        return self.direct + self.two_pass


class _TooSlowError(Exception):
    pass


class Stopwatch:
    """All that a tuner does on a device. It traces into `histogram`, and no film gets the counts.

    `batch_seconds` are those of a render. `check_in` is called often, and may raise to give up.
    """

    def __init__(
        self,
        samples: Samples,
        histogram: Histogram,
        pinned: Tuning,
        tuning_seconds: float,
        batch_seconds: float,
        check_in: Callable[[], None] = lambda: None,
    ) -> None:
        self._samples, self._histogram, self._check_in = samples, histogram, check_in
        self.adapter, self.recipe = samples.context.adapter, samples.program.recipe
        self.pinned = pinned
        self.default = self.resolved({})
        self.build_seconds = 0.0  # The longest that a warm-up has taken.
        self.warm_up(self.default)
        self.sizes = find_sizes(self._measure_the_default, tuning_seconds, batch_seconds)
        for work in self._work_to_check_on():
            self.check_seconds = self._time(self.default, *work).total
            self._checked_work, self._checksum = work, histogram.checksum()
            if self.can_check:
                break

    @property
    def can_check(self) -> bool:
        """Tells whether the check has any counts. Without them, most wrong candidates pass."""
        return self._checksum != 0

    @property
    def candidates_ahead(self) -> int:
        """Returns how many to build while another is timed. On a CPU that would skew the timing."""
        fitting = round(_SECONDS_AHEAD / self.sizes.trial_seconds)
        return 0 if self.adapter.is_cpu else min(fitting, _MOST_CANDIDATES_AHEAD)

    @property
    def samples_in_a_trial(self) -> float:
        return self.sizes.rounds * self.recipe.samples_per_round / self.sizes.slices

    def space(self, asked: Space | None) -> Space:
        return space_of(self._samples, self._config(self.default), asked, self.pinned)

    def resolved(self, tuning: Tuning) -> dict[str, int]:
        """Returns the values that the kernels get. The pinned ones win."""
        return self._config({**tuning, **self.pinned}).tuning

    def build(self, tuning: Tuning) -> tuple[Pipeline, ...]:
        try:
            return start_building(self._samples.program, self._config(tuning))
        except (InputError, RuntimeError):  # Its trial will meet the fault again, if it is its own.
            return ()

    def warm_up(self, tuning: Tuning) -> None:
        """lavapipe compiles a kernel at its first use, and counts that as the device's time."""
        started = time.perf_counter()
        self._time(tuning, 1, 2**20)
        self.build_seconds = max(self.build_seconds, time.perf_counter() - started)

    def check(self, tuning: Tuning, most_seconds: float = math.inf) -> Timing:
        """Traces a thin, fixed slice. Raises WrongCountsError unless it matches the default's."""
        if self.adapter.is_cpu:
            self.warm_up(tuning)
        timing = self._time(tuning, *self._checked_work, most_seconds)
        if not timing.is_cut_short and self._histogram.checksum() != self._checksum:
            raise WrongCountsError("its counts have another checksum")
        return timing

    def time_trial(self, tuning: Tuning, most_seconds: float = math.inf) -> Timing:
        return self._time(tuning, self.sizes.rounds, self.sizes.slices, most_seconds)

    def lap_rate(self, tuning: Tuning) -> float:
        """Traces a lap of the race, and gives its samples a second."""
        rounds, slices = self.sizes.rounds, self.sizes.race_slices
        seconds = self._time(tuning, rounds, slices).total
        return rounds * self.recipe.samples_per_round / slices / max(seconds, 1e-9)

    def digest(self) -> bytes:
        """Hashes the counts that were traced last."""
        read, pieces = self._histogram.read, self._samples.canvas.window.pieces()
        return hashlib.sha256(b"".join(in_order(lambda x: sha256(read(x)), pieces))).digest()

    def _config(self, tuning: Tuning) -> KernelConfig:
        return resolve(self._samples.program, self._samples.canvas.window, tuning)

    def _work_to_check_on(self) -> Iterator[tuple[int, int]]:
        """Yields rounds and slices: a small part of a trial, then ever more, up to a lap."""
        sizes = self.sizes
        thinnest = _CHECKS_IN_A_TRIAL * sizes.slices
        slices = max(1, min(thinnest, self._samples.two_pass_cells // _FEWEST_CELLS_IN_A_CHECK))
        slices = max(slices, thinnest // sizes.rounds)
        rounds = max(1, sizes.rounds * slices // thinnest)
        while slices > sizes.race_slices:
            yield rounds, slices
            slices //= 2
        while rounds < sizes.rounds:
            yield rounds, sizes.race_slices
            rounds *= 2
        yield sizes.rounds, sizes.race_slices

    def _measure_the_default(self, rounds: int, slices: int) -> Measurement:
        seconds, _ = self._run(self.default, rounds, slices)
        return Measurement(seconds, has_counts=self._histogram.checksum() != 0)

    def _time(self, tuning: Tuning, rounds: int, slices: int, most: float = math.inf) -> Timing:
        seconds, is_cut_short = self._run(tuning, rounds, slices, most)
        return Timing.of(seconds, slices)._replace(is_cut_short=is_cut_short)

    def _run(
        self, tuning: Tuning, rounds: int, slices: int, most_seconds: float = math.inf
    ) -> tuple[Seconds, bool]:
        """Traces the first rounds on the first of so many slices. Tells if it was cut short."""
        stream = self._samples.context.stream
        outer_check_in = stream.check_in

        def check_in() -> None:
            outer_check_in()
            self._check_in()
            if Timing.of(tracer.times, slices).total > most_seconds:
                raise _TooSlowError

        if not self._histogram.is_empty:
            self._histogram.clear()
        with new_tracer(self._samples, self._config(tuning), self.recipe.seed) as tracer:
            if slices > 1:
                tracer.time_finely()
            try:
                with stream.checking_in(check_in):
                    tracer.trace(range(rounds), self._histogram, self._in_runs(Slice(0, slices)))
                    tracer.drain()
            except _TooSlowError:
                return tracer.times, True
            finally:
                stream.abandon()
        return tracer.times, False

    def _in_runs(self, cells: Slice) -> Slice:
        """Trapped orbits of neighbouring cells queue for the same counters, so a slice needs runs.

        Other scenes do without: single cells make slices that are more alike.
        """
        if not self._samples.program.recipe.has_trapped_layer:
            return cells
        longest = self._samples.two_pass_cells // cells.of // _FEWEST_RUNS_IN_A_SLICE
        return cells._replace(run=1 << (min(max(1, longest), _LONGEST_RUN).bit_length() - 1))
