"""A whole tuning, on a simulated device."""

import threading
from contextlib import suppress
from time import sleep

import optuna
import pytest
from simulated import ADAPTER, DEFAULT, SMALL_SPACE, WIDE_SPACE, SimulatedStopwatch

from vkbrot.errors import DeviceLostError
from vkbrot.scene.tuning import SearchSettings
from vkbrot.tune import cache
from vkbrot.tune.choice import TuningChooser
from vkbrot.tune.deadline import Deadline
from vkbrot.tune.studies import StudyOptions
from vkbrot.tune.tuned import Tuned
from vkbrot.tune.tuner import ENOUGH_TRIALS, Tuner, TunerOptions


def tuned_by(stopwatch, seconds=600, space=SMALL_SPACE, trials=None):
    search = SearchSettings.model_construct(space=space, trials=trials)
    options = TunerOptions(search, study=StudyOptions(sampler="random"))
    tuner = Tuner(stopwatch, TuningChooser(ADAPTER), Deadline(seconds, stopwatch.clock), options)
    while not tuner.race:
        with suppress(DeviceLostError):
            tuner.search_and_race()
    tuner.update_cache()
    return Tuned.of(tuner)


def cached():
    return cache.load(ADAPTER, "screen")


def with_no_gain(**keys):
    return SimulatedStopwatch(lambda tuning, is_a_lap: 1, **keys)


def test_only_the_knobs_that_have_won_are_cached():
    tuned = tuned_by(SimulatedStopwatch(pinned={"walk_quorum": 15}))
    assert tuned.tuning == DEFAULT | {"workgroup_size": 32, "walk_quorum": 15}
    assert tuned.gain == pytest.approx(1 / 3) and cached() == {"workgroup_size": 32}


@pytest.mark.parametrize(("trials", "entry"), [(3, None), (29, None), (ENOUGH_TRIALS, {})])
def test_no_gain_is_cached_only_after_enough_trials(trials, entry):
    tuned = tuned_by(with_no_gain(), space=WIDE_SPACE, trials=trials)
    assert (tuned.trials, tuned.gain, cached()) == (trials, 0, entry)


@pytest.mark.parametrize("fault", ["wrong", "lost", "unbuilt"])
def test_a_faulty_candidate_costs_one_trial(fault):
    stopwatch, faulty = SimulatedStopwatch(), DEFAULT | {"cells_at_once": 512}
    stopwatch.fault = lambda tuning, is_a_lap: fault if tuning == faulty else None
    tuned = tuned_by(stopwatch)
    assert (tuned.trials, tuned.rejected, tuned.tuning["workgroup_size"]) == (4, 1, 32)


@pytest.mark.parametrize("fault", ["wrong", "lost", "unbuilt"])
def test_a_leader_that_is_faulty_only_on_a_whole_batch_does_not_win(fault):
    stopwatch = SimulatedStopwatch()
    stopwatch.fault = lambda tuning, is_a_lap: is_a_lap and tuning != DEFAULT and fault
    tuned = tuned_by(stopwatch)
    assert (tuned.trials, tuned.rejected, tuned.tuning) == (4, 1, DEFAULT)


def test_a_search_ends_when_it_keeps_losing_the_device():
    stopwatch = SimulatedStopwatch()
    stopwatch.fault = lambda tuning, is_a_lap: tuning != DEFAULT and "lost"
    assert tuned_by(stopwatch, space=WIDE_SPACE).rejected == 3


@pytest.mark.parametrize(("seconds", "trials"), [(1, 1), (125, 2), (600, 4)])
def test_a_search_leaves_time_for_its_race(seconds, trials):
    stopwatch = with_no_gain(trial=10, lap=10)
    assert tuned_by(stopwatch, seconds - 10).trials == trials
    assert seconds == 1 or stopwatch.now < seconds - 10


def test_a_study_that_is_slow_to_record_a_trial_gets_no_more_for_that(monkeypatch):
    """The tuner goes on while the study's thread is in the middle of its work."""
    real = optuna.Study.get_trials

    def get_trials(*arguments, **options):
        if threading.current_thread() is not threading.main_thread():
            sleep(0.05)
        return real(*arguments, **options)

    monkeypatch.setattr(optuna.Study, "get_trials", get_trials)
    assert tuned_by(SimulatedStopwatch(), seconds=0.01).trials == 1


def test_a_knob_that_only_slices_favour_does_not_cost_the_gain_of_the_others():
    def cost(tuning, is_a_lap):
        cells = 1 if tuning["cells_at_once"] == 64 else 2 if is_a_lap else 0.9
        return cells * (0.75 if tuning["workgroup_size"] == 32 else 1)

    tuned = tuned_by(SimulatedStopwatch(cost))
    assert tuned.tuning == DEFAULT | {"workgroup_size": 32} and tuned.gain == pytest.approx(1 / 3)


def test_candidates_are_built_ahead_as_for_a_gpu():
    def cost(tuning, is_a_lap):
        if tuning != DEFAULT and not built_before_the_second_trial:
            built_before_the_second_trial.append(has_built_five.wait(60))
        return 1

    def build(tuning):
        stopwatch.built.append(tuning)
        if len(stopwatch.built) == 5:
            has_built_five.set()

    built_before_the_second_trial, has_built_five = [], threading.Event()
    stopwatch = SimulatedStopwatch(cost)
    stopwatch.candidates_ahead, stopwatch.build = 4, build
    assert tuned_by(stopwatch, space=WIDE_SPACE, trials=14).trials == len(stopwatch.built) == 14
    assert built_before_the_second_trial == [True]


def test_a_short_search_does_not_overwrite_a_better_cached_tuning():
    cache.save(ADAPTER, "screen", {"workgroup_size": 32})
    assert tuned_by(SimulatedStopwatch(), trials=1).gain > 0.3
    assert cached() == {"workgroup_size": 32}


def test_pinned_knobs_and_a_race_that_tells_nothing_leave_the_cache_as_it_was():
    cache.save(ADAPTER, "screen", {"walk_quorum": 50})
    for pinned in {}, {"step_budget": 256}:
        assert tuned_by(SimulatedStopwatch(pinned=pinned), trials=1).gain == 0
        assert cached() == {"walk_quorum": 50}


def test_a_cached_tuning_that_is_surely_slower_is_forgotten():
    cache.save(ADAPTER, "screen", {"walk_quorum": 50})
    tuned_by(SimulatedStopwatch(lambda tuning, is_a_lap: 1 + (tuning != DEFAULT)), trials=1)
    assert cached() is None


def test_a_study_goes_on_after_a_kill_and_begins_again_if_it_differs_or_is_damaged(
    caplog, tmp_path
):
    caplog.set_level("INFO", "vkbrot")
    tuned_by(SimulatedStopwatch(), trials=2)
    (journal,) = (tmp_path / ".cache/vkbrot/studies").glob("*.log")
    journal.write_bytes(journal.read_bytes()[:-7])
    assert tuned_by(SimulatedStopwatch()).trials == 4 and "trials of an earlier run" in caplog.text
    tuned_by(SimulatedStopwatch(), space={"workgroup_size": (64,)})
    assert "differs in space" in caplog.text
    journal.write_text("[1]\n")
    assert tuned_by(SimulatedStopwatch(), trials=1).trials == 1 and "damaged" in caplog.text
