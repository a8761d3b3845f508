"""The disk that jobs will take."""

import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vkbrot.errors import InputError
from vkbrot.files import nearest_existing
from vkbrot.jobs.job import Job
from vkbrot.scene.output import Output
from vkbrot.scene.units import show_bytes

_BYTES_PER_PIXEL = {"png": 5, "tif": 5, "pdf": 2.5, "jpg": 0.5, "dzi": 0.7, "exr": 10, "mp4": 0.02}


class Need(NamedTuple):
    path: Path
    size: int
    is_passing: bool  # As for a draft of a file that is already there.


def needs_of(job: Job, *, drops_films: bool = False) -> Iterator[Need]:
    """Estimates."""
    if not (job.stills or drops_films or job.film.exists()):
        yield Need(job.film, _film_bytes(job), is_passing=False)
    yield Need(job.film, _film_bytes(job), is_passing=True)  # A checkpoint's second generation.
    if job.kept_films:
        yield Need(job.kept_films, _film_bytes(job) * missing_frames(job, job.kept_films), False)
    for output in job.outputs:
        size = _picture_bytes(job, output) * max(1, job.frame_count)
        yield Need(output.path, size, is_passing=output.path.exists())
    for still in job.stills:
        size = _picture_bytes(job, still) * still.bits // max(16, still.bits)
        yield Need(
            job.numbered(still.path, 0), size * missing_frames(job, still.path), is_passing=False
        )


def missing_frames(job: Job, pattern: Path) -> int:
    return sum(not job.numbered(pattern, number).exists() for number in range(job.frame_count))


def _picture_bytes(job: Job, output: Output) -> int:
    pixels = math.prod(output.pixels_of(job.scene.to_recipe().picture, job.scene.dpi))
    if output.compression != "deflate":
        return pixels * (3 + job.scene.tone.is_transparent) * output.bits // 8
    return int(pixels * (_BYTES_PER_PIXEL | {"npy": 8 * len(job.scene.layers)})[output.format])


def bytes_for(job: Job) -> int:
    """At its peak, if nothing of it is there yet."""
    needs = list(needs_of(job))
    film = _film_bytes(job) if job.film.exists() and not job.stills else 0
    return film + sum(need.size for need in needs)


def _film_bytes(job: Job) -> int:
    """The noise in a count is what cannot be compressed."""
    recipe = job.scene.to_recipe()
    samples = (job.scene.rounds or 1000) * recipe.samples_per_round
    is_aimed = recipe.sampler == "splitting"
    per_pixel = 4 * samples / recipe.picture.area if is_aimed else samples * recipe.pixel**2 / 8
    bits = 2 + math.log2(1 + per_pixel) * 0.8
    bits += 20 * (recipe.sampler == "adaptive")
    return int(recipe.picture.area * len(recipe.layers) * bits / 8)


def require_disk(job: Job) -> None:
    for _, error in shortages([job]):
        raise InputError(error)


def new_bytes(jobs: Sequence[Job], *, drops_films: bool = False) -> list[int]:
    """What each job adds to the disks for good."""
    needs = _needs_in_turn(jobs, drops_films)
    return [sum(need.size for need in each if not need.is_passing) for each in needs]


def _needs_in_turn(jobs: Sequence[Job], drops_films: bool) -> Iterator[list[Need]]:
    """Films with the same counts link their chunks, so only the first takes room."""
    counted: set[object] = set()
    for job in jobs:
        twins = nearest_existing(job.film).stat().st_dev, job.counts
        yield list(needs_of(job, drops_films=drops_films or twins in counted))
        counted.add(twins)


def shortages(jobs: Sequence[Job], *, drops_films: bool = False) -> Iterator[tuple[Job, str]]:
    """The jobs that a disk has no room for after those before them, each with its error."""
    lasting, passing = Counter[int](), Counter[int]()
    free: dict[int, tuple[Path, int]] = {}
    too_large: list[tuple[Job, int, int]] = []  # With the disk, and what they need of it.
    for job, needs in zip(jobs, _needs_in_turn(jobs, drops_films), strict=True):
        own, most_passing = Counter[int](), passing.copy()
        for path, size, is_passing in needs:
            disk = (folder := nearest_existing(path)).stat().st_dev
            if disk not in free:
                free[disk] = folder, shutil.disk_usage(folder).free
            own[disk] += 0 if is_passing else size
            most_passing[disk] = max(most_passing[disk], size if is_passing else 0)
        if full := [x for x in own if lasting[x] + own[x] + most_passing[x] > free[x][1]]:
            too_large.append((job, full[0], own[full[0]] + most_passing[full[0]]))
        else:
            lasting, passing = lasting + own, most_passing
    for _, disk, size in too_large:
        lasting[disk] += size
    for job, disk, _ in too_large:
        folder, room = free[disk]
        error = (
            f"This needs about {show_bytes(lasting[disk])} of disk in {folder}, which has "
            f"{show_bytes(room)} free. Make room, or choose an output on another disk."
        )
        yield job, error
