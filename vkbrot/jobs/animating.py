"""Makes an animation: its missing frames, several at a time, and then its videos."""

from contextlib import ExitStack
from functools import partial
from threading import Lock

from vkbrot.develop import stamps
from vkbrot.develop.formats import mp4
from vkbrot.files import exclusive
from vkbrot.jobs import frames
from vkbrot.jobs.existing import protect_default_outputs
from vkbrot.jobs.job import Job
from vkbrot.jobs.result import Result
from vkbrot.jobs.steady import steadied
from vkbrot.jobs.workshop import Workshop
from vkbrot.parallel import as_room_allows
from vkbrot.progress import log
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.stopping import StoppedError


def animate(job: Job, workshop: Workshop, scheduler: Scheduler) -> Result:
    assert job.scene.animate
    fps = job.scene.animate.fps
    with ExitStack() as locks:
        for output in (*job.outputs, *job.without_video_frames(job.stills)):
            locks.enter_context(exclusive(job.numbered(output.path, 0)))
        if job.has_default_output:
            protect_default_outputs(job.outputs, workshop.inputs)
        job = steadied(job, scheduler)
        made = _make_frames(job, workshop, force=scheduler.settings.force)
        frames.clear_surplus(job, workshop.inputs)
        pictures = [frame.outputs[0].path for frame in job.frames]
        for video in frames.stale_videos(job):
            mp4.write(pictures, video, fps, workshop.progress)
            stamps.stamp(video.path, frames.makings_of(video, job))
        frames.tidy_up(job)
    return Result.of_animation(job, made)


def _make_frames(job: Job, workshop: Workshop, *, force: bool) -> list[Result]:
    by_film: dict[object, list[Job]] = {}  # Frames that differ only in tone have one film.
    stale = frames.stale_frames(job, force=force)
    samplers = {frame.recipe.sampler for frame in stale}
    if {"adaptive", "splitting"} <= samplers and not job.scene.noise:
        log.info(
            "%s changes its sampler at span 0.01, and may be grainier just above that. For an even "
            "grain, give it a `noise`, such as 5%%, in place of its budget.",
            job.scene.name,
        )
    if not force:
        frames.protect_video_frames(job, stale)
    for frame in stale:
        by_film.setdefault(frame.film, []).append(frame)
    made, failures, telling = list[Result](), list[BaseException](), Lock()

    def make(alike: list[Job]) -> None:
        try:
            for frame in (frame for frame in alike if not failures):
                keeps_film = bool(job.kept_films) or frame is not alike[-1]
                result = workshop.make_frame(frame, keeps_film=keeps_film)
                with telling:
                    made.append(result)
                    done = len(job.frames) - len(stale) + len(made)
                    workshop.progress("Frames", done, len(job.frames))
        except BaseException as error:
            failures.append(error)

    tasks = (partial(make, alike) for alike in by_film.values() if not failures)
    list(as_room_allows(tasks, workshop.room))
    if failures:
        raise next((x for x in failures if not isinstance(x, StoppedError)), StoppedError())
    return made
