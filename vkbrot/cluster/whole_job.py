"""A small job that a worker makes by itself, with an ordinary Runner in a scratch folder."""

import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from vkbrot.errors import Interrupted
from vkbrot.film import writing
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.darkness import darkness_of
from vkbrot.jobs.dropping import is_slow
from vkbrot.jobs.job import FilmUse, Still
from vkbrot.jobs.result import Outcome
from vkbrot.jobs.runner import Runner
from vkbrot.scene.output import Output
from vkbrot.schedule.budget import is_finished
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.stopping import StoppedError


@dataclass(frozen=True)
class WholeJob:
    """A job for one worker. Its paths are the client's, so the worker uses them only as names."""

    job: Still
    inputs: dict[Path, bytes]  # The outputs' profiles and fonts.
    most_seconds: float  # After this much tracing, the film is sent back unfinished.
    is_shared: bool  # Whether other jobs are waiting for its counts.
    thumbnail_side: int
    shared_tuning: dict[str, int] | None = None


class Delivery(NamedTuple):
    outcome: Outcome | None = None  # None if it was stopped.
    film: dict[str, bytes] | None = None  # Its files, by name.
    pictures: list[bytes] | None = None  # None if the film is unfinished.
    warning: str | None = None
    learned_tuning: dict[str, int] | None = None


def make_whole(whole: WholeJob, scheduler: Scheduler) -> Delivery:
    with tempfile.TemporaryDirectory(prefix="vkbrot-") as folder:
        outputs = (
            _in_folder(output, Path(folder, str(number)), whole)
            for number, output in enumerate(whole.job.outputs)
        )
        path, outcome = Path(folder, "job.film"), None
        job = replace(whole.job, film=path, outputs=tuple(outputs), film_use=FilmUse.NEEDED)
        runner = Runner([job], scheduler)
        runner.most_seconds, runner.thumbnail_side = whole.most_seconds, whole.thumbnail_side
        with suppress(Interrupted, StoppedError):
            (outcome,) = runner.make([job])
        if not path.exists():
            return Delivery()
        film = StoredFilm.open(path)
        if not (outcome and is_finished(job.scene, film, scheduler.settings.shard)):
            return Delivery(outcome, writing.pack(film))
        is_wanted = (
            whole.is_shared or whole.job.film_use is not FilmUse.KEPT_IF_SLOW or is_slow(film)
        )
        pictures = [output.path.read_bytes() for output in job.outputs]
        warning = darkness_of(film, whole.job.film)
        return Delivery(outcome, writing.pack(film) if is_wanted else None, pictures, warning)


def _in_folder(output: Output, stem: Path, whole: WholeJob) -> Output:
    paths = {"path": stem.with_suffix(f".{output.format}")}
    for key, path in output.inputs.items():
        paths[key] = stem.with_suffix(f".{key}")
        paths[key].write_bytes(whole.inputs[path])
    return output.model_copy(update=paths)
