"""How a file is written whole or not at all: as a draft beside it, which then takes its place.

A draft's writer holds a lock of the same name. So a later run can tell a draft that a killed run
left from one that is still being written.
"""

import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from vkbrot.files import holding, real_path, remove, sync

_DRAFT = re.compile(r"\.draft-[0-9a-f]{12}(?![0-9a-z])")
# What vkbrot 0.1 left when it was killed.
_OLD_LEFTOVER = re.compile(r"\..+\.film\.(discarded|merging\.film)")
_OLD_SCRATCH = re.compile(r"\.draft-\w{8}")


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A free path with the same folder and suffix. Whatever is left there is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}{path.suffix}")
        with holding(draft.with_suffix(".lock")) as is_mine:
            if not is_mine:
                continue  # Another run was clearing the folder at this very moment.
            try:
                yield draft
            finally:
                with suppress(OSError):
                    remove(draft)
            return


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft's path. If the block ends well, the draft becomes `path` in one step."""
    target = real_path(path)  # A link stays, and what it leads to is replaced.
    try:
        with draft_beside(target) as draft:
            yield draft
            sync(draft)
            draft.replace(target)
            sync(target.parent)
    except OSError as error:
        if not error.filename or _DRAFT.match(Path(error.filename).name):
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
                elif _OLD_LEFTOVER.fullmatch(entry.name) or _is_old_scratch(entry):
                    remove(entry)


def _is_old_scratch(path: Path) -> bool:
    if not (_OLD_SCRATCH.fullmatch(path.name) and path.is_dir()):
        return False
    names = {entry.name for entry in path.iterdir()}
    return bool(names) and names <= {"True.raw", "False.raw"}
