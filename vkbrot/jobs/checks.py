"""Turns scenes into jobs, and refuses before any work what could not be finished."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vkbrot.develop.formats.checks import check_output
from vkbrot.develop.levels import with_levels_read
from vkbrot.errors import InputError
from vkbrot.files import real_path, require_writable
from vkbrot.jobs.disk import require_disk
from vkbrot.jobs.edges import warn_of_edges
from vkbrot.jobs.existing import in_the_recipe_of_its_film
from vkbrot.jobs.job import Job
from vkbrot.jobs.settings import Settings
from vkbrot.scene.animation import Timeline
from vkbrot.scene.model import Scene


def checked_jobs(
    scenes: Sequence[Scene], settings: Settings, *, preview: bool = False, grid: bool = False
) -> list[Job]:
    jobs = [Job.of(scene, preview=preview or grid, grid=grid) for scene in with_levels_read(scenes)]
    if not settings.force:
        jobs = [x if x.stills else _in_the_recipe_of_its_film(x) for x in jobs]
    if (preview or grid) and settings.shard != (1, 1):
        raise InputError("A preview is whole and quick, so it takes no --shard.")
    for job in jobs:
        require_shardable(job.scene, settings)
        for path in job.paths():
            require_writable(path)
        stills = (x.model_copy(update={"path": job.numbered(x.path, 0)}) for x in job.stills)
        for output in (*job.outputs, *stills):
            check_output(output, job.scene)
        if job.scene.animate:
            Timeline(job.scene).check()
    _require_distinct_paths(jobs)
    require_disk(jobs)
    warn_of_edges(job.scene for job in jobs)
    return jobs


def _in_the_recipe_of_its_film(job: Job) -> Job:
    return replace(job, scene=in_the_recipe_of_its_film(job.scene, job.film))


def require_shardable(scene: Scene, settings: Settings) -> None:
    if settings.shard != (1, 1) and (scene.rounds is None or scene.animate):
        raise InputError(
            f"{scene.name}: --shard needs one picture with a number of `samples`: shards could "
            "not agree on a `time` or a `noise`, and an animation keeps no films to merge."
        )


def _claims(job: Job) -> Iterator[tuple[Path, Path, object]]:
    """Each path that a job writes, its real path, and what must be equal in a harmless claim."""
    yield job.film, real_path(job.film), object() if job.stills else job.counts
    for output in job.outputs:
        yield output.path, real_path(output.path), object()
    for pattern in job.patterns:
        real = real_path(pattern)
        for number in range(job.frame_count):
            yield pattern, job.numbered(real, number), object()


def _require_distinct_paths(jobs: Sequence[Job]) -> None:
    claimed: dict[Path, tuple[Job, object]] = {}
    for job in jobs:
        for path, real, content in _claims(job):
            first, first_content = claimed.setdefault(real, (job, content))
            if first_content != content:
                raise InputError(f"{path} would be written twice: {_way_out(first, job)}")


def _way_out(first: Job, second: Job) -> str:
    a, b = first.scene.origin, second.scene.origin
    if first is second:
        return f"{a} names it twice. Keep one of them."
    if a.name != b.name and a.swept and (a.files, a.swept) == (b.files, b.swept):
        fields = "-".join(f"{{{key}}}" for key in a.swept)
        return f"by {a.name} and by {b.name}. Put the swept keys in the path, as {fields}."
    if a.name != b.name:
        return f"by {a} and by {b}. Give each its own output, such as with {{name}} in the path."
    if a.files != b.files:
        return f"by {a} and by {b}, which have one name. Rename one, or give each its own output."
    return (
        f"by two jobs of {a}. Give the scene once, and sweep no value twice. Values that differ "
        "only in punctuation also come to one name."
    )
