"""Films that are already there, from which a job can take its counts in place of tracing them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from vkbrot.errors import InputError
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.record.reading import is_film, read_record
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.schedule.budget import rounds_of_shard

# A render overshoots its `time` or its `noise` somewhat, and may need two rounds to know either.
_OVERSHOOT = 2.0
_SLACK_SECONDS = 1.0
_FEWEST_ROUNDS = 2


class Shelf:
    """Those in a film's folder, those that its scene names, and those that this run has made."""

    def __init__(self, shard: tuple[int, int] = (1, 1)) -> None:
        self._shard, self._lock = shard, Lock()
        self._searched: set[Path] = set()
        self._unread: dict[str, list[Path]] = {}  # Reading a scene is slow, so they wait by a key.
        self._by_recipe: dict[Recipe, dict[Path, None]] = {}

    def add(self, film: StoredFilm) -> None:
        with self._lock:
            self._by_recipe.setdefault(film.recipe, {})[film.path] = None

    def films_for(self, scene: Scene, own: StoredFilm) -> list[StoredFilm]:
        """Those with all of the own film's rounds, and more that the scene wants. Fullest first."""
        named = filter(is_film, scene.origin.files)
        paths = dict.fromkeys([*named, *self._of_the_recipe(scene, own)])
        films = []
        for film in _opened(path for path in paths if real_path(path) != real_path(own.path)):
            if film.recipe == own.recipe and _adds_to(film, own) and self._is_wanted(film, scene):
                films.append(film)
        return sorted(films, key=lambda film: -film.ledger.mean_rounds)

    def _of_the_recipe(self, scene: Scene, own: StoredFilm) -> list[Path]:
        with self._lock:
            if (folder := real_path(own.path.parent)) not in self._searched:
                self._searched.add(folder)
                for path in sorted(own.path.parent.glob("[!.]*.film")):
                    with suppress(InputError, LookupError, TypeError):
                        key = _key_of(read_record(path)["scene"])
                        self._unread.setdefault(key, []).append(path)
            for film in _opened(iter(self._unread.pop(_key_of(scene.resolved(1)), []))):
                self._by_recipe.setdefault(film.recipe, {})[film.path] = None
            return list(self._by_recipe.get(own.recipe, ()))

    def _is_wanted(self, film: StoredFilm, scene: Scene) -> bool:
        """Whether it has no rounds beyond those asked."""
        if scene.rounds:
            wanted = rounds_of_shard(scene.rounds, self._shard)
            return not any(region.rounds - wanted for region in film.ledger.regions)
        if film.ledger.end <= _FEWEST_ROUNDS:
            return True
        if scene.time:
            return film.seconds <= _OVERSHOOT * scene.time + _SLACK_SECONDS
        return _OVERSHOOT * (film.ledger.noise or 0) >= (scene.noise or 0)


def _key_of(resolved: dict[str, Any]) -> str:
    """Equal for scenes of one recipe."""
    view = resolved["view"]
    return json.dumps([resolved["size"], resolved["seed"], view["center"], view["span"]])


def _opened(paths: Iterator[Path]) -> Iterator[StoredFilm]:
    for path in paths:
        with suppress(InputError):
            yield StoredFilm.open(path)


def _adds_to(film: StoredFilm, own: StoredFilm) -> bool:
    lacks_some = any(film.ledger.missing(x.window, x.rounds) for x in own.ledger.regions)
    return film.ledger.mean_rounds > own.ledger.mean_rounds and not lacks_some
