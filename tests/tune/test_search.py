"""The search, its trials and its race, on simulated timings."""

import math
import random
from statistics import median
from types import SimpleNamespace

import optuna
import pytest

from vkbrot.knobs import KNOBS
from vkbrot.trace.tracer import Seconds
from vkbrot.tune.race import Entrant, Race, student
from vkbrot.tune.search import Search, TrialOutcome
from vkbrot.tune.sizes import Measurement, Sizes, find_sizes
from vkbrot.tune.stopwatch import Timing
from vkbrot.tune.trials import Trials

optuna.logging.set_verbosity(optuna.logging.ERROR)
START = {name: knob.cpu for name, knob in KNOBS.items()}


def searched(space, costs, trials, sampler="tpe", seed=0):
    search = Search(optuna.create_study(direction="maximize"), space, START, sampler, seed)
    while search.asked < trials and (trial := search.ask()):
        search.tell(
            trial, TrialOutcome("complete", both := costs(trial.params), 1 / sum(both.values()))
        )
    return search


def test_each_kernels_knobs_are_learnt_from_its_own_time_however_noisy_the_other_is(monkeypatch):
    names = "workgroup_size", "samples_per_thread", "lanes_per_cell", "walk_quorum"
    space, chance = {name: KNOBS[name].choices for name in names}, random.Random(0)

    def costs(knobs):
        distance = sum(abs(space[name].index(knobs[name]) - 3) for name in names[:3])
        return {"direct": 0.001 * (1 + distance), "two-pass": chance.uniform(1, 2)}

    for seed in range(4):  # By chance, one search in seven would find the best of 336 points.
        leader = searched(space, costs, 50, seed=seed).leader()
        assert [leader[name] for name in names[:3]] == [space[x][3] for x in names[:3]]

    monkeypatch.setattr("vkbrot.tune.sampler._TRIALS_BEFORE_NEIGHBOURS", math.inf)  # TPE alone.
    chance.seed(0)
    search = searched(space, costs, 50)
    assert [search.leader()[name] for name in names[:3]] == [space[x][3] for x in names[:3]]
    assert median(trial.outcome.costs["direct"] for trial in search.trials[30:]) <= 0.003


