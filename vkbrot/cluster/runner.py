"""Gives small jobs to a cluster's workers whole, and puts the files that come back in place."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from vkbrot.cluster.proxy import RemoteWorker
from vkbrot.cluster.whole_job import Delivery, WholeJob
from vkbrot.errors import DeviceLostError, Interrupted, VkbrotError
from vkbrot.files import real_path
from vkbrot.film import writing
from vkbrot.jobs.job import Job, Still
from vkbrot.jobs.plan import StillPlan
from vkbrot.jobs.result import Outcome
from vkbrot.jobs.runner import Runner
from vkbrot.progress import log
from vkbrot.record.reading import holds_a_scene
from vkbrot.schedule.roster import PLACES
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.tracing import how_to_go_on
from vkbrot.stopping import StoppedError

# The limit for a job that runs whole on one worker, since its files are sent in one piece. 4K with
# eight layers is just under.
_MOST_COUNTS = 2**26
# A whole job runs on one worker with no checkpoints. After this much tracing, its remaining rounds
# are shared among the workers.
_SECONDS_WITH_A_JOB_FOR_EACH_WORKER, _SECONDS_WITH_FEWER = 300.0, 10.0
_TRIES = 3


class ClusterRunner(Runner):
    """Sends small jobs to workers whole.

    It makes other jobs, and unfinished ones, as Runner does.
    """

    def __init__(self, jobs: Sequence[Job], scheduler: Scheduler) -> None:
        super().__init__(jobs, scheduler)
        self._sends_whole_jobs = self._stills > 1 and any(map(_is_small, jobs))

    def room(self) -> int:
        if self._sends_whole_jobs:
            return self._at_once + PLACES * self.scheduler.workers_seen
        return super().room()

    def _carry_out(
        self, plan: StillPlan, end_turn: Callable[[], None], *, is_shared: bool
    ) -> Outcome:
        delivery = self._send(plan, is_shared) if self._can_go_whole(plan) else Delivery()
        if not delivery.outcome:
            return super()._carry_out(plan, end_turn, is_shared=is_shared)
        job, begun = plan.job, delivery.outcome.result
        if delivery.pictures is not None:
            paths = tuple(output.path for output in job.outputs)
            return delivery.outcome._replace(result=replace(begun, outputs=paths, film=job.film))
        outcome = super()._carry_out(self._plan(job), end_turn, is_shared=is_shared)
        rest = outcome.result
        both = replace(
            rest, traced=begun.traced + rest.traced, seconds=begun.seconds + rest.seconds
        )
        return outcome._replace(result=both)

    def _can_go_whole(self, plan: StillPlan) -> bool:
        return (
            self._sends_whole_jobs
            and _is_small(plan.job)
            and all(holds_a_scene(output.path) for output in plan.job.outputs)
            and plan.film is not None
            and not plan.film.is_saved
            and not any(self.planner.films_to_copy(plan))
        )

    def _send(self, plan: StillPlan, is_shared: bool) -> Delivery:
        """Has a worker make the job, and saves its files.

        The Delivery returned no longer holds them.
        """
        scheduler, recipe, whole = self.scheduler, plan.job.recipe, self._packed(plan, is_shared)
        for _ in range(_TRIES):
            with scheduler.roster.place(lambda: scheduler.workers(recipe)) as chosen:
                worker = cast(RemoteWorker, chosen)
                known = scheduler.exchange.known(worker, recipe)
                future = worker.start_whole(replace(whole, shared_tuning=known))
                with suppress(VkbrotError):  # The error is raised again when the result is read.
                    worker.wait_for(future)
            with self._developing:  # This limits how many files are in memory.
                try:
                    delivery: Delivery = worker.result_of(future)
                except VkbrotError as error:
                    if scheduler.stop.is_asked:
                        raise StoppedError from error
                    log.warning("%s %s is started again.", error, plan.job.scene.name)
                    if isinstance(error, DeviceLostError):
                        continue
                    break
                scheduler.exchange.hear(worker, recipe, delivery.learned_tuning)
                return self._put_in_place(delivery, whole.job, plan)
        return Delivery()

    def _packed(self, plan: StillPlan, is_shared: bool) -> WholeJob:
        job, origin = plan.job, plan.job.origin
        # The worker has another working folder, and must give the film the same origin.
        files = [real_path(path) for path in origin.files[:1] if origin.source == str(path)]
        stale = tuple(output for output in job.outputs if output.path in plan.mismatches)
        has_enough = self._stills >= len(self.scheduler.workers(job.recipe))
        seconds = _SECONDS_WITH_A_JOB_FOR_EACH_WORKER if has_enough else _SECONDS_WITH_FEWER
        return WholeJob(
            job=replace(job, scene=job.scene.named(origin.name, files), outputs=stale),
            inputs={path: path.read_bytes() for x in stale for path in x.inputs.values()},
            most_seconds=self.scheduler.settings.checkpoint or seconds,
            is_shared=is_shared,
            thumbnail_side=self.thumbnail_side,
        )

    def _put_in_place(self, delivery: Delivery, sent: Still, plan: StillPlan) -> Delivery:
        if delivery.film and plan.film:
            film = writing.unpack(delivery.film, plan.film, self._conflict_with_the_film(plan))
            self.planner.index.add(film)
            if not delivery.outcome:
                raise Interrupted(how_to_go_on(film))
        if delivery.pictures is None:
            return delivery._replace(film=None)
        for output, data in zip(sent.outputs, delivery.pictures, strict=True):
            with self.replacer.writing(output.path) as draft:
                draft.write_bytes(data)
        if delivery.warning:
            log.warning("%s", delivery.warning)
        return delivery._replace(film=None, pictures=[])


def _is_small(job: Job) -> bool:
    return math.prod(job.scene.pixels) * len(job.scene.layers) <= _MOST_COUNTS
