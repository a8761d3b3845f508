"""The adaptive plan: a quadtree whose cells are small where samples add most to the view.

Every cell gets the same passes and a sample weighs its cell's area, so the plan changes the noise
but never the density. It depends on neither seed nor budget. To be the same on every machine, it
uses integer sums, operations that IEEE 754 rounds exactly, and stable sorts.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.pilot import MOST_PASSES, Pilot
from vkbrot.trace.plan import (
    SPLITS_WEIGHT,
    Cells,
    Plan,
    children,
    grid,
    half_sides,
    halves,
    uniform_plan,
)

Values = NDArray[np.float64]

_LEAST_TRUST_IN_NEAR_MISSES = 3 / 256
_FOCUS = 0.1  # The share of time that goes by hits alone, so that a small figure shows early.
# A cell's samples split their weight if it is this many of the finest cells wide, or more, and the
# pilot saw fewer hits in it than this.
_NARROWEST_SPLITTING, _MOST_HITS_OF_SPLITTING = 4, 0.5


def make_plan(stream: Stream, recipe: Recipe) -> Plan:
    if recipe.sampler == "uniform":
        return uniform_plan(recipe)
    passes = recipe.pilot_passes
    inherited = 0.5 / math.sqrt(passes)  # Of its parent's estimate, in case it missed an island.
    tree = _Tree(recipe, trust=max(1 / passes, _LEAST_TRUST_IN_NEAR_MISSES))
    # Quartering is a coarse step, so the last fifth of the cells come from halving.
    squares = recipe.cells - recipe.cells // 15 * 3
    with Pilot(stream, recipe) as pilot:
        cells = grid(recipe, recipe.coarsest_depth)
        tree.place(np.arange(len(cells)), cells, pilot.findings(cells, MOST_PASSES))
        while tree.count < squares:
            parents = _most_deserving(tree.deserved(), squares)
            quarters = children(tree.cells[parents])
            findings = pilot.findings(quarters, passes) * (1 - inherited)
            findings += np.repeat(tree.findings[parents], 4, axis=0) * inherited
            tree.place(tree.places_for(parents, 4), quarters, findings)
    parents = _largest(tree.deserved(), recipe.cells - squares)
    places = tree.places_for(parents, 2)
    tree.cells[places] = halves(tree.cells[parents])
    tree.findings[places] = np.repeat(tree.findings[parents], 2, axis=0)
    if recipe.lattice_points > 1:
        is_heavy = half_sides(tree.cells) >= _NARROWEST_SPLITTING << (31 - recipe.finest_depth)
        is_rarely_seen = tree.findings[:, 1] * passes < _MOST_HITS_OF_SPLITTING
        tree.cells[is_heavy & is_rarely_seen, 1] |= SPLITS_WEIGHT
    return Plan(tree.cells)


class _Tree:
    """The leaves so far, and what the pilot found in each."""

    def __init__(self, recipe: Recipe, trust: float) -> None:
        self.count = 0
        self.cells = np.zeros((recipe.cells, 2), np.uint32)
        self.findings = np.zeros((recipe.cells, 3))
        self._trust, self._smallest = trust, 1 << (31 - recipe.finest_depth)
        self._samples = np.zeros((2, recipe.cells))  # What each of two rules would give a cell,
        self._times = np.zeros((2, recipe.cells))  # and what that would cost.
        self._deserved = np.zeros(recipe.cells)

    def places_for(self, parents: NDArray[np.intp], parts: int) -> NDArray[np.intp]:
        """A cell's first part takes its place, and the others go to the end."""
        ends = self.count + np.arange((parts - 1) * len(parents)).reshape(-1, parts - 1)
        return np.column_stack([parents, ends]).ravel()

    def place(self, places: NDArray[np.intp], cells: Cells, findings: Values) -> None:
        self.count = int(places[-1]) + 1
        for block in _blocks(len(places)):
            self._place(places[block], cells[block], findings[block])

    def _place(self, places: NDArray[np.intp], cells: Cells, findings: Values) -> None:
        self.cells[places], self.findings[places] = cells, findings
        cost, hits, near_misses = findings.T
        variance = hits + near_misses * self._trust + 2.0**-50
        sides = half_sides(cells).astype(np.float64)
        # The first rule gives the least variance for the time, and the second follows the light.
        for rule, density in enumerate([np.sqrt(variance / cost), hits / cost]):
            samples = sides * sides * density
            self._samples[rule][places] = samples * (sides > self._smallest)
            self._times[rule][places] = samples * cost

    def deserved(self) -> Values:
        """In proportion to the samples that each leaf should have; 0 if it cannot be split."""
        quiet, bright = self._samples[:, : self.count]
        quiet_time, bright_time = map(_exact_sum, self._times[:, : self.count])
        deserved = self._deserved[: self.count]
        np.multiply(bright, _FOCUS * quiet_time / (bright_time or 1), out=deserved)
        deserved += quiet
        return deserved


def _blocks(length: int) -> Iterator[slice]:
    """Temporary arrays that fit the cache save a third of the time on the host."""
    return (slice(start, start + 2**14) for start in range(0, length, 2**14))


def _exact_sum(values: Values) -> float:
    """A sum of floats depends on their order, and so on the processor. One of integers does not."""
    unit = (float(values.max()) or 1) * 2.0**-38
    parts = ((values[block] / unit).astype(np.int64) for block in _blocks(len(values)))
    return sum(int(part.sum()) for part in parts) * unit


def _most_deserving(deserved: Values, target: int) -> NDArray[np.intp]:
    """Those with over twice their share, but few enough to leave splits for deeper levels."""
    left = (target - len(deserved)) // 3
    splits = min(int(np.count_nonzero(deserved > 2 * _exact_sum(deserved) / target)), left // 4)
    return _largest(deserved, min(max(splits, min(len(deserved) // 16, target // 200)), left))


def _largest(values: Values, count: int) -> NDArray[np.intp]:
    """Their indices. Of equals, the first are taken."""
    threshold = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > threshold)
    return np.append(above, np.flatnonzero(values == threshold)[: count - len(above)])
