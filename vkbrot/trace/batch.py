"""What both kinds of cells are traced with: a batch's passes and seed, and where counts go."""

from typing import NamedTuple

from vkbrot.trace.histogram import Histogram


class Slice(NamedTuple):
    """One of some even parts of a window's cells. A tuning trial traces only one."""

    number: int
    of: int
    run: int = 1  # Two-pass cells are dealt out so many neighbours at a time: a power of two.

    def count_among(self, cells: int) -> int:
        deals, rest = divmod(cells, self.run * self.of)
        return deals * self.run + min(max(0, rest - self.number * self.run), self.run)


ALL_CELLS = Slice(0, 1)


class Batch(NamedTuple):
    shifts: int  # The address of a shift for each pass.
    passes: int
    key: tuple[int, int]  # From the seed.
    cells: Slice
    into: Histogram
