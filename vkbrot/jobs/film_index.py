"""The films that a command knows of, by recipe: those beside its outputs, and those it makes."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

from vkbrot.errors import InputError, VkbrotError
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.record.reading import is_film, read_record
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe

_Copies = dict[Path, StoredFilm]  # Films with the same counts, as they were last seen.


class FilmIndex:
    def __init__(self) -> None:
        self._lock = Lock()
        self._searched: set[Path] = set()
        self._unread: dict[str, list[Path]] = {}  # Reading a scene is slow, so they wait by a key.
        self._by_recipe: dict[Recipe, dict[object, _Copies]] = {}
        self._wholeness: dict[object, bool] = {}

    def add(self, film: StoredFilm) -> None:
        with self._lock:
            self._add(film)

    def films(
        self, scene: Scene, folders: Iterable[Path], suits: Callable[[StoredFilm], bool]
    ) -> Iterator[StoredFilm]:
        """Yields the suitable films of the scene's recipe, fullest first, each opened only at need.

        It looks in the folders too, and at the films that the scene was read from.
        """
        recipe = scene.to_recipe()
        with self._lock:
            self._search(folders)
            named = {path for path in scene.origin.files if is_film(path)} - self._searched
            self._searched |= named
            for film in _opened([*named, *self._unread.pop(_key_of(scene.resolved(1)), [])]):
                self._add(film)
            groups = [list(copies.values()) for copies in self._by_recipe.get(recipe, {}).values()]
        for copies in sorted(groups, key=lambda copies: -copies[0].ledger.mean_rounds):
            for film in _opened(x.path for x in copies) if suits(copies[0]) else ():
                if film.recipe == recipe and suits(film):  # It may have changed.
                    yield film

    def is_whole(self, film: StoredFilm) -> bool:
        """Checks each state of a film once, however many pictures depend on it."""
        if (state := (film.path, *film.checks.values())) not in self._wholeness:
            try:
                film.check()
                self._wholeness[state] = True
            except VkbrotError:
                self._wholeness[state] = False
        return self._wholeness[state]

    def _add(self, film: StoredFilm) -> None:
        copies = self._by_recipe.setdefault(film.recipe, {}).setdefault(film.ledger, {})
        copies[film.path] = replace(film)  # Without the arrays that it has read.

    def _search(self, folders: Iterable[Path]) -> None:
        for folder in folders:
            if (real := real_path(folder)) not in self._searched:
                self._searched.add(real)
                for path in sorted(folder.glob("[!.]*.film")):
                    with suppress(InputError, LookupError, TypeError):
                        key = _key_of(read_record(path)["scene"])
                        self._unread.setdefault(key, []).append(path)


def _key_of(resolved: dict[str, Any]) -> str:
    """Returns a key that is equal for scenes of one recipe."""
    view = resolved["view"]
    return json.dumps([resolved["size"], resolved["seed"], view["center"], view["span"]])


def _opened(paths: Iterable[Path]) -> Iterator[StoredFilm]:
    for path in paths:
        try:
            film = StoredFilm.open(path)
        except InputError:
            continue
        yield film
