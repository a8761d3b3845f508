"""Hands work to workers, on this machine or on a cluster, and collects their counts."""

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec
from threading import Lock
from typing import Self

from vkbrot.errors import InputError, WorkerError
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.jobs.local import LocalExecutor
from vkbrot.jobs.settings import Settings
from vkbrot.jobs.work import BATCH_SECONDS, Executor, GivenUpError, Report, Worker, WorkItem
from vkbrot.scene.recipe import Recipe
from vkbrot.stopping import Stop, StoppedError
from vkbrot.trace.plan import Plan, uniform_plan
from vkbrot.trace.windows import memory_for

_POLL_SECONDS = 0.1
_FIRST_BATCH_SECONDS = 0.3  # Short, because the rate is a guess from the job before.
_MOST_GROWTH = 256  # Of a worker's batches, from one to the next.
_SWITCH_SECONDS = 0.0002
_MOST_WORKERS = 4096


@dataclass
class Pace:
    """What is known of the workers in one window of one job."""

    rounds_per_second: dict[Worker, float] = field(default_factory=dict)
    last_batch: dict[Worker, int] = field(default_factory=dict)
    reports: dict[Worker, Report] = field(default_factory=dict)  # The latest.
    batches: Counter[Worker] = field(default_factory=Counter)
    # The rates in a job before that differed only in its view or its seed, as frames do.
    likely_rounds_per_second: dict[Worker, float] = field(default_factory=dict)


class Scheduler:
    """Jobs take turns at it. It starts its workers only when one has something to trace."""

    def __init__(self, settings: Settings, stop: Stop) -> None:
        self.settings, self.stop = settings, stop
        self.cannot_start = False
        self._executor: Executor | None = None
        self._starting, self._turn = Lock(), Lock()
        self._threads = ThreadPoolExecutor(_MOST_WORKERS)
        self._latest_pace: dict[object, Pace] = {}
        # The jobs of a sweep over seeds have one plan, and the first to need it makes it.
        self._planning = lru_cache(2)(lambda recipe: self._threads.submit(self._plan, recipe))

    def __enter__(self) -> Self:
        # Each Vulkan call lets go of the GIL, and may wait this long to get it back.
        self._switch_interval = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        return self

    def __exit__(self, *_: object) -> None:
        sys.setswitchinterval(self._switch_interval)
        self._threads.shutdown()
        if self._executor:
            self._executor.close()

    @property
    def executor(self) -> Executor:
        with self._starting:
            if not self._executor:
                try:
                    self._executor = self._start()
                except BaseException:
                    self.cannot_start = True
                    raise
            return self._executor

    def _start(self) -> Executor:
        if not self.settings.cluster:
            return LocalExecutor(self.settings)
        if not find_spec("distributed"):
            raise InputError("--cluster needs an extra. Install vkbrot[cluster].")
        from vkbrot.jobs.cluster import ClusterExecutor

        return ClusterExecutor(self.settings, self.stop)

    def plan(self, recipe: Recipe) -> Plan:
        """It needs no turn, so one job plans while another traces."""
        if recipe.sampler == "uniform":
            return uniform_plan(recipe)
        with self._starting:
            planning = self._planning(replace(recipe, seed=0))
        while not wait([planning], _POLL_SECONDS).done:
            if self.stop.is_overdue:
                self.executor.workers(recipe)[0].give_up()
        if planning.exception():
            self._planning.cache_clear()
        return planning.result()

    def _plan(self, recipe: Recipe) -> Plan:
        while not self.stop.is_asked:
            with suppress(GivenUpError):  # Which may have been meant for another job's batch.
                return self.executor.workers(recipe)[0].plan(recipe)
        raise StoppedError

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._turn:
            yield

    def new_pace(self, work: WorkItem) -> Pace:
        recipe = work.recipe
        kind = recipe.formula.step, recipe.layers, recipe.sampler, recipe.precision, work.window
        before = self._latest_pace.get(kind, Pace())
        self._latest_pace = {kind: Pace(likely_rounds_per_second=before.rounds_per_second)}
        return self._latest_pace[kind]

    def trace(
        self,
        work: WorkItem,
        seconds: float,
        pace: Pace,
        on_progress: Callable[[int, float], None],
        deliver: Callable[[Partial], None],
    ) -> None:
        """Traces the lowest of the rounds for about this long, and delivers all that were finished.

        If a worker fails, the others' counts are still delivered before its error is raised.
        `on_progress` is told the rounds and the seconds so far.
        """
        queue = _RoundQueue(work, seconds, pace, self.stop)
        running: dict[Worker, Future[None]] = {}
        try:
            while not running or not all(future.done() for future in running.values()):
                for worker in self._workers_for(work) if queue.is_open else ():
                    if worker not in running:  # One may join at any time.
                        running[worker] = self._threads.submit(queue.keep_busy, worker)
                if not running:
                    return
                wait(running.values(), _POLL_SECONDS)
                if self.stop.is_overdue:
                    _give_up(running)
                on_progress(queue.traced, queue.elapsed)
        except BaseException:
            queue.close()
            while wait(running.values(), _POLL_SECONDS).not_done:
                _give_up(running)
            for partial in queue.partials:
                partial.release()
            raise
        if queue.partials:
            deliver(Partial.side_by_side(queue.partials))
        for future in running.values():
            future.result()

    def _workers_for(self, work: WorkItem) -> list[Worker]:
        """One that joined after the windows were cut may be too small for them."""
        sizes = {x: x.memory.for_counts(work.recipe) for x in self.executor.workers(work.recipe)}
        needed = min(memory_for(work.recipe, work.window), max(sizes.values()))
        return [worker for worker, size in sizes.items() if size >= needed]


