"""A still's files on disk: which of its pictures are finished, and the dropping of its film."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from vkbrot.develop import outputs
from vkbrot.drafts import discard
from vkbrot.errors import InputError
from vkbrot.files import CHEAP_SECONDS, exclusive, move_aside, real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.existing import in_recipe_1
from vkbrot.jobs.job import Job
from vkbrot.progress import log
from vkbrot.record.reading import holds_a_scene
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output


def stale_outputs(job: Job, film: StoredFilm) -> list[Output]:
    """Those that are missing, out of date, cut short or altered."""
    summary = film.summary() | {"reduction": 1, "grid": job.grid}
    return [output for output in job.outputs if not outputs.is_finished(output, summary)]


def protect_altered(stale: Sequence[Output]) -> None:
    """A picture whose pixels have changed may be damaged, but it may as well be retouched."""
    for output in stale:
        if (record := outputs.record_of(output)) and outputs.is_altered(output, record):
            aside = move_aside(real_path(output.path))
            log.warning("%s was changed after it was written, and is now %s.", output.path, aside)


def protect_last_copies(job: Job, stale: Sequence[Output]) -> None:
    """With their slow film dropped, pictures of other counts are all that is left of its work."""
    with suppress(OSError, ValueError):
        if float(_mark_of(job.film).read_text()) > CHEAP_SECONDS:
            for output in stale:
                if (record := outputs.record_of(output)) and _has_other_counts(record, job):
                    aside = move_aside(real_path(output.path))
                    log.warning("%s held other counts, and is now %s.", output.path, aside)


def _has_other_counts(record: dict[str, Any], job: Job) -> bool:
    """Or more of them than the job's film, which is there by now."""
    film, recipe = (
        StoredFilm.open(job.film),
        Scene.read(record["scene"], job.scene.name).to_recipe(),
    )
    return bool(film.recipe.differences(recipe)) or record["samples"] > film.samples


def notes_for(job: Job, film: StoredFilm) -> dict[str, Any]:
    """A picture's scene has only the samples that a `time` came to, so this goes beside it."""
    return {"time": max(job.scene.time, film.seconds)} if job.scene.time else {}


def record_in_place_of_the_film(job: Job, *, drops_films: bool) -> dict[str, Any] | None:
    """That of its first picture, if its film has been dropped and all its pictures are finished."""
    was_dropped = drops_films or _mark_of(job.film).exists()
    if not was_dropped or job.film.exists() or not _can_do_without_its_film(job):
        return None
    if not (first := outputs.record_of(job.outputs[0])) or not first.get("complete"):
        return None
    for scene in filter(None, [job.scene, in_recipe_1(job.scene)]):
        summary = {"scene": _as_rendered(scene, first), "digest": first.get("digest")}
        if all(outputs.is_finished(x, summary | {"reduction": 1}) for x in job.outputs):
            return first
    return None


def _as_rendered(scene: Scene, record: dict[str, Any]) -> dict[str, Any] | None:
    """The resolved scene, with the record's samples if those meet its `time` or its `noise`."""
    if scene.rounds:
        return scene.resolved(scene.rounds)
    if scene.time and (record.get("time") or 0) < scene.time:
        return None
    if scene.noise and (record.get("noise") or 1) > scene.noise:
        return None
    return scene.resolved(1) | {"samples": record["scene"].get("samples")}


def _can_do_without_its_film(job: Job) -> bool:
    """It has pictures that each say what they show, and no one has asked for the film."""
    is_named = any(output.format == "film" for output in job.scene.output)
    return bool(job.outputs) and not is_named and all(holds_a_scene(x.path) for x in job.outputs)


def _mark_of(film: Path) -> Path:
    """Tells a film that was dropped from one that has gone missing, and holds its seconds."""
    return film.with_name(f".{film.name}.dropped")


def forget_dropping(film: Path) -> None:
    _mark_of(film).unlink(missing_ok=True)


class FilmDropper:
    """Deletes films whose pictures are done, once no job of the run has a use for their counts."""

    def __init__(self, jobs: Sequence[Job], inputs: Collection[Path]) -> None:
        self._users = Counter(job.recipe for job in jobs if not job.stills)
        self._kept = {
            *inputs,
            *(real_path(x.film) for x in jobs if not _can_do_without_its_film(x)),
        }
        self._waiting: dict[object, list[Path]] = {}
        self._lock = Lock()

    def release(self, job: Job, *, is_done: bool) -> bool:
        """Every still must come here once. Tells whether its film is to go."""
        with self._lock:
            self._users[job.recipe] -= 1
            if not is_done:
                self._kept.add(real_path(job.film))
            self._waiting.setdefault(job.recipe, []).append(job.film)
            due = [] if self._users[job.recipe] else self._waiting.pop(job.recipe)
        for path in due:
            if real_path(path) not in self._kept:
                _drop(path)
        return real_path(job.film) not in self._kept


def _drop(path: Path) -> None:
    if path.exists():
        with exclusive(path):
            if (film := StoredFilm.open(path)).holds_other_files():
                raise InputError(f"{path} holds files that are not a film's, so it is not dropped.")
            _mark_of(path).write_text(str(film.seconds))
            discard(real_path(path))
            path.unlink(missing_ok=True)  # If it was a link.
