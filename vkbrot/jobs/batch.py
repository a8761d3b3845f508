"""Runs jobs in order, with one crew, developing each while the next is traced."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

from vkbrot.develop import outputs, video
from vkbrot.errors import InputError, explain
from vkbrot.film import writing
from vkbrot.film.store import Store
from vkbrot.jobs.crew import Crew
from vkbrot.jobs.job import Job
from vkbrot.jobs.local import LocalCrew
from vkbrot.jobs.render import Traced, render_film
from vkbrot.jobs.result import Result
from vkbrot.jobs.settings import Settings
from vkbrot.jobs.summary import Summary
from vkbrot.scene import stored


class Studio:
    """Hires a crew when one is first needed, and keeps it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cannot_hire = False
        self._crew: Crew | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._crew:
            self._crew.close()

    def hire(self) -> Crew:
        if not self._crew:
            self.cannot_hire = True
            if self.settings.cluster:
                from vkbrot.jobs.cluster import ClusterCrew

                self._crew = ClusterCrew(self.settings)
            else:
                self._crew = LocalCrew(self.settings)
            self.cannot_hire = False
        return self._crew


class _CancelledError(Exception):
    """Ends the developing of one job when the run as a whole has ended."""


class Batch:
    """With several jobs, one that fails is a Result with an error. A lone job's failure raises."""

    def __init__(
        self, jobs: Sequence[Job], settings: Settings, on_result: Callable[[Result], None]
    ) -> None:
        self._jobs, self._on_result = jobs, on_result
        self._studio = Studio(settings)
        self._summary = Summary(jobs) if len(jobs) > 1 else None
        self._developer = ThreadPoolExecutor(1)
        self._developing: Future[Result] | None = None
        self._twins: dict[object, Job] = {}
        self._is_cancelled = False

    def run(self) -> list[Result]:
        with self._studio, self._developer:
            try:
                results = [future.result() for future in [self._start(job) for job in self._jobs]]
            except BaseException:
                self._is_cancelled = True
                raise
        if self._summary:
            self._summary.write(results)
        return results

    def _start(self, job: Job) -> Future[Result]:
        finish: Callable[[], Result]
        try:
            if job.frames:
                finish = partial(self._finish_animation, job, self._render_frames(job))
            else:
                finish = partial(self._finish_picture, job, self._trace(job))
        except Exception as error:
            if self._studio.cannot_hire or not self._summary:
                raise
            finish = partial(Result, job.scene.name, error=explain(error))
        return self._later(partial(self._reported, job, finish))

    def _later(self, work: Callable[[], Result]) -> Future[Result]:
        if self._developing:
            self._developing.exception()  # Waits, so that at most one job is held back.
        self._developing = self._developer.submit(work)
        return self._developing

    def _reported(self, job: Job, finish: Callable[[], Result]) -> Result:
        try:
            result = finish()
        except Exception as error:
            if self._is_cancelled or not self._summary:
                raise
            result = Result(job.scene.name, error=explain(error))
        self._on_result(result)
        return result

    def _trace(self, job: Job) -> Traced:
        twin = self._twins.get(job.counts)
        film = Store.open(twin.film) if twin and twin.film != job.film else None
        traced = render_film(job.scene, job.film, self._studio.settings, self._studio.hire, film)
        if not job.is_frame:
            self._twins[job.counts] = job
        return traced

    def _finish_picture(self, job: Job, traced: Traced) -> Result:
        film = traced.film
        summary = film.summary() | {"reduction": 1, "grid": job.grid}
        stale = [output for output in job.outputs if not outputs.is_current(output, summary)]
        outputs.develop(film, stale, grid=job.grid, progress=self._progress)
        if self._summary and not job.is_frame:
            self._summary.add(job, film)
        return Result.of(job, traced)

    def _render_frames(self, job: Job) -> list[Future[Result]]:
        missing = [frame for frame in job.frames if not _is_developed(frame)]
        futures: list[Future[Result]] = []
        for frame, following in zip(missing, [*missing[1:], None], strict=False):
            self._progress("Frames", len(job.frames) - len(missing) + len(futures), len(job.frames))
            traced = self._trace(frame)
            if futures:
                futures[-1].result()
            is_last_use = not following or following.film != frame.film
            futures.append(self._later(partial(self._finish_frame, frame, traced, is_last_use)))
        return futures

    def _finish_frame(self, frame: Job, traced: Traced, is_last_use: bool) -> Result:
        result = self._finish_picture(frame, traced)
        if is_last_use:
            writing.discard(frame.film)
        return result

    def _finish_animation(self, job: Job, futures: list[Future[Result]]) -> Result:
        assert job.scene.animate
        frames = [future.result() for future in futures]
        pictures = [frame.outputs[0].path for frame in job.frames]
        for output in job.outputs:
            video.write(pictures, output, job.scene.animate.fps, self._progress)
        with suppress(OSError):
            job.film.rmdir()  # Only if it is empty.
        if self._summary:
            self._summary.add_picture(job, pictures[0])
        return Result.of_animation(job, frames)

    def _progress(self, stage: str, done: float, total: float) -> None:
        if self._is_cancelled:
            raise _CancelledError
        self._studio.settings.progress(stage, done, total)


def _is_developed(frame: Job) -> bool:
    with suppress(InputError, ValueError, LookupError):
        found = stored.read_record(frame.outputs[0].path)
        scene = frame.scene.resolved(frame.scene.rounds or 1)
        if frame.scene.rounds is None:
            scene["samples"] = found["scene"]["samples"]
        return all(outputs.is_current(output, {"scene": scene}) for output in frame.outputs)
    return False
