"""A film whose files are in the host's memory, for counts that will not be kept."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from vkbrot.errors import VkbrotError
from vkbrot.film import writing
from vkbrot.film.journal import Journal
from vkbrot.film.stored import StoredFilm, T
from vkbrot.record.reading import FILM_RECORD
from vkbrot.replacing import Conflict
from vkbrot.scene.window import Window

MOST_COUNTS = 2**27  # They take some hundreds of MB.


class _Files(Journal):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.committed: dict[str, bytes] = {}
        self._written: dict[str, bytes] = {}

    @contextmanager
    def change(self, arrays: Iterable[str] = ()) -> Iterator[None]:
        self._written = {}
        yield

    def write(self, name: str, data: bytes) -> None:
        self._written[name] = data

    def commit(self, record: bytes) -> None:
        self.committed |= self._written | {FILM_RECORD: record}


@dataclass(frozen=True, eq=False, kw_only=True)
class FilmInMemory(StoredFilm):
    """A film that is not on disk. `writing.add` adds to it as to any other."""

    files: _Files

    @classmethod
    def of(cls, empty: StoredFilm) -> Self:
        stored = {each.name: getattr(empty, each.name) for each in fields(StoredFilm)}
        return cls(**stored, files=_Files(empty.path))

    @property
    def journal(self) -> Journal:
        return self.files

    def written(self, conflict: Conflict | None) -> StoredFilm:
        """Puts it on disk after all."""
        return writing.unpack(
            self.files.committed, StoredFilm.blank(self.path, self.scene), conflict
        )

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Writes the film to disk if the block fails, so that it need not be traced again."""
        try:
            yield
        except BaseException:
            with suppress(VkbrotError):  # The first failure is the one to raise.
                self.written(None)
            raise

    def check_chunks(self, window: Window) -> None:
        """Does nothing, since chunks that never left the memory cannot be damaged."""

    def _read(self, name: str, reader: Callable[[bytes, tuple[int, ...], str], T]) -> T:
        _, shape, dtype = self.layouts[name.split("/")[0]]
        return reader(self.files.committed[name], shape, dtype)
