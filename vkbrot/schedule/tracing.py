"""The tracing of one film: its windows and plan, then rounds and checkpoints until it is whole."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from vkbrot.errors import Interrupted, VkbrotError, WorkerError
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import as_room_allows
from vkbrot.progress import log, of_job
from vkbrot.replacing import Conflict
from vkbrot.scene.model import Scene
from vkbrot.scene.units import show_count
from vkbrot.scene.window import Window
from vkbrot.schedule.budget import Target, next_target, rounds_of_shard
from vkbrot.schedule.protocol import WorkItem
from vkbrot.schedule.queue import Pace
from vkbrot.schedule.roster import Candidates, Roster
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.writer import NO_SPARING, FilmWriter, Sparing
from vkbrot.stopping import StoppedError
from vkbrot.trace.plan import Plan
from vkbrot.trace.samplers import stored_plan
from vkbrot.trace.windows import split_into_windows

T = TypeVar("T")

_RETRIES = 3  # In a row, with no checkpoint between them.
_TRACING_PER_SAVING = 30
_QUICK_SAVE_SECONDS = 1.0
_SECONDS_FOR_WINDOWS_TO_START = 0.2
_SECONDS_TO_KNOW_THE_PACE, _OVERRUN_WORTH_TELLING = 2.0, 1.25


class Traced(NamedTuple):
    film: StoredFilm
    samples: int = 0  # Those that this run traced,
    seconds: float = 0.0  # and how long that took.
    devices: tuple[str, ...] = ()
    drivers: tuple[str, ...] = ()
    tunings: tuple[dict[str, int], ...] = ()


def trace_into(
    film: StoredFilm,
    conflict: Conflict | None,
    scene: Scene,
    scheduler: Scheduler,
    most_seconds: float = math.inf,
    sparing: Sparing = NO_SPARING,
) -> Traced:
    """Adds the rounds that the film lacks, or as many as `most_seconds` of tracing give.

    With `sparing`, the film may be a HeldFilm or a FilmInMemory, which the caller must put to use.
    """
    progress = of_job(scene.name, scheduler.settings.progress)
    saving = scheduler.stop.cancelling(progress, only_if_urgent=True)
    with FilmWriter(film, conflict, saving, _RETRIES, sparing) as writer:
        try:
            return _Tracing(scene, writer, scheduler, most_seconds).run()
        except BaseException:
            with suppress(VkbrotError):  # The first failure is the one to raise.
                writer.write_what_was_spared()
            raise


class _Tracing:
    def __init__(
        self, scene: Scene, writer: FilmWriter, scheduler: Scheduler, most_seconds: float
    ) -> None:
        self._scene, self._writer, self._scheduler = scene, writer, scheduler
        self._settings, self._stop = scheduler.settings, scheduler.stop
        self._progress = of_job(scene.name, self._settings.progress)
        self._recipe = writer.saved.recipe
        self._last_second = writer.saved.seconds + most_seconds
        self._paces: dict[Window, Pace] = {}
        self._unsaved: dict[Window, float] = {}  # The rounds that workers hold.
        self._told = 0.0
        self._failures: list[BaseException] = []  # Of one window, which end the others.

    def run(self) -> Traced:
        before = self._writer.saved
        try:
            if before.is_saved:
                before.verify(self._stop.cancelling(self._progress))
            self._windows = self._split_into_windows()
            self._plan = self._retrying(self._make_plan)
            self._trace_and_save()
        except StoppedError:
            self._writer.finish()
        if self._stop.is_asked:
            self._writer.write_what_was_spared()
            film = self._writer.saved
            raise Interrupted(how_to_go_on(film)) if film.is_saved else StoppedError
        film = self._writer.saved
        rounds = film.ledger.mean_rounds - before.ledger.mean_rounds
        reports = {worker: x for pace in self._paces.values() for worker, x in pace.reports.items()}
        return Traced(
            film,
            samples=round(rounds * self._recipe.samples_per_round),
            seconds=film.seconds - before.seconds,
            devices=tuple(worker.name for worker in reports),
            drivers=tuple(worker.driver for worker in reports),
            tunings=tuple(report.tuning for report in reports.values()),
        )

    def _trace_and_save(self) -> None:
        while self._next_target():  # Again, if some of the last checkpoint was lost.
            with self._scheduler.reserve(self._recipe, self._windows[0]) as workers:
                while target := self._next_target():
                    if len(self._windows) > 1:
                        self._trace_windows(workers, target)
                    else:
                        self._retrying(partial(self._trace, workers, self._windows[0]))
            self._writer.finish()  # The next job traces meanwhile.
        if not self._writer.saved.is_saved and not self._stop.is_asked:
            self._save_a_film_with_no_rounds()

    def _trace_windows(self, workers: Candidates, target: Target) -> None:
        """Gives each window a worker of its own. The last windows share the spare workers."""
        roster = Roster(self._stop)

        def fill(window: Window) -> None:
            try:
                with roster.reserve(workers, _SECONDS_FOR_WINDOWS_TO_START) as own:
                    trace = partial(self._trace, own, window, target, workers)
                    while self._retrying(trace):
                        pass
            except BaseException as error:
                self._failures.append(error)

        unfilled = (x for x in self._windows if self._next_work(x, target) and self._may_go_on)
        list(as_room_allows((partial(fill, x) for x in unfilled), lambda: len(workers()) + 1))
        if self._failures:
            raise self._failures[0]

    def _trace(
        self,
        workers: Candidates,
        window: Window,
        target: Target | None = None,
        of_the_job: Candidates | None = None,
    ) -> bool:
        """Traces a window up to its next checkpoint. Tells whether there was anything to do."""
        target = target or self._next_target()
        if not (target and self._may_go_on and (work := self._next_work(window, target))):
            return False
        if work.window not in self._paces:
            self._paces[work.window] = self._scheduler.new_pace(work)
        share = len(workers()) / len(of_the_job()) if of_the_job else 1

        def deliver(counts: Partial) -> None:
            # Windows that are traced side by side take the same seconds, which must count once.
            counts = replace(counts, seconds=counts.seconds * share)
            self._writer.add(counts, self._scene, target.required_rounds)

        try:
            seconds = min(target.seconds, self._interval())
            tell = partial(self._tell, target, work.window)
            self._scheduler.trace(workers, work, seconds, self._paces[work.window], tell, deliver)
        finally:
            self._unsaved[work.window] = 0
        return True

    def _retrying(self, work: Callable[[], T]) -> T:
        failures, ledger = 0, self._writer.saved.ledger
        while True:
            try:
                return work()
            except WorkerError as error:
                has_progressed = self._writer.finish().ledger != ledger
                failures, ledger = 1 if has_progressed else failures + 1, self._writer.saved.ledger
                if failures > _RETRIES:
                    raise
                log.warning("%s Going on from the last checkpoint.", error)

    def _split_into_windows(self) -> list[Window]:
        workers = self._scheduler.workers(self._recipe)
        memory = min(worker.memory.for_counts(self._recipe) for worker in workers)
        windows = split_into_windows(self._recipe, memory)
        if len(windows) > 1:
            log.info("The picture takes %d windows.", len(windows))
        return windows

    def _make_plan(self) -> Plan:
        stored = self._writer.saved.plan
        plan = (
            self._scheduler.plan(self._recipe)
            if stored is None
            else stored_plan(self._recipe, stored)
        )
        self._writer.plan = plan.as_stored
        return plan

    @property
    def _may_go_on(self) -> bool:
        has_time = self._writer.expected.seconds < self._last_second
        return has_time and not self._stop.is_asked and not self._failures

    def _next_target(self) -> Target | None:
        # Only a saved film tells its noise.
        film = self._writer.finish() if self._scene.noise else self._writer.expected
        if not self._may_go_on:
            return None
        target = next_target(self._scene, film, is_one_window=len(self._windows) == 1)
        return target if target.missing_from(film, self._settings.shard) else None

    def _next_work(self, window: Window, target: Target) -> WorkItem | None:
        film = self._writer.expected
        wanted = rounds_of_shard(target.round_limit, self._settings.shard)
        if not (parts := film.ledger.missing(window, wanted)):
            return None
        tuning = self._settings.tuning_request(self._scene)
        ahead = max(0, (self._scene.time or 0) - film.seconds)
        return WorkItem(self._recipe, self._plan, parts[0].window, parts[0].rounds, tuning, ahead)

    def _interval(self) -> float:
        """Returns the seconds of tracing until the next checkpoint."""
        first, least = self._scheduler.executor.checkpoint_seconds
        writer = self._writer
        is_quick = writer.seconds_per_save < _QUICK_SAVE_SECONDS
        if first < least and is_quick and not writer.expected.ledger.end:
            return first
        usual = max(least, _TRACING_PER_SAVING * writer.seconds_per_save)
        return min(self._settings.checkpoint or usual, self._last_second - writer.expected.seconds)

    def _tell(self, target: Target, window: Window, rounds: float, seconds: float) -> None:
        """Turns the scheduler's count of rounds in one window into the progress of the film."""
        self._writer.raise_if_failed()
        if self._failures:
            raise StoppedError
        film, (index, count) = self._writer.expected, self._settings.shard
        self._unsaved[window] = rounds
        unsaved = sum(held * part.area for part, held in list(self._unsaved.items()))
        total = float(len(range(index - 1, target.round_limit, count)))
        done = min(total, film.ledger.mean_rounds + unsaved / film.picture.area)
        self._told = done = max(done, min(self._told, total))  # A bar should not go back.
        if time := self._scene.time:
            spent = film.seconds + seconds
            if target.round_limit > target.required_rounds:
                total = max(math.floor(done) + 1, done * time / spent if spent else 0)
            if 0 < done < 1 and spent > min(_SECONDS_TO_KNOW_THE_PACE, time / 2):
                self._warn_if_one_round_is_too_slow(time, spent / done)
        samples = self._recipe.samples_per_round
        self._progress("Tracing", done * samples, total * samples)

    def _warn_if_one_round_is_too_slow(self, time: float, round_seconds: float) -> None:
        name, overrunning = self._scene.name, self._scheduler.overrunning
        if round_seconds > _OVERRUN_WORTH_TELLING * time + 1 and name not in overrunning:
            overrunning.add(name)
            log.warning(
                "%s needs more than its %g s, since a picture takes at least one whole round of "
                "samples. A smaller `size` is quicker.",
                *(name, time),
            )

    def _save_a_film_with_no_rounds(self) -> None:
        """A shard with no rounds of its own still writes a film, so that `merge` finds it."""
        nothing = Partial(Window(0, 0, 1, 1), Rounds(), 0.0, self._writer.saved.counts)
        self._writer.add(nothing, self._scene, self._scene.rounds or 1)
        self._writer.finish()


def how_to_go_on(film: StoredFilm) -> str:
    held = film.ledger.mean_rounds * film.recipe.samples_per_round
    return (
        f"Stopped. {film.path} is saved with {show_count(held)} samples. Run the same command to "
        f"go on, or see what there is with: vkbrot develop {film.path} -o picture.png"
    )
