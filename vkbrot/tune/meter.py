"""What the search needs from a device. The tests answer it with simulated and recorded timings."""

from contextlib import AbstractContextManager
from typing import Protocol

from vkbrot.scene.tuning import Tuning


class RejectedError(Exception):
    """A candidate that cannot win: its `kind` is "wrong" for bad counts, or else "failed"."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind


class Candidate(Protocol):
    def time(self) -> float:
        """The seconds for the workload. Raises RejectedError if the checksum is wrong."""

    def prove(self) -> None:
        """Raises RejectedError unless the last run had the default's full digest."""


class Meter(Protocol):
    default: Tuning

    def now(self) -> float: ...

    def time_default(self) -> float: ...

    def enlarge(self, seconds: float) -> None:
        """Makes the workload as like a real batch as a run of this long can be."""

    def open(self, tuning: Tuning) -> AbstractContextManager[Candidate]:
        """Builds and warms up a candidate, or raises RejectedError."""