@pytest.mark.parametrize("seed", range(3))
def test_no_single_step_from_the_leader_is_left_that_would_gain(seed):
    space = {name: knob.choices for name, knob in KNOBS.items() if knob.kernel == "two-pass"}

    def costs(knobs):
        return {"direct": 0.1, "two-pass": 1 + sum(space[x].index(knobs[x]) != 1 for x in space)}

    leader = searched(space, costs, 150, seed=seed).leader()
    assert not [name for name in space if space[name].index(leader[name]) in (0, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_a_trial_that_was_cut_short_early_does_not_pass_for_the_leader(seed):
    """Its direct kernel was slow, so the other had hardly begun."""
    space = {name: knob.choices for name, knob in KNOBS.items() if knob.kernel == "two-pass"}
    search = Search(optuna.create_study(direction="maximize"), space, START, "tpe", seed)
    for number in range(16):
        outcome = TrialOutcome("complete", {"direct": 0.1, "two-pass": 1 + number}, 1)
        if number == 5:
            outcome = TrialOutcome("pruned", {"direct": 2.4, "two-pass": 0.1}, 0.4)
        search.tell(search.ask(), outcome)
    neighbour = search.ask().params
    assert sum(neighbour[knob] != value for knob, value in search.leader().items()) == 1


def test_a_space_of_12_points_ends_after_12_trials_and_begins_at_the_start():
    space = {"workgroup_size": (64, 128, 256, 512), "vector_width": (1, 2, 4)}
    trials = searched(space, lambda knobs: {"direct": 1, "two-pass": 1}, math.inf).trials
    assert len(trials) == len({str(trial.knobs) for trial in trials}) == 12
    assert trials[0].knobs == {"workgroup_size": 64, "vector_width": 1}


@pytest.mark.parametrize(
    ("per_round", "hidden_wait", "known_wait", "expected"),
    [
        pytest.param(0.005, 0, 0.005, (250, 18, 1), id="a whole view"),
        pytest.param(0.002, 0, 1.9, (1000, 1, 1), id="orbits of millions of steps"),
        pytest.param(0.1, 0.2, 0, (16, 3, 1), id="chains, whose wait looks like work"),
        pytest.param(10, 0, 0, (1, 143, 8), id="a round longer than a batch"),
        pytest.param(1e-6, 0.001, 0, (1024, 1, 1), id="next to no work"),
    ],
)
def test_the_wait_for_the_last_orbits_is_not_taken_for_the_time_of_a_round(
    per_round, hidden_wait, known_wait, expected
):
    spent = []

    def run(rounds, parts):
        busy = per_round * rounds / parts + hidden_wait
        spent.append(busy + known_wait)
        return Measurement(Seconds(0, spent[-1], busy), has_counts=True)

    sizes = find_sizes(run, tuning_seconds=30, real_batch_seconds=2)
    assert (sizes.rounds, sizes.slices, sizes.race_slices) == expected
    assert sizes.overhead_seconds == pytest.approx(hidden_wait + known_wait, abs=1e-9)
    assert sum(spent) < 8


@pytest.mark.parametrize("rounds_to_a_chain", [1 / 100, 1 / 20, 1 / 2])
def test_a_run_too_small_to_hold_a_chain_does_not_hide_the_wait_for_one(rounds_to_a_chain):
    def run(rounds, parts):
        has_a_chain = rounds / parts >= rounds_to_a_chain
        seconds = 0.002 * rounds / parts + (0.2 if has_a_chain else 0.001)
        return Measurement(Seconds(0, seconds, seconds), has_a_chain)

    sizes = find_sizes(run, tuning_seconds=30, real_batch_seconds=2)
    assert (sizes.rounds, sizes.slices) == (800, 3)
    assert sizes.overhead_seconds == pytest.approx(0.2)


def test_trials_do_not_get_a_slice_with_nothing_in_it():
    def run(rounds, parts):
        seconds = 0.005 * rounds / parts
        return Measurement(Seconds(0, seconds, seconds), has_counts=(rounds, parts) != (250, 18))

    assert find_sizes(run, tuning_seconds=30, real_batch_seconds=2)[:2] == (250, 13)


# What the study knows of the kernels' least costs. Without any, the default's stand in.
with_any_study = pytest.mark.parametrize("least_costs", [{"direct": 0.2, "two-pass": 0.8}, {}])


def trials_with(times, least_costs):
    """Each run of a candidate takes the next of these times. The default takes 1."""

    def time_trial(tuning, most_seconds=math.inf):
        seconds = next(times) if tuning else 1
        return Timing(0.2 * seconds, 0.8 * seconds, is_cut_short=seconds > most_seconds)

    sizes = Sizes(rounds=1, slices=1, race_slices=1, batch_seconds=1, overhead_seconds=0)
    stopwatch = SimpleNamespace(
        default={},
        sizes=sizes,
        samples_in_a_trial=1000,
        check_seconds=0,
        time_trial=time_trial,
        check=lambda *_: Timing(0, 0),
    )
    trials = Trials(stopwatch)
    return lambda: trials.run({"a": 1}, least_costs)


@with_any_study
def test_one_lucky_timing_does_not_make_a_leader(least_costs):
    outcome = trials_with(iter([0.1, 1.0]), least_costs)()
    assert outcome.timings == pytest.approx((0.1, 1.0))
    assert (outcome.cost, outcome.samples_per_second) == pytest.approx((1, 1000))


@with_any_study
def test_a_loser_is_timed_once_and_a_hopeless_one_is_pruned(least_costs):
    run = trials_with(iter([1.3, 9]), least_costs)
    assert [(x.status, len(x.timings)) for x in (run(), run())] == [("complete", 1), ("pruned", 1)]


@with_any_study
def test_a_new_leader_counts_before_the_study_has_heard_of_it(least_costs):
    run = trials_with(iter([0.3, 0.3, 0.5, 0.9]), least_costs)
    outcomes = [(x.status, len(x.timings)) for x in (run(), run(), run())]
    assert outcomes == [("complete", 2), ("complete", 1), ("pruned", 1)]


def raced(gain, seed):
    """On a device with 1% noise, whose speed drifts."""
    chance, race = random.Random(seed), Race([Entrant("default", {}), Entrant("other", {"a": 1})])
    drift = 1
    while not race.is_decided:
        for entrant in race.order():
            drift *= 1.002
            entrant.rates.append(drift * (1 + gain * len(entrant.tuning)) * chance.gauss(1, 0.01))
    return race


def test_when_all_tunings_are_equal_the_default_nearly_always_stays():
    assert sum((race := raced(0, seed)).winner() is race.default for seed in range(200)) >= 185


def test_a_planted_gain_is_found_and_its_interval_holds():
    races = [raced(0.2, seed) for seed in range(200)]
    assert all(race.winner().name == "other" for race in races)
    intervals = [race.interval(race.winner()) for race in races]
    assert sum(low < 0.2 < high for low, high in intervals) >= 180


def race_of(laps, gain, waiting=0):
    other = [rate * (1 + gain) * (1 + 0.001 * (-1) ** lap) for lap, rate in enumerate(laps)]
    return Race([Entrant("default", {}, laps), Entrant("other", {"a": 1}, other)], waiting)


def test_laps_that_are_harder_for_all_do_not_hide_a_gain():
    race = race_of([71, 77, 78, 68], gain=0.04)
    assert race.interval(race.winner()) == pytest.approx((0.04, 0.04), abs=0.003)


@pytest.mark.parametrize(
    ("gain", "waiting", "winner"),
    [(0.03, 0, "other"), (0.03, 0.05, "default"), (0.06, 0.05, "other"), (0.2, 0.5, "other")],
)
def test_a_small_gain_that_the_wait_for_the_last_orbits_could_explain_does_not_win(
    gain, waiting, winner
):
    assert race_of([70, 70, 70], gain, waiting).winner().name == winner


@pytest.mark.parametrize(
    ("freedom", "quantile"), [(1, 12.706), (2, 4.303), (3, 3.182), (10, 2.228)]
)
def test_students_quantiles_match_the_tables(freedom, quantile):
    assert student(0.975, freedom) == pytest.approx(quantile, rel=0.01)
