"""The kernels against the reference."""

import hashlib
import random
from dataclasses import replace

import numpy as np
import pytest
import reference
from helpers import expected, scene, trace

from vkbrot import DeviceError
from vkbrot.gpu.device import Device
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import KNOBS
from vkbrot.scene.window import Window
from vkbrot.trace import counters, selfcheck
from vkbrot.trace.canvas import memory_for
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.launch import Switches, exceeded_limit
from vkbrot.trace.plan import Plan, grid, uniform_plan

CROSSING = [{"escape": [3 * n + 1, 40 + 9 * n], "points": [n + 1, 30 + n]} for n in range(7)]
SCENES = {
    "seated, odd sides": {},
    "even sides, unturned": {"size": "66x64", "view": {"rotate": 0}},
    "odd rows, upside down": {"size": "40x33", "view": {"rotate": 180}},
    "turned left, with bleed": {"size": "40x33", "bleed": 3, "view": {"rotate": -90}},
    "one pixel": {"size": 1},
    "off centre": {"size": "37x50", "view": {"center": [-0.8, 0.3], "span": 1.5}},
    "rotated": {"size": "50x37", "view": {"rotate": 33.3}, "seed": -5},
    "narrow and rotated": {"view": {"center": [-0.7, -0.3], "span": 0.5, "rotate": 40}},
    "colour by place": {"layers": [{"escape": 500, "points": [2, n]} for n in (10, 50, 500)]},
    "first and late points": {"layers": [{"points": [1, 1]}, {"escape": 400, "points": [90, 200]}]},
    "eight crossing layers": {"size": 40, "layers": [*CROSSING, {"trapped": 25}]},
    "trapped": {"size": 48, "layers": [{"trapped": 200}, {"trapped": 7, "points": [3, 5]}]},
    "burning ship": {"size": 48, "formula": "burning-ship"},
    "tricorn": {"size": 48, "formula": "tricorn", "power": 3},
    **{f"power {n}": {"size": 33, "power": n} for n in (4, 5, 6, 7)},
    "overflow": {"size": 33, "power": 8, "bailout": 1e6, "view": {"span": 50}},
    "orbits that come back": {"size": 48, "start": [1.2, 0.9]},
    "start beyond the bailout": {"size": 48, "start": [1.87, 0.78], "layers": [{"escape": [2, 9]}]},
    "real start": {"size": 48, "start": 0.5, "bailout": 2.5},
    "projected, folded": {"size": 48, "view": {"projection": {"zr_cr": 30, "zi_ci": 70}}},
    "projected": {"size": 48, "view": {"projection": {"zr_cr": 20, "zr_ci": 50, "zi_cr": -15}}},
    "double": {"precision": "double"},
    "adaptive": {"size": 40, "view": {"center": [-1.15, 0.25], "span": 0.1}},
    "adaptive, double": {"size": 40, "view": {"center": "-0.0444-0.9867i", "span": 2e-4}},
    "adaptive ship": {"size": 33, "sampler": "adaptive", "formula": "burning-ship"},
}


@pytest.mark.parametrize("name", SCENES)
def test_the_kernels_give_the_counts_of_the_reference(device, name):
    picture, rounds = scene(**SCENES[name]), [0, 2**24 - 1]
    wanted = expected(device, picture, rounds)
    assert wanted.any(axis=(1, 2)).all()
    assert np.array_equal(trace(device, picture, rounds), wanted)


def test_orbits_past_65535_steps_are_whole(device):
    layers = [{"escape": [70_000, 150_000]}]
    picture = scene(size=32, layers=layers, sampler="uniform", precision="double")
    # A cell of depth 22 in the neck at -0.75, where an orbit takes about pi / im steps.
    cells = np.array([[2**31 - 3 * 2**28 + 2**9, 2**31 + 2**15]], np.uint32)
    counts = trace(device, picture, range(200), cells=cells)
    assert counts.sum() > 2 * 70_000
    wanted = reference.counts(picture, range(200), precision="double", cells=cells)
    assert np.array_equal(counts, wanted)


def random_tuning(device, seed):
    chance = random.Random(seed)
    tuning = {name: chance.choice(knob.choices) for name, knob in KNOBS.items()}
    tuning |= {"workgroup_size": chance.choice([7, 100, tuning["workgroup_size"]])}
    return {k: v for k, v in tuning.items() if not exceeded_limit(device.adapter, k, v)}


