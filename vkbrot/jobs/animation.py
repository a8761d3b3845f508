"""Carries out the plan of an animation: its missing frames, several at a time, then its videos."""

from contextlib import ExitStack, suppress
from pathlib import Path

from vkbrot import stamps
from vkbrot.develop.formats import mp4
from vkbrot.files import exclusive
from vkbrot.jobs.job import Animation
from vkbrot.jobs.mismatches import video_record
from vkbrot.jobs.plan import AnimationPlan, video_frames
from vkbrot.jobs.result import Result, result_of_animation
from vkbrot.jobs.runner import Runner, warn_of_an_older_recipe
from vkbrot.jobs.steady import with_steady_levels
from vkbrot.progress import log
from vkbrot.replacing import is_empty, move_frames_aside


def animate(job: Animation, runner: Runner) -> Result:
    with ExitStack() as locks:
        for output in (*job.videos, *job.named_pictures):
            locks.enter_context(exclusive(job.numbered(output.path, 0)))
        job = with_steady_levels(job, runner)
        plan = runner.planner.animation(job)
        surplus = _set_aside(plan, runner)
        made = _make_frames(plan, runner)
        for path in surplus:
            path.unlink(missing_ok=True)
        _make_videos(job, runner)
        _tidy_up(job)
    return result_of_animation(job, made)


def _set_aside(plan: AnimationPlan, runner: Runner) -> list[Path]:
    """Moves all that may not be deleted into one folder. Gives the surplus frames that are left."""
    job, conflicts = plan.job, plan.conflicts.values()
    runner.replacer.expect(conflicts)
    kept = [x.path for x in map(runner.replacer.judged, conflicts) if not x.may_be_deleted]
    if kept := [path for path in kept if not is_empty(path)]:
        if any(frame.needs_counts for frame in plan.frames.values()):
            _ = runner.scheduler.executor  # With no device, nothing should be moved.
        move_frames_aside(kept, job.home)
    return [conflict.path for conflict in plan.surplus]


def _make_frames(plan: AnimationPlan, runner: Runner) -> list[Result]:
    job, total = plan.job, len(plan.job.numbers)
    frames = [plan.frames[n].job if n in plan.frames else job.frame(n) for n in plan.to_do]
    if older := [frame.job for frame in plan.frames.values() if frame.is_in_an_older_recipe]:
        warn_of_an_older_recipe(f"{job.scene.name}, in {len(older)} frames,", older[0])
    if {"adaptive", "splitting"} <= {x.recipe.sampler for x in frames} and not job.scene.noise:
        log.info(
            "%s changes its sampler at span 0.01, and may be grainier just above that. For an even "
            "grain, give it a `noise`, such as 5%%, in place of its budget.",
            job.scene.name,
        )
    made = []
    for outcome in runner.make(frames):
        made.append(outcome.result)
        runner.progress("Frames", total - len(frames) + len(made), total)
    return made


def _make_videos(job: Animation, runner: Runner) -> None:
    assert job.scene.animate
    planner, frames = runner.planner, video_frames(job)
    stale = planner.stale_videos(job, frames)
    for video in (video for video in job.videos if video.path in stale):
        found = planner.inspector.inspect(video.path)
        runner.replacer.expect([planner.conflicts.of_video(found, frames)])
        with runner.replacer.writing(video.path) as draft:
            paths = [frame.path for frame in frames]
            mp4.write(draft, video, paths, job.scene.animate.fps, runner.progress)
        stamps.stamp(video.path, video_record(job, video, frames))


def _tidy_up(job: Animation) -> None:
    if kept := list(job.home.glob("*.film")):
        log.info(
            "%s keeps the films of %d frames that were slow to trace. They serve a new tone or "
            "more samples, and may be deleted.",
            *(job.home, len(kept)),
        )
    with suppress(OSError):
        job.home.rmdir()  # Only if it is empty.
