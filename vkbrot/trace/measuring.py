"""Runs of about a given length, whether a round is far longer or far shorter than that."""

from typing import NamedTuple

from vkbrot.knobs import Tuning
from vkbrot.trace.batch import Slice
from vkbrot.trace.tracer import MOST_ROUNDS_AT_ONCE
from vkbrot.trace.workload import Workload

_MOST_GROWTH = 32


class Measurement(NamedTuple):
    rounds: int
    cells: Slice
    seconds: float  # The device's,
    waiting: float  # and the part of them that went to its last few orbits.

    @property
    def rounds_per_second(self) -> float:
        return self.rounds / self.cells.of / self.seconds


def run_for(workload: Workload, tuning: Tuning, seconds: float) -> Measurement:
    workload.run([0], tuning, cells=Slice(0, 2**20))  # Some drivers build at the first use.
    size, is_first = 1 / 256, True  # In rounds.
    while True:
        rounds, cells = max(1, round(size)), Slice(0, max(1, round(1 / size)))
        tracer = workload.run(range(rounds), tuning, cells=cells)
        taken = max(tracer.seconds, 1e-6)
        if taken < seconds / 2 and rounds < MOST_ROUNDS_AT_ONCE:
            size = min(size * min(seconds / taken, _MOST_GROWTH), MOST_ROUNDS_AT_ONCE)
        elif not is_first:  # Which may have waited for a kernel that the warming did not reach.
            waiting = min(tracer.times.wait, 0.9 * taken)
            return Measurement(rounds, cells, taken, waiting)
        is_first = False
