"""Where a scene came from."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from vkbrot.files import real_path, shipped


@dataclass(frozen=True)
class Origin:
    name: str = "scene"
    # The files that the scene was read from: its own first, and then those that it extends.
    files: tuple[Path, ...] = field(default=(), compare=False)
    # The values that tell it from the other jobs of its sweep, as they were typed, by key.
    swept: Mapping[str, str] = field(default_factory=dict, compare=False)
    settled: tuple[str, ...] = field(default=(), compare=False)  # The keys that a probe chose.
    # The look's name, since a changed scene keeps only the look's values.
    look: str | None = field(default=None, compare=False)

    @property
    def hash(self) -> str:
        """Tells this scene's films from those of another, and gives no path away."""
        own = [real_path(path) for path in self.files[:1] if path.parent != shipped("configs")]
        return hashlib.sha256(ascii((self.name, *map(str, own))).encode()).hexdigest()[:16]

    @property
    def source(self) -> str | None:
        """Returns the scene's file, or its preset's name."""
        if not self.files:
            return None
        return (
            self.files[0].stem if self.files[0].parent == shipped("configs") else str(self.files[0])
        )

    def __str__(self) -> str:
        """Names the scene with its file, so that a message can tell two of one name apart."""
        is_file = self.files and self.files[0].parent != shipped("configs")
        if is_file and self.files[0].stem == self.name:
            return str(self.files[0])
        return f"{self.name} (in {self.files[0]})" if is_file else self.name
