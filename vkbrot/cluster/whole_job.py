"""A small job that a cluster's worker traces and develops by itself, in a scratch folder."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from vkbrot.develop import outputs
from vkbrot.errors import Interrupted
from vkbrot.files import CHEAP_SECONDS
from vkbrot.film.placing import Obstacle
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs import frames, stills
from vkbrot.jobs.darkness import darkness_of
from vkbrot.jobs.job import Job
from vkbrot.jobs.render import is_finished
from vkbrot.jobs.result import Result
from vkbrot.record.reading import FILM_MANIFEST
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.tracing import Rendered, trace_into
from vkbrot.stopping import StoppedError


@dataclass(frozen=True)
class WholeJob:
    """Its paths are the client's, and serve only as names."""

    job: Job
    origin: str  # The scene's mark, as the client has it.
    profiles: dict[Path, bytes]
    most_seconds: float  # Of tracing. Then the film goes back as it is.
    is_frame: bool
    wants_film: bool  # Even if it was quick to trace.
    thumbnail_side: int
    shared_tuning: dict[str, int] | None = None

    @property
    def scene(self) -> Scene:
        return self.job.scene


class Delivery(NamedTuple):
    result: Result | None = None  # None if it was stopped.
    film: dict[str, bytes] | None = None  # Its files, by name.
    pictures: list[bytes] | None = None  # None if the film is unfinished.
    scene: dict[str, Any] | None = None  # Resolved.
    thumbnail: Image.Image | None = None
    warning: str | None = None
    learned_tuning: dict[str, int] | None = None


def render_whole(whole: WholeJob, scheduler: Scheduler) -> Delivery:
    with tempfile.TemporaryDirectory(prefix="vkbrot-") as folder:
        blank = StoredFilm.blank(Path(folder, "job.film"), whole.scene).changed(origin=whole.origin)
        with suppress(Interrupted, StoppedError):
            rendered = trace_into(blank, Obstacle(), whole.scene, scheduler, whole.most_seconds)
            if is_finished(whole.scene, rendered.film, scheduler.settings.shard):
                return _developed(whole, rendered, Path(folder), scheduler)
            return Delivery(Result.of(whole.job, rendered), _files_of(rendered.film))
        return Delivery(
            film=_files_of(StoredFilm.open(blank.path)) if blank.path.exists() else None
        )


def _developed(whole: WholeJob, rendered: Rendered, folder: Path, scheduler: Scheduler) -> Delivery:
    job, film, side = whole.job, rendered.film, whole.thumbnail_side
    own = [_in_folder(x, folder / str(n), whole) for n, x in enumerate(job.outputs)]
    notes = (frames if whole.is_frame else stills).notes_for(job, film)
    progress = scheduler.stop.cancelling(scheduler.settings.progress)
    developer = outputs.develop(
        film, own, grid=job.grid, notes=notes, may_be_incomplete=True, progress=progress
    )
    return Delivery(
        replace(Result.of(job, rendered), film=job.film),
        _files_of(film) if whole.wants_film or film.seconds > CHEAP_SECONDS else None,
        [output.path.read_bytes() for output in own],
        film.summary()["scene"],
        Image.fromarray(developer.thumbnail(side)) if side else None,
        darkness_of(film, job.film),
    )


def _in_folder(output: Output, stem: Path, whole: WholeJob) -> Output:
    paths = {"path": stem.with_suffix(f".{output.format}")}
    if output.profile:
        paths["profile"] = stem.with_suffix(".icc")
        paths["profile"].write_bytes(whole.profiles[output.profile])
    return output.model_copy(update=paths)


def _files_of(film: StoredFilm) -> dict[str, bytes]:
    return {name: (film.path / name).read_bytes() for name in (FILM_MANIFEST, *film.file_names())}
