"""The disk that jobs will take."""

import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vkbrot.files import nearest_existing
from vkbrot.jobs.job import Job, Still
from vkbrot.scene.output import Output
from vkbrot.scene.units import show_bytes

_BYTES_PER_PIXEL = {"png": 5, "tif": 5, "pdf": 2.5, "jpg": 0.5, "dzi": 0.7, "exr": 10}
_BYTES_PER_PIXEL |= {"mp4": 0.02, "webm": 0.02, "mov": 0.6, "gif": 0.4}


class Need(NamedTuple):
    path: Path
    size: int
    is_passing: bool  # As for a draft of a file that is already there.


def _needs_of(job: Job, *, has_a_twin: bool = False) -> Iterator[Need]:
    """Estimates each file's size. Twin films link their chunks, so only the first takes room."""
    yield Need(job.home, _film_bytes(job), is_passing=True)  # A checkpoint's second generation.
    if isinstance(job, Still):
        if job.keeps_its_film and not (has_a_twin or job.film.exists()):
            yield Need(job.film, _film_bytes(job), is_passing=False)
        yield from (Need(x.path, _picture_bytes(job, x), x.path.exists()) for x in job.outputs)
        return
    for video in job.videos:
        yield Need(video.path, _picture_bytes(job, video) * len(job.numbers), video.path.exists())
    sizes = {x.path: _picture_bytes(job, x) * x.bits // max(16, x.bits) for x in job.pictures}
    for pattern in job.patterns:
        missing = sum(not job.numbered(pattern, number).exists() for number in job.wanted)
        size = sizes.get(pattern, _film_bytes(job)) * missing
        yield Need(job.numbered(pattern, 0), size, is_passing=False)


def _picture_bytes(job: Job, output: Output) -> int:
    pixels = math.prod(output.pixels_of(job.scene.to_recipe().picture, job.scene.dpi))
    if output.compression != "deflate":
        return pixels * (3 + job.scene.tone.is_transparent) * output.bits // 8
    return int(pixels * (_BYTES_PER_PIXEL | {"npy": 8 * len(job.scene.layers)})[output.format])


def bytes_for(job: Job) -> int:
    """Estimates the most disk space that a job takes, if none of its files exist yet."""
    film = _film_bytes(job) if isinstance(job, Still) else 0
    return film + sum(need.size for need in _needs_of(job, has_a_twin=True))


def _film_bytes(job: Job) -> int:
    """Estimates a film's size from the noise in its counts, which cannot be compressed."""
    recipe = job.scene.to_recipe()
    samples = (job.scene.rounds or 1000) * recipe.samples_per_round
    is_aimed = recipe.sampler == "splitting"
    per_pixel = 4 * samples / recipe.picture.area if is_aimed else samples * recipe.pixel**2 / 8
    bits = 2 + math.log2(1 + per_pixel) * 0.8
    bits += 20 * (recipe.sampler == "adaptive")
    return int(recipe.picture.area * len(recipe.layers) * bits / 8)


def new_bytes(jobs: Sequence[Job]) -> list[int]:
    """Estimates the disk space that each job adds for good."""
    needs = _needs_in_turn(jobs)
    return [sum(need.size for need in each if not need.is_passing) for each in needs]


def _needs_in_turn(jobs: Sequence[Job]) -> Iterator[list[Need]]:
    counted: set[object] = set()
    for job in jobs:
        twins = nearest_existing(job.home).stat().st_dev, isinstance(job, Still) and job.counts
        yield list(_needs_of(job, has_a_twin=twins in counted))
        counted.add(twins)


def shortages(jobs: Sequence[Job]) -> Iterator[tuple[Job, str]]:
    """Yields each job that no longer fits on a disk after those before it, with its error."""
    lasting, passing = Counter[int](), Counter[int]()
    free: dict[int, tuple[Path, int]] = {}
    too_large: list[tuple[Job, int, int]] = []  # With the disk, and what they need of it.
    for job, needs in zip(jobs, _needs_in_turn(jobs), strict=True):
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
