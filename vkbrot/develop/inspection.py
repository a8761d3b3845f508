"""What an output on disk says of itself, and whether it is still as vkbrot wrote it."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from vkbrot import stamps
from vkbrot.develop import image_hash, outputs
from vkbrot.errors import InputError
from vkbrot.record import reading
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output

MISSING = "is missing"
CUT_SHORT = "is cut short"
ALTERED = "was changed after it was written"
UNSTAMPED = "may have been changed since vkbrot wrote it"

_NUMBER = (int, float)
_FIELDS: dict[str, type | tuple[type, ...]] = {
    "digest": str,
    "samples": int,
    "complete": bool,
    "noise": (*_NUMBER, type(None)),
}


@dataclass(frozen=True)
class Inspection:
    path: Path
    state: object  # It changes when the file does.
    record: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None  # Why the record cannot be trusted. It follows the path in a message.

    @cached_property
    def scene(self) -> Scene:
        return Scene.read(self.record["scene"], str(self.path))

    @property
    def seconds(self) -> float:
        """Returns how long the counts took to trace, or infinity if the record does not say."""
        return math.inf if (seconds := self.note("seconds")) is None else float(seconds)

    def note(self, name: str) -> Any:
        """Returns the record's `origin`, or a number such as its `seconds`, if it is there."""
        notes = self.record.get("frame", self.record)  # Where frames of 0.1 have them.
        value = notes.get(name) if isinstance(notes, dict) else None
        return value if isinstance(value, str if name == "origin" else _NUMBER) else None


class Inspector:
    """Reading all of a picture is slow, so it is done only once while the file stays the same."""

    def __init__(self) -> None:
        self._known: dict[Path, Inspection] = {}

    def inspect(self, path: Path) -> Inspection:
        if (state := stamps.state_of(path)) is None:
            return Inspection(path, None, fault=MISSING)
        if path not in self._known or self._known[path].state != state:
            self._known[path] = Inspection(path, state, *_record_and_fault(path))
        return self._known[path]

    def trust(self, path: Path) -> None:
        """Spares a picture that has just been written the reading of its pixels."""
        self._known[path] = Inspection(path, stamps.state_of(path), reading.read_record(path))


def _record_and_fault(path: Path) -> tuple[dict[str, Any], str | None]:
    if not reading.holds_a_scene(path):
        record = stamps.stamp_of(path) or {}
        return record, None if record else UNSTAMPED
    try:
        record = reading.read_record(path)
    except InputError:
        return {}, "has no vkbrot record"
    if not all(isinstance(record.get(key), kind) for key, kind in _FIELDS.items()):
        return {}, "has a damaged record"
    if not outputs.is_whole(output := Output(path=path)):
        return record, CUT_SHORT
    if (recorded := record.get(image_hash.KEY)) is None:
        return record, None
    try:
        is_unaltered = image_hash.hash_of(path, output.format, str(recorded)) == recorded
    except (OSError, ValueError):
        is_unaltered = False
    return record, None if is_unaltered else ALTERED
