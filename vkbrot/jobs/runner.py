"""Carries out the plans of stills, a few at a time: the film and its pictures."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from threading import Event, Semaphore

from PIL import Image

from vkbrot.develop import outputs
from vkbrot.errors import VkbrotError, WorkerError
from vkbrot.files import exclusive
from vkbrot.film import writing
from vkbrot.film.held import HeldFilm
from vkbrot.film.in_memory import FilmInMemory
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.darkness import warn_if_dark
from vkbrot.jobs.dropping import FilmDropper, forget_dropping
from vkbrot.jobs.job import Animation, Job, Still
from vkbrot.jobs.plan import Planner, StillPlan
from vkbrot.jobs.result import Outcome, outcome_of_still
from vkbrot.jobs.sparing import is_written, sparing_for
from vkbrot.parallel import THREADS, as_a_job, as_room_allows
from vkbrot.progress import log, of_job
from vkbrot.replacing import Conflict, Replacer
from vkbrot.scene.model import Scene
from vkbrot.schedule.budget import is_finished, with_its_budget
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.tracing import Traced, trace_into
from vkbrot.schedule.writer import NO_SPARING, Sparing
from vkbrot.stopping import StoppedError

_PIXELS_DEVELOPED_AT_ONCE = 2**27  # Two jobs are always allowed.
_MOST_JOBS_AT_ONCE = 8


class Runner:
    """Holds what the jobs of one command share. Any number of threads may use it."""

    def __init__(self, jobs: Sequence[Job], scheduler: Scheduler) -> None:
        self.scheduler, settings = scheduler, scheduler.settings
        self.progress = scheduler.stop.cancelling(settings.progress)
        scenes = (job.scene for job in jobs)
        self.planner = Planner(scenes, force=settings.force, shard=settings.shard)
        self.replacer = Replacer(force=settings.force)
        self.thumbnail_side = 0  # With 0, outcomes have no thumbnail.
        self.most_seconds = math.inf  # Of a job's tracing. Then its film is left unfinished.
        self._stills = sum(len(x.wanted) if isinstance(x, Animation) else 1 for x in jobs)
        scheduler.has_several_jobs = self._stills > 1
        fitting = _PIXELS_DEVELOPED_AT_ONCE // max([1, *(math.prod(x.scene.pixels) for x in jobs)])
        self._at_once = max(2, min(fitting, THREADS, _MOST_JOBS_AT_ONCE))
        self._developing = Semaphore(self._at_once)

    def make(self, jobs: Sequence[Still]) -> Iterator[Outcome]:
        """Yields the outcomes in the jobs' order. The first failure is raised."""
        yield from as_room_allows(self.tasks(jobs), self.room)
        if self.scheduler.stop.is_asked:
            raise StoppedError

    def tasks(self, jobs: Sequence[Still]) -> Iterator[Callable[[], Outcome]]:
        """Yields a call that makes each job, until there is a stop. Start them in this order.

        Jobs of one recipe take turns with their films, so that no round is traced twice.
        """
        dropper, latest = FilmDropper(jobs, self.planner.inputs), dict[object, Event]()
        for job in jobs:
            if self.scheduler.stop.is_asked:
                return
            earlier, latest[job.recipe] = latest.get(job.recipe), Event()
            yield partial(self._make_in_turn, job, earlier, latest[job.recipe], dropper)

    def develop(self, job: Still, film: StoredFilm) -> None:
        """Writes a job's stale pictures from a film that was made in another way."""
        with self._developing, as_a_job():
            self._develop(job, film)

    def with_a_sampler(self, scene: Scene) -> Scene:
        """Returns the scene with the sampler that its pilot chooses, if it needs one."""
        return scene.with_a_sampler(self.scheduler.choose_sampler)

    def room(self) -> int:
        """Returns how many jobs should be in progress now, to keep every worker busy."""
        return self._at_once + min(max(0, self.scheduler.workers_seen - 1), _MOST_JOBS_AT_ONCE)

    def _make_in_turn(
        self, job: Still, earlier: Event | None, has_had_its_turn: Event, dropper: FilmDropper
    ) -> Outcome:
        is_done = False
        try:
            with ExitStack() as turn:
                turn.callback(has_had_its_turn.set)
                if earlier:
                    earlier.wait()
                if self.scheduler.stop.is_asked:
                    raise StoppedError
                turn.enter_context(exclusive(job.film))
                plan = self._plan(job)
                outcome = self._carry_out(plan, turn.close, is_shared=dropper.is_shared(job))
            if plan.film:
                forget_dropping(job.film)
            is_done = outcome.result.complete
        finally:
            is_dropped = dropper.release(job, is_done=is_done)
        return (
            outcome._replace(result=replace(outcome.result, film=None)) if is_dropped else outcome
        )

    def _plan(self, job: Still) -> StillPlan:
        plan = self.planner.still(job)
        if (scene := self.with_a_sampler(plan.job.scene)) is not plan.job.scene:
            plan = self.planner.still(plan.job.with_scene(scene))
        self.replacer.expect(plan.conflicts.values())
        if plan.is_in_an_older_recipe:
            warn_of_an_older_recipe(str(job.film), plan.job)
        return plan

    def _carry_out(
        self, plan: StillPlan, end_turn: Callable[[], None], *, is_shared: bool
    ) -> Outcome:
        """Makes a job's film and pictures.

        `is_shared` means that other jobs wait for its counts.
        """
        job = plan.job
        if not plan.film:
            return outcome_of_still(job, self.planner.inspector.inspect(job.outputs[0].path).record)
        # Other jobs take their counts from a film on disk.
        sparing = sparing_for(plan, self.scheduler) if job.outputs and not is_shared else NO_SPARING
        traced = self._make_film(plan, plan.film, sparing)
        if isinstance(traced.film, FilmInMemory):
            with traced.film.in_use():
                return self._finish(job, traced)
        if isinstance(held := traced.film, HeldFilm):
            try:
                return self._finish_from_the_device(plan, held, traced)
            except WorkerError as error:
                log.warning("%s Going on from the last checkpoint.", error)
            plan = self._plan(job)
            traced = self._make_film(plan, plan.film or held.empty, NO_SPARING)
        self.planner.index.add(traced.film)
        end_turn()
        return self._finish(job, traced)

    def _finish_from_the_device(self, plan: StillPlan, film: HeldFilm, traced: Traced) -> Outcome:
        conflict, is_kept = self._conflict_with_the_film(plan), is_written(plan, film)
        stop = self.scheduler.stop
        progress = of_job(plan.job.scene.name, self.scheduler.settings.progress)
        with film.in_use(conflict, stop.cancelling(progress, only_if_urgent=True), is_kept=is_kept):
            outcome = self._finish(plan.job, traced)
        if is_kept:
            self.planner.index.add(film.as_saved)
        return outcome

    def _finish(self, job: Still, traced: Traced) -> Outcome:
        """Develops the film, unless its `most_seconds` have left it unfinished."""
        warn_if_dark(film := traced.film)
        thumbnail = None
        if is_finished(job.scene, film, self.scheduler.settings.shard):
            with self._developing, as_a_job():
                thumbnail = self._develop(job, film)
        return outcome_of_still(job, film.summary(), traced)._replace(thumbnail=thumbnail)

    def _make_film(self, plan: StillPlan, film: StoredFilm, sparing: Sparing) -> Traced:
        """Finds the film finished, or copies another, and traces what is still missing."""
        scene, conflict = plan.job.scene, self._conflict_with_the_film(plan)
        if not plan.needs_counts:
            film.check(of_job(scene.name, self.progress))
        film = self._copy_a_film(plan, conflict) or film
        if not is_finished(scene, film, self.scheduler.settings.shard):
            return trace_into(film, conflict, scene, self.scheduler, self.most_seconds, sparing)
        if (restyled := with_its_budget(film, scene)) is not film:
            writing.save_scene(restyled)
        return Traced(restyled)

    def _conflict_with_the_film(self, plan: StillPlan) -> Conflict | None:
        conflict = plan.conflicts.get(plan.job.film)
        return conflict and self.replacer.judged(conflict)

    def _copy_a_film(self, plan: StillPlan, conflict: Conflict | None) -> StoredFilm | None:
        """Copies the first that is whole, and that no render changes meanwhile."""
        scene, path = plan.job.scene, plan.job.film
        for film in self.planner.films_to_copy(plan):
            with suppress(VkbrotError):
                film.check(of_job(scene.name, self.progress))
                _ = film.digest, film.overview, film.plan  # Each is checked as it is read.
                blank = StoredFilm.blank(path, scene.with_rounds(scene.rounds or film.ledger.end))
                copied = writing.copy(film, blank, conflict)
                log.info("%s takes its counts from %s.", path, film.path)
                return copied
        return None

    def _develop(self, job: Still, film: StoredFilm) -> Image.Image | None:
        """Writes the pictures that are stale, and gives a thumbnail if one is wanted."""
        if not (stale := self.planner.stale_pictures(job, film)):
            return None
        # A picture's scene has only the samples that a `time` came to, so that goes beside it.
        time = job.scene.time and max(job.scene.time, film.seconds)
        developer = outputs.develop(
            film,
            [output for output in job.outputs if output.path in stale],
            self.replacer,
            self.scheduler.engines.engine_for(film),
            grid=job.grid,
            notes={
                "preview": job.is_preview,
                "time": time,
                "asked_samples": job.asked_samples,
                "frame_samples": job.asked_samples and job.scene.asked_samples,
                "origin": job.origin.hash if job.is_frame else None,
            },
            progress=of_job(job.scene.name, self.progress),
        )
        side = self.thumbnail_side
        return Image.fromarray(developer.thumbnail(side)) if side else None


def warn_of_an_older_recipe(name: str, job: Still) -> None:
    log.warning(
        "%s goes on in recipe %d, in which it was begun. A zoom may be much less noisy if you "
        "start again with --force.",
        *(name, job.recipe.version),
    )
