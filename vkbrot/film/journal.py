"""Changes to a film's folder that happen whole or not at all, whenever the power goes.

New files are written under `pending/`. The record comes last, and its arrival there is the
commit. Then all are moved into place, again with the record last. After a crash, a reader looks
in `pending/` first if it holds a record, and the next writer finishes the move or discards it.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vkbrot.errors import InputError
from vkbrot.files import flush, real_path, remove, sync
from vkbrot.record.reading import FILM_PENDING, FILM_RECORD

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = real_path(folder)
        self._pending = self.folder / FILM_PENDING

    def locate(self, name: str) -> Path:
        """Returns the path of a file's newest committed version."""
        is_moving = (self._pending / FILM_RECORD).exists() and (self._pending / name).exists()
        return (self._pending if is_moving else self.folder) / name

    def is_blank(self) -> bool:
        """Tells whether the folder is empty, apart from a first change that was never committed."""
        if not self.folder.is_dir():
            return not (self.folder.exists() and self.folder.stat().st_size)
        names = {path.name for path in self.folder.iterdir()}
        return names <= {FILM_PENDING} and not self.locate(FILM_RECORD).exists()

    @contextmanager
    def change(self, arrays: Iterable[str] = ()) -> Iterator[None]:
        """Opens a change. In the block, call `write` for each file and then `commit`."""
        self.recover()
        self._pending.mkdir(parents=True)
        try:
            for array in arrays:
                (self._pending / array).mkdir()
            yield
        except BaseException:
            if not (self._pending / FILM_RECORD).exists():
                with suppress(OSError):
                    remove(self._pending)
            raise
        self.recover()

    def write(self, name: str, data: bytes) -> None:
        """Adds a file to the open change. An array's folder must have been named to `change`."""
        # Plain os calls, since a poster has thousands of chunks and each call waits for the GIL.
        handle = os.open(f"{self._pending}/{name}", _NEW_FILE, 0o666)
        try:
            left = memoryview(data)
            while left:
                left = left[os.write(handle, left) :]
            flush(handle)
        finally:
            os.close(handle)

    def commit(self, record: bytes) -> None:
        self.write(draft := f"{FILM_RECORD}.draft", record)
        for folder in [*self._arrays(), self._pending, self.folder]:
            sync(folder)
        (self._pending / draft).replace(self._pending / FILM_RECORD)
        sync(self._pending)

    def recover(self) -> None:
        if self.folder.is_dir() and any(path.is_symlink() for path in self._folders()):
            raise InputError(f"{self.folder} holds a link to another place, so it is not written.")
        if (self._pending / FILM_RECORD).exists():
            for array in self._arrays():
                if not (target := self.folder / array.name).exists():
                    array.rename(target)
                    continue
                for path in array.iterdir():
                    path.replace(target / path.name)
                sync(target)
            sync(self.folder)
            (self._pending / FILM_RECORD).replace(self.folder / FILM_RECORD)
            sync(self.folder)
        remove(self._pending)

    def _arrays(self) -> list[Path]:
        return [path for path in self._pending.glob("*") if path.is_dir()]

    def _folders(self) -> list[Path]:
        return [*self.folder.iterdir(), *self._arrays()]
