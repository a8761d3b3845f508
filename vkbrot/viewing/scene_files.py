"""The files of a session: those that its scene is read from, and those that it saves."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from os.path import lexists
from pathlib import Path
from typing import Any

from vkbrot.develop.levels import with_levels_read
from vkbrot.drafts import write_text
from vkbrot.errors import InputError
from vkbrot.exploring.tidy import scene_text, tidy
from vkbrot.files import real_path, require_writable
from vkbrot.scene.animation import Timeline
from vkbrot.scene.model import Scene

_SUFFIXES = ".yaml", ".yml"
_CHOSEN_BY_A_RENDER = "sampler", "precision", "recipe"
_KEPT_IN_A_REPLACED_FILE = "seed", "output", "animate", "tuning", "tune"


class WouldReplaceError(Exception):
    """The file to be saved holds something that the session did not write."""


def viewable(scene: Scene) -> Scene:
    """Returns a still that is free to zoom. An animation gives its first frame."""
    still = Timeline(scene).at(0) if scene.animate else scene
    return with_levels_read([still])[0].changed(dict.fromkeys([*_CHOSEN_BY_A_RENDER, "output"]))


@dataclass
class _Followed:
    source: Path
    changes: Mapping[str, Any]
    scene: Scene  # As it was last read.
    stamps: list[object]

    @classmethod
    def of(cls, scene: Scene, changes: Mapping[str, Any]) -> "_Followed":
        return cls(scene.origin.files[0], changes, scene, _stamps_of(scene))


def _stamps_of(scene: Scene) -> list[object]:
    stats = (path.stat() for path in scene.origin.files if path.is_file())
    return [(x.st_mtime_ns, x.st_size, x.st_ino) for x in stats]


class SceneFiles:
    """Reads and saves a session's scenes. With no `output`, each save makes a new file."""

    def __init__(self, scene: Scene, changes: Mapping[str, Any], output: Path | None) -> None:
        if output and (output.suffix.lower() not in _SUFFIXES or output.is_dir()):
            raise InputError(f"-o: {output} is not a scene's file. Name one such as poster.yaml.")
        if output:
            require_writable(output)
        self._name, self._output = scene.name, output
        self._followed = [_Followed.of(scene, changes)] if scene.origin.files else []
        self._saved: tuple[Path, bytes] | None = None

    def save(self, scene: Scene, *, may_replace: bool) -> Path:
        tree = tidy(scene) | ({"seed": scene.seed} if scene.seed else {})
        path = self._output or self._new_path(scene_text(tree))
        if lexists(path):
            if not (may_replace or self._holds_the_last_save(path)):
                raise WouldReplaceError(path)
            with suppress(InputError):
                old = Scene.load(path).given()
                tree |= {key: old[key] for key in _KEPT_IN_A_REPLACED_FILE if key in old}
        write_text(path, text := scene_text(tree))
        self._saved = path, text.encode()
        self._followed = [x for x in self._followed if real_path(x.source) != real_path(path)]
        self._followed.append(_Followed.of(Scene.load(path), {}))
        return path

    def have_changed(self) -> bool:
        return any(x.stamps != _stamps_of(x.scene) for x in self._followed)

    def followed(self, scene: Scene) -> Scene:
        """Returns the scene with the keys that were edited in a file, and the rest unchanged."""
        for each in self._followed:
            if each.stamps != (stamps := _stamps_of(each.scene)):
                each.stamps = stamps  # So that a faulty file is reported only once.
                if not (each.source.is_file() and each.source.stat().st_size):
                    continue  # It has been moved away, or an editor is about to write it.
                edited = Scene.load(each.source, each.changes)
                old, new = viewable(each.scene).given(), viewable(edited).given()
                each.scene = edited
                keys = {key: new.get(key) for key in old | new if old.get(key) != new.get(key)}
                try:
                    scene = scene.changed(keys)
                except InputError:  # They do not go with the page's own changes.
                    scene = viewable(edited)
        return scene

    def _new_path(self, text: str) -> Path:
        last, its_bytes = self._saved or (Path(), None)
        if its_bytes == text.encode() and self._holds_the_last_save(last):
            return last
        paths = (Path("out", f"{self._name}-{number}.yaml") for number in count(1))
        return next(path for path in paths if not lexists(path))

    def _holds_the_last_save(self, path: Path) -> bool:
        return path.is_file() and self._saved == (path, path.read_bytes())
