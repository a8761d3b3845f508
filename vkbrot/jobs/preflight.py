"""Turns scenes into jobs, and finds before any work every one that could not be finished."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vkbrot.develop.formats.checks import check_output
from vkbrot.develop.levels import with_levels_read
from vkbrot.errors import InputError
from vkbrot.files import real_path, require_writable
from vkbrot.jobs.disk import shortages
from vkbrot.jobs.edges import warn_of_edges
from vkbrot.jobs.job import Job, Still, job_of
from vkbrot.scene.loading import Fault, noting_faults
from vkbrot.scene.model import Scene, scenes_in
from vkbrot.scene.origin import Origin
from vkbrot.schedule.settings import Settings

_MOST_FAULTS_TOLD = 50


def read_scenes(sources: Iterable[Scene | str], changes: Mapping[str, Any]) -> list[Scene | Fault]:
    read: list[Scene | Fault] = []
    for source in sources:
        if isinstance(source, Scene):
            with noting_faults(read, source.origin):
                read.append(source.changed(changes) if changes else source)
        else:
            with noting_faults(read, Origin(Path(source).stem or source, (Path(source),))):
                for scene in scenes_in(source, changes, read):
                    read.append(scene)
    return read


def jobs_of(
    scenes: Sequence[Scene | Fault],
    settings: Settings,
    *,
    preview: bool = False,
    grid: bool = False,
) -> list[Job | Fault]:
    if (preview or grid) and settings.shard != (1, 1):
        raise InputError("A preview cannot be split with --shard. Leave one of them out.")
    jobs: list[Job | Fault] = []
    for each in scenes:
        if isinstance(each, Fault):
            jobs.append(each)
            continue
        with noting_faults(jobs, each.origin):
            (scene,) = with_levels_read([each])
            drops = settings.drop_films
            job = job_of(scene, preview=preview or grid, grid=grid, drops_film=drops)
            jobs.append(_part_of(job, settings.frames) if settings.frames else job)
    return jobs


def _part_of(job: Job, frames: range) -> Job:
    if isinstance(job, Still):
        raise InputError(f"{job.origin}: --frames needs a scene with `animate`.")
    if frames.start not in job.numbers:
        raise InputError(f"{job.origin}: --frames: its frames are 0 to {job.numbers[-1]}.")
    return replace(job, part=frames)


def checked(batch: Sequence[Job | Fault], settings: Settings) -> list[Job | Fault]:
    """Puts a Fault in the place of each job that could not be finished."""
    batch = _with_faults(batch, _infeasible(good_jobs(batch), settings))
    batch = _with_faults(batch, _clashes(good_jobs(batch)))
    warn_of_edges(job.scene for job in good_jobs(batch))
    return _with_faults(batch, shortages(good_jobs(batch)))


def good_jobs(batch: Iterable[Job | Fault]) -> list[Job]:
    return [job for job in batch if not isinstance(job, Fault)]


def _with_faults(
    batch: Sequence[Job | Fault], errors: Iterable[tuple[Job, str]]
) -> list[Job | Fault]:
    faults = {id(job): Fault(job.origin, error) for job, error in errors}
    return [faults.get(id(each), each) for each in batch]


def require_no_fault(checked: Iterable[object]) -> None:
    if errors := list(dict.fromkeys(x.error for x in checked if isinstance(x, Fault))):
        untold = len(errors) - _MOST_FAULTS_TOLD
        more = [f"`vkbrot check` lists {untold} more."] * (untold > 0)
        raise InputError("\n".join(errors[:_MOST_FAULTS_TOLD] + more))


def _infeasible(jobs: Iterable[Job], settings: Settings) -> Iterator[tuple[Job, str]]:
    for job in jobs:
        try:
            _require_feasible(job, settings)
        except InputError as error:
            yield job, str(error)


def _require_feasible(job: Job, settings: Settings) -> None:
    faults: list[Fault] = []
    with noting_faults(faults, job.origin):
        _require_shardable(job.scene, settings)
    for output in job.outputs if isinstance(job, Still) else (*job.videos, *job.pictures_of(0)):
        try:
            check_output(output, job.scene)
        except InputError as error:
            faults.append(Fault(job.origin, f"{job.origin}: {error}"))
    if not isinstance(job, Still):
        with noting_faults(faults, job.origin):
            job.timeline.check()
    require_no_fault(faults)
    for path in job.paths():
        require_writable(path)


def _require_shardable(scene: Scene, settings: Settings) -> None:
    if settings.shard != (1, 1) and (scene.rounds is None or scene.animate):
        raise InputError(
            f"{scene.name}: --shard needs one picture with a number of `samples`: shards could "
            "not agree on a `time` or a `noise`, and an animation keeps no films to merge."
        )


def _claims(job: Job) -> Iterator[tuple[Path, Path, object]]:
    """Yields each path that a job writes, its real path, and what jobs sharing it must agree on."""
    yield job.home, real_path(job.home), job.counts if isinstance(job, Still) else object()
    for output in job.outputs if isinstance(job, Still) else job.videos:
        yield output.path, real_path(output.path), object()
    if isinstance(job, Still):
        return
    for pattern in job.patterns:
        real = real_path(pattern)
        for number in job.numbers:
            yield pattern, job.numbered(real, number), object()


def _clashes(jobs: Iterable[Job]) -> Iterator[tuple[Job, str]]:
    """Yields both jobs of any pair that would write the same file, each with the error."""
    claimed: dict[Path, tuple[Job, object]] = {}
    for job in jobs:
        for path, real, content in _claims(job):
            first, first_content = claimed.setdefault(real, (job, content))
            if first_content != content:
                error = f"{path} would be written twice: {_way_out(first, job)}"
                yield from ((first, error), (job, error))
                break


def _way_out(first: Job, second: Job) -> str:
    a, b = first.scene.origin, second.scene.origin
    if first is second:
        return f"{a} names it twice. Keep one of them."
    if a.name != b.name and a.swept and (a.files, *a.swept) == (b.files, *b.swept):
        return f"by {a.name} and by {b.name}. Put {{name}} in the path."
    if a.name != b.name:
        return f"by {a} and by {b}. Give each its own output, such as with {{name}} in the path."
    if a.files != b.files:
        return f"by {a} and by {b}, which have one name. Rename one, or give each its own output."
    return f"by two jobs of {a}. Give the scene once, and sweep no value twice."
