"""Carries out the plan of an animation: its missing frames, several at a time, then its videos."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from vkbrot import stamps
from vkbrot.develop.formats import video as video_format
from vkbrot.errors import BusyError
from vkbrot.files import exclusive
from vkbrot.jobs.blur import make_blurred
from vkbrot.jobs.grain import with_even_grain
from vkbrot.jobs.job import Animation
from vkbrot.jobs.mismatches import video_record
from vkbrot.jobs.plan import AnimationPlan
from vkbrot.jobs.result import Result, result_of_animation
from vkbrot.jobs.runner import Runner, warn_of_an_older_recipe
from vkbrot.jobs.steady import with_steady_levels
from vkbrot.progress import log, of_job
from vkbrot.replacing import is_empty, move_frames_aside


def animate(job: Animation, runner: Runner) -> Result:
    """Runs of different parts may go on at once. The one that ends last makes the videos."""
    with ExitStack() as locks:
        is_a_part = job.wanted != job.numbers
        for output in job.pictures if is_a_part else (*job.videos, *job.pictures):
            locks.enter_context(exclusive(job.numbered(output.path, job.wanted[0])))
        job = with_steady_levels(job, runner)
        plan = runner.planner.animation(job)
        if plan.lacks_its_grain:
            plan = runner.planner.animation(job := with_even_grain(job, runner))
        _set_aside(plan, runner)
        made = _make_frames(plan, runner)
        for conflict in plan.surplus:
            if stamps.state_of(conflict.path) == conflict.state:  # It is as the plan saw it.
                conflict.path.unlink(missing_ok=True)
        is_whole = not is_a_part or _take_over_the_whole(job, runner, locks)
        if is_whole:
            _make_videos(job, runner)
        _tidy_up(job)
    return result_of_animation(job, made, is_whole=is_whole)


def _take_over_the_whole(job: Animation, runner: Runner, locks: ExitStack) -> bool:
    """Tells whether the other parts are done too, and no other run is making the videos."""
    paths = ([job.numbered(pattern, number) for pattern in job.patterns] for number in job.numbers)
    missing = sum(not all(map(Path.exists, each)) for each in paths)
    if missing := missing or len(runner.planner.animation(replace(job, part=None)).to_do):
        log.info("%s still lacks %d of its frames.", job.scene.name, missing)
        return False
    try:
        for video in job.videos:
            locks.enter_context(exclusive(video.path))
    except BusyError:
        log.info("Another run is making the video of %s.", job.scene.name)
        return False
    return True


def _set_aside(plan: AnimationPlan, runner: Runner) -> None:
    """Moves all that may not be deleted into one folder."""
    job, conflicts = plan.job, plan.conflicts.values()
    runner.replacer.expect(conflicts)
    kept = [x.path for x in map(runner.replacer.judged, conflicts) if not x.may_be_deleted]
    if kept := [path for path in kept if not is_empty(path)]:
        if any(frame.needs_counts for frame in plan.frames.values()):
            _ = runner.scheduler.executor  # With no device, nothing should be moved.
        move_frames_aside(kept, job.home)


def _make_frames(plan: AnimationPlan, runner: Runner) -> list[Result]:
    job, total = plan.job, len(plan.job.wanted)
    frames = [
        plan.frames[n].job if n in plan.frames else job.with_its_grain(n, job.frame(n))
        for n in plan.to_do
    ]
    if older := [frame.job for frame in plan.frames.values() if frame.is_in_an_older_recipe]:
        warn_of_an_older_recipe(f"{job.scene.name}, in {len(older)} frames,", older[0])
    made = []
    sharp = (outcome.result for outcome in runner.make([x for x in frames if not x.stills]))
    for result in chain(sharp, make_blurred([x for x in frames if x.stills], runner)):
        made.append(result)
        for path in result.outputs[:1] if job.videos else ():
            runner.planner.inspector.trust(path)
        of_job(job.scene.name, runner.progress)("Frames", total - len(frames) + len(made), total)
    return made


def _make_videos(job: Animation, runner: Runner) -> None:
    assert job.scene.animate
    planner = runner.planner
    frames, stale = planner.video_frames(job), planner.stale_videos(job)
    for video in (video for video in job.videos if video.path in stale):
        found = planner.inspector.inspect(video.path)
        runner.replacer.expect([planner.conflicts.of_video(found, frames)])
        paths = [frame.path for frame in frames]
        progress = of_job(job.scene.name, runner.progress)
        video_format.write(video, paths, job.scene.animate.fps, runner.replacer, progress)
        stamps.stamp(video.path, video_record(job, video, frames))


def _tidy_up(job: Animation) -> None:
    for film in job.workplace.glob("*.film") if job.workplace != job.home else ():
        with suppress(OSError):  # Another part has put the same film there.
            film.rename(job.home / film.name)
    if kept := [*job.home.glob("*.film"), *job.home.glob("*.stills")]:
        log.info(
            "%s keeps the films of %d frames that were slow to trace. They spare a new trace "
            "for another tone or more samples, and may be deleted.",
            *(job.home, len(kept)),
        )
    for folder in job.workplace, job.home:
        with suppress(OSError):
            folder.rmdir()  # Only if it is empty.
