"""Where vkbrot's own files are, and how a file is written whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vkbrot.errors import InputError


def shipped(folder: str) -> Path:
    """A data folder: inside the package when it is installed, beside it in a checkout."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def user_path(path: str | os.PathLike[str]) -> Path:
    """With ~ expanded. Unlike Path's own method, this takes the ~ of no known user as a name."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def real_path(path: Path) -> Path:
    """With links followed. Unlike Path's own method, this takes a loop of links as it is."""
    return Path(os.path.realpath(path))


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("vkbrot", appauthor=False)


def sync(path: Path) -> None:
    """Makes a file's bytes, or a folder's names, survive a loss of power."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its names by itself.
    handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft's path. If the block ends well, the draft becomes `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            remove(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def nearest_existing(path: Path) -> Path:
    return next(folder for folder in path.absolute().parents if folder.exists())


def require_writable(path: Path) -> None:
    """Refuses, before any work, a path that could not be written afterwards."""
    folder = nearest_existing(path)
    if not folder.is_dir():
        raise InputError(f"{path}: {folder} is a file, not a folder. Choose another output.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"{path}: the folder {folder} is not writable. Choose another output.")