@pytest.mark.parametrize("seed", range(12))
def test_no_tuning_changes_a_count(device, seed):
    picture = scene(**SCENES[["seated, odd sides", "rotated", "trapped", "adaptive"][seed % 4]])
    tuned = trace(device, picture, range(3), random_tuning(device, seed))
    assert np.array_equal(tuned, trace(device, picture, range(3)))


@pytest.mark.parametrize("layers", [CROSSING, [{"escape": [30, 40]}, {"escape": [90, 200]}]])
def test_bands_traced_one_by_one_have_the_same_counts(device, layers):
    picture = scene(size=40, layers=layers)
    one_by_one = trace(device, picture, [0], {"band_order": 2, "step_budget": 64})
    assert np.array_equal(one_by_one, expected(device, picture, [0]))


@pytest.mark.parametrize(
    ("center", "span"), [("-1.15+0.25i", 0.1), ("-0.7-0.05i", 0.3), ("-1.9+0.01i", 0.5)]
)
def test_a_zooms_strides_change_no_count_off_the_axis_across_it_or_at_the_bailout(
    device, center, span
):
    layers = [{"escape": 300, "points": [5, 21]}, {"escape": [10, 203]}, {"trapped": 50}]
    picture = scene(size=24, view={"center": center, "span": span}, layers=layers)
    wanted = expected(device, picture, [0])
    assert np.array_equal(trace(device, picture, [0], {"zoom_stride": 12}), wanted)


def test_the_longest_loops_that_a_tuning_can_ask_for_lose_nothing(device):
    layers = [{"trapped": 3000, "points": [n + 1, 3000 - n]} for n in range(8)]
    picture = scene(size=8, layers=layers, view={"rotate": 10, "span": 9})
    cells = grid(Recipe.of(picture), 6)[335:345]
    greedy = {"step_budget": 2**20, "samples_per_thread": 4096, "counter_bits": 4}
    greedy |= {"vector_width": 2, "steps_between_votes": 32, "lanes_per_cell": 1}
    counts = trace(device, picture, [0], greedy, cells=cells)
    assert counts.sum() > 3000 * 8 * 32
    assert np.array_equal(counts, reference.counts(picture, [0], cells=cells))


@pytest.mark.parametrize("switch", ["survey", "cycles", "bands", "specialized"])
def test_no_shortcut_changes_a_count(device, switch):
    recipe, window = Recipe.of(scene()), Window(0, 0, 101, 67)
    with Exposure(
        device, recipe, uniform_plan(recipe), window, {}, Switches(**{switch: False})
    ) as x:
        x.add(range(8))
        x.settle()
        assert np.array_equal(x.read(window), trace(device, scene(), range(8)))


def test_the_densities_sum_to_the_known_figures(device):
    layers = [{"escape": n} for n in (20, 1000, 10000)]
    picture = scene(size=256, layers=layers, view={"center": 0, "span": 4})
    sums = trace(device, picture, range(8)).sum(axis=(1, 2)) / (8 * 32 * 512**2)
    assert sums == pytest.approx([0.8969, 1.9018, 2.434], rel=0.005)


def test_the_seated_view_has_re_downwards_and_im_rightwards(device):
    keys = {"size": 32, "formula": "burning-ship", "layers": [{"escape": 50}]}
    upright = trace(device, scene(**keys, view={"rotate": 0}), [0])[0]
    assert (
        np.abs(np.rot90(upright, -1) - trace(device, scene(**keys), [0])[0].astype(float)).sum()
        < 50
    )
    only_c = {"size": 4, "layers": [{"escape": [1, 1], "points": [1, 1]}]}
    corner = trace(device, scene(**only_c, view={"center": [2, 2], "span": 1, "rotate": 0}), [0])[0]
    assert corner[2:, :2].all() and corner.sum() == corner[2:, :2].sum()


def test_the_last_window_of_the_largest_picture_is_exact(device):
    picture = scene(
        size="131072x65536", view={"center": [-0.4, 0.1], "span": 0.9}, precision="single"
    )
    recipe, window = Recipe.of(picture), Window(131072 - 3000, 65536 - 1500, 3000, 1500)
    cells = grid(recipe, 12)[::512]
    counts = trace(device, picture, [0], window=window, cells=cells)
    assert counts.any()
    assert np.array_equal(counts, reference.counts(picture, [0], cells=cells, window=window))


