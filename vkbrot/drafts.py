"""How a file is written whole or not at all: as a draft beside it, which then takes its place.

A draft's writer holds a lock of the same name. So a later run can tell a draft that a killed run
left from one that is still being written.
"""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vkbrot.files import flush, holding, real_path, remove, sync

_DRAFT = re.compile(r"\.draft-[0-9a-f]{12}(?![0-9a-z])")
_TRIAL_BYTES = 2**22


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Yields a free path with the same folder and suffix, and removes what is left there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}{path.suffix}")
        with holding(draft.with_suffix(".lock")) as is_mine:
            if not is_mine:
                continue  # Another run was clearing the folder at this very moment.
            try:
                yield draft
            except OSError as error:
                if error.errno is None:
                    _write_more(draft)
                raise
            finally:
                with suppress(OSError):
                    remove(draft)
            return


def _write_more(draft: Path) -> None:
    """Raises the system's own error if the disk is full. Libraries report that in odd words."""
    with (draft / "trial" if draft.is_dir() else draft).open("ab") as file:
        # Random bytes, so that no file system can compress them.
        file.write(os.urandom(_TRIAL_BYTES))
        file.flush()
        flush(file.fileno())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft's path. If the block ends well, the draft becomes `path` in one step."""
    target = real_path(path)  # A link is kept, and the file that it points to is replaced.
    try:
        with draft_beside(target) as draft:
            yield draft
            sync(draft)
            draft.replace(target)
            sync(target.parent)
    except OSError as error:
        if error.errno and (not error.filename or _DRAFT.match(Path(error.filename).name)):
            error.filename = str(path)
        raise


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def discard(path: Path) -> None:
    """Removes a folder by way of a draft, so that no half of it is ever left under its name."""
    with draft_beside(path) as doomed:
        path.rename(doomed)


def clear_leftovers(paths: Iterable[Path]) -> None:
    """Removes the drafts that killed runs have left beside these paths."""
    for folder in {real_path(path).parent for path in paths}:
        with suppress(OSError):
            for entry in list(folder.glob(".*")):
                if name := _DRAFT.match(entry.name):
                    with holding(folder / f"{name[0]}.lock") as is_abandoned:
                        if is_abandoned and entry.suffix != ".lock":
                            remove(entry)
