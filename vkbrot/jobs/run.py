"""Runs jobs a few at a time, so some are traced while others are planned, saved and developed."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import groupby
from threading import Event

from vkbrot.develop.sheet import thumbnail_of
from vkbrot.drafts import clear_leftovers
from vkbrot.errors import Interrupted, explain
from vkbrot.jobs.animating import animate
from vkbrot.jobs.job import Job
from vkbrot.jobs.result import Result
from vkbrot.jobs.stills import FilmDropper
from vkbrot.jobs.summary import Summary
from vkbrot.jobs.workshop import Made, Workshop
from vkbrot.parallel import as_room_allows
from vkbrot.scene.loading import Fault
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.stopping import StoppedError


class Run:
    """With several jobs, one that fails is a Result with an error. A lone job's failure raises."""

    def __init__(
        self,
        batch: Sequence[Job | Fault],
        scheduler: Scheduler,
        on_result: Callable[[Result], None],
        *,
        keep_going: bool,
    ) -> None:
        self._batch, self._scheduler, self._on_result = batch, scheduler, on_result
        self._jobs = [job for job in batch if isinstance(job, Job)]
        self._stop, self._outlives_failures = scheduler.stop, keep_going or len(batch) > 1
        self._workshop, self._summary = Workshop(self._jobs, scheduler), Summary(batch)
        drops_films = scheduler.settings.drop_films
        self._dropper = FilmDropper(self._jobs, self._workshop.inputs) if drops_films else None
        self._endings: list[BaseException] = []  # What has ended the run early.

    def results(self) -> list[Result]:
        """In the batch's order. The faults are told first, since they are known at once."""
        clear_leftovers(path for job in self._jobs for path in job.paths())
        faults = [self._tell_of(each) for each in self._batch if isinstance(each, Fault)]
        results = []
        with closing(self._summary), closing(self._finishing()) as finishing:
            try:
                for result in finishing:
                    self._on_result(result)
                    results.append(result)
            except StoppedError:
                pass
            except BaseException:
                self._stop.ask(urgent=True)
                raise
        if self._endings:
            raise self._endings[0]
        if len(results) < len(self._jobs):
            raise StoppedError
        self._summary.write_sheets()
        good, bad = iter(results), iter(faults)
        return [next(good if isinstance(each, Job) else bad) for each in self._batch]

    def _tell_of(self, fault: Fault) -> Result:
        self._summary.add(fault, result := Result(fault.origin.name, error=fault.error))
        self._on_result(result)
        return result

    def _finishing(self) -> Generator[Result, None, None]:
        for is_animation, jobs in groupby(self._jobs, lambda job: bool(job.scene.animate)):
            if is_animation:
                yield from (self._reporting(job, self._animate) for job in jobs)
            else:
                yield from as_room_allows(self._still_tasks(jobs), self._workshop.room)

    def _reporting(self, job: Job, make: Callable[[Job], Made]) -> Result:
        """Turns a job's failure into a Result if the others can go on, and else ends the run."""
        try:
            made = make(job)
            self._summary.add(job, *made)
            return made.result
        except StoppedError:
            raise
        except BaseException as error:
            if isinstance(error, Exception) and not self._scheduler.cannot_start:
                self._summary.add(job, result := Result(job.scene.name, error=explain(error)))
                if self._outlives_failures:
                    return result
            self._endings.append(error)
            self._stop.ask(urgent=not isinstance(error, Interrupted))
            raise StoppedError from error

    def _still_tasks(self, jobs: Iterator[Job]) -> Iterator[Callable[[], Result]]:
        """Jobs of one recipe go one after another, so that no round is traced twice."""
        latest: dict[object, Event] = {}
        for job in jobs:
            if self._stop.is_asked:
                return
            earlier, latest[job.recipe] = latest.get(job.recipe), Event()
            yield partial(self._in_turn, job, earlier, latest[job.recipe])

    def _in_turn(self, job: Job, earlier: Event | None, finished: Event) -> Result:
        try:
            if earlier:
                earlier.wait()
            return self._reporting(job, self._make_still)
        finally:
            finished.set()

    def _make_still(self, job: Job) -> Made:
        made = None
        try:
            made = self._workshop.make_still(job, self._summary.thumbnail_side)
        finally:
            is_done = made is not None and made.result.complete
            is_dropped = self._dropper and self._dropper.release(job, is_done=is_done)
        return made._replace(result=replace(made.result, film=None)) if is_dropped else made

    def _animate(self, job: Job) -> Made:
        result, side = animate(job, self._workshop, self._scheduler), self._summary.thumbnail_side
        first_frame = job.numbered(job.stills[0].path, 0)
        return Made(result, None, thumbnail_of(first_frame, side) if side else None)
