"""Paths: where vkbrot's own files are, and what it may write or remove."""

import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vkbrot.errors import BusyError, InputError, quoted

# The errors that mean a file system does not support a call. 524 is Linux's internal ENOTSUPP,
# which some file systems leak.
_UNSUPPORTED = {errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOLCK, 524}


def shipped(folder: str) -> Path:
    """Finds a data folder: inside the package when it is installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def user_path(path: str | os.PathLike[str]) -> Path:
    """Expands ~. Unlike Path.expanduser, it keeps the ~ of an unknown user as a plain name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_path(path: Path) -> Path:
    """Follows links. Unlike Path.resolve, it does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("vkbrot", appauthor=False)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(handle: int) -> None:
    """Makes an open file's bytes survive a loss of power, where its file system can."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Some file systems lack it, and have only the weaker call.
            fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
            return
    try:
        os.fsync(handle)
    except OSError as error:
        if error.errno not in {*_UNSUPPORTED, errno.EBADF}:  # Some give EBADF for a folder.
            raise


def sync(path: Path) -> None:
    """Flushes a file's bytes or a folder's names, by its path."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and its journal keeps the names safe.
    handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        flush(handle)
    finally:
        os.close(handle)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def holding(lock_file: Path) -> Iterator[bool]:
    """Tells whether this is now the lock's only holder. A process that dies loses its locks."""
    with ExitStack() as held:
        try:
            is_mine = held.enter_context(_locked_by_the_system(lock_file))
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            from vkbrot.claims import claiming

            lock_file.unlink(missing_ok=True)
            is_mine = held.enter_context(claiming(lock_file.with_suffix(".claims.lock")))
        yield is_mine


@contextmanager
def _locked_by_the_system(lock_file: Path) -> Iterator[bool]:
    from filelock import FileLock, Timeout

    lock_file.touch()
    lock, is_mine = FileLock(lock_file, fallback_to_soft=False), False
    try:
        with suppress(Timeout, FileNotFoundError):
            before = lock_file.stat()
            lock.acquire(blocking=False)
            # A holder removes the file as it leaves, and a lock on a removed file is no lock.
            is_mine = os.name == "nt" or os.path.samestat(before, lock_file.stat())
        yield is_mine
    finally:
        if is_mine and os.name != "nt":
            lock_file.unlink(missing_ok=True)
        lock.release()


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Makes this run the only writer of a film or an animation."""
    real = real_path(path)
    real.parent.mkdir(parents=True, exist_ok=True)
    with holding(real.with_name(f".{real.name}.lock")) as is_mine:
        if not is_mine:
            raise BusyError(f"Another run is writing {path}. Wait, or choose another output.")
        yield


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in real_path(path).parents if folder.exists())


def require_writable(path: Path) -> None:
    """Refuses, before any work, a path that could not be written afterwards."""
    try:
        str(real_path(path)).encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{quoted(real_path(path))}: this path is not valid UTF-8, which the picture libraries "
            "need. Rename it, or choose another output."
        ) from None
    folder = nearest_existing(path)
    if not folder.is_dir():
        raise InputError(f"{path}: {folder} is a file, not a folder. Choose another output.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path}: the folder {folder} is not writable. Choose another output.")
