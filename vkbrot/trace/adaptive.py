"""The adaptive plan: a quadtree whose cells are small where samples add most to the view.

Every cell gets the same passes and a sample weighs its cell's area, so the plan changes the noise
but never the density. It depends on neither seed nor budget. To be the same on every machine, it
uses integer sums, operations that IEEE 754 rounds exactly, and ties that go by position.
"""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.stream import Stream
from vkbrot.parallel import in_order
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.pilot import MOST_PASSES, Pilot
from vkbrot.trace.plan import (
    SPLITS_WEIGHT,
    CellPlan,
    Cells,
    children,
    grid,
    half_sides,
    halves,
)

T = TypeVar("T")
Values = NDArray[np.float64]
Places = NDArray[np.intp]  # Of leaves in the tree's arrays.

_LEAST_TRUST_IN_NEAR_MISSES = 3 / 256
_FOCUS = 0.1  # The fraction of time that goes by hits alone, so that a small figure shows early.
# A cell's samples split their weight if it is this many of the finest cells wide, or more, and the
# pilot saw fewer hits in it than this.
_NARROWEST_SPLITTING, _MOST_HITS_OF_SPLITTING = 4, 0.5
_BLOCK = 2**17  # Leaves that one thread works on at a time.


def plan_cells(stream: Stream, recipe: Recipe) -> CellPlan:
    tree = _Tree(recipe)
    # Quartering is a coarse step, so the last fifth of the cells come from halving.
    squares = recipe.cells - recipe.cells // 15 * 3
    with Pilot(stream, recipe) as pilot:
        tree.plant(pilot, grid(recipe, recipe.coarsest_depth))
        while tree.count < squares:
            tree.quarter(pilot, _most_deserving(tree.deserved(), squares))
    tree.halve(_largest(tree.deserved(), recipe.cells - squares))
    if recipe.lattice_points > 1:
        is_heavy = half_sides(tree.cells) >= _NARROWEST_SPLITTING << (31 - recipe.finest_depth)
        is_rarely_seen = tree.findings[1] * recipe.pilot_passes < _MOST_HITS_OF_SPLITTING
        tree.cells[:, 1] |= SPLITS_WEIGHT * (is_heavy & is_rarely_seen)
    return CellPlan(tree.cells)


class _Tree:
    """The leaves so far, and what the pilot found in each: its cost, hits and near misses."""

    def __init__(self, recipe: Recipe) -> None:
        self.count = 0
        self.cells = np.zeros((recipe.cells, 2), np.uint32)
        self.findings = np.zeros((3, recipe.cells))
        self._passes, self._smallest = recipe.pilot_passes, 1 << (31 - recipe.finest_depth)
        self._samples = np.zeros((2, recipe.cells))  # What each of two rules would give a cell,
        self._times = np.zeros((2, recipe.cells))  # and what that would cost.
        self._deserved = np.zeros(recipe.cells)

    def plant(self, pilot: Pilot, cells: Cells) -> None:
        self.count = len(cells)
        self._place(np.arange(len(cells)), cells, pilot.findings(cells, MOST_PASSES).T)

    def quarter(self, pilot: Pilot, parents: Places) -> None:
        inherited = 0.5 / math.sqrt(self._passes)  # Of its parent's, in case it missed an island.

        def probed() -> Iterator[tuple[Places, Cells, Values]]:
            for start in range(0, len(parents), _BLOCK // 4):
                some = parents[start : start + _BLOCK // 4]
                quarters = children(self.cells.take(some, axis=0))
                yield self._places_for(some, 4), quarters, pilot.findings(quarters, self._passes).T

        def place(part: tuple[Places, Cells, Values]) -> None:
            places, quarters, findings = part
            of_parents = self.findings.take(places[::4], axis=1) * inherited
            blended = np.multiply(findings, 1 - inherited, order="C") + of_parents.repeat(4, axis=1)
            self._place(places, quarters, blended)

        list(in_order(place, probed()))  # So one part is placed while the device probes the next.

    def halve(self, parents: Places) -> None:
        places = self._places_for(parents, 2)
        self._set_cells(places, halves(self.cells.take(parents, axis=0)))
        self.findings[1, places[1::2]] = self.findings[1, parents]

    def deserved(self) -> Values:
        """Returns each leaf's fair share of the samples, or 0 if it cannot be split."""
        quiet, bright = self._samples[:, : self.count]
        quiet_time, bright_time = map(_exact_sum, self._times[:, : self.count])
        focus, deserved = _FOCUS * quiet_time / (bright_time or 1), self._deserved[: self.count]
        _by_block(lambda x: np.add(bright[x] * focus, quiet[x], out=deserved[x]), self.count)
        return deserved

    def _places_for(self, parents: Places, parts: int) -> Places:
        """A cell's first part takes its place, and the others go to the end."""
        ends = self.count + np.arange((parts - 1) * len(parents)).reshape(-1, parts - 1)
        self.count += ends.size
        return np.column_stack([parents, ends]).ravel()

    def _set_cells(self, places: Places, cells: Cells) -> None:
        self.cells.view(np.uint64)[places, 0] = cells.view(np.uint64)[:, 0]  # Both words at once.

    def _place(self, places: Places, cells: Cells, findings: Values) -> None:
        self._set_cells(places, cells)
        for row, values in zip(self.findings, findings, strict=True):
            row[places] = values
        cost, hits, near_misses = findings
        trust = max(1 / self._passes, _LEAST_TRUST_IN_NEAR_MISSES)
        variance = hits + near_misses * trust + 2.0**-50
        sides = half_sides(cells).astype(np.float64)
        # The first rule gives the least variance for the time, and the second follows the light.
        for rule, density in enumerate([np.sqrt(variance / cost), hits / cost]):
            samples = sides * sides * density
            self._samples[rule][places] = samples * (sides > self._smallest)
            self._times[rule][places] = samples * cost


def _by_block(work: Callable[[slice], T], length: int) -> list[T]:
    blocks = [slice(start, start + _BLOCK) for start in range(0, length, _BLOCK)]
    return list(in_order(work, blocks) if len(blocks) > 2 else map(work, blocks))


def _exact_sum(values: Values) -> float:
    """Sums as integers, since a sum of floats depends on their order, and so on the processor."""
    unit = (float(values.max()) or 1) * 2.0**-38
    sums = _by_block(lambda x: int((values[x] / unit).astype(np.int64).sum()), len(values))
    return sum(sums) * unit


def _most_deserving(deserved: Values, target: int) -> Places:
    """Picks leaves with over twice their share, but leaves some splits for deeper levels."""
    left = (target - len(deserved)) // 3
    splits = min(int(np.count_nonzero(deserved > 2 * _exact_sum(deserved) / target)), left // 4)
    return _largest(deserved, min(max(splits, min(len(deserved) // 16, target // 200)), left))


def _largest(values: Values, count: int) -> Places:
    """Returns the indices of the largest values. Among equal ones, the first are taken."""
    # A sample of the values gives a bar that a few more than those pass, which saves sorting all.
    sample = np.sort(values[::64])
    candidates = np.flatnonzero(values >= sample[max(0, len(sample) - count // 48 - 64)])
    if len(candidates) < count:
        candidates = np.arange(len(values))
    passed = values[candidates]
    threshold = np.partition(passed, -count)[-count]
    above = candidates[passed > threshold]
    return np.append(above, candidates[passed == threshold][: count - len(above)])
