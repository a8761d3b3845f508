"""Tunings in the user's cache folder, by device, driver, kernels and kind of scene."""

import hashlib
import json
from pathlib import Path
from typing import Any

from vkbrot.errors import InputError
from vkbrot.files import cache_folder, write_text
from vkbrot.gpu.adapter import Adapter
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import Tuning, read_tuning
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import memory_for
from vkbrot.trace.kernels import kernels_hash
from vkbrot.trace.launch import complete_tuning

FORMAT = 1
_POSTER_BYTES = 9 * 2**25


def kind_of(recipe: Recipe) -> str:
    """Scenes of one kind are held back by the same thing, and so share a tuning."""
    if recipe.longest_orbit > 50_000:
        kind = "deep"
    elif recipe.sampler == "adaptive":
        kind = "zoom"
    elif memory_for(recipe, Window(0, 0, recipe.width, recipe.height)) > _POSTER_BYTES:
        kind = "poster"
    else:
        kind = "screen"
    return kind + "-double" * (recipe.precision == "double")


def identity(adapter: Adapter) -> dict[str, Any]:
    return {"device": adapter.name, "driver": adapter.driver, "kernels": kernels_hash()}


def path_of(adapter: Adapter, kind: str) -> Path:
    device = hashlib.sha256(f"{adapter.name} {adapter.cores}".encode()).hexdigest()[:12]
    return cache_folder() / "tunings" / f"{device}-{kind}.json"


def save(adapter: Adapter, kind: str, tuning: Tuning) -> None:
    entry = {"format": FORMAT, **identity(adapter), "kind": kind, "tuning": dict(tuning)}
    try:
        write_text(path_of(adapter, kind), json.dumps(entry, indent=1))
    except OSError as error:
        log.warning("The tuning was not cached (%s). Use best.yaml with --tuning.", error)


def load(adapter: Adapter, kind: str) -> dict[str, int] | None:
    path = path_of(adapter, kind)
    try:
        entry = json.loads(path.read_bytes())
        if all(
            entry[key] == value for key, value in (identity(adapter) | {"format": FORMAT}).items()
        ):
            return complete_tuning(adapter, read_tuning(entry["tuning"]))
        fault = "for another driver or another version of vkbrot"
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, RecursionError, InputError):
        fault = "damaged"
    log.warning("The tuning in %s is %s, and is ignored. Run `vkbrot tune` again.", path, fault)
    return None
