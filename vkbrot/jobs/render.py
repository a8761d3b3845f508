"""Brings one film up to its scene: starts it, resumes it, extends it, or finds it done."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from vkbrot.errors import Interrupted, WorkerError
from vkbrot.files import exclusive
from vkbrot.film import writing
from vkbrot.film.ledger import Region
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.film.store import Store
from vkbrot.jobs.budget import Target, next_target
from vkbrot.jobs.darkness import warn_if_dark
from vkbrot.jobs.existing import film_to_go_on_with
from vkbrot.jobs.scheduler import Pace, Scheduler
from vkbrot.jobs.work import WorkItem
from vkbrot.jobs.writer import FilmWriter
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.units import show_count
from vkbrot.scene.window import Window
from vkbrot.stopping import StoppedError
from vkbrot.trace.plan import Plan
from vkbrot.trace.samplers import stored_plan
from vkbrot.trace.windows import split_into_windows

T = TypeVar("T")

_RETRIES = 3  # In a row, with no checkpoint between them.
_TRACING_PER_SAVING = 30


class Rendered(NamedTuple):
    film: Store
    samples: int = 0  # Those that this run traced,
    seconds: float = 0.0  # and how long that took.
    devices: tuple[str, ...] = ()
    tunings: tuple[dict[str, int], ...] = ()


def render_film(
    scene: Scene,
    path: Path,
    scheduler: Scheduler,
    inputs: Collection[Path],
    twin: Path | None = None,
) -> Rendered:
    """`twin` is another film with the very counts that are wanted."""
    settings = scheduler.settings
    with exclusive(path):
        film, obstacle = film_to_go_on_with(scene, path, inputs, force=settings.force)
        if twin and not film.is_saved:
            source = Store.open(twin)
            film = film.with_scene(scene.with_rounds(source.scene.rounds or 1))
            rendered = Rendered(writing.copy(source, film, obstacle))
        elif film.is_saved and not _missing(film, next_target(scene, film), settings.shard):
            film.check(scheduler.stop.cancelling(settings.progress))
            film = film.with_scene(scene.with_rounds(next_target(scene, film).required_rounds))
            writing.save_scene(film)
            rendered = Rendered(film)
        else:
            saving = scheduler.stop.cancelling(settings.progress, only_if_urgent=True)
            with FilmWriter(film, obstacle, saving) as writer:
                rendered = _Render(scene, writer, scheduler).run()
    warn_if_dark(rendered.film)
    return rendered


def _wanted(target: Target, shard: tuple[int, int]) -> Rounds:
    index, count = shard
    return Rounds.of(np.arange(index - 1, target.round_limit, count))


def _missing(film: Store, target: Target, shard: tuple[int, int]) -> list[Region]:
    return film.ledger.missing(film.picture, _wanted(target, shard))


class _Render:
    """The tracing of one film."""

    def __init__(self, scene: Scene, writer: FilmWriter, scheduler: Scheduler) -> None:
        self._scene, self._writer, self._scheduler = scene, writer, scheduler
        self._settings, self._stop = scheduler.settings, scheduler.stop
        self._recipe = writer.saved.recipe
        self._paces: dict[Window, Pace] = {}

    def run(self) -> Rendered:
        before = self._writer.saved
        try:
            if before.is_saved:
                before.verify(self._stop.cancelling(self._settings.progress))
            self._windows = self._split_into_windows()
            self._plan = self._retrying(self._make_plan)
            self._retrying(self._trace_and_save)
        except StoppedError:
            self._writer.finish()
        film = self._writer.saved
        if self._stop.is_asked:
            raise Interrupted(_farewell(film)) if film.is_saved else StoppedError
        rounds = film.ledger.mean_rounds - before.ledger.mean_rounds
        reports = {worker: x for pace in self._paces.values() for worker, x in pace.reports.items()}
        return Rendered(
            film,
            samples=round(rounds * self._recipe.samples_per_round),
            seconds=film.seconds - before.seconds,
            devices=tuple(worker.name for worker in reports),
            tunings=tuple(report.tuning for report in reports.values()),
        )

    def _trace_and_save(self) -> None:
        with self._scheduler.turn():
            while not self._stop.is_asked and (target := self._next_target()):
                work, seconds = self._next_work(target), min(target.seconds, self._interval())
                if work.window not in self._paces:
                    self._paces[work.window] = self._scheduler.new_pace(work)
                self._scheduler.trace(
                    work,
                    seconds,
                    self._paces[work.window],
                    on_progress=self._teller(target, work.window),
                    deliver=partial(
                        self._writer.add, scene=self._scene, goal=target.required_rounds
                    ),
                )
        # The next job traces while this one's last checkpoint is saved.
        if not self._writer.finish().is_saved and not self._stop.is_asked:
            self._save_a_film_with_no_rounds()

    def _retrying(self, work: Callable[[], T]) -> T:
        failures, ledger = 0, self._writer.saved.ledger
        while True:
            try:
                return work()
            except WorkerError as error:
                try:
                    self._writer.finish()
                except WorkerError:
                    log.debug("The checkpoint in hand was lost with its worker.")
                has_progressed = self._writer.saved.ledger != ledger
                failures, ledger = 1 if has_progressed else failures + 1, self._writer.saved.ledger
                if failures > _RETRIES:
                    raise
                log.warning("%s Going on from the last checkpoint.", error)

    def _split_into_windows(self) -> list[Window]:
        workers = self._scheduler.executor.workers(self._recipe)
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

    def _next_target(self) -> Target | None:
        # Only a saved film tells its noise.
        film = self._writer.finish() if self._scene.noise else self._writer.expected
        target = next_target(self._scene, film, is_one_window=len(self._windows) == 1)
        return target if _missing(film, target, self._settings.shard) else None

    def _next_work(self, target: Target) -> WorkItem:
        ledger, wanted = self._writer.expected.ledger, _wanted(target, self._settings.shard)
        part = next(part for window in self._windows for part in ledger.missing(window, wanted))
        tuning = self._settings.tuning_wish(self._scene)
        ahead = max(0, (self._scene.time or 0) - self._writer.expected.seconds)
        return WorkItem(self._recipe, self._plan, part.window, part.rounds, tuning, ahead)

    def _interval(self) -> float:
        """The seconds of tracing until the next checkpoint."""
        first, least = self._scheduler.executor.checkpoint_seconds
        if first < least and not self._writer.expected.ledger.end:
            return first
        usual = max(least, _TRACING_PER_SAVING * self._writer.seconds_per_save)
        return self._settings.checkpoint or usual

    def _teller(self, target: Target, window: Window) -> Callable[[int, float], None]:
        """Turns the scheduler's count of rounds in one window into the progress of the film."""
        film, wanted = self._writer.expected, _wanted(target, self._settings.shard)
        missing = _missing(film, target, self._settings.shard)
        held = len(wanted) - sum(len(x.rounds) * x.window.area for x in missing) / film.picture.area

        def tell(rounds: int, seconds: float) -> None:
            self._writer.raise_if_failed()
            done, total = held + rounds * window.area / film.picture.area, float(len(wanted))
            if self._scene.time and target.round_limit > target.required_rounds:
                spent = film.seconds + seconds
                total = done * max(1, self._scene.time / spent) if done and spent else 1
            samples = self._recipe.samples_per_round
            self._settings.progress("Tracing", done * samples, total * samples)

        return tell

    def _save_a_film_with_no_rounds(self) -> None:
        """A shard with no rounds of its own still writes a film, so that `merge` finds it."""
        nothing = Partial(Window(0, 0, 1, 1), Rounds(), 0.0, self._writer.saved.counts)
        self._writer.add(nothing, self._scene, self._scene.rounds or 1)
        self._writer.finish()


def _farewell(film: Store) -> str:
    held = film.ledger.mean_rounds * film.recipe.samples_per_round
    return (
        f"Stopped. {film.path} is saved with {show_count(held)} samples. Run the same command to "
        f"go on, or see what there is with: vkbrot develop {film.path} -o picture.png"
    )