def test_a_window_in_several_buffers_has_the_same_counts(device):
    with Device(replace(device.adapter, max_allocation=20_000)) as cramped:
        for tuning in {}, {"counter_bits": 4, "cache_slots": 256, "merge_adds": 1}:
            assert np.array_equal(trace(cramped, scene(), [1], tuning), trace(device, scene(), [1]))


def test_pages_take_hardly_more_memory_than_was_planned(device):
    recipe, window = Recipe.of(scene(size=2100)), Window(0, 0, 2100, 2100)
    with (
        Device(replace(device.adapter, max_allocation=2**25)) as cramped,
        Exposure(cramped, recipe, Plan(grid(recipe, 1)), window, {}) as exposure,
    ):
        taken = sum(page.size for page in exposure._rig.counters._pages)
    assert 2**25 < taken < 1.02 * memory_for(recipe, window)


def test_a_weighted_count_that_passes_2_to_the_32_is_exact(device):
    picture = scene(size=2, sampler="adaptive", precision="double")
    counts = trace(device, picture, [0])
    assert counts.max() > 2**36
    assert np.array_equal(counts, expected(device, picture, [0]))


@pytest.mark.parametrize("bits", [4, 32])
def test_unweighted_counters_are_carried_before_they_wrap(device, bits):
    """Counters start just short of a wrap, since 2^32 real adds would take minutes."""
    picture, window = scene(size=4), Window(0, 0, 4, 4)
    recipe = Recipe.of(picture)
    with Exposure(device, recipe, uniform_plan(recipe), window, {"counter_bits": bits}) as exposure:
        low_words = np.full(4 * 8 * 2, 2**32 - 5, np.uint32)
        exposure.stream.upload(exposure._rig.counters._pages[0], low_words)
        before = exposure.read(window)
        exposure.add([0])
        exposure.settle()
        assert before.min() > 2**32 - 6
        assert np.array_equal(exposure.read(window) - before, expected(device, picture, [0]))


def test_a_carry_comes_whenever_the_room_runs_out(device, monkeypatch):
    recipe, carries = Recipe.of(scene()), []
    with Exposure(device, recipe, uniform_plan(recipe), Window(0, 0, 9, 9), {}) as exposure:
        with exposure.stream.submission() as commands:
            monkeypatch.setattr(commands, "spread", lambda *_, **__: carries.append(amount))
            for amount in (2**31, 2**30, 2**30 + 1, 5):
                exposure._rig.counters.make_room(commands, amount)
        assert carries == [2**31, 2**30 + 1]
    assert counters.MOST_ROOM + 2**28 == 2**32


@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_device_check_expects_the_reference(precision):
    picture, cells = selfcheck.scene_and_cells(precision)
    counts = expected(None, picture, selfcheck.ROUNDS, cells=cells)
    assert hashlib.sha256(counts.tobytes()).hexdigest() == selfcheck.EXPECTED[precision]


def test_a_device_without_float64_refuses_double_and_names_the_choices(device):
    with Device(replace(device.adapter, has_float64=False)) as plain:
        assert selfcheck.counts_correctly(plain)
        with pytest.raises(DeviceError, match=r"--device.*precision=single"):
            trace(plain, scene(precision="double"), [0])


def test_an_exposure_outlives_the_pipelines_that_later_ones_push_out(device, monkeypatch):
    monkeypatch.setattr("vkbrot.gpu.device._MAX_PIPELINES", 0)
    recipe, window = Recipe.of(scene()), Window(0, 0, 101, 67)
    with Exposure(device, recipe, uniform_plan(recipe), window, {}) as first:
        first.add([0])
        both = trace(device, scene(), [0, 1])
        first.add([1])
        first.settle()
        assert np.array_equal(first.read(window), both)


def test_a_queue_without_timestamps_is_timed_by_the_host(device):
    with Device(device.adapter) as untimed:
        untimed.timestamp_bits = 0
        recipe = Recipe.of(scene())
        with Exposure(untimed, recipe, uniform_plan(recipe), Window(0, 0, 9, 9), {}) as exposure:
            exposure.add([0])
            assert exposure.stream.seconds > 0
