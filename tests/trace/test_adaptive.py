import numpy as np
import pytest
import reference_pilot
import zarr
from helpers import ROOT, scene
from tracing import workload_of

from vkbrot import Film, Scene
from vkbrot.film.noise import block_sums
from vkbrot.trace.pilot import Pilot
from vkbrot.trace.plan import grid, half_sides
from vkbrot.trace.samplers import make_plan

ZOOM = {"size": 32, "view": {"center": [-1.15, 0.25], "span": 0.1}, "layers": [{"escape": 300}]}


def test_the_plan_tiles_the_half_plane_whatever_the_seed_and_the_budget(context):
    recipe = scene(**ZOOM).to_recipe()
    cells = make_plan(context, context.stream, recipe).leaves
    sides = 2 * half_sides(cells).astype(object)
    assert len(np.unique(cells, axis=0)) == recipe.cells
    assert (sides**2 >> (cells[:, 1] >> 9 & 1).astype(object)).sum() == 2**63
    assert sides.min() < sides.max() / 8
    other = scene(**ZOOM, seed=9, samples="1e9").to_recipe()
    assert np.array_equal(make_plan(context, context.stream, other).leaves, cells)


@pytest.mark.parametrize(
    "keys",
    [
        {"layers": [{"escape": [40, 300]}]},
        {"view": {"center": -1.3, "span": 0.3}, "precision": "double"},
        {
            "formula": "burning-ship",
            "view": {"center": -1, "span": 0.4},
            "layers": [{"trapped": 50, "points": [4, 50]}],
        },
        {"formula": "z^2/(z - 1.5) + c", "start": "c/3", "source": {"span": 3}, "bailout": 3},
        {"formula": "phoenix", "view": {"center": -1, "span": 0.5}, "layers": [{"escape": 80}]},
    ],
    ids=["mirrored", "folded, double", "ship, trapped", "typed", "previous"],
)
def test_the_pilot_finds_what_its_reference_finds(context, keys):
    picture = scene(**ZOOM | keys)
    recipe = picture.to_recipe()
    cells = grid(recipe, 6)[::5]
    wanted = reference_pilot.findings(picture, cells, 16, recipe.precision)
    with Pilot(context.stream, recipe) as pilot:
        assert wanted.any(axis=0).all() and np.array_equal(pilot.findings(cells, 16), wanted)


def test_the_plan_is_the_one_in_a_released_film(context):
    film = Film.open(ROOT / "tests" / "fixtures" / "format-1.film")
    stored = zarr.open(film.path, mode="r")["plan"][:]
    assert np.array_equal(make_plan(context, context.stream, film.scene.to_recipe()).leaves, stored)


def test_the_pilot_sees_the_sliver_of_long_orbits_in_a_cells_corner(context):
    recipe = scene(**ZOOM | {"size": 2048, "layers": [{"escape": 10000}]}).to_recipe()
    # Two cells of depth 7 in the period-2 bulb. Its edge just clips the first.
    cells = ((np.array([[-1.109375, 0.1875], [-1.015625, 0.0625]]) + 2) * 2**30).astype(np.uint32)
    with Pilot(context.stream, recipe) as pilot:
        _, hits, near_misses = pilot.findings(cells, 256).T
    assert not hits.any() and near_misses[0] > 0.1 and near_misses[1] == 0


def test_a_small_copy_under_the_view_gets_its_share_of_the_cells(context):
    plan = make_plan(context, context.stream, Scene.load("zoom-spark", {"size": 128}).to_recipe())
    offsets = plan.leaves / 2**30 - 2 - [-1.25275, 0.343]
    assert (np.abs(offsets).max(axis=1) < 0.002).mean() > 0.02


def test_adaptive_and_uniform_densities_agree_block_by_block_and_adaptive_is_quieter(context):
    def estimates(sampler, rounds):
        picture, blocks = scene(**ZOOM, sampler=sampler), []
        weight = rounds * picture.to_recipe().weight_per_round
        with workload_of(context, picture) as workload:
            for seed in range(8):
                workload.run(range(rounds), {}, seed)
                blocks.append(block_sums(workload.histogram.read(workload.window), 8)[0] / weight)
        return np.mean(blocks, axis=0), np.var(blocks, axis=0, ddof=1) / 8

    (adaptive, its_variance), (uniform, variance) = (
        estimates("adaptive", 3),
        estimates("uniform", 48),
    )
    assert np.abs((adaptive - uniform) / np.sqrt(its_variance + variance)).max() < 4.5
    assert adaptive.sum() == pytest.approx(uniform.sum(), rel=0.02)
    assert its_variance.sum() < 2 * variance.sum()  # With a quarter of the samples.


@pytest.mark.parametrize(
    ("keys", "precision", "sampler"),
    [
        ({}, "single", "uniform"),
        ({"size": 131072}, "double", "uniform"),
        ({"size": 2048, "view": {"center": [-1.15, 0.25], "span": 0.1}}, "single", "adaptive"),
        ({"size": 10000, "view": {"center": [-1.15, 0.25], "span": 0.1}}, "double", "adaptive"),
        ({"layers": [{"escape": [1e6, 5e6]}]}, "single", "uniform"),
    ],
)
def test_auto_follows_the_view_and_the_layers(keys, precision, sampler):
    recipe = scene(**keys).to_recipe()
    assert (recipe.precision, recipe.sampler) == (precision, sampler)
