"""How a new film takes its place, and what becomes of anything that was there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vkbrot.drafts import discard, draft_beside
from vkbrot.files import real_path, remove, sync
from vkbrot.film.journal import Journal
from vkbrot.progress import log
from vkbrot.replacing import Conflict, rename_aside


@contextmanager
def new_film(path: Path, conflict: Conflict | None) -> Iterator[Path]:
    """Yields where to write the film. What is at `path` stays until that is safe on disk."""
    target, conflict = real_path(path), conflict or Conflict(path)
    with draft_beside(target) as draft:
        yield draft
        if Journal(target).is_blank():
            remove(target)
        aside = rename_aside(path) if target.exists() else None
        draft.rename(target)
        sync(target.parent)
    if aside and conflict.may_be_deleted:
        discard(aside)
        log.info("%s %s, and is replaced.", path, conflict.reason)
    elif aside:
        log.warning("%s %s, and is now %s.", path, conflict.reason, aside)