def _give_up(running: dict[Worker, Future[None]]) -> None:
    for worker, future in running.items():
        if not future.done():
            worker.give_up()


class _RoundQueue:
    """The rounds up to one checkpoint, handed out in batches that suit each worker's speed."""

    def __init__(self, work: WorkItem, seconds: float, pace: Pace, stop: Stop) -> None:
        self._work, self._seconds, self._pace, self._stop = work, seconds, pace, stop
        self._left = work.rounds.numbers()
        self._lock = Lock()
        self._is_closed = False
        self.traced = 0
        self.elapsed = 0.0  # The tracing time of the worker that is furthest on.
        self.partials: list[Partial] = []

    @property
    def is_open(self) -> bool:
        return len(self._left) > 0 and not self._is_closed and not self._stop.is_asked

    def close(self) -> None:
        self._is_closed = True

    def keep_busy(self, worker: Worker) -> None:
        """Runs on a thread for each worker."""
        try:
            with suppress(GivenUpError):
                self._trace_batches(worker)
        except Exception as error:
            if not isinstance(error, WorkerError):
                self.close()
            with suppress(WorkerError):
                self._collect(worker)
            raise
        self._collect(worker)

    def _trace_batches(self, worker: Worker) -> None:
        elapsed = self.elapsed
        while rounds := self._take(worker, self._seconds - elapsed):
            ahead = self._seconds_ahead(worker, len(rounds), elapsed)
            report = worker.trace(replace(self._work, rounds=rounds, seconds_ahead=ahead))
            elapsed += report.seconds
            with self._lock:
                self._pace.rounds_per_second[worker] = len(rounds) / max(report.seconds, 1e-9)
                self._pace.last_batch[worker] = len(rounds)
                self._pace.reports[worker] = report
                self._pace.batches[worker] += 1
                self.traced += len(rounds)
                self.elapsed = max(self.elapsed, elapsed)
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
                if not 0 < self._work.seconds_ahead < self.elapsed + BATCH_SECONDS:
                    in_time = self._pace.reports[worker].wanted_rounds or in_time
                fair = math.ceil(len(self._left) * rates[worker] / sum(rates.values()))
                count = max(1, min(in_time, fair, _MOST_GROWTH * self._pace.last_batch[worker]))
            elif worker in (likely := self._pace.likely_rounds_per_second):
                in_time = int(likely[worker] * min(_FIRST_BATCH_SECONDS, seconds_left / 10))
                count = max(1, min(in_time, len(self._left) // len(likely)))
            batch, self._left = self._left[:count], self._left[count:]
        return Rounds.of(batch)

    def _seconds_ahead(self, worker: Worker, in_hand: int, elapsed: float) -> float:
        """How much longer the job should take. A job's first, small batches cannot tell."""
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
