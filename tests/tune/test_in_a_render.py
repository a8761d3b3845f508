"""When a render tunes itself, and for how long, on a simulated device."""

from contextlib import suppress

import pytest
from simulated import ADAPTER, DEFAULT, SimulatedAccumulator, SimulatedStopwatch

from vkbrot.errors import DeviceLostError
from vkbrot.scene.tuning import SearchSettings
from vkbrot.tune import cache
from vkbrot.tune.choice import TuningChooser, TuningRequest
from vkbrot.tune.in_a_render import SelfTuning
from vkbrot.tune.results import TuningResult

FEW_TRIALS = SearchSettings.model_construct(space={"workgroup_size": (32, 64)})


def rendered(stopwatch, seconds, accumulator=None, **request):
    """Gives the tuning that the render ends with, and the times that the device was lost."""

    def new_stopwatch(*_, check_in, **__):
        stopwatch.check_in = check_in
        return stopwatch

    chooser, accumulator, losses = TuningChooser(ADAPTER), accumulator or SimulatedAccumulator(), 5
    tuning = SelfTuning(chooser, TuningRequest(**request), 2, stopwatch.clock, new_stopwatch)
    for _ in range(5):
        with suppress(DeviceLostError):
            tuning.tune_if_due(accumulator, seconds)
            losses -= 1
    return accumulator.config.tuning, losses


def cached():
    return cache.load(ADAPTER, "screen")


@pytest.mark.parametrize(
    ("seconds", "options", "tunes"),
    [
        (59, {}, False),
        (61, {}, True),
        (61, {"tunes": False}, False),
        (61, {"given": TuningResult({})}, False),
        (61, {"given": TuningResult({}), "tunes": True}, True),
        (1, {"tunes": True}, True),
    ],
)
def test_a_render_tunes_itself_only_when_it_is_long_or_asked(seconds, options, tunes):
    tuning, _ = rendered(SimulatedStopwatch(), seconds, search=FEW_TRIALS, **options)
    assert (tuning["workgroup_size"], cached()) == (
        (32, {"workgroup_size": 32}) if tunes else (64, None)
    )


def test_a_render_with_a_cached_tuning_or_no_room_does_not_tune_itself():
    stopwatch, cramped = SimulatedStopwatch(), SimulatedAccumulator()
    cramped.has_room = False
    rendered(stopwatch, 600, cramped)
    cache.save(ADAPTER, "screen", {})
    rendered(stopwatch, 600)
    assert stopwatch.now == 0


@pytest.mark.parametrize("seconds", [61, 100])
@pytest.mark.parametrize("lap", [0.2, 2, 30])
def test_it_takes_at_most_a_tenth_of_the_render_however_slow_the_candidates_are(seconds, lap):
    def cost(tuning, is_a_lap):
        return 1 if tuning == DEFAULT else 2

    rendered(stopwatch := SimulatedStopwatch(cost, trial=lap, lap=lap), seconds)
    assert 0 < stopwatch.now <= seconds / 10 + lap / 50


def test_with_no_time_for_enough_trials_it_races_the_defaults_and_caches_only_a_gain(caplog):
    caplog.set_level("INFO", "vkbrot")
    assert rendered(stopwatch := SimulatedStopwatch(), 61)[0] == DEFAULT
    assert "no gain, keeping the default (no search)" in caplog.text
    assert not stopwatch.built and cached() is None

    stopwatch = SimulatedStopwatch(lambda tuning, is_a_lap: 64 / tuning["workgroup_size"])
    assert rendered(stopwatch, 61)[0]["workgroup_size"] == cached()["workgroup_size"] == 256
    assert not stopwatch.built


def test_with_time_for_enough_trials_it_searches():
    tuning, _ = rendered(stopwatch := SimulatedStopwatch(), 110)
    assert len(stopwatch.built) >= 30 and tuning["workgroup_size"] == 32 and stopwatch.now <= 11


def test_it_goes_on_after_a_lost_device_but_not_after_two():
    stopwatch = SimulatedStopwatch()
    stopwatch.fault = lambda tuning, is_a_lap: tuning["workgroup_size"] == 256 and "lost"
    assert rendered(stopwatch, 600, search=FEW_TRIALS) == (DEFAULT | {"workgroup_size": 32}, 1)
    stopwatch.fault = lambda tuning, is_a_lap: tuning != DEFAULT and "lost"
    assert rendered(stopwatch, 600, search=FEW_TRIALS, tunes=True) == (DEFAULT, 2)
