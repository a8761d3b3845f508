"""Rare, heavy samples split their weight among their neighbours."""

import numpy as np
import pytest
from helpers import scene
from tracing import disguised, expected, trace, workload_of

from vkbrot.film.noise import block_sums
from vkbrot.scene.window import Window
from vkbrot.trace.plan import SPLITS_WEIGHT, grid
from vkbrot.trace.samplers import make_plan

VIEW = {"center": [-1.15, 0.25], "span": 0.1}
ZOOMS = {
    "2 by 2, with gaps": {
        "size": 33,
        "layers": [{"escape": [20, 200], "points": [9, 15]}, {"trapped": 60, "points": [30, 40]}],
    },
    "4 by 4, turned, double": {"size": 600, "view": VIEW | {"rotate": 30}, "precision": "double"},
    "8 by 8, past the longest that splits": {"size": 1700, "layers": [{"escape": 2500}]},
    "across the axis": {"size": 40, "view": {"center": [-1.25, 0.02], "span": 0.2}},
    "ship": {"size": 40, "formula": "burning-ship", "view": {"center": [-1.5, -0.05], "span": 0.3}},
    "tricorn": {"size": 40, "formula": "tricorn", "view": {"center": [-1.15, 0.05], "span": 0.2}},
}


def cells_under(picture, depth, reach):
    cells = grid(picture.to_recipe(), depth)
    return cells[np.abs(cells / 2**30 - 2 - picture.view.center).max(axis=1) < reach]


def splitting(cells):
    return cells | np.array([0, SPLITS_WEIGHT], np.uint32)


@pytest.mark.parametrize("name", ZOOMS)
def test_split_samples_give_the_counts_of_the_reference(context, name):
    picture = scene(**{"view": VIEW} | ZOOMS[name])
    cells = cells_under(picture, 8, 0.1)
    wanted = expected(context, picture, [0], cells=splitting(cells))
    assert np.count_nonzero(wanted != expected(context, picture, [0], cells=cells)) > 20
    for tuning in {"zoom_stride": 0}, {"zoom_stride": 16, "steps_between_tests": 64}:
        assert np.array_equal(trace(context, picture, [0], tuning, cells=splitting(cells)), wanted)


def test_a_window_gets_the_weight_of_samples_that_miss_it(context):
    picture, window = scene(size=600, view=VIEW), Window(290, 100, 9, 400)
    cells = splitting(cells_under(picture, 10, 0.1))
    whole = trace(context, picture, [0], cells=cells)
    part = trace(context, picture, [0], window=window, cells=cells)
    assert part.any() and np.array_equal(part, whole[window.within(Window(0, 0, 600, 600))])


def test_a_full_queue_loses_no_sample(context, monkeypatch):
    picture = scene(size=33, view=VIEW)
    cells = splitting(cells_under(picture, 8, 0.1))
    roomy = trace(context, picture, [0], cells=cells)
    monkeypatch.setattr("vkbrot.trace.two_pass._MOST_DEFERRED_PER_CORE", 16)
    lengths = []
    with (
        disguised(context, cores=1) as cramped,
        workload_of(cramped, picture, cells) as workload,
        workload.tracer({}) as tracer,
        cramped.stream.checking_in(lambda: lengths.append(tracer.two_pass.status["deferred"])),
    ):
        tracer.trace([0], workload.histogram)
        tracer.drain()
        assert np.array_equal(workload.histogram.read(workload.window), roomy)
    assert max(lengths) == 16  # Orbits that wait must not count, or the length could wrap.


def test_splitting_keeps_the_density_and_quietens_it(context):
    def estimates(cells):
        pictures = [scene(size=600, view=VIEW, layers=[{"escape": 100}], seed=n) for n in range(8)]
        counts = np.array([trace(context, x, [0], cells=cells)[0] for x in pictures], float)
        blocks = block_sums(counts, 100)
        return blocks.mean(axis=0), blocks.var(axis=0, ddof=1) / 8, counts.var(axis=0).mean()

    cells = cells_under(scene(view=VIEW), 10, 0.2)
    (split, its_variance, its_noise), (plain, variance, noise) = map(
        estimates, (splitting(cells), cells)
    )
    assert np.abs((split - plain) / np.sqrt(its_variance + variance)).max() < 5
    assert split.sum() == pytest.approx(plain.sum(), rel=0.003)
    assert its_noise < noise / 4


def test_the_plan_lets_heavy_cells_split_and_bright_ones_not(context):
    cells = make_plan(context, context.stream, scene(size=64, view=VIEW).to_recipe()).leaves
    offsets = np.abs(cells / 2**30 - 2 - VIEW["center"]).max(axis=1)
    splits = cells[:, 1] & SPLITS_WEIGHT != 0
    assert splits[offsets > 1].mean() > 0.9 and splits[offsets < 0.05].mean() < 0.2
