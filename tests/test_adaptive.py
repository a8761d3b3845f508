import numpy as np
import pytest
from helpers import scene, trace

from vkbrot import Scene
from vkbrot.film.noise import block_sums
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.adaptive import make_plan
from vkbrot.trace.pilot import Pilot
from vkbrot.trace.plan import half_sides

ZOOM = {"size": 32, "view": {"center": [-1.15, 0.25], "span": 0.1}, "layers": [{"escape": 300}]}


def test_the_plan_tiles_the_half_plane_whatever_the_seed_and_the_budget(device):
    recipe = Recipe.of(scene(**ZOOM))
    cells = make_plan(device, recipe).leaves
    sides = 2 * half_sides(cells).astype(object)
    assert len(np.unique(cells, axis=0)) == recipe.cells
    assert (sides**2 >> (cells[:, 1] >> 9 & 1).astype(object)).sum() == 2**63
    assert sides.min() < sides.max() / 8
    other = Recipe.of(scene(**ZOOM, seed=9, samples="1e9"))
    assert np.array_equal(make_plan(device, other).leaves, cells)


def test_the_pilot_sees_the_sliver_of_long_orbits_in_a_cells_corner(device):
    recipe = Recipe.of(scene(**ZOOM | {"size": 2048, "layers": [{"escape": 10000}]}))
    # Two cells of depth 7 in the period-2 bulb. Its edge just clips the first.
    cells = ((np.array([[-1.109375, 0.1875], [-1.015625, 0.0625]]) + 2) * 2**30).astype(np.uint32)
    with Pilot(device, recipe) as pilot:
        _, hits, near_misses = pilot.findings(cells, 256).T
    assert not hits.any() and near_misses[0] > 0.1 and near_misses[1] == 0


def test_a_small_copy_under_the_view_gets_its_share_of_the_cells(device):
    plan = make_plan(device, Recipe.of(Scene.load("zoom-spark", {"size": 128})))
    offsets = plan.leaves / 2**30 - 2 - [-1.25275, 0.343]
    assert (np.abs(offsets).max(axis=1) < 0.002).mean() > 0.02


def test_adaptive_and_uniform_densities_agree_block_by_block_and_adaptive_is_quieter(device):
    def estimates(sampler, rounds):
        pictures = [scene(**ZOOM, sampler=sampler, seed=seed) for seed in range(8)]
        weight = rounds * Recipe.of(pictures[0]).weight_per_round
        blocks = [block_sums(trace(device, x, range(rounds)), 8)[0] / weight for x in pictures]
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
    recipe = Recipe.of(scene(**keys))
    assert (recipe.precision, recipe.sampler) == (precision, sampler)
