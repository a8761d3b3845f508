"""Deletes the films that are not wanted: those of quick frames, and those of --drop-films."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from threading import Lock

from vkbrot import replacing
from vkbrot.drafts import discard
from vkbrot.errors import InputError
from vkbrot.files import exclusive, real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import FilmUse, Still


class FilmDropper:
    """Deletes a film once its pictures are done, and no other job needs its counts."""

    def __init__(self, jobs: Sequence[Still], inputs: Collection[Path]) -> None:
        self._users = Counter(job.recipe for job in jobs)
        self._kept = {*inputs, *(real_path(job.film) for job in jobs if job.keeps_its_film)}
        self._waiting: dict[object, list[Still]] = {}
        self._lock = Lock()

    def is_shared(self, job: Still) -> bool:
        return self._users[job.recipe] > 1

    def release(self, job: Still, *, is_done: bool) -> bool:
        """Takes each job once, as it ends. Tells whether its film may go."""
        with self._lock:
            self._users[job.recipe] -= 1
            if not is_done:
                self._kept.add(real_path(job.film))
            self._waiting.setdefault(job.recipe, []).append(job)
            due = [] if self._users[job.recipe] else self._waiting.pop(job.recipe)
        for each in due:
            if real_path(each.film) not in self._kept:
                _drop(each)
        return real_path(job.film) not in self._kept


def is_wanted(job: Still, film: StoredFilm) -> bool:
    """Tells whether the job keeps this film once its pictures are done."""
    return job.keeps_its_film or (job.film_use is FilmUse.KEPT_IF_SLOW and is_slow(film))


def is_slow(film: StoredFilm) -> bool:
    return film.seconds > replacing.CHEAP_SECONDS


def was_dropped(film: Path) -> bool:
    """Tells a film that --drop-films has deleted from one that has gone missing."""
    return _placeholder_of(film).exists()


def forget_dropping(film: Path) -> None:
    _placeholder_of(film).unlink(missing_ok=True)


def _placeholder_of(film: Path) -> Path:
    return film.with_name(f".{film.name}.dropped")


def _drop(job: Still) -> None:
    if not (path := job.film).exists():  # Its counts may never have left the device.
        if job.film_use is FilmUse.DROPPED and path.parent.is_dir():
            _placeholder_of(path).touch()
        return
    with exclusive(path):
        if is_wanted(job, film := StoredFilm.open(path)):
            return
        if film.holds_other_files():
            raise InputError(f"{path} holds files that are not a film's, so it is not dropped.")
        if job.film_use is FilmUse.DROPPED:
            _placeholder_of(path).touch()
        discard(real_path(path))
        path.unlink(missing_ok=True)  # If it was a link.
