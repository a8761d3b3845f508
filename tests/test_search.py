"""The search and the race, on simulated timings."""

import math
import random
from contextlib import contextmanager
from statistics import median
from types import SimpleNamespace

import optuna
import pytest

from vkbrot.scene.tuning import KNOBS
from vkbrot.tune.meter import RejectedError
from vkbrot.tune.race import _student, finalists, race, rehearse
from vkbrot.tune.search import Search

optuna.logging.set_verbosity(optuna.logging.ERROR)
SPACE = {name: knob.choices for name, knob in KNOBS.items()}


class Simulated:
    """A device with 5% noise whose speed drifts by 10%."""

    default = {name: knob.gpu for name, knob in KNOBS.items()}  # noqa: RUF012

    def __init__(self, seed, cost=lambda tuning: 1, fault=lambda tuning: None):
        self.chance, self.cost, self.fault, self.clock = random.Random(seed), cost, fault, 0.0
        self.scale = 1

    def enlarge(self, seconds):
        self.scale = seconds / 0.15

    def now(self):
        return self.clock

    def run(self, tuning):
        drift = 1 + 0.1 * math.sin(self.clock / 7)
        seconds = 0.15 * self.scale * self.cost(tuning) * drift * self.chance.gauss(1, 0.05)
        self.clock += seconds
        return seconds

    def time_default(self):
        return self.run(self.default)

    @contextmanager
    def open(self, tuning):
        def checked(stage, result=None):
            if self.fault(tuning) == stage:
                raise RejectedError("failed" if stage == "build" else "wrong", stage)
            return result

        self.clock += 0.3
        checked("build")
        yield SimpleNamespace(
            time=lambda: checked("checksum", self.run(tuning)), prove=lambda: checked("digest")
        )


def tune(meter, space=SPACE, seconds=60):
    search = Search(optuna.create_study(), space, meter, seed=0)
    search.run(0.71 * seconds, math.inf, lambda: None)
    runners = finalists(search.trials, meter.default)
    winner = race(runners, meter, 0.86 * seconds)
    return winner and rehearse(winner, meter, 2), search.trials, runners


def test_when_all_settings_are_equal_the_default_stays():
    assert sum(tune(Simulated(seed))[0] is None for seed in range(20)) >= 19


def test_a_planted_gain_is_always_found_in_time_and_its_95_percent_interval_holds():
    covered = 0
    for seed in range(20):
        meter = Simulated(seed, cost=lambda x: 1 / 1.2 if x["steps_between_tests"] <= 16 else 1)
        winner, _, _ = tune(meter)
        assert winner.trial.tuning["steps_between_tests"] <= 16 and meter.clock <= 60.5
        covered += winner.interval[0] < 0.2 < winner.interval[1]
    assert covered >= 17  # A true 95% interval fails this once in 60 times.


@pytest.mark.parametrize("stage", ["build", "checksum", "digest"])
def test_a_fast_candidate_that_is_wrong_or_broken_never_wins(stage):
    meter = Simulated(
        0,
        cost=lambda tuning: 0.5 if tuning["vector_width"] > 1 else 1,
        fault=lambda tuning: stage if tuning["vector_width"] > 1 else None,
    )
    winner, trials, runners = tune(meter)
    assert winner is None and len(trials) > 30
    assert any(stage in x.reason for x in trials) or all(stage in x.rejection for x in runners)


def test_a_gain_that_only_short_runs_show_is_dropped():
    def cost(tuning):
        return 1 if tuning["merge_adds"] else 0.8 if meter.scale == 1 else 1.2

    winner, _, runners = tune(meter := Simulated(0, cost))
    (rehearsed,) = (runner for runner in runners if runner.real_gain is not None)
    assert winner is None and rehearsed.gain > 0.15 and rehearsed.real_gain < 0


def test_clear_losers_are_timed_once():
    _, trials, _ = tune(Simulated(0, cost=lambda tuning: tuning["vector_width"]))
    assert {(x.status, len(x.timings)) for x in trials if x.tuning["vector_width"] > 1} == {
        ("pruned", 1)
    }


def test_a_machine_that_slows_down_does_not_make_every_later_trial_a_loser():
    meter = Simulated(0, cost=lambda tuning: 1 if meter.clock < 5 else 1.5)
    _, trials, _ = tune(meter)
    assert median(trial.cost for trial in trials[10:]) == pytest.approx(1, abs=0.05)


def test_a_space_of_12_points_ends_after_12_trials():
    space = {"workgroup_size": (64, 128, 256, 512), "vector_width": (1, 2, 4)}
    _, trials, _ = tune(Simulated(0), space, seconds=1e6)
    assert len(trials) == len({str(trial.tuning) for trial in trials}) == 12


@pytest.mark.parametrize(("freedom", "quantile"), [(3, 4.541), (5, 3.365), (11, 2.718)])
def test_students_quantiles_match_the_tables(freedom, quantile):
    assert _student(0.99, freedom) == pytest.approx(quantile, rel=0.01)
