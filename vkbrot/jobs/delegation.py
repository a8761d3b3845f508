"""Gives small jobs to a cluster's workers whole, and puts the files that come back in place."""

import math
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from vkbrot.cluster.proxy import RemoteWorker, result_of, wait_for
from vkbrot.cluster.whole_job import Delivery, WholeJob
from vkbrot.drafts import replacing
from vkbrot.errors import DeviceLostError, Interrupted, VkbrotError
from vkbrot.files import exclusive
from vkbrot.film import writing
from vkbrot.film.journal import Journal
from vkbrot.film.placing import Obstacle, new_film
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.existing import film_to_go_on_with
from vkbrot.jobs.job import Job
from vkbrot.jobs.shelf import Shelf
from vkbrot.progress import log
from vkbrot.record.reading import FILM_MANIFEST, holds_a_scene
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.tracing import farewell
from vkbrot.stopping import StoppedError

_MOST_COUNTS = 2**26  # Its files travel in one piece. 4K with eight layers is just under.
# A whole job has no checkpoints and one worker, so after this much tracing it is shared by rounds.
_SECONDS_WITH_A_JOB_FOR_EACH_WORKER, _SECONDS_WITH_FEWER = 300.0, 10.0
_TRIES = 3


def is_small(job: Job) -> bool:
    return math.prod(job.scene.pixels) * len(job.scene.layers) <= _MOST_COUNTS


class Delegation:
    """`unloading` is held while a job's files are in memory, which bounds that memory."""

    def __init__(
        self,
        scheduler: Scheduler,
        inputs: Collection[Path],
        shelf: Shelf,
        unloading: AbstractContextManager[Any],
        jobs: int,
    ) -> None:
        self._scheduler, self._inputs, self._shelf = scheduler, inputs, shelf
        self._unloading, self._jobs = unloading, jobs

    def attempt(
        self,
        job: Job,
        make_way: Callable[[], None] = lambda: None,
        *,
        is_frame: bool = False,
        wants_film: bool = True,
        thumbnail_side: int = 0,
    ) -> Delivery:
        """If it gives no pictures, the job is to go on in the usual way, with any film it left.

        `make_way` is called just before pictures are put in place.
        """
        if not is_small(job) or not all(holds_a_scene(output.path) for output in job.outputs):
            return Delivery()
        profiles = {x.profile: x.profile.read_bytes() for x in job.outputs if x.profile}
        settings = self._scheduler.settings
        with exclusive(job.film):
            film, obstacle = film_to_go_on_with(
                job.scene, job.film, self._inputs, force=settings.force
            )
            if film.is_saved or (not is_frame and self._shelf.films_for(job.scene, film)):
                return Delivery()
            seconds = settings.checkpoint or self._most_seconds(job)
            origin = job.origin.mark
            whole = WholeJob(job, origin, profiles, seconds, is_frame, wants_film, thumbnail_side)
            return self._try(whole, obstacle, make_way)

    def _most_seconds(self, job: Job) -> float:
        has_enough = self._jobs >= len(self._scheduler.workers(job.recipe))
        return _SECONDS_WITH_A_JOB_FOR_EACH_WORKER if has_enough else _SECONDS_WITH_FEWER

    def _try(self, whole: WholeJob, obstacle: Obstacle, make_way: Callable[[], None]) -> Delivery:
        scheduler, recipe = self._scheduler, whole.job.recipe
        for _ in range(_TRIES):
            with scheduler.roster.place(lambda: scheduler.workers(recipe)) as chosen:
                worker = cast(RemoteWorker, chosen)
                known = scheduler.exchange.known(worker, recipe)
                future = worker.start_whole(replace(whole, shared_tuning=known))
                with suppress(VkbrotError):  # It comes again with the result.
                    wait_for(future, [worker])
            with self._unloading:
                try:
                    delivery: Delivery = result_of(future, [worker])
                except VkbrotError as error:
                    if scheduler.stop.is_asked:
                        raise StoppedError from error
                    log.warning("%s %s is started again.", error, whole.scene.name)
                    if isinstance(error, DeviceLostError):
                        continue
                    break
                scheduler.exchange.hear(worker, recipe, delivery.learned_tuning)
                return self._put_in_place(delivery, whole.job, obstacle, make_way)
        return Delivery()

    def _put_in_place(
        self, delivery: Delivery, job: Job, obstacle: Obstacle, make_way: Callable[[], None]
    ) -> Delivery:
        """What it gives back no longer holds the files."""
        if delivery.film:
            film = _unpack(delivery.film, job, obstacle)
            self._shelf.add(film)
            if not delivery.result:
                raise Interrupted(farewell(film))
        if delivery.pictures is None:
            return delivery._replace(film=None)
        make_way()
        for output, data in zip(job.outputs, delivery.pictures, strict=True):
            with replacing(output.path) as draft:
                draft.write_bytes(data)
        if delivery.warning:
            log.warning("%s", delivery.warning)
        return delivery._replace(film=None, pictures=[])


def _unpack(files: dict[str, bytes], job: Job, obstacle: Obstacle) -> StoredFilm:
    blank = StoredFilm.blank(job.film, job.scene)
    with (
        writing.explaining(blank),
        new_film(job.film, obstacle) as draft,
        (journal := Journal(draft)).change(),
    ):
        for name in files.keys() - {FILM_MANIFEST}:
            journal.write(name, files[name])
        journal.commit(files[FILM_MANIFEST])
    return StoredFilm.open(job.film)
