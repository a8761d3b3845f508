import numpy as np
import pytest

from vkbrot.scene.grain_track import Grain, GrainTrack

BUDGET = 10_000


def variances(grains, true):
    """Of each frame, where `true` gives a sampler's variance for one sample."""
    track = GrainTrack(grains, BUDGET)
    chosen = [track.at(number) for number in range(max(grains) + 1)]
    return chosen, np.array([true[sampler] / samples for sampler, samples in chosen])


def dive(true, luck=0.0):
    samplers = {0: "uniform", 20: "uniform", 21: "splitting", 40: "splitting"}
    return {n: Grain(x, 10, true[x], luck * (x == "splitting")) for n, x in samplers.items()}


def test_every_frame_gets_the_grain_of_the_first_which_keeps_its_budget():
    true = {"uniform": 100, "splitting": 20}
    chosen, found = variances(dive(true), true)
    assert chosen[20:22] == [("uniform", pytest.approx(BUDGET)), ("splitting", pytest.approx(2000))]
    assert found == pytest.approx(100 / BUDGET)


def test_a_frame_takes_the_samples_that_keep_it_from_flickering_and_its_neighbours_follow():
    true = {"uniform": 100, "splitting": 100}
    chosen, found = variances(dive(true, luck=20), true)
    assert (20 / chosen[30][1]) ** 0.5 == pytest.approx(0.02)
    assert chosen[0][1] == pytest.approx(BUDGET)
    assert abs(np.diff(np.log(found))).max() < np.log(1.2)


def test_a_hopeless_frame_takes_a_bounded_time_and_a_dark_one_its_budget():
    true = {"uniform": 100, "splitting": 1e6}
    chosen, found = variances(dive(true, luck=1e9), true)
    assert chosen[30][1] == pytest.approx(16 * BUDGET)
    assert abs(np.diff(np.log(found))).max() < np.log(1.2)
    assert GrainTrack({0: Grain("splitting", 10, 0.0)}, BUDGET).at(0) == ("splitting", BUDGET)
