"""Tunings in the user's cache folder, by device, driver and kind of scene."""

import hashlib
import json
import os
from pathlib import Path

from vkbrot.drafts import write_text
from vkbrot.files import cache_folder
from vkbrot.gpu.adapter import Adapter
from vkbrot.knobs import Tuning
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import read_tuning
from vkbrot.trace.defaults import limit_of
from vkbrot.tune.kinds import stored_kinds_of
from vkbrot.tune.results import labels_for

FORMAT = 1


def path_of(adapter: Adapter, kind: str) -> Path:
    device = hashlib.sha256(f"{adapter.name} {adapter.cores}".encode()).hexdigest()[:12]
    return cache_folder() / "tunings" / f"{device}-{kind}.json"


def kind_for(adapter: Adapter, recipe: Recipe) -> str:
    """Returns the kind to look under. A tuning stored for this very formula comes first."""
    *older, kind = stored_kinds_of(recipe)
    return next((x for x in older if os.access(path_of(adapter, x), os.R_OK)), kind)


def save(adapter: Adapter, kind: str, tuning: Tuning) -> None:
    entry = {"format": FORMAT, **labels_for(adapter, kind), "tuning": dict(tuning)}
    try:
        write_text(path_of(adapter, kind), json.dumps(entry, indent=1))
    except OSError as error:
        log.warning("The tuning was not cached (%s). Use best.yaml with --tuning.", error)


def load(adapter: Adapter, kind: str) -> dict[str, int] | None:
    """Reads a cached tuning. It may be from another release, since a knob keeps its meaning."""
    path, wanted = path_of(adapter, kind), {"format": FORMAT, "driver": adapter.driver}
    try:
        entry = json.loads(path.read_bytes())
        fault = "for another driver or another version of vkbrot"
        if all(entry[key] == value for key, value in wanted.items()):
            tuning, fault = read_tuning(entry["tuning"]), "damaged"
            if all(value <= limit_of(adapter, name) for name, value in tuning.items()):
                return tuning
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        fault = "damaged"
    log.warning("The tuning in %s is %s, and is ignored. Run `vkbrot tune` again.", path, fault)
    return None
