"""Reads the record of a film or a picture.

Such a file may come from anywhere, so only the keys that name no file are taken from it.
"""

import json
from pathlib import Path
from typing import Any

from vkbrot.errors import InputError
from vkbrot.record import embedding
from vkbrot.record.migration import migrated

FORMAT = 1
BLURRED_FORMAT = 2  # Of a picture that is the mean of the `stills` that it lists.
MAX_RECORD_BYTES = 2**24
FILM_RECORD = "zarr.json"
FILM_PENDING = "pending"  # A record in this folder is the newer one: see film/journal.py.
# What a film or a picture keeps of its scene.
STORED_KEYS = (
    *("recipe", "size", "dpi", "bleed", "view", "samples", "seed", "layers"),
    *("formula", "power", "parameters", "bailout", "start", "source", "shortcuts"),
    *("precision", "sampler", "tone"),
)


def is_film(path: Path) -> bool:
    return path.is_dir() and (path.suffix.lower() == ".film" or (path / FILM_RECORD).exists())


def holds_a_scene(path: Path) -> bool:
    return is_film(path) or path.suffix.lower() in embedding.SUFFIXES


def read_record(path: Path) -> dict[str, Any]:
    """Reads a picture's or a film's record, and migrates its scene to today's spelling."""
    record = record_as_written(path)
    return record | {"scene": migrated(record["scene"])}


def record_as_written(path: Path) -> dict[str, Any]:
    """Reads a record without migrating it, as a film's checksum needs."""
    try:
        if is_film(path):
            newer = path / FILM_PENDING / FILM_RECORD
            with (newer if newer.exists() else path / FILM_RECORD).open("rb") as file:
                record = json.loads(file.read(MAX_RECORD_BYTES))["attributes"]["vkbrot"]
        else:
            record = json.loads(embedding.text_in_picture(path))
        newest = FORMAT if is_film(path) else BLURRED_FORMAT
        if record["format"] > newest:
            raise InputError(
                f"{path} is in format {record['format']}, from a newer vkbrot; this one reads up "
                f"to format {newest}. Upgrade vkbrot."
            )
        if record["format"] == BLURRED_FORMAT or "stills" in record:
            record["stills"] = [
                {"scene": _stored_part(still["scene"]), "digest": str(still["digest"])}
                for still in record["stills"]
            ]
        return dict(record) | {"scene": _stored_part(record["scene"])}
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: its scene is damaged, or vkbrot did not write it.") from None


def _stored_part(tree: dict[str, Any]) -> dict[str, Any]:
    if _names_a_file(scene := {key: value for key, value in tree.items() if key in STORED_KEYS}):
        raise ValueError
    return scene


def _names_a_file(scene: dict[str, Any]) -> bool:
    """Tells whether a stored scene might name a file.

    Gradients and levels are stored as their values, so text in their place may be a path.
    """
    layers = scene.get("layers", [])
    owners = [scene, *(layers if isinstance(layers, list) else [layers])]
    tones = [owner.get("tone") or {} for owner in owners]
    values = (tone.get(key) for tone in tones for key in ("colormap", "palette", "levels"))
    return any(isinstance(value, str) for value in values)
