"""A set of round numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vkbrot.scene.recipe import MAX_ROUNDS

MAX_SHARDS = 4096


@dataclass(frozen=True, repr=False)
class Rounds:
    bits: int = 0  # Bit n is set if round n is in the set.

    @classmethod
    def first(cls, count: int) -> "Rounds":
        return cls((1 << count) - 1)

    @classmethod
    def of(cls, numbers: Sequence[int] | NDArray[np.int64]) -> "Rounds":
        indices = np.asarray(numbers, np.int64)
        flags = np.zeros(indices.max(initial=0) + 1, bool)
        flags[indices] = True
        return cls._of_flags(flags)

    @classmethod
    def from_runs(cls, runs: Iterable[Iterable[int]]) -> "Rounds":
        """Reads runs of (start, stop, step), each as `range` takes them."""
        slices = [slice(start, stop, step) for start, stop, step in runs]
        if not all(0 <= run.start <= run.stop <= MAX_ROUNDS and run.step > 0 for run in slices):
            raise ValueError("a run of rounds is out of range")
        flags = np.zeros(max((run.stop for run in slices), default=0), bool)
        for run in slices:
            flags[run] = True
        return cls._of_flags(flags)

    @classmethod
    def _of_flags(cls, flags: NDArray[np.bool_]) -> "Rounds":
        return cls(int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little"))

    def numbers(self) -> NDArray[np.int64]:
        packed = np.frombuffer(self.bits.to_bytes(-(-self.end // 8), "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(packed, bitorder="little"))

    def runs(self) -> list[list[int]]:
        """Lists the rounds as the fewest (start, stop, step) with one step.

        N shards give step N.
        """
        step, fewest = 1, len(self)
        for candidate in range(1, min(self.end, MAX_SHARDS) + 1):
            if (count := (self.bits & ~(self.bits << candidate)).bit_count()) < fewest:
                step, fewest = candidate, count
            if fewest == 1:
                break
        firsts, lasts = (
            sorted(Rounds(self.bits & ~moved).numbers().tolist(), key=lambda n: n % step)
            for moved in (self.bits << step, self.bits >> step)
        )
        return sorted([first, last + 1, step] for first, last in zip(firsts, lasts, strict=True))

    @property
    def end(self) -> int:
        """Returns one more than the highest round."""
        return self.bits.bit_length()

    def __len__(self) -> int:
        return self.bits.bit_count()

    def __or__(self, other: "Rounds") -> "Rounds":
        return Rounds(self.bits | other.bits)

    def __and__(self, other: "Rounds") -> "Rounds":
        return Rounds(self.bits & other.bits)

    def __sub__(self, other: "Rounds") -> "Rounds":
        return Rounds(self.bits & ~other.bits)

    def __repr__(self) -> str:
        return f"Rounds.from_runs({self.runs()})"
