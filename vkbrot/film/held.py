"""A finished film whose counts are all in a device's memory, and not on disk."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import VkbrotError
from vkbrot.film import writing
from vkbrot.film.partial import Counts, Partial, Resident
from vkbrot.film.stored import StoredFilm, digest_of, sha256
from vkbrot.parallel import cached, in_order, result_of
from vkbrot.progress import Progress
from vkbrot.replacing import Conflict
from vkbrot.scene.window import TILE, Window

_MOST_TILES_A_SIDE = 4  # Of a part of the overview that is summed in one submission.


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldFilm(StoredFilm):
    """A film in a device's memory, which reads like a saved one. Use it inside `in_use`."""

    empty: StoredFilm  # The same film with no rounds.
    partial: Partial
    histogram: Resident
    cells: NDArray[np.uint32] | None  # Its plan.
    # It resolves to the saved film, or else to its digest.
    _settled: Future[StoredFilm | str] = field(default_factory=Future)

    @classmethod
    def of(
        cls,
        empty: StoredFilm,
        whole: StoredFilm,
        partial: Partial,
        cells: NDArray[np.uint32] | None,
    ) -> Self:
        """Makes the film from a partial's histogram.

        `whole` supplies the ledger and the seconds.
        """
        assert partial.histogram
        stored = {each.name: getattr(whole, each.name) for each in fields(StoredFilm)}
        return cls(**stored, empty=empty, partial=partial, histogram=partial.histogram, cells=cells)

    @contextmanager
    def in_use(
        self, conflict: Conflict | None, progress: Progress, *, is_kept: bool
    ) -> Iterator[None]:
        """Hashes the counts in the background, saves them if they are kept, and then frees them.

        If the work inside fails, they are saved in any case, so that they are not traced again.
        """

        def save() -> StoredFilm:
            partial = replace(self.partial, read=self.counts, overview=self.overview)
            return writing.save(self.empty, partial, self.cells, conflict, progress)

        def settle() -> None:
            try:
                self._settled.set_result(save() if is_kept else self._hash())
            except BaseException as error:
                self._settled.set_exception(error)

        try:
            _ = self.overview  # Both threads need it.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(settle)
                yield
                _ = self.digest
        except BaseException:
            if not is_kept:
                with suppress(VkbrotError):  # The first failure is the one to raise.
                    save()
            elif self._settled.done():
                _ = self.digest  # A failure to save matters most.
            raise
        finally:
            self.partial.release()

    @property
    def is_saved(self) -> bool:
        return True

    @property
    def digest(self) -> str:
        """Waits until the counts are hashed, and if they are kept, until they are safe on disk."""
        settled = result_of(self._settled)
        return settled if isinstance(settled, str) else settled.digest

    @property
    def as_saved(self) -> StoredFilm:
        saved = result_of(self._settled)
        assert isinstance(saved, StoredFilm)
        return saved

    @property
    def plan(self) -> NDArray[np.uint32] | None:
        return self.cells

    @property
    def weight(self) -> int:
        """Returns the number to divide the counts by to get a density."""
        return len(self.partial.rounds) * self.weight_per_round

    @cached
    def overview(self) -> Counts:
        side, overview = self.reduction, np.empty(self.layouts["overview"].shape, np.uint64)

        def fill(piece: Window) -> None:
            self.histogram.read(piece, side, overview[:, piece.top // side :, piece.left // side :])

        list(in_order(fill, list(self.picture.pieces(TILE * min(side, _MOST_TILES_A_SIDE)))))
        return overview

    def counts(self, window: Window) -> Counts:
        if self.reduction == 1:
            return self.overview[window.within(self.picture)].copy()
        return self.histogram.read(window)

    def check_chunks(self, window: Window) -> None:
        """Does nothing, since a held film has no chunks."""

    def _fill(self, array: NDArray[Any], window: Window) -> None:
        if self.reduction == 1:
            array[:] = self.overview[window.within(self.picture)]
        else:
            self.histogram.read(window, 1, array)

    def _hash(self) -> str:
        by_tile = in_order(lambda x: list(map(sha256, self.counts(x))), list(self.picture.pieces()))
        by_layer = zip(*by_tile, strict=True)
        return digest_of(self.shape, b"".join(b"".join(hashes) for hashes in by_layer))
