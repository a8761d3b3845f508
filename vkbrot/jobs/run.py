"""Runs jobs a few at a time, so one is traced while others are planned, saved and developed."""

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from pathlib import Path
from threading import Event, Lock

from vkbrot.develop import outputs
from vkbrot.develop.formats import mp4
from vkbrot.drafts import clear_leftovers
from vkbrot.errors import Interrupted, explain
from vkbrot.files import exclusive, real_path
from vkbrot.jobs import frames
from vkbrot.jobs.existing import protect_default_outputs
from vkbrot.jobs.job import Job
from vkbrot.jobs.render import Rendered, render_film
from vkbrot.jobs.result import Result
from vkbrot.jobs.scheduler import Scheduler
from vkbrot.jobs.summary import Summary
from vkbrot.parallel import THREADS, in_order
from vkbrot.stopping import StoppedError

_PIXELS_IN_HAND = 2**27  # Of all the jobs at once. Two are always allowed.
_MOST_JOBS_IN_HAND = 8


class Run:
    """With several jobs, one that fails is a Result with an error. A lone job's failure raises."""

    def __init__(
        self, jobs: Sequence[Job], scheduler: Scheduler, on_result: Callable[[Result], None]
    ) -> None:
        self._jobs, self._scheduler, self._on_result = jobs, scheduler, on_result
        self._stop = scheduler.stop
        self._progress = self._stop.cancelling(scheduler.settings.progress)
        self._inputs = {real_path(path) for job in jobs for path in job.scene.origin.files}
        self._summary = Summary(jobs) if len(jobs) > 1 else None
        self._twins: dict[object, Path] = {}  # Finished films, by their counts.
        self._endings: list[BaseException] = []  # What has ended the run early.
        largest = max((math.prod(job.scene.pixels) for job in jobs), default=1)
        self._in_hand = max(2, min(_PIXELS_IN_HAND // largest, THREADS, _MOST_JOBS_IN_HAND))

    def results(self) -> list[Result]:
        clear_leftovers(path for job in self._jobs for path in job.paths())
        results = []
        with closing(self._finishing()) as finishing:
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
        if self._summary:
            self._summary.write(results)
        return results

    def _finishing(self) -> Generator[Result, None, None]:
        for is_animation, jobs in groupby(self._jobs, lambda job: bool(job.scene.animate)):
            if is_animation:
                yield from (self._reporting(job, partial(self._animate, job)) for job in jobs)
            else:
                yield from in_order(lambda task: task(), self._still_tasks(jobs), self._in_hand)

    def _reporting(self, job: Job, work: Callable[[], Result]) -> Result:
        """Turns a job's failure into a Result if the others can go on, and else ends the run."""
        try:
            return work()
        except StoppedError:
            raise
        except BaseException as error:
            is_its_own = isinstance(error, Exception) and not self._scheduler.cannot_start
            if isinstance(error, Exception) and is_its_own and self._summary:
                return Result(job.scene.name, error=explain(error))
            self._endings.append(error)
            self._stop.ask(urgent=not isinstance(error, Interrupted))
            raise StoppedError from error

    # Stills.

    def _still_tasks(self, jobs: Iterator[Job]) -> Iterator[Callable[[], Result]]:
        """Jobs with the same counts go one after another, so that only the first is traced."""
        latest: dict[object, Event] = {}
        for job in jobs:
            earlier, latest[job.counts] = latest.get(job.counts), Event()
            yield partial(self._in_turn, job, earlier, latest[job.counts])

    def _in_turn(self, job: Job, earlier: Event | None, finished: Event) -> Result:
        try:
            if earlier:
                earlier.wait()
            return self._reporting(job, partial(self._make_still, job))
        finally:
            finished.set()

    def _make_still(self, job: Job) -> Result:
        rendered = self._render(job, self._twins.get(job.counts))
        self._twins[job.counts] = job.film
        film = rendered.film
        summary = film.summary() | {"reduction": 1, "grid": job.grid}
        stale = [x for x in job.outputs if not outputs.is_current(x, summary, outputs.record_of(x))]
        if job.has_default_output:
            protect_default_outputs(stale, self._inputs)
        if stale or self._summary:
            developer = outputs.develop(film, stale, grid=job.grid, progress=self._progress)
            if self._summary:
                self._summary.add(job, film, developer)
        return Result.of(job, rendered)

    def _render(self, job: Job, twin: Path | None = None) -> Rendered:
        if self._stop.is_asked:
            raise StoppedError
        return render_film(job.scene, job.film, self._scheduler, self._inputs, twin)

    # Animations.

    def _animate(self, job: Job) -> Result:
        assert job.scene.animate
        with ExitStack() as locks:
            for output in (*job.outputs, *job.without_video_frames(job.stills)):
                locks.enter_context(exclusive(job.numbered(output.path, 0)))
            if job.has_default_output:
                protect_default_outputs(job.outputs, self._inputs)
            made = self._make_frames(job)
            frames.clear_surplus(job, self._inputs)
            pictures = [frame.outputs[0].path for frame in job.frames]
            for output in job.outputs:
                mp4.write(pictures, output, job.scene.animate.fps, self._progress)
            frames.tidy_up(job)
        if self._summary:
            self._summary.add_picture(job, pictures[0])
        return Result.of_animation(job, made)

    def _make_frames(self, job: Job) -> list[Result]:
        by_film: dict[Path, list[Job]] = {}  # Frames that differ only in tone have one film.
        stale = frames.stale_frames(job, force=self._scheduler.settings.force)
        if not self._scheduler.settings.force:
            frames.protect_video_frames(job, stale)
        for frame in stale:
            by_film.setdefault(frame.film, []).append(frame)
        missing, made = len(stale), list[Result]()
        failures: list[BaseException] = []
        telling = Lock()

        def make(alike: list[Job]) -> None:
            for frame in alike:
                if failures:
                    return
                try:
                    result = self._make_frame(frame, is_last=frame is alike[-1])
                except BaseException as error:
                    failures.append(error)
                    raise
                with telling:
                    made.append(result)
                    self._progress("Frames", len(job.frames) - missing + len(made), len(job.frames))

        try:
            list(in_order(make, by_film.values(), self._in_hand))
        except StoppedError:
            raise next(
                (x for x in failures if not isinstance(x, StoppedError)), StoppedError()
            ) from None
        return made

    def _make_frame(self, frame: Job, *, is_last: bool) -> Result:
        rendered = self._render(frame)
        notes = frames.notes_for(frame, rendered.film)
        outputs.develop(rendered.film, frame.outputs, notes=notes, progress=self._progress)
        if is_last:
            frames.drop_film(rendered.film)
        return Result.of(frame, rendered)
