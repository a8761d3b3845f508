"""Gathers a window's counts on a device, batch by batch, until they are handed on to be saved.

Batches are traced into a working histogram, and now and then moved on to a second one, where they
are secure. So a batch can be given up half way, or prove wrong, and the rounds before it are kept.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from vkbrot.errors import DeviceLostError, WorkerError
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.gpu.device import Owner
from vkbrot.knobs import Tuning
from vkbrot.semaphore import WeightedSemaphore
from vkbrot.trace.config import KernelConfig, resolve
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.samplers import new_tracer, start_building
from vkbrot.trace.samples import Samples
from vkbrot.trace.tracer import Tracer, Underway
from vkbrot.trace.windows import memory_for

_LEAST_SECONDS_WORTH_SECURING = 1.0
_TRACING_PER_SECURING = 30  # Securing waits for the longest orbit, which can take seconds.


@dataclass
class _Counted:
    """A histogram, with the rounds that are in it."""

    histogram: Histogram
    owner: ExitStack
    rounds: Rounds = field(default_factory=Rounds)


class Accumulator(Owner):
    def __init__(
        self, samples: Samples, seed: int, config: KernelConfig, memory: WeightedSemaphore
    ) -> None:
        super().__init__()
        self.samples, self.seed, self.config, self._memory = samples, seed, config, memory
        self._stream = samples.context.stream
        self._histogram_bytes = memory_for(samples.canvas.recipe, samples.canvas.window)
        self._tracer: Tracer | None = None
        self._working: _Counted | None = None
        self._secured: _Counted | None = None
        self._batch_started: float | None = None
        self._seconds = 0.0  # Of tracing, since the last hand-over.
        self._unsecured_seconds = self._securing_seconds = 0.0
        self._owned.callback(self.drop_secured)
        self._owned.callback(self.drop_unsecured)

    def trace(self, rounds: Sequence[int]) -> float:
        """Traces a batch, and gives its seconds."""
        self._require_new(rounds)
        worth = max(_LEAST_SECONDS_WORTH_SECURING, _TRACING_PER_SECURING * self._securing_seconds)
        if self._unsecured_seconds >= worth:
            self.secure()
        pipelines = start_building(self.samples.program, self.config)
        working = self._working = self._working or self._new_histogram()
        working.histogram.begin_adding(self.config.counters)
        self._tracer = self._tracer or new_tracer(self.samples, self.config, self.seed)
        for pipeline in pipelines:
            pipeline.wait_until_built(self._stream.check_in)
        self._batch_started = started = time.perf_counter()
        try:
            self._tracer.trace(rounds, working.histogram)
        finally:
            self._batch_started = None
        seconds = time.perf_counter() - started
        working.rounds |= Rounds.of(rounds)
        self._seconds += seconds
        self._unsecured_seconds += seconds
        return seconds

    @property
    def underway(self) -> Underway:
        """Tells how far `trace` has come. Any thread may ask."""
        if (started := self._batch_started) and (tracer := self._tracer):
            return Underway(tracer.fraction_traced, time.perf_counter() - started)
        return Underway()

    def retune(self, tuning: Tuning) -> None:
        """Sets the tuning for the next batch. The cells and the counts stay as they are."""
        config = resolve(self.samples.program, self.samples.canvas.window, tuning)
        if config.counters != self.config.counters and not self.secure():
            raise ValueError("with one histogram, the counters' format cannot change")
        self._drain()
        self._close_tracer()
        self.config = config

    def secure(self) -> bool:
        """Moves the rounds so far to the second histogram. Tells whether there is memory for it."""
        if not self._working or not self._working.rounds:
            return True
        if not (secured := self._second_histogram()):
            return False
        started = time.perf_counter()
        self._drain()
        self._absorb()
        secured.rounds, self._working.rounds = secured.rounds | self._working.rounds, Rounds()
        self._unsecured_seconds, self._securing_seconds = 0.0, time.perf_counter() - started
        return True

    def hand_over(self) -> Partial | None:
        """Returns all the rounds so far, in a histogram that the caller now owns."""
        if self._secured and self._secured.rounds:
            self.secure()
            counted, self._secured = self._secured, None
        elif self._working and self._working.rounds:
            self._drain()
            counted, self._working = self._working, None
        else:
            return None
        seconds, self._seconds, self._unsecured_seconds = self._seconds, 0.0, 0.0
        window, histogram, release = (
            self.samples.canvas.window,
            counted.histogram,
            counted.owner.close,
        )
        return Partial(
            window, counted.rounds, seconds, histogram.read, release, histogram=histogram
        )

    def drop_unsecured(self) -> None:
        """Call this when a batch has been given up, or has failed."""
        self._close_tracer()
        if self._working:
            self._working.owner.close()
        self._working = None
        self._seconds, self._unsecured_seconds = self._seconds - self._unsecured_seconds, 0.0

    def drop_secured(self) -> None:
        self._stream.abandon()
        if self._secured:
            self._secured.owner.close()
        self._secured, self._seconds = None, self._unsecured_seconds

    @contextmanager
    def scratch_histogram(self) -> Iterator[Histogram]:
        """Lends the working histogram's memory, for counts that are thrown away. `secure` first."""
        assert not (self._working and self._working.rounds)
        self.drop_unsecured()
        with (scratch := self._new_histogram()).owner:
            scratch.owner.callback(self._stream.abandon)
            yield scratch.histogram

    def _require_new(self, rounds: Sequence[int]) -> None:
        held = (x.rounds for x in (self._working, self._secured) if x)
        if any(Rounds.of(rounds) & some for some in held):
            self.drop_unsecured()
            self.drop_secured()
            raise WorkerError("A worker was given rounds that it had already traced.")

    def _absorb(self) -> None:
        assert self._working and self._secured
        try:
            self._secured.histogram.absorb(self._working.histogram)
        except Exception as error:  # Neither holds whole rounds now.
            self.drop_unsecured()
            self.drop_secured()
            raise DeviceLostError(str(error)) from error

    def _drain(self) -> None:
        started = time.perf_counter()
        if self._tracer:
            self._tracer.drain()
        self._seconds += time.perf_counter() - started

    def _close_tracer(self) -> None:
        self._stream.abandon()
        if self._tracer:
            self._tracer.close()
        self._tracer = None

    def _second_histogram(self) -> _Counted | None:
        if not self._secured and self._memory.try_acquire(self._histogram_bytes):
            self._secured = self._allocate()
        return self._secured

    def _new_histogram(self) -> _Counted:
        self._memory.acquire(self._histogram_bytes, self._stream.check_in)
        return self._allocate()

    def _allocate(self) -> _Counted:
        samples = self.samples
        with ExitStack() as owner:
            owner.callback(self._memory.release, self._histogram_bytes)
            histogram = Histogram(samples.context, samples.canvas, samples.program.schedule)
            return _Counted(owner.enter_context(histogram), owner.pop_all())
