"""Saves a film on a thread of its own, so that the next rounds are traced meanwhile."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from vkbrot.film import writing
from vkbrot.film.partial import Partial
from vkbrot.film.placing import Obstacle
from vkbrot.film.store import Store
from vkbrot.parallel import result_of
from vkbrot.progress import Progress
from vkbrot.scene.model import Scene
from vkbrot.trace.plan import Cells

_GUESSED_COUNTS_SAVED_PER_SECOND = 5e7


class FilmWriter:
    """It holds one partial at a time. Whoever brings the next waits, which bounds the memory."""

    def __init__(self, film: Store, obstacle: Obstacle, progress: Progress) -> None:
        self.saved = film
        self.expected = film  # With the ledger and the seconds that it has once all is saved.
        self.plan: Cells | None = None
        self.seconds_per_save = film.picture.area * film.shape[0] / _GUESSED_COUNTS_SAVED_PER_SECOND
        self._obstacle, self._progress = obstacle, progress
        self._thread = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()

    def add(self, partial: Partial, scene: Scene, goal: int) -> None:
        """The film's scene will ask for `goal` rounds, or for all it holds if they are more."""
        try:
            self.finish()
            ledger = self.saved.ledger.with_added(partial.window, partial.rounds, [])
            film = self.saved.with_scene(scene.with_rounds(max(goal, ledger.end)))
            self.expected = film.changed(ledger=ledger, seconds=film.seconds + partial.seconds)
            self._saving = self._thread.submit(self._save, film, partial)
        except BaseException:
            partial.release()
            raise

    def raise_if_failed(self) -> None:
        if self._saving and self._saving.done():
            self.finish()

    def finish(self) -> Store:
        """Waits for the checkpoint in hand. If that has failed, the film is as it was before it."""
        saving, self._saving = self._saving, None
        try:
            if saving:
                result_of(saving)
        finally:
            self.expected = self.saved
        return self.saved

    def _save(self, film: Store, partial: Partial) -> None:
        started = time.perf_counter()
        try:
            self.saved = writing.save(film, partial, self.plan, self._obstacle, self._progress)
        finally:
            partial.release()
        self.seconds_per_save = time.perf_counter() - started
