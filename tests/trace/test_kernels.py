"""The kernels against the reference."""

import random

import numpy as np
import pytest
import reference
from helpers import scene
from tracing import disguised, expected, trace

from vkbrot import DeviceError, InputError
from vkbrot.gpu.device import Device
from vkbrot.knobs import KNOBS
from vkbrot.scene.window import Window
from vkbrot.trace import selfcheck
from vkbrot.trace.defaults import limit_of
from vkbrot.trace.plan import grid
from vkbrot.trace.program import Switches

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
    "adaptive, double": {
        "size": 40,
        "view": {"center": "-0.0444-0.9867i", "span": 2e-4},
        "recipe": 1,
    },
    "adaptive ship": {"size": 33, "sampler": "adaptive", "formula": "burning-ship"},
}


@pytest.mark.parametrize("name", SCENES)
def test_the_kernels_give_the_counts_of_the_reference(context, name):
    picture, rounds = scene(**SCENES[name]), [2**24 - 1] if SCENES[name] else [0, 2**24 - 1]
    wanted = expected(context, picture, rounds)
    assert wanted.any(axis=(1, 2)).all()
    assert np.array_equal(trace(context, picture, rounds), wanted)


@pytest.mark.parametrize("name", ["eight crossing layers", "orbits that come back", "adaptive"])
def test_the_plain_kernel_gives_them_too_and_no_module_asks_for_subgroups(
    context, name, monkeypatch
):
    loaded, real = [], Device.pipeline
    monkeypatch.setattr(Device, "pipeline", lambda *x: loaded.append(x[1]) or real(*x))
    picture = scene(**SCENES[name])
    wanted = expected(context, picture, [0])
    assert np.array_equal(trace(context, picture, [0], {"subgroups": 0, "step_budget": 99}), wanted)
    assert len(set(loaded)) >= 5 and not any(module.uses_subgroups for module in loaded)
    trace(context, picture, [0])
    assert any(module.uses_subgroups for module in loaded)


def test_a_device_without_ballots_gets_the_plain_kernel(context):
    with disguised(context, has_subgroups=False) as plain:
        assert selfcheck.Check("zoom", "single").passes(plain.adapter, {})
        with pytest.raises(InputError, match="subgroups is 1"):
            trace(plain, scene(), [0], {"subgroups": 1})


@pytest.mark.parametrize("name", ["seated, odd sides", "trapped", "adaptive"])
def test_a_gpus_defaults_and_branches_give_them_too(context, name):
    if "Mesa 22" not in context.adapter.driver and context.adapter.is_cpu:
        pytest.skip("recent lavapipe hangs at the subgroup barrier that a GPU needs")
    picture = scene(**SCENES[name])
    with disguised(context, kind="discrete GPU", cores=1) as gpu:
        counts = trace(gpu, picture, [0], {"step_budget": 1024, "threads_per_core": 512})
    assert np.array_equal(counts, expected(context, picture, [0]))


@pytest.mark.parametrize("tuning", [{}, {"subgroups": 0, "counter_bits": 4}, {"merge_adds": 1}])
def test_the_laps_of_a_trapped_orbit_keep_to_the_ranges_of_points(context, tuning):
    layers = [{"trapped": 3000, "points": [700, 2901]}, {"trapped": 2000, "points": [333, 1500]}]
    picture = scene(size=24, layers=[*layers, {"escape": [400, 2500], "points": [400, 2500]}])
    cells = grid(picture.to_recipe(), 6)[:700:3]
    wanted = reference.counts(picture, [0], cells=cells)
    assert wanted.any(axis=(1, 2)).all()
    assert np.array_equal(trace(context, picture, [0], tuning, cells=cells), wanted)


@pytest.mark.parametrize("keys", [{}, {"sampler": "adaptive", "precision": "double"}])
def test_a_hundred_million_trapped_steps_all_count_though_the_counters_wrap(context, keys):
    picture = scene(size=1, layers=[{"trapped": 10**8}], **keys)
    recipe = picture.to_recipe()
    cells = grid(recipe, 6)
    cells = cells[np.abs(cells / 2**30 - 2).max(axis=1) < 0.05]  # Well inside the cardioid.
    weight = 4 ** (recipe.finest_depth - 6)
    counts = trace(context, picture, [0], cells=cells)
    assert counts.item() == len(cells) * 32 * 2 * (10**8 - 1) * weight > 2**32


def test_orbits_past_65535_steps_are_whole(context):
    layers = [{"escape": [70_000, 150_000]}]
    picture = scene(size=32, layers=layers, sampler="uniform", precision="double")
    # A cell of depth 22 in the neck at -0.75, where an orbit takes about pi / im steps.
    cells = np.array([[2**31 - 3 * 2**28 + 2**9, 2**31 + 2**15]], np.uint32)
    counts = trace(context, picture, range(40), cells=cells)
    assert counts.sum() > 2 * 70_000
    wanted = reference.counts(picture, range(40), precision="double", cells=cells)
    assert np.array_equal(counts, wanted)


