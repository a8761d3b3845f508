"""Hands work to workers, on this machine or on a cluster, and collects their counts."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count
from threading import Lock
from typing import Any, Self

from vkbrot.develop.device.choice import Engines
from vkbrot.film.partial import Partial
from vkbrot.parallel import MOST_THREADS
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.schedule.exchange import TuningExchange
from vkbrot.schedule.protocol import BATCH_SECONDS, Executor, GivenUpError, Worker, WorkItem
from vkbrot.schedule.queue import Pace, RoundQueue
from vkbrot.schedule.roster import Candidates, Roster
from vkbrot.schedule.settings import Settings
from vkbrot.stopping import Stop, StoppedError
from vkbrot.trace.plan import Plan, uniform_plan
from vkbrot.trace.windows import memory_for

_POLL_SECONDS = 0.1


class Scheduler:
    """Shares work among workers. It starts them only when a job has something to trace."""

    def __init__(
        self, settings: Settings, stop: Stop, start: Callable[[Settings, Stop], Executor]
    ) -> None:
        self.settings, self.stop = settings, stop
        self.cannot_start = False
        self.has_several_jobs = False
        self.workers_seen = 0  # At the last look.
        self.overrunning: set[str] = set()  # The scenes that need more than their `time`.
        self.roster, self.exchange = Roster(stop), TuningExchange()
        self.engines = Engines(settings.devices)
        self._start = start
        self._executor: Executor | None = None
        self._starting = Lock()
        self._threads = ThreadPoolExecutor(MOST_THREADS)
        self._likely_rates: dict[object, dict[Worker, float]] = {}
        self._plans_made = count()
        # The jobs of a sweep over seeds have one plan, and the first to need it makes it.
        self._planning = lru_cache(4)(lambda *x: self._threads.submit(self._ask_a_worker, *x))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown()
        if self._executor:
            self._executor.close()
        self.engines.close()

    @property
    def executor(self) -> Executor:
        with self._starting:
            if not self._executor:
                try:
                    self._executor = self._start(self.settings, self.stop)
                except BaseException:
                    self.cannot_start = True
                    raise
            return self._executor

    def workers(self, recipe: Recipe) -> list[Worker]:
        workers = self.executor.workers(recipe)
        self.workers_seen = len(workers)
        return workers

    def choose_sampler(self, recipe: Recipe) -> str:
        """Takes a zoom's recipe for splitting."""
        sampler: str = self._run_a_pilot("choose_sampler", recipe)
        return sampler

    def plan(self, recipe: Recipe) -> Plan:
        is_uniform = recipe.sampler == "uniform"
        plan: Plan = uniform_plan(recipe) if is_uniform else self._run_a_pilot("plan", recipe)
        return plan

    def _run_a_pilot(self, method: str, recipe: Recipe) -> Any:
        """Runs a pilot without reserving a worker, so one job can plan while another traces."""
        with self._starting:
            planning = self._planning(method, replace(recipe, seed=0))
        while not wait([planning], _POLL_SECONDS).done:
            for worker in self.workers(recipe) if self.stop.is_overdue else ():
                worker.give_up()
        if planning.exception():
            self._planning.cache_clear()
        return planning.result()

    def _ask_a_worker(self, method: str, recipe: Recipe) -> Any:
        while not self.stop.is_asked:
            workers = self.workers(recipe)
            with suppress(GivenUpError):  # Which may have been meant for another job's batch.
                return getattr(workers[next(self._plans_made) % len(workers)], method)(recipe)
        raise StoppedError

    def reserve(self, recipe: Recipe, window: Window) -> AbstractContextManager[Candidates]:
        """Reserves workers for a job with windows of this size."""
        wanted = memory_for(recipe, window)

        def candidates() -> list[Worker]:
            """Leaves out workers that joined after the windows were cut, and are too small."""
            sizes = {worker: worker.memory.for_counts(recipe) for worker in self.workers(recipe)}
            needed = min(wanted, max(sizes.values()))
            return [worker for worker, size in sizes.items() if size >= needed]

        # A quick job of several is not worth sharing, as the next will soon want a worker.
        return self.roster.reserve(candidates, BATCH_SECONDS if self.has_several_jobs else 0)

    def new_pace(self, work: WorkItem) -> Pace:
        recipe = work.recipe
        kind = recipe.formula.step, recipe.layers, recipe.sampler, recipe.precision, work.window
        self._likely_rates = {kind: self._likely_rates.get(kind, {})}
        return Pace(likely_rounds_per_second=self._likely_rates.get(kind, {}))

    def trace(
        self,
        reserved: Candidates,
        work: WorkItem,
        seconds: float,
        pace: Pace,
        on_progress: Callable[[float, float], None],
        deliver: Callable[[Partial], None],
    ) -> None:
        """Traces the lowest of the rounds for about this long, and delivers all that were finished.

        If a worker fails, the others' counts are still delivered before its error is raised.
        `on_progress` is told the rounds and the seconds so far.
        """
        queue = RoundQueue(work, seconds, pace, self.exchange, self.stop)
        running: dict[Worker, Future[None]] = {}
        try:
            while not running or not all(future.done() for future in running.values()):
                for worker in (workers := _now(reserved) if queue.is_open else []):
                    if worker not in running:  # One may join at any time.
                        queue.worker_count = len(workers)
                        running[worker] = self._threads.submit(queue.keep_busy, worker)
                if not running:
                    return
                wait(running.values(), _POLL_SECONDS)
                if self.stop.is_overdue:
                    _give_up(running)
                on_progress(*queue.so_far())
        except BaseException:
            queue.close()
            while wait(running.values(), _POLL_SECONDS).not_done:
                _give_up(running)
            for counts in queue.partials:
                counts.release()
            raise
        if queue.partials:
            deliver(self.executor.total(queue.partials))
        for future in running.values():
            future.result()


def _now(reserved: Candidates) -> list[Worker]:
    """A stop ends the wait for a worker, but what the others have traced is still collected."""
    with suppress(StoppedError):
        return reserved()
    return []


def _give_up(running: dict[Worker, Future[None]]) -> None:
    for worker, future in running.items():
        if not future.done():
            worker.give_up()
