"""The final race: the best trials and the default in alternation, so that drift hits all alike."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from statistics import NormalDist, fmean, stdev

from vkbrot.scene.tuning import Tuning
from vkbrot.tune.meter import Meter, RejectedError
from vkbrot.tune.search import Trial

FINALISTS = 3
FEWEST_LAPS, MOST_LAPS = 4, 12
REHEARSAL_RUNS = 4
_WORTHWHILE_GAIN = 0.01
_CONFIDENCE = 0.95  # For all finalists together.


@dataclass
class Runner:
    trial: Trial
    ratios: list[float] = field(default_factory=list)  # By lap, the default's time over its own.
    rejection: str = ""
    real_gain: float | None = None  # On a real batch, if it was rehearsed.

    def reject(self, error: RejectedError) -> None:
        self.rejection = f"{error.kind}: {error}"

    @property
    def gain(self) -> float:
        return math.expm1(fmean(map(math.log, self.ratios)))

    @property
    def interval(self) -> tuple[float, float]:
        logs = list(map(math.log, self.ratios))
        margin = _student(1 - (1 - _CONFIDENCE) / 2 / FINALISTS, len(logs) - 1)
        margin *= stdev(logs) / math.sqrt(len(logs))
        return math.expm1(fmean(logs) - margin), math.expm1(fmean(logs) + margin)


def finalists(trials: Sequence[Trial], default: Tuning) -> list[Runner]:
    wrong = [trial.tuning for trial in trials if trial.status == "wrong"]
    runners: list[Runner] = []
    for trial in sorted((x for x in trials if x.status == "complete"), key=lambda x: x.cost or 0):
        if trial.tuning not in (default, *wrong, *(runner.trial.tuning for runner in runners)):
            runners.append(Runner(trial))
    return runners[:FINALISTS]


def race(runners: list[Runner], meter: Meter, deadline: float) -> Runner | None:
    """The winner, if one is surely faster than the default. A runner that is rejected drops out."""
    while fit := [runner for runner in runners if not runner.rejection]:
        suspect = [fit[0]]
        try:
            _run_laps(fit, meter, deadline, suspect)
        except RejectedError as error:
            suspect[0].reject(error)
            continue
        best = max(fit, key=lambda runner: runner.gain)
        return best if best.interval[0] > 0 and best.gain >= _WORTHWHILE_GAIN else None
    return None


def rehearse(winner: Runner, meter: Meter, seconds: float) -> Runner | None:
    """The winner, if it also wins on a real batch: short runs flatter it by a few percent."""
    meter.enlarge(seconds)
    try:
        before = meter.time_default()
        with meter.open(winner.trial.tuning) as candidate:
            taken = candidate.time() + candidate.time()
    except RejectedError as error:
        winner.reject(error)
        return None
    winner.real_gain = (before + meter.time_default()) / taken - 1
    return winner if winner.real_gain >= _WORTHWHILE_GAIN else None


def _run_laps(runners: list[Runner], meter: Meter, deadline: float, suspect: list[Runner]) -> None:
    with ExitStack() as opened:
        timers = [meter.time_default]
        for suspect[0] in runners:
            candidate = opened.enter_context(meter.open(suspect[0].trial.tuning))
            candidate.time()
            candidate.prove()
            suspect[0].ratios.clear()
            timers.append(candidate.time)
        began = meter.now()
        for lap in range(MOST_LAPS):
            if lap >= FEWEST_LAPS and meter.now() + (meter.now() - began) / lap > deadline:
                return
            times = {}
            for place in range(len(timers)):
                index = (lap + place) % len(timers)
                suspect[0] = runners[index - 1]
                times[index] = timers[index]()
            for index, runner in enumerate(runners, 1):
                runner.ratios.append(times[0] / times[index])


def _student(probability: float, freedom: int) -> float:
    """A quantile of Student's t, by the Cornish-Fisher series: within 1% from 3 degrees up."""
    z = NormalDist().inv_cdf(probability)
    terms = [
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    ]
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
