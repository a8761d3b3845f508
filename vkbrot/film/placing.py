"""How a new film takes its place, and what becomes of anything that was there."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from vkbrot.drafts import discard, draft_beside
from vkbrot.files import move_aside, real_path, remove, sync
from vkbrot.film.journal import Journal
from vkbrot.progress import log


class Obstacle(NamedTuple):
    """What is known of the thing in a film's place."""

    what: str = "was in the way"  # Follows its path in a message.
    may_be_deleted: bool = False


@contextmanager
def new_film(path: Path, obstacle: Obstacle) -> Iterator[Path]:
    """Yields where to write the film. What is at `path` stays until that is safe on disk."""
    target = real_path(path)
    with draft_beside(target) as draft:
        yield draft
        if Journal(target).is_blank():
            remove(target)
        aside = move_aside(target) if target.exists() else None
        draft.rename(target)
        sync(target.parent)
    if aside and obstacle.may_be_deleted:
        discard(aside)
        log.info("%s %s, and is replaced.", path, obstacle.what)
    elif aside:
        shown = aside if path.is_symlink() else path.with_name(aside.name)
        log.warning("%s %s, and is now %s.", path, obstacle.what, shown)
