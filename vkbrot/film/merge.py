"""Films of one scene, with different rounds, added into one."""

from collections.abc import Sequence
from functools import partial, reduce
from itertools import combinations
from operator import or_
from pathlib import Path

import numpy as np

from vkbrot.drafts import clear_leftovers
from vkbrot.errors import InputError
from vkbrot.files import exclusive, require_writable
from vkbrot.film import writing
from vkbrot.film.partial import Counts, Partial
from vkbrot.film.placing import new_film
from vkbrot.film.stored import StoredFilm
from vkbrot.progress import Progress, silent
from vkbrot.replacing import Conflict
from vkbrot.scene.window import Window


def merge(paths: Sequence[Path], target: Path, progress: Progress = silent) -> StoredFilm:
    """Adds the films into one, with the first one's colours and tone and the largest budget."""
    films = [StoredFilm.open(path) for path in paths]
    if target.suffix.lower() != ".film" or not films:
        raise InputError(f"{target}: merge takes one or more films, and writes a .film.")
    require_writable(target)
    _require_compatible(films)
    budget = max(film.scene.rounds or 1 for film in films) * films[0].recipe.samples_per_round
    is_merged_in = target.exists() and any(map(target.samefile, paths))
    conflict = (
        Conflict(target, "is merged into the new film", may_be_deleted=True)
        if is_merged_in
        else None
    )
    clear_leftovers([target])
    blank = StoredFilm.blank(target, films[0].scene.changed({"samples": budget}))
    with exclusive(target), writing.explaining(blank), new_film(target, conflict) as draft:
        merged = blank.changed(path=draft, origin=films[0].origin)
        seconds = sum(film.seconds for film in films)
        for window in _common_windows(films):
            rounds = reduce(or_, (next(film.ledger.within(window)).rounds for film in films))
            counts = Partial(window, rounds, seconds, partial(_sum, films))
            merged, seconds = writing.add(merged, counts, films[0].plan, progress), 0
    return StoredFilm.open(target)


def _require_compatible(films: Sequence[StoredFilm]) -> None:
    for a, b in combinations(films, 2):
        keys = a.recipe.differences(b.recipe)
        if keys or a.checks.get("plan/c.0.0") != b.checks.get("plan/c.0.0"):
            raise InputError(
                f"{a.path} and {b.path} differ in {', '.join(keys or ['their sample plan'])}, so "
                "their counts cannot be added. Split a render with --shard to merge it later."
            )
        for region in a.ledger.regions:
            for other in b.ledger.within(region.window):
                if shared := region.rounds & other.rounds:
                    raise InputError(
                        f"{a.path} and {b.path} overlap: both hold round {shared.numbers()[0]}, "
                        "and its samples would count twice. Merge different shards."
                    )


def _common_windows(films: Sequence[StoredFilm]) -> list[Window]:
    windows = [films[0].picture]
    for film in films:
        windows = [part.window for window in windows for part in film.ledger.within(window)]
    return windows


def _sum(films: Sequence[StoredFilm], piece: Window) -> Counts:
    total: Counts = reduce(np.add, (film.counts(piece) for film in films))
    return total
