"""Makes one still or one frame: its film, and then its pictures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from threading import Semaphore
from typing import TYPE_CHECKING, Any, NamedTuple

from PIL import Image

from vkbrot.develop import outputs
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs import frames, stills
from vkbrot.jobs.existing import protect_default_outputs
from vkbrot.jobs.job import Job
from vkbrot.jobs.render import render_film
from vkbrot.jobs.result import Result
from vkbrot.jobs.shelf import Shelf
from vkbrot.parallel import THREADS
from vkbrot.scene.output import Output
from vkbrot.schedule.roster import PLACES
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.stopping import StoppedError

if TYPE_CHECKING:
    from vkbrot.jobs.delegation import Delegation

_PIXELS_IN_HAND = 2**27  # Of all the jobs being developed here. Two are always allowed.
_MOST_JOBS_IN_HAND = 8


class Made(NamedTuple):
    result: Result
    scene: dict[str, Any] | None = None  # Resolved.
    thumbnail: Image.Image | None = None


class Workshop:
    """Any number of threads may use it."""

    def __init__(self, jobs: Sequence[Job], scheduler: Scheduler) -> None:
        self._scheduler, self._settings = scheduler, scheduler.settings
        self.progress = scheduler.stop.cancelling(self._settings.progress)
        self.inputs = {real_path(path) for job in jobs for path in job.origin.files}
        self._shelf = Shelf(self._settings.shard)
        largest = max((math.prod(job.scene.pixels) for job in jobs), default=1)
        self._at_once = max(2, min(_PIXELS_IN_HAND // largest, THREADS, _MOST_JOBS_IN_HAND))
        self._developing = Semaphore(self._at_once)
        pictures = sum(job.frame_count or 1 for job in jobs)
        scheduler.has_several_jobs = pictures > 1
        self._delegation: Delegation | None = None
        if self._settings.cluster and pictures > 1:
            from vkbrot.jobs import delegation

            if any(map(delegation.is_small, jobs)):
                arguments = self.inputs, self._shelf, self._developing, pictures
                self._delegation = delegation.Delegation(scheduler, *arguments)

    def room(self) -> int:
        """How many jobs should be in hand now, to keep every worker busy."""
        workers = self._scheduler.workers_seen
        if self._delegation:
            return self._at_once + PLACES * workers
        return self._at_once + min(max(0, workers - 1), _MOST_JOBS_IN_HAND)

    def make_still(self, job: Job, thumbnail_side: int) -> Made:
        drops_films = self._settings.drop_films
        if record := stills.record_in_place_of_the_film(job, drops_films=drops_films):
            return Made(Result.of_pictures(job, record), record["scene"])
        begun = None
        if self._delegation:
            delivery = self._delegation.attempt(
                job, lambda: self._make_way(job, job.outputs), thumbnail_side=thumbnail_side
            )
            if (begun := delivery.result) and delivery.pictures is not None:
                stills.forget_dropping(job.film)
                return Made(begun, delivery.scene, delivery.thumbnail)
        film, result = self._render(job, begun, self._shelf)
        thumbnail = None
        with self._developing:
            if stale := stills.stale_outputs(job, film):
                self._make_way(job, stale)
                notes = stills.notes_for(job, film)
                developer = outputs.develop(
                    film, stale, grid=job.grid, notes=notes, progress=self.progress
                )
                if thumbnail_side:
                    thumbnail = Image.fromarray(developer.thumbnail(thumbnail_side))
        stills.forget_dropping(job.film)
        return Made(result, film.summary()["scene"], thumbnail)

    def make_frame(self, frame: Job, *, keeps_film: bool) -> Result:
        """Unless it `keeps_film`, one that was quick to trace is dropped."""
        begun = None
        if self._delegation:
            delivery = self._delegation.attempt(frame, is_frame=True, wants_film=keeps_film)
            if (begun := delivery.result) and delivery.pictures is not None:
                return begun
        film, result = self._render(frame, begun)
        with self._developing:
            notes = frames.notes_for(frame, film)
            outputs.develop(film, frame.outputs, notes=notes, progress=self.progress)
        if not keeps_film:
            frames.drop_film(film)
        return result

    def _render(
        self, job: Job, begun: Result | None, shelf: Shelf | None = None
    ) -> tuple[StoredFilm, Result]:
        """`begun` is what a worker made of it as a whole job, before its time ran out."""
        if self._scheduler.stop.is_asked:
            raise StoppedError
        rendered = render_film(job.scene, job.film, self._scheduler, self.inputs, shelf)
        result = Result.of(job, rendered)
        if begun:
            traced, seconds = result.traced + begun.traced, result.seconds + begun.seconds
            result = replace(result, traced=traced, seconds=seconds)
        return rendered.film, result

    def _make_way(self, job: Job, stale: Sequence[Output]) -> None:
        if job.has_default_output:
            protect_default_outputs(stale, self.inputs)
        stills.protect_altered(stale)
        if not self._settings.force:
            stills.protect_last_copies(job, stale)
