"""Hands the rounds of one window to its workers, in batches that suit each one's speed."""

import math
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from threading import Lock

from vkbrot.errors import WorkerError
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.schedule.exchange import TuningExchange
from vkbrot.schedule.protocol import BATCH_SECONDS, GivenUpError, Report, Worker, WorkItem
from vkbrot.stopping import Stop

_FIRST_BATCH_SECONDS = 0.3  # Short, because the rate is a guess from the job before.
_MOST_STRETCH = 1.5  # Of the last batch, since one more would wait again for its longest orbits.
_MOST_GROWTH = 256  # Of a worker's batches, from one to the next.


@dataclass
class Pace:
    """What is known of the workers in one window of one job."""

    rounds_per_second: dict[Worker, float] = field(default_factory=dict)
    last_batch: dict[Worker, int] = field(default_factory=dict)
    reports: dict[Worker, Report] = field(default_factory=dict)  # The latest.
    batches: Counter[Worker] = field(default_factory=Counter)
    # The rates in jobs before that differed only in its view or its seed, as frames do.
    likely_rounds_per_second: dict[Worker, float] = field(default_factory=dict)


class RoundQueue:
    """The rounds up to one checkpoint."""

    def __init__(
        self, work: WorkItem, seconds: float, pace: Pace, exchange: TuningExchange, stop: Stop
    ) -> None:
        self._work, self._seconds, self._pace, self._stop = work, seconds, pace, stop
        self._exchange = exchange
        self._left = work.rounds.numbers()
        self._lock = Lock()
        self._is_closed = False
        self._traced = 0
        self._elapsed = 0.0  # The tracing time of the worker that is furthest on.
        self._in_hand: dict[Worker, tuple[int, float]] = {}  # Its rounds, and its time before them.
        self.worker_count = 1
        self.partials: list[Partial] = []

    @property
    def is_open(self) -> bool:
        return len(self._left) > 0 and not self._is_closed and not self._stop.is_asked

    def so_far(self) -> tuple[float, float]:
        """Returns the rounds traced and their seconds, including the unfinished batches."""
        with self._lock:
            rounds, seconds = float(self._traced), self._elapsed
            for worker, (in_hand, before) in self._in_hand.items():
                underway = worker.underway
                rounds += in_hand * underway.fraction
                seconds = max(seconds, before + underway.seconds)
        return rounds, seconds

    def close(self) -> None:
        self._is_closed = True

    def keep_busy(self, worker: Worker) -> None:
        """Runs on a thread for each worker."""
        try:
            with suppress(GivenUpError):
                self._trace_batches(worker)
        except Exception as error:
            self._exchange.resign(worker, self._work.recipe)
            if not isinstance(error, WorkerError):
                self.close()
            with suppress(WorkerError):
                self._collect(worker)
            raise
        self._collect(worker)

    def _trace_batches(self, worker: Worker) -> None:
        elapsed = self._elapsed
        while rounds := self._take(worker, self._seconds - elapsed):
            ahead = self._seconds_ahead(worker, len(rounds), elapsed)
            item = replace(self._work, rounds=rounds, seconds_ahead=ahead)
            with self._lock:
                self._in_hand[worker] = len(rounds), elapsed
            report = worker.trace(self._exchange.with_tuning(worker, item))
            self._exchange.hear(worker, item.recipe, report.learned_tuning)
            elapsed += report.seconds
            with self._lock:
                rate = len(rounds) / max(report.seconds, 1e-9)
                self._pace.rounds_per_second[worker] = rate
                self._pace.likely_rounds_per_second[worker] = rate
                self._pace.last_batch[worker] = len(rounds)
                self._pace.reports[worker] = report
                self._pace.batches[worker] += 1
                self._traced += self._in_hand.pop(worker)[0]
                self._elapsed = max(self._elapsed, elapsed)
            if report.wants_checkpoint:
                self.close()
            # Less than half a round, or a scrap of a batch, is not worth starting.
            scrap = max(report.seconds / len(rounds) / 2, min(self._seconds, BATCH_SECONDS) / 50)
            if self._seconds - elapsed < scrap:
                return

    def _take(self, worker: Worker, seconds_left: float) -> Rounds:
        with self._lock:
            if not self.is_open:
                return Rounds()
            count, rates = 1, self._pace.rounds_per_second
            if worker in rates:
                in_time = round(rates[worker] * min(BATCH_SECONDS, seconds_left))
                if len(self._left) <= _MOST_STRETCH * in_time and seconds_left > 2 * BATCH_SECONDS:
                    in_time = len(self._left)
                fair = math.ceil(len(self._left) * rates[worker] / sum(rates.values()))
                count = max(1, min(in_time, fair, _MOST_GROWTH * self._pace.last_batch[worker]))
            elif worker in (likely := self._pace.likely_rounds_per_second):
                in_time = int(likely[worker] * min(_FIRST_BATCH_SECONDS, seconds_left / 10))
                count = max(1, min(in_time, len(self._left) // self.worker_count))
            batch, self._left = self._left[:count], self._left[count:]
        return Rounds.of(batch)

    def _seconds_ahead(self, worker: Worker, in_hand: int, elapsed: float) -> float:
        """Estimates how much longer the job will take, or returns 0 if it is too early to say."""
        if self._work.seconds_ahead:
            return max(self._work.seconds_ahead - elapsed, 1e-3)
        with self._lock:
            rates, last = self._pace.rounds_per_second, self._pace.reports.get(worker)
            if not len(self._left):
                return BATCH_SECONDS
            is_warm = self._pace.batches[worker] > 1  # The first may have waited for a compiler.
            is_telling = is_warm and last and last.seconds > BATCH_SECONDS / 4
            return (len(self._left) + in_hand) / sum(rates.values()) if is_telling else 0.0

    def _collect(self, worker: Worker) -> None:
        if partial := worker.collect():
            self.partials.append(partial)
