"""Saves a film on a thread of its own, so that the next rounds are traced meanwhile."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from threading import RLock
from typing import NamedTuple, Self

from vkbrot.errors import WorkerError
from vkbrot.film import writing
from vkbrot.film.held import HeldFilm
from vkbrot.film.in_memory import FilmInMemory
from vkbrot.film.partial import Partial
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import result_of
from vkbrot.progress import Progress, log
from vkbrot.replacing import Conflict
from vkbrot.scene.model import Scene
from vkbrot.scene.window import Window
from vkbrot.trace.plan import Cells

_GUESSED_COUNTS_SAVED_PER_SECOND = 5e7


class Sparing(NamedTuple):
    """Says which counts need not go to disk yet. Each call gets the film as it would then be."""

    stays_on_the_device: Callable[[HeldFilm], bool] = lambda film: False
    stays_in_memory: Callable[[StoredFilm], bool] = lambda film: False


NO_SPARING = Sparing()


class FilmWriter:
    """Saves one partial at a time. The caller with the next one waits, which bounds the memory.

    Counts whose worker fails before they are read are left out of the film. That is an error only
    when more than `forgiven` checkpoints of a window in a row are lost whole.
    """

    def __init__(
        self,
        film: StoredFilm,
        conflict: Conflict | None,
        progress: Progress,
        forgiven: int = 0,
        sparing: Sparing = NO_SPARING,
    ) -> None:
        self.saved = film
        self.expected = film  # With the ledger and the seconds that it has once all is saved.
        self.plan: Cells | None = None
        self._sparing = sparing
        self.seconds_per_save = film.picture.area * film.shape[0] / _GUESSED_COUNTS_SAVED_PER_SECOND
        self._conflict, self._progress, self._forgiven = conflict, progress, forgiven
        self._losses = Counter[Window]()
        self._thread, self._lock = ThreadPoolExecutor(1), RLock()
        self._saving: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()

    def add(self, partial: Partial, scene: Scene, goal: int) -> None:
        """Starts to save a partial. The film's budget becomes `goal`, or all it holds if more."""
        try:
            with self._lock:
                self.finish()
                ledger = self.saved.ledger.with_added(partial.window, partial.rounds, [])
                film = self.saved.with_scene(scene.with_rounds(max(goal, ledger.end)))
                self.expected = film.changed(ledger=ledger, seconds=film.seconds + partial.seconds)
                if held := self._held(film, partial):
                    self.saved = self.expected = held
                else:
                    self._saving = self._thread.submit(self._save, film, partial)
        except BaseException:
            partial.release()
            raise

    def write_what_was_spared(self) -> None:
        film, self._sparing = self.finish(), NO_SPARING
        if isinstance(film, HeldFilm):
            self.saved = film.empty
            self._save(film.empty, film.partial)
        elif isinstance(film, FilmInMemory):
            self.saved = film.written(self._conflict)

    def raise_if_failed(self) -> None:
        if (saving := self._saving) and saving.done():
            self.finish()

    def finish(self) -> StoredFilm:
        """Waits for the checkpoint in hand. If that has failed, the film is as it was before it."""
        with self._lock:
            saving, self._saving = self._saving, None
            try:
                if saving:
                    result_of(saving)
            finally:
                self.expected = self.saved
            return self.saved

    def _held(self, blank: StoredFilm, partial: Partial) -> HeldFilm | None:
        if blank.is_saved or not partial.histogram or not self.expected.is_complete:
            return None
        held = HeldFilm.of(blank, self.expected, partial, self.plan)
        return held if self._sparing.stays_on_the_device(held) else None

    def _save(self, film: StoredFilm, partial: Partial) -> None:
        left: Partial | None = partial
        try:
            while left:
                try:
                    return self._save_all(film, replace(left, seconds=partial.seconds))
                except WorkerError as error:
                    left = left.salvage()
                    self._losses[partial.window] += left is None
                    if self._losses[partial.window] > self._forgiven:
                        raise
                    log.warning("%s Its rounds since the last checkpoint are traced again.", error)
        finally:
            partial.release()

    def _save_all(self, film: StoredFilm, partial: Partial) -> None:
        started = time.perf_counter()
        if not film.is_saved and self._sparing.stays_in_memory(self.expected):
            film = FilmInMemory.of(film)
        if isinstance(film, FilmInMemory):
            self.saved = film = writing.add(film, partial, self.plan, self._progress)
            assert isinstance(film, FilmInMemory)
            if not self._sparing.stays_in_memory(film):
                self.saved = film.written(self._conflict)
        else:
            self.saved = writing.save(film, partial, self.plan, self._conflict, self._progress)
        self.seconds_per_save = time.perf_counter() - started
        self._losses[partial.window] = 0
