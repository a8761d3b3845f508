"""Counts on their way to a film."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import WorkerError
from vkbrot.film.rounds import Rounds
from vkbrot.scene.window import Window

Counts = NDArray[np.uint64]  # By layer, row and column.


class Resident(Protocol):
    """Counts in the memory of one of this process's devices, which its kernels can read."""

    @property
    def context(self) -> Any: ...

    def read(self, window: Window, side: int = 1, into: NDArray[Any] | None = None) -> Counts: ...

    def record_reading(self, commands: Any, address: int, window: Window) -> None: ...


@dataclass(frozen=True)
class Partial:
    """The counts of some whole rounds in one window. It owns them, wherever they are."""

    window: Window
    rounds: Rounds
    seconds: float  # How long the tracing took.
    read: Callable[[Window], Counts]  # A new array for one of `window.pieces()`, on any thread.
    # Frees the counts. Whoever receives the Partial must call it.
    release: Callable[[], None] = lambda: None
    # After a WorkerError in `read`, the part of the counts that can still be read, if any.
    salvage: Callable[[], "Partial | None"] = lambda: None
    histogram: Resident | None = None  # If one device holds them all.
    overview: Counts | None = None  # If they are a whole film, and it has been worked out.

    @classmethod
    def side_by_side(cls, parts: Sequence["Partial"]) -> "Partial":
        """Sums the partials that several workers traced at the same time."""
        if len(parts) == 1:
            return parts[0]

        def read(piece: Window) -> Counts:
            total: Counts = reduce(np.add, (part.read(piece) for part in parts))
            return total

        def release() -> None:
            for part in parts:
                part.release()

        rounds = reduce(or_, (part.rounds for part in parts))
        if len(rounds) < sum(len(part.rounds) for part in parts):
            release()
            raise WorkerError("Two workers gave counts for the same rounds.")
        return cls(parts[0].window, rounds, max(part.seconds for part in parts), read, release)
