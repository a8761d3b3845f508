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
from vkbrot.scene.look import Output
from vkbrot.scene.units import show_bytes

_BYTES_PER_PIXEL = {"png": 5, "tif": 5, "pdf": 2.5, "jpg": 0.5, "dzi": 0.7, "exr": 10, "mp4": 0.02}


class Need(NamedTuple):
    path: Path
    size: int
    is_passing: bool  # As for a draft of a file that is already there.


def needs_of(job: Job) -> Iterator[Need]:
    """Estimates."""
    if not job.stills and not job.film.exists():
        yield Need(job.film, _film_bytes(job), is_passing=False)
    yield Need(job.film, _film_bytes(job), is_passing=True)  # A checkpoint's second generation.
    if job.kept_films:
        yield Need(job.kept_films, _film_bytes(job) * _missing(job, job.kept_films), False)
    for output in job.outputs:
        size = _picture_bytes(job, output) * max(1, job.frame_count)
        yield Need(output.path, size, is_passing=output.path.exists())
    for still in job.stills:
        size = _picture_bytes(job, still) * still.bits // max(16, still.bits)
        yield Need(job.numbered(still.path, 0), size * _missing(job, still.path), is_passing=False)


def _missing(job: Job, pattern: Path) -> int:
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


def require_disk(jobs: Sequence[Job]) -> None:
    """Every disk that the jobs write to must have room."""
    lasting, passing = Counter[int](), Counter[int]()
    folders: dict[int, Path] = {}
    counted: set[object] = set()
    for job in jobs:
        for path, size, is_passing in needs_of(job):
            folder = nearest_existing(path)
            disk = folder.stat().st_dev
            folders.setdefault(disk, folder)
            if is_passing:
                passing[disk] = max(passing[disk], size)
            elif path != job.film or (disk, job.counts) not in counted:  # Twins link their chunks.
                lasting[disk] += size
            if path == job.film:
                counted.add((disk, job.counts))
    for disk, folder in folders.items():
        needed, free = lasting[disk] + passing[disk], shutil.disk_usage(folder).free
        if needed > free:
            raise InputError(
                f"This needs about {show_bytes(needed)} of disk in {folder}, which has "
                f"{show_bytes(free)} free. Make room, or choose an output on another disk."
            )
