"""Optuna's journal files, which several processes may share, and which survive a kill."""

import json
import os
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from vkbrot.errors import InputError
from vkbrot.files import holding

_START = b'{"op_code"'  # Of every line.


class JournalLock(JournalFileOpenLock):
    """Optuna's lock file, behind a lock that the system frees when its holder dies.

    Optuna alone can only guess from a lock file's age that its holder has died.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._journal, self._file = path, path.with_name(f"{path.name}.lock")
        self._signature = f"vkbrot on {socket.gethostname()}".encode()

    def acquire(self) -> bool:
        with ExitStack() as held:
            held.enter_context(self._guarding())
            with suppress(FileNotFoundError):
                if self._file.read_bytes() == self._signature:  # A live holder has the guard.
                    self._file.unlink()
            super().acquire()
            held.callback(super().release)
            self._file.write_bytes(self._signature)
            self._cut_an_unfinished_line()
            self._held = held.pop_all()
        return True

    def release(self) -> None:
        self._held.close()

    @contextmanager
    def _guarding(self) -> Iterator[None]:
        while True:
            with holding(self._journal.with_name(f".{self._journal.name}.guard")) as is_mine:
                if is_mine:
                    yield
                    return
            time.sleep(0.005)

    def _cut_an_unfinished_line(self) -> None:
        """No one is writing now, so such a line was left by a kill. The others are good."""
        with self._journal.open("r+b") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read(1) not in (b"", b"\n"):
                file.truncate(self._journal.read_bytes().rfind(b"\n") + 1)


def open_journal(path: Path) -> JournalStorage:
    path.parent.mkdir(parents=True, exist_ok=True)
    data = path.read_bytes() if path.exists() else b""
    *lines, unfinished = data.split(b"\n")
    with suppress(ValueError, LookupError, TypeError, AssertionError):
        for line in lines:
            json.loads(line)["op_code"]
        if lines or _START.startswith(unfinished[: len(_START)]):
            return JournalStorage(JournalFileBackend(str(path), JournalLock(path)))
    hint = f" For a database, write sqlite:///{path}." if data.startswith(b"SQLite") else ""
    raise InputError(f"{path} is not an Optuna journal, or it is damaged.{hint}")
