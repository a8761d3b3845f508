"""The one rule for what is in the way of a file that vkbrot writes.

Without --force, vkbrot deletes or overwrites only what it can show to be its own unaltered work,
and only if it could make all that the command removes again in about 10 s. Everything else is moved
aside, with a message. --force lifts the limit of time, and nothing else.
"""

import math
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from threading import Lock

from vkbrot import drafts, stamps
from vkbrot.files import real_path, remove, sync
from vkbrot.progress import log

CHEAP_SECONDS = 10.0


@dataclass(frozen=True)
class Conflict:
    """A file or a film that is in the way."""

    path: Path
    reason: str = "was in the way"  # It follows the path in a message.
    # The seconds of tracing that would be lost with it, by the digest of the counts. It is empty if
    # nothing would be lost, and None if the file is not vkbrot's own unaltered work. Seconds that
    # are unknown are infinite, so that only --force deletes the file.
    work: Mapping[str, float] | None = None
    state: object = None  # The file's state when it was examined.
    may_be_deleted: bool = False


class Replacer:
    """Applies the rule for one command. Any number of threads may use it."""

    def __init__(self, *, force: bool = False) -> None:
        self._force, self._lock = force, Lock()
        self._conflicts: dict[Path, Conflict] = {}
        self._digests: set[str] = set()  # A film and its pictures hold the same work.
        self._seconds = 0.0

    def expect(self, conflicts: Iterable[Conflict]) -> None:
        """Adds to what the command would remove. The first word on an unchanged file stands."""
        with self._lock:
            for conflict in conflicts:
                known = self._conflicts.get(conflict.path)
                if not known or known.state != conflict.state:
                    self._conflicts[conflict.path] = conflict
                for digest, seconds in (conflict.work or {}).items():
                    if digest not in self._digests and math.isfinite(seconds):
                        self._digests.add(digest)
                        self._seconds += seconds

    def judged(self, conflict: Conflict) -> Conflict:
        self.expect([conflict])
        if conflict.work is None:
            return conflict
        seconds = sum(conflict.work.values())
        is_cheap = not seconds or max(seconds, self._seconds) <= CHEAP_SECONDS
        return replace(conflict, may_be_deleted=self._force or is_cheap)

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yields a draft for the file. What is in the way stays until the draft is whole."""
        # A failed draft's tiles are removed last, so that a full disk still shows as full.
        with ExitStack() as afterwards, drafts.replacing(path) as draft:
            if new_tiles := stamps.tiles_of(draft):
                afterwards.callback(remove, new_tiles)
            yield draft
            self._make_way(path, draft)
            if (tiles := stamps.tiles_of(path)) and new_tiles:
                _replace_folder(real_path(tiles), new_tiles)

    def _make_way(self, path: Path, draft: Path) -> None:
        if not path.exists():
            if (tiles := stamps.tiles_of(path)) and tiles.exists():
                move_aside(tiles, "is not this picture's tiles")
            return
        conflict = self._conflicts.get(path) or Conflict(path)
        if conflict.state not in (None, stamps.state_of(path)):
            conflict = Conflict(path, "was changed while this command ran")
        if self.judged(conflict).may_be_deleted or is_empty(path):
            return
        if stamps.content_hash(path) != stamps.content_hash(draft):
            move_aside(path, conflict.reason)


def is_empty(path: Path) -> bool:
    return path.is_file() and not any(file.stat().st_size for file in stamps.files_of(path))


def writing_a_report(path: Path, *, is_own: bool) -> AbstractContextManager[Path]:
    """Yields a draft for a file that is quick to make again, such as a contact sheet."""
    conflict = Conflict(path, "is not as vkbrot wrote it", {} if is_own else None)
    (replacer := Replacer()).expect([conflict])
    return replacer.writing(path)


def write_report(path: Path, text: str) -> None:
    with writing_a_report(path, is_own=stamps.stamp_of(path) is not None) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    stamps.stamp(path, {})


def move_aside(path: Path, reason: str) -> Path:
    """Renames a.png to a.old1.png, or to the next such name that is free, and says so."""
    aside = rename_aside(path)
    log.warning("%s %s, and is now %s.", path, reason, aside)
    return aside


def rename_aside(path: Path) -> Path:
    """Returns the new path. A link stays, and what it leads to is renamed."""
    source = real_path(path) if path.is_symlink() else path
    aside = _free_name(source)
    if (tiles := stamps.tiles_of(path)) and tiles.exists():
        shutil.move(real_path(tiles), stamps.tiles_of(aside) or aside)
    return source.rename(aside)


def move_frames_aside(paths: Sequence[Path], home: Path) -> None:
    """Moves files into one new folder, named after `home`. Those of one folder stay together."""
    (aside := _free_name(home)).mkdir(parents=True)
    log.warning("%d files of earlier frames were in the way, and are now in %s.", len(paths), aside)
    places = [Path(*(real_path(path.parent) / path.name).parts[1:]) for path in paths]
    shared = os.path.commonpath([place.parent for place in places])
    for path, place in zip(paths, places, strict=True):
        target = aside / place.relative_to(shared)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(real_path(path), target)


def _free_name(path: Path) -> Path:
    names = (path.with_name(f"{path.stem}.old{number}{path.suffix}") for number in count(1))
    return next(x for x in names if not any(map(os.path.lexists, (x, stamps.tiles_of(x) or x))))


def _replace_folder(folder: Path, new: Path) -> None:
    if folder.exists():
        drafts.discard(folder)
    shutil.move(new, folder)
    sync(folder.parent)
