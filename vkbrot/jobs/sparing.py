"""Decides which of a job's counts are developed before they are on disk, or never go there."""

from math import prod

from vkbrot.develop.device.choice import is_for_developing
from vkbrot.film import in_memory
from vkbrot.film.held import HeldFilm
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.dropping import is_slow, is_wanted
from vkbrot.jobs.plan import StillPlan
from vkbrot.schedule.budget import is_finished
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.writer import Sparing
from vkbrot.trace.windows import memory_for


def is_written(plan: StillPlan, film: StoredFilm) -> bool:
    """Tells whether a film goes to disk: if it is kept, or must displace another film."""
    return is_wanted(plan.job, film) or plan.job.film in plan.conflicts


def sparing_for(plan: StillPlan, scheduler: Scheduler) -> Sparing:
    settings = scheduler.settings

    def stays_on_the_device(film: HeldFilm) -> bool:
        """A film that is saved anyway stays only to develop sooner, and if there is room."""
        if not is_finished(plan.job.scene, film, settings.shard):
            return False
        if not is_written(plan, film):
            return True
        room = min(
            worker.memory.for_counts(film.recipe) for worker in scheduler.workers(film.recipe)
        )
        has_room = (
            not scheduler.has_several_jobs or 2 * memory_for(film.recipe, film.picture) <= room
        )
        return has_room and is_for_developing(film.histogram.context.adapter)

    def stays_in_memory(film: StoredFilm) -> bool:
        """Slow work has its checkpoints on disk, so that a kill loses little of it."""
        has_checkpoints = is_slow(film) or settings.checkpoint or settings.shard != (1, 1)
        fits = prod(film.shape) <= in_memory.MOST_COUNTS
        return fits and not has_checkpoints and not is_written(plan, film)

    return Sparing(stays_on_the_device, stays_in_memory)
