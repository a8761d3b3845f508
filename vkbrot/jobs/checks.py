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
from vkbrot.jobs.existing import in_the_recipe_of_its_film
from vkbrot.jobs.job import Job
from vkbrot.scene.animation import Timeline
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


def checked_jobs(
    scenes: Sequence[Scene | Fault],
    settings: Settings,
    *,
    preview: bool = False,
    grid: bool = False,
) -> list[Job | Fault]:
    """In the scenes' order. Two jobs that would write one file are both at fault."""
    if (preview or grid) and settings.shard != (1, 1):
        raise InputError("A preview is whole and quick, so it takes no --shard.")
    checked: list[Job | Fault] = []
    for scene in scenes:
        if isinstance(scene, Fault):
            checked.append(scene)
            continue
        with noting_faults(checked, scene.origin):
            job = Job.of(with_levels_read([scene])[0], preview=preview or grid, grid=grid)
            if not settings.force and not job.stills:
                job = replace(job, scene=in_the_recipe_of_its_film(job.scene, job.film))
            _require_feasible(job, settings)
            checked.append(job)
    checked = _with_faults(checked, _clashes(job for job in checked if isinstance(job, Job)))
    jobs = [job for job in checked if isinstance(job, Job)]
    warn_of_edges(job.scene for job in jobs)
    return _with_faults(checked, shortages(jobs, drops_films=settings.drop_films))


def _with_faults(batch: list[Job | Fault], errors: Iterable[tuple[Job, str]]) -> list[Job | Fault]:
    faults = {id(job): Fault(job.origin, error) for job, error in errors}
    return [faults.get(id(each), each) for each in batch]


def require_no_fault(checked: Iterable[object]) -> None:
    if errors := list(dict.fromkeys(x.error for x in checked if isinstance(x, Fault))):
        untold = len(errors) - _MOST_FAULTS_TOLD
        more = [f"`vkbrot check` lists {untold} more."] * (untold > 0)
        raise InputError("\n".join(errors[:_MOST_FAULTS_TOLD] + more))


def _require_feasible(job: Job, settings: Settings) -> None:
    faults: list[Fault] = []
    origin = job.scene.origin
    with noting_faults(faults, origin):
        require_shardable(job.scene, settings)
    stills = [x.model_copy(update={"path": job.numbered(x.path, 0)}) for x in job.stills]
    for output in (*job.outputs, *stills):
        try:
            check_output(output, job.scene)
        except InputError as error:
            faults.append(Fault(origin, f"{origin}: {error}"))
    if job.scene.animate:
        with noting_faults(faults, origin):
            Timeline(job.scene).check()
    require_no_fault(faults)
    for path in job.paths():
        require_writable(path)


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


def _clashes(jobs: Iterable[Job]) -> Iterator[tuple[Job, str]]:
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
