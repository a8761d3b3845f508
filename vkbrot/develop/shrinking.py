"""Shrinks a picture that comes a few rows at a time, by products with small matrices."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Plane, Planes, Rows
from vkbrot.parallel import in_order

# Old pixels along a side of one matrix. Most of a larger one would be zeros.
_RUN = 64


class Filter(NamedTuple):
    """How much an old pixel counts in a new one. Lengths are in new pixels."""

    reach: int
    weight: Callable[[NDArray[np.float64], float], NDArray[np.float64]]  # Of distance and width.


# Each new pixel is the mean over exactly the area that it covers.
AREA = Filter(1, lambda x, width: np.clip((1 + width) / 2 - abs(x), 0, width))
LANCZOS = Filter(3, lambda x, width: np.sinc(x) * np.sinc(x / 3) * (abs(x) < 3))


class _Side:
    """The weights along one side of the picture."""

    def __init__(self, old: int, new: int, how: Filter) -> None:
        self._new, self._width, self._how = new, new / old, how
        self.runs = [slice(start, min(start + _RUN, old)) for start in range(0, old, _RUN)]
        self._totals = np.zeros(new)
        for reached, weights in map(self._unscaled, self.runs):
            self._totals[reached] += weights.sum(axis=1)

    def weights(self, run: slice) -> tuple[slice, Plane]:
        """Returns the new pixels that some old ones reach, and the matrix from old to new."""
        reached, weights = self._unscaled(run)
        return reached, (weights / self._totals[reached, None]).astype(np.float32)

    def _unscaled(self, run: slice) -> tuple[slice, NDArray[np.float64]]:
        places = (np.arange(run.start, run.stop) + 0.5) * self._width
        first = max(0, math.floor(places[0]) - self._how.reach)
        end = min(self._new, math.ceil(places[-1]) + self._how.reach)
        distances = np.arange(first, end)[:, None] + 0.5 - places
        return slice(first, end), self._how.weight(distances, self._width)


def shrunk(
    strips: Iterable[Rows], old: tuple[int, int], new: tuple[int, int], how: Filter
) -> Iterator[Rows]:
    """Yields the new rows as float32. Sizes are a width and a height, and neither may grow."""
    across, down = (_Side(a, b, how) for a, b in zip(old, new, strict=True))
    columns = [(run, *across.weights(run)) for run in across.runs]

    def in_runs() -> Iterator[tuple[slice, Rows]]:
        top = 0
        for strip in strips:
            for rows in np.split(strip, range(_RUN, len(strip), _RUN)):
                yield slice(top, top := top + len(rows)), rows

    def shortened(task: tuple[slice, Rows]) -> tuple[int, Planes]:
        reached, weights = down.weights(task[0])
        return reached.start, weights @ np.ascontiguousarray(np.moveaxis(task[1], 2, 0), np.float32)

    def narrowed(planes: Planes) -> Rows:
        lines = planes.reshape(-1, old[0])
        result = np.zeros((len(lines), new[0]), np.float32)
        for run, reached, weights in columns:
            result[:, reached] += lines[:, run] @ weights.T
        return np.moveaxis(result.reshape(len(planes), -1, new[0]), 0, 2)

    return in_order(narrowed, _summed(in_order(shortened, in_runs())))


def _summed(parts: Iterator[tuple[int, Planes]]) -> Iterator[Planes]:
    """Adds up parts that overlap, each given with its top row. Yields rows once they are whole."""
    top, held = next(parts)
    for next_top, part in parts:
        whole, begun = np.split(held, [next_top - top], axis=1)
        part[:, : begun.shape[1]] += begun
        if whole.size:
            yield whole
        top, held = next_top, part
    yield held
