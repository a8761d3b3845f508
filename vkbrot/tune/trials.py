"""Runs one trial after another, each on the next slice of a batch."""

from collections import deque
from collections.abc import Mapping, Sequence
from statistics import median

from vkbrot.errors import DeviceError, DeviceLostError, InputError
from vkbrot.knobs import Tuning
from vkbrot.trace.accumulator import Accumulator
from vkbrot.trace.batch import ALL_CELLS, Slice
from vkbrot.tune.search import TrialOutcome
from vkbrot.tune.stopwatch import Stopwatch, Timing, WrongCountsError

_HOPELESS = 2.5  # Times the leader's cost. A trial is cut short there.
_SURPRISING = 0.995  # Times a kernel's best cost. A trial below that is timed again.
_TRIALS_PER_DEFAULT = 8  # The default is timed now and then, because machines drift.


class Slices:
    """A batch that joins the film slice by slice. With no rounds, it is one slice over and over."""

    def __init__(
        self, accumulator: Accumulator, stopwatch: Stopwatch, rounds: Sequence[int] | None
    ) -> None:
        self._accumulator, self._joins = accumulator, rounds is not None
        self.rounds = range(stopwatch.sizes.rounds) if rounds is None else rounds
        self.next = Slice(0, stopwatch.sizes.slices)

    @property
    def are_left(self) -> bool:
        return self.next.number < self.next.of

    def keep(self) -> None:
        """The working histogram holds the next slice, by the default or a checked tuning."""
        if self._joins and self.are_left:
            self._accumulator.keep_working_counts()
            self.next = self.next._replace(number=self.next.number + 1)

    @property
    def current(self) -> Slice:
        """A trial that is timed again after the last slice takes the first, for its time alone."""
        return self.next if self.are_left else Slice(0, self.next.of)


class Trials:
    def __init__(self, stopwatch: Stopwatch, samples_per_round: int) -> None:
        self._stopwatch = stopwatch
        self._samples = stopwatch.sizes.rounds * samples_per_round
        self._default_timings: dict[Slice, Timing] = {}  # Slices are only nearly equal.
        self._drifts = deque([1.0], maxlen=3)
        self._since_default = 0
        self._least_costs: dict[str, float] = {}  # By kernel. The study hears of them later.

    def needs_the_default(self, slices: Slices) -> bool:
        is_known = slices.current in self._default_timings
        return not is_known or self._since_default >= _TRIALS_PER_DEFAULT

    def run_default(self, slices: Slices) -> None:
        cells = slices.current
        timing = self._stopwatch.time(self._stopwatch.default, slices.rounds, cells)
        first = self._default_timings.setdefault(cells, timing)
        if first is not timing and first.total:
            self._drifts.append(timing.total / first.total)
        self._since_default = 0
        slices.keep()

    @property
    def default_rate(self) -> float:
        return self._samples / self._stopwatch.sizes.slices / self._mean_default().total

    @property
    def batch_seconds(self) -> float:
        """With the default, as timed."""
        return self._mean_default().total * self._stopwatch.sizes.slices

    def run(self, tuning: Tuning, slices: Slices, least_costs: Mapping[str, float]) -> TrialOutcome:
        """`least_costs` are the study's, by kernel. A lost device is the caller's to handle."""
        self._since_default += 1
        self._note(least_costs)
        best = self._least_costs or self._costs(self._mean_default(), ALL_CELLS)
        most_cost = _HOPELESS * min(1, sum(best.values()))
        try:
            usual_seconds = max(self._mean_default().total, self._stopwatch.probe_seconds)
            probe = self._stopwatch.check(tuning, most_cost * usual_seconds)
            if probe.is_cut_short:
                return self._outcome([self._costs(probe, Slice(0, slices.next.of))], [probe])
            runs = [self._time(tuning, slices, most_cost)]
            costs, timing = runs[0]
            is_surprising = any(costs[x] < _SURPRISING * best[x] for x in costs)
            if is_surprising and not timing.is_cut_short:
                runs.append(self._time(tuning, slices, most_cost))
            outcome = self._outcome([costs for costs, _ in runs], [timing for _, timing in runs])
        except WrongCountsError as error:
            return TrialOutcome("wrong", reason=str(error))
        except DeviceLostError:
            raise
        except (DeviceError, InputError) as error:
            return TrialOutcome("failed", reason=str(error))
        if outcome.status == "complete":
            self._note(outcome.costs)
        return outcome

    def _note(self, costs: Mapping[str, float]) -> None:
        for kernel, cost in costs.items():
            self._least_costs[kernel] = min(cost, self._least_costs.get(kernel, cost))

    def _time(self, tuning: Tuning, slices: Slices, most: float) -> tuple[dict[str, float], Timing]:
        cells = slices.current
        most_seconds = most * self._mean_default().total
        timing = self._stopwatch.time(tuning, slices.rounds, cells, most_seconds)
        if not timing.is_cut_short:
            slices.keep()
        return self._costs(timing, cells), timing

    def _costs(self, timing: Timing, cells: Slice) -> dict[str, float]:
        mean = self._mean_default()
        here, scale = self._default_timings.get(cells, mean), median(self._drifts) * mean.total
        return {
            "direct": timing.direct * (mean.direct / here.direct if here.direct else 1) / scale,
            "two-pass": timing.two_pass
            * (mean.two_pass / here.two_pass if here.two_pass else 1)
            / scale,
        }

    def _outcome(self, costs: list[dict[str, float]], timings: list[Timing]) -> TrialOutcome:
        # Noise only ever flatters a leader, so of two timings the worse counts.
        worse = {kernel: max(run[kernel] for run in costs) for kernel in costs[0]}
        status = "pruned" if any(timing.is_cut_short for timing in timings) else "complete"
        rate = self.default_rate / (sum(worse.values()) or 1)
        return TrialOutcome(status, worse, rate, tuple(timing.total for timing in timings))

    def _mean_default(self) -> Timing:
        timings = self._default_timings.values()
        direct, two_pass = sum(x.direct for x in timings), sum(x.two_pass for x in timings)
        return Timing(direct / len(timings), max(two_pass / len(timings), 1e-9))
