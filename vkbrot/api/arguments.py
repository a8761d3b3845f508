"""Reads the arguments that may be one thing or several."""

from collections.abc import Iterable
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from vkbrot.files import user_path
from vkbrot.scene.model import Scene

PathName = str | PathLike[str]
Sources = Scene | PathName | Iterable[Scene | PathName]


def as_paths(paths: PathName | Iterable[PathName]) -> list[Path]:
    return [user_path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def as_sources(sources: Any) -> list[Scene | str]:
    given: list[Any] = [sources] if isinstance(sources, Scene | str | PathLike) else list(sources)
    return [fspath(x) if isinstance(x, str | PathLike) else as_scenes([x])[0] for x in given]


def as_scenes(scenes: Any) -> list[Scene]:
    listed: list[Any] = [scenes] if isinstance(scenes, Scene | str | PathLike) else list(scenes)
    if strays := [scene for scene in listed if not isinstance(scene, Scene)]:
        raise TypeError(f"expected a Scene, not {strays[0]!r}. Scene.load reads one.")
    return listed
