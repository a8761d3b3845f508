"""Runs one trial after another: it checks a candidate, and times it against the default."""

from collections import deque
from collections.abc import Mapping
from statistics import median

from vkbrot.errors import DeviceError, DeviceLostError, InputError
from vkbrot.knobs import Tuning
from vkbrot.tune.search import TrialOutcome
from vkbrot.tune.stopwatch import Stopwatch, Timing, WrongCountsError

_HOPELESS = 2.5  # Times the leader's cost. A trial is cut short there.
_SURPRISING = 0.995  # Times a kernel's best cost. A trial below that is timed again.
_TRIALS_PER_DEFAULT = 8  # The default is timed now and then, because machines drift.


class Trials:
    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self._default = stopwatch.time_trial(stopwatch.default)
        self._default_seconds = deque([max(self._default.total, 1e-9)], maxlen=3)
        self._default_rate = stopwatch.samples_in_a_trial / self._default_seconds[0]
        stopwatch.sizes = stopwatch.sizes.with_a_trial_of(self._default.total)
        self._count = 0
        self._least_costs: dict[str, float] = {}  # By kernel. The study hears of them later.

    def run(self, tuning: Tuning, least_costs: Mapping[str, float]) -> TrialOutcome:
        """Runs a trial. `least_costs` are the study's best by kernel. A lost device raises."""
        stopwatch = self._stopwatch
        self._count += 1
        if self._count % _TRIALS_PER_DEFAULT == 0:
            self._default_seconds.append(max(stopwatch.time_trial(stopwatch.default).total, 1e-9))
        self._note(least_costs)
        try:
            timings = self._timings(tuning)
        except WrongCountsError as error:
            return TrialOutcome("wrong", reason=str(error))
        except DeviceLostError:
            raise
        except (DeviceError, InputError) as error:
            return TrialOutcome("failed", reason=str(error))
        # Noise only ever flatters a leader, so of two timings the worse counts.
        runs = [self._costs(timing) for timing in timings]
        costs = {kernel: max(run[kernel] for run in runs) for kernel in runs[0]}
        status = "pruned" if timings[-1].is_cut_short else "complete"
        if status == "complete":
            self._note(costs)
        rate = self._default_rate / (sum(costs.values()) or 1)
        return TrialOutcome(status, costs, rate, tuple(timing.total for timing in timings))

    def _timings(self, tuning: Tuning) -> list[Timing]:
        """A hopeless candidate is cut short, and a new leader is timed twice."""
        stopwatch, usual = self._stopwatch, median(self._default_seconds)
        best = self._least_costs or self._costs(self._default)
        most = _HOPELESS * min(1, sum(best.values()))
        check = stopwatch.check(tuning, most * max(usual, stopwatch.check_seconds))
        if check.is_cut_short:
            return [check]
        first = stopwatch.time_trial(tuning, most * usual)
        is_surprising = any(x < _SURPRISING * best[name] for name, x in self._costs(first).items())
        if is_surprising and not first.is_cut_short:
            return [first, stopwatch.time_trial(tuning, most * usual)]
        return [first]

    def _note(self, costs: Mapping[str, float]) -> None:
        for kernel, cost in costs.items():
            self._least_costs[kernel] = min(cost, self._least_costs.get(kernel, cost))

    def _costs(self, timing: Timing) -> dict[str, float]:
        usual = median(self._default_seconds)
        return {"direct": timing.direct / usual, "two-pass": timing.two_pass / usual}
