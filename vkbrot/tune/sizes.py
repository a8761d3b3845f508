"""How much work a tuner puts in a batch, a trial and a lap of its race.

Every run has an overhead, which is large where orbits or chains are long: the device must wait for
the last of them, however few there were. A run that is mostly overhead would favour tunings that
end one orbit soon, while a render needs those that trace many.
"""

from collections.abc import Callable
from typing import NamedTuple

from vkbrot.trace.tracer import MOST_ROUNDS_AT_ONCE, Seconds

_TRIAL_SECONDS = 0.07
_BATCHES_IN_A_TUNING = 24
_OVERHEADS_IN_A_TRIAL, _OVERHEADS_IN_A_BATCH = 3, 8
_FIRST_PARTS = 256  # Of a round, of which one is timed first.
_LEAST_GROWTH, _MOST_GROWTH = 4, 64  # Of the work that is timed.
_RUNS_IN_A_BATCH = 20  # Of a size that tells a batch's time well enough.


class Measurement(NamedTuple):
    seconds: Seconds
    has_counts: bool


class Sizes(NamedTuple):
    rounds: int  # In a batch.
    slices: int  # Of a batch, one for each trial.
    race_slices: int  # Where one round is longer than a batch should be, a race takes a slice.
    batch_seconds: float  # Without the overhead.
    overhead_seconds: float

    @property
    def trial_seconds(self) -> float:
        return self.batch_seconds / self.slices + self.overhead_seconds

    @property
    def checked_trial_seconds(self) -> float:
        """Returns the time of a trial with its check, which can take as long again."""
        return 2 * self.trial_seconds

    @property
    def lap_seconds(self) -> float:
        """Returns the time of one entrant's lap."""
        return self.batch_seconds / self.race_slices + self.overhead_seconds

    def with_a_trial_of(self, seconds: float) -> "Sizes":
        """Corrects the sizes by a real trial. The small runs may have missed the longest orbits."""
        timed = seconds * self.slices - self.overhead_seconds
        return self._replace(batch_seconds=max(self.batch_seconds, timed))


def find_sizes(
    run: Callable[[int, int], Measurement], tuning_seconds: float, real_batch_seconds: float
) -> Sizes:
    """`run(rounds, parts)` traces so many rounds, on one of so many parts of the cells."""
    batch = min(real_batch_seconds, tuning_seconds / _BATCHES_IN_A_TUNING)
    per_round, overhead = _costs(run, batch, real_batch_seconds)
    batch = min(real_batch_seconds, max(batch, _OVERHEADS_IN_A_BATCH * overhead))
    rounds = _rounds_in(batch, per_round)
    seconds, shortest = rounds * per_round, _OVERHEADS_IN_A_TRIAL * overhead
    trial, lap = max(shortest, min(_TRIAL_SECONDS, batch)), max(shortest, batch)
    slices, race_slices = (max(1, round(seconds / part)) for part in (trial, lap))
    # Trials all take the first slice, so that one must give them work to time.
    while slices > race_slices and not run(rounds, slices).has_counts:
        slices = max(race_slices, slices * 3 // 4)
    return Sizes(rounds, slices, race_slices, seconds, overhead)


def _costs(
    run: Callable[[int, int], Measurement], batch: float, real_batch: float
) -> tuple[float, float]:
    """Measures the seconds of a round and of a run's overhead, by ever larger runs."""
    work, taken = first_work, first = _least_run(run, batch)
    while True:
        growth = min(max(_LEAST_GROWTH, batch / _RUNS_IN_A_BATCH / taken), _MOST_GROWTH)
        wanted = min(work * growth, MOST_ROUNDS_AT_ONCE)
        # As many rounds as a batch, on fewer cells, since speed depends on the number of passes.
        rounds = max(_rounds_in(batch, taken / work), round(wanted))
        parts = max(1, round(rounds / wanted))
        seconds = run(rounds, parts).seconds
        work, taken = rounds / parts, _working(seconds)
        stands_out = taken > max(2.5 * first, batch / _RUNS_IN_A_BATCH / 2)
        if stands_out or work == MOST_ROUNDS_AT_ONCE or (work >= 1 and taken > real_batch):
            per_round = max(taken - first, taken / 4) / (work - first_work)
            return per_round, max(0, seconds.total - per_round * work)


def _least_run(run: Callable[[int, int], Measurement], batch: float) -> tuple[float, float]:
    """Finds the smallest run that plots something, and returns its rounds and its seconds.

    One that plots nothing lacks most of the overhead.
    """
    parts = _FIRST_PARTS
    while True:
        seconds, has_counts = run(1, parts)
        if has_counts or parts == 1 or seconds.total > batch:
            return 1 / parts, _working(seconds)
        parts //= _LEAST_GROWTH


def _working(seconds: Seconds) -> float:
    return max(seconds.without_the_wait, 1e-6)


def _rounds_in(seconds: float, per_round: float) -> int:
    return min(max(1, round(seconds / per_round)), MOST_ROUNDS_AT_ONCE)