def random_tuning(context, seed):
    chance = random.Random(seed)
    tuning = {name: chance.choice(knob.choices) for name, knob in KNOBS.items()}
    tuning |= {"workgroup_size": chance.choice([7, 100, tuning["workgroup_size"]])}
    return {k: v for k, v in tuning.items() if v <= limit_of(context.adapter, k)}


@pytest.mark.parametrize("seed", range(8))
def test_no_tuning_changes_a_count(context, seed):
    picture = scene(**SCENES[["seated, odd sides", "rotated", "trapped", "adaptive"][seed % 4]])
    rounds = range(3 if picture.to_recipe().sampler == "uniform" else 1)
    tuned = trace(context, picture, rounds, random_tuning(context, seed))
    assert np.array_equal(tuned, trace(context, picture, rounds))


@pytest.mark.parametrize("layers", [CROSSING, [{"escape": [30, 40]}, {"escape": [90, 200]}]])
def test_bands_traced_one_by_one_have_the_same_counts(context, layers):
    picture = scene(size=40, layers=layers)
    one_by_one = trace(context, picture, [0], {"band_order": 2, "step_budget": 64})
    assert np.array_equal(one_by_one, expected(context, picture, [0]))


@pytest.mark.parametrize(
    ("center", "span"), [("-1.15+0.25i", 0.1), ("-0.7-0.05i", 0.3), ("-1.9+0.01i", 0.5)]
)
def test_a_zooms_plot_blocks_change_no_count_off_the_axis_across_it_or_at_the_bailout(
    context, center, span
):
    layers = [{"escape": 300, "points": [5, 21]}, {"escape": [10, 203]}]
    picture = scene(size=24, view={"center": center, "span": span}, layers=layers)
    wanted = expected(context, picture, [0])
    assert np.array_equal(trace(context, picture, [0], {"zoom_stride": 12}), wanted)


def test_the_longest_loops_that_a_tuning_can_ask_for_lose_nothing(context):
    layers = [{"trapped": 3000, "points": [n + 1, 3000 - n]} for n in range(8)]
    picture = scene(size=8, layers=layers, view={"rotate": 10, "span": 9})
    cells = grid(picture.to_recipe(), 6)[335:345]
    greedy = {"step_budget": 2**20, "samples_per_thread": 4096, "counter_bits": 4}
    greedy |= {
        "orbits_under_test": 2,
        "vector_width": 2,
        "steps_between_votes": 32,
        "lanes_per_cell": 1,
    }
    counts = trace(context, picture, [0], greedy, cells=cells)
    assert counts.sum() > 3000 * 8 * 32
    assert np.array_equal(counts, reference.counts(picture, [0], cells=cells))


@pytest.mark.parametrize(
    "switch", ["classifies", "finds_cycles", "uses_bands", "specializes", "draws_neighbours"]
)
def test_no_shortcut_changes_a_count(context, switch):
    without = trace(context, scene(), range(8), switches=Switches(**{switch: False}))
    assert np.array_equal(without, trace(context, scene(), range(8)))


def test_the_densities_sum_to_the_known_figures(context):
    layers = [{"escape": n} for n in (20, 1000, 10000)]
    picture = scene(size=256, layers=layers, view={"center": 0, "span": 4})
    sums = trace(context, picture, range(8)).sum(axis=(1, 2)) / (8 * 32 * 512**2)
    assert sums == pytest.approx([0.8969, 1.9018, 2.434], rel=0.005)


def test_the_seated_view_has_re_downwards_and_im_rightwards(context):
    keys = {"size": 32, "formula": "burning-ship", "layers": [{"escape": 50}]}
    upright = trace(context, scene(**keys, view={"rotate": 0}), [0])[0]
    assert (
        np.abs(np.rot90(upright, -1) - trace(context, scene(**keys), [0])[0].astype(float)).sum()
        < 50
    )
    only_c = {"size": 4, "layers": [{"escape": [1, 1], "points": [1, 1]}]}
    corner = trace(context, scene(**only_c, view={"center": [2, 2], "span": 1, "rotate": 0}), [0])[
        0
    ]
    assert corner[2:, :2].all() and corner.sum() == corner[2:, :2].sum()


def test_the_last_window_of_the_largest_picture_is_exact(context):
    picture = scene(
        size="131072x65536", view={"center": [-0.4, 0.1], "span": 0.9}, precision="single"
    )
    recipe, window = picture.to_recipe(), Window(131072 - 3000, 65536 - 1500, 3000, 1500)
    cells = grid(recipe, 12)[::512]
    counts = trace(context, picture, [0], window=window, cells=cells)
    assert counts.any()
    assert np.array_equal(counts, reference.counts(picture, [0], cells=cells, window=window))


def test_a_weighted_count_that_passes_2_to_the_32_is_exact(context):
    picture = scene(size=2, sampler="adaptive", precision="double")
    counts = trace(context, picture, [0])
    assert counts.max() > 2**36
    assert np.array_equal(counts, expected(context, picture, [0]))


def test_a_device_without_float64_refuses_double_and_names_the_choices(context):
    with disguised(context, has_float64=False) as plain:
        assert "double" not in {x.precision for x in selfcheck.all_checks(plain.adapter)}
        with pytest.raises(DeviceError, match=r"precision=extended.*--device"):
            trace(plain, scene(precision="double"), [0])
