"""A lock for a file system that has none, such as Lustre mounted with noflock.

Each run that wants it puts an empty file in one folder, named after its machine and its process.
It holds the lock if it then finds no other live claim there. A claim's name is never used again,
so a dead one can be removed with no race. filelock's own fallback would not do: it never frees the
lock of a run that was killed on another node, which is how a cluster's jobs often end.
"""

import hashlib
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import psutil

# We cannot check a process on another machine, so it counts as dead once its claim is this old.
LEASE_SECONDS = 60.0


@contextmanager
def claiming(folder: Path) -> Iterator[bool]:
    """Tells whether this is now the only live claim in the folder."""
    claim = folder / f"{_this_machine()}-{os.getpid()}-{uuid.uuid4().hex}"
    with ExitStack() as owned:
        with suppress(FileExistsError):
            folder.mkdir()
        owned.callback(_withdraw, claim)
        is_mine = False
        with suppress(FileNotFoundError):  # The last holder has just removed the folder.
            claim.touch()
            now = claim.stat().st_mtime  # By the file system's clock, which all machines share.
            others = [other for other in folder.iterdir() if other != claim]
            is_mine = not any(_is_live(other, now) for other in others)
        if is_mine:
            for other in others:
                other.unlink(missing_ok=True)
            owned.enter_context(_renewing(claim))
        yield is_mine


def _this_machine() -> str:
    return hashlib.sha256(os.fsencode(socket.gethostname())).hexdigest()[:12]


def _is_live(claim: Path, now: float) -> bool:
    try:
        machine, process, _ = claim.name.split("-")
        is_fresh = now - claim.stat().st_mtime < LEASE_SECONDS
        if machine != _this_machine():
            return is_fresh
        status = psutil.Process(int(process)).status()
    except (ValueError, FileNotFoundError, psutil.NoSuchProcess):
        return False
    except psutil.AccessDenied:
        return is_fresh
    # A run that Ctrl-Z has suspended does not renew its claim, but may be resumed.
    return status == psutil.STATUS_STOPPED or (is_fresh and status != psutil.STATUS_ZOMBIE)


@contextmanager
def _renewing(claim: Path) -> Iterator[None]:
    def renew() -> None:
        while not ended.wait(LEASE_SECONDS / 12):
            with suppress(OSError):
                os.utime(claim)

    ended = Event()
    Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _withdraw(claim: Path) -> None:
    with suppress(OSError):  # The folder stays if another run has a claim in it.
        claim.unlink(missing_ok=True)
        claim.parent.rmdir()
