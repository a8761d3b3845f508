"""Runs a command's jobs, tells each result, and keeps a failure from stopping the other jobs."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

from vkbrot.develop.sheet import thumbnail_of
from vkbrot.errors import Interrupted, VkbrotError, explain
from vkbrot.jobs.animation import animate
from vkbrot.jobs.batch_report import BatchReport
from vkbrot.jobs.job import Animation, Job, Still
from vkbrot.jobs.result import Outcome, Result
from vkbrot.jobs.runner import Runner
from vkbrot.parallel import as_room_allows, in_parallel
from vkbrot.scene.loading import Fault
from vkbrot.stopping import StoppedError


class Batch:
    """Runs jobs. In a batch a failed job is a Result with an error, and a lone one raises."""

    def __init__(
        self,
        jobs: Sequence[Job | Fault],
        runner: Runner,
        report: BatchReport,
        on_result: Callable[[Result], None],
        *,
        keep_going: bool,
    ) -> None:
        self._all, self._runner, self._report, self._on_result = jobs, runner, report, on_result
        self._jobs = [job for job in jobs if not isinstance(job, Fault)]
        self._stop, self._outlives_failures = runner.scheduler.stop, keep_going or len(jobs) > 1
        self._endings: list[BaseException] = []  # What has ended the batch early.
        runner.thumbnail_side = report.thumbnail_side

    def run(self) -> list[Result]:
        """Gives the results in the jobs' order. Faults are known at once, and so are told first."""
        faults = [self._tell_of(each) for each in self._all if isinstance(each, Fault)]
        results = []
        with closing(self._report), closing(self._results()) as finishing:
            try:
                self._count_all_that_is_in_the_way()
                for result in finishing:
                    self._on_result(result)
                    results.append(result)
                    if len(self._jobs) > 1:
                        self._runner.scheduler.settings.progress(
                            "Jobs", len(results), len(self._jobs)
                        )
            except StoppedError:
                pass
            except BaseException:
                self._stop.ask(urgent=True)
                raise
        if self._endings:
            raise self._endings[0]
        if len(results) < len(self._jobs):
            raise StoppedError
        self._report.write_sheets()
        good, bad = iter(results), iter(faults)
        return [next(bad if isinstance(each, Fault) else good) for each in self._all]

    def _count_all_that_is_in_the_way(self) -> None:
        """Plans every job first, since the limit on deleting old work is for all together."""
        runner = self._runner

        def count(job: Job) -> None:
            with suppress(VkbrotError, OSError):  # It comes again when the job has its turn.
                runner.replacer.expect(runner.planner.plan(job).conflicts.values())

        if len(self._jobs) > 1 and not runner.scheduler.settings.force:
            list(in_parallel(count, self._jobs, runner.progress, "Planning"))

    def _tell_of(self, fault: Fault) -> Result:
        self._report.add(fault, Outcome(result := Result(fault.origin.name, error=fault.error)))
        self._on_result(result)
        return result

    def _results(self) -> Generator[Result, None, None]:
        """Stills run side by side. An animation runs alone, with its frames side by side."""
        tasks = self._runner.tasks([job for job in self._jobs if isinstance(job, Still)])
        for are_stills, jobs in groupby(self._jobs, lambda job: isinstance(job, Still)):
            if are_stills:
                guarded = (partial(self._guarded, *pair) for pair in zip(jobs, tasks, strict=False))
                yield from as_room_allows(guarded, self._runner.room)
            else:
                animations = (job for job in jobs if isinstance(job, Animation))
                yield from (self._guarded(x, partial(self._animate, x)) for x in animations)

    def _guarded(self, job: Job, make: Callable[[], Outcome]) -> Result:
        """Turns a job's failure into a Result if the others can go on, and else ends the batch."""
        started = time.monotonic()

        def timed(result: Result) -> Result:
            return replace(result, wall_seconds=time.monotonic() - started)

        try:
            result = timed((outcome := make()).result)
            self._report.add(job, outcome._replace(result=result))
            return result
        except StoppedError:
            raise
        except BaseException as error:
            if isinstance(error, Exception) and not self._runner.scheduler.cannot_start:
                result = timed(Result(job.scene.name, error=explain(error)))
                self._report.add(job, Outcome(result))
                if self._outlives_failures:
                    return result
            self._endings.append(error)
            self._stop.ask(urgent=not isinstance(error, Interrupted))
            raise StoppedError from error

    def _animate(self, job: Animation) -> Outcome:
        result, side = animate(job, self._runner), self._report.thumbnail_side
        return Outcome(
            result,
            None,
            thumbnail_of(job.pictures_of(job.wanted[0])[0].path, side) if side else None,
        )
