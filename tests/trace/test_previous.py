"""Formulas that read the z of one step before."""

import numpy as np
import pytest
import reference
from brute_force import assert_the_same_density
from helpers import scene
from tracing import expected, trace, workload_of

from vkbrot import InputError
from vkbrot.trace.plan import SPLITS_WEIGHT, grid
from vkbrot.trace.program import Switches

PHOENIX = {"formula": "phoenix", "size": 24, "layers": [{"escape": [3, 90]}]}
FOLDED = {
    "formula": "z^2 + c + 0.5*conj(previous)",
    "bailout": 2,
    "start": 0,
    "source": {"span": 4},
}
# From 1 it goes 0, 0, 1 and round again, whatever c is. So z repeats before the orbit does.
REPEATS = "1 - z - previous + 0*c"
CASES = {
    "phoenix, suspended": ({}, {"step_budget": 8, "steps_between_tests": 4}),
    "the plain kernel, projected": (
        {"view": {"projection": {"zr_ci": 30}}, "precision": "double"},
        {"subgroups": 0, "step_budget": 64},
    ),
    "laps of a cycle": ({"layers": [{"trapped": 400, "points": [50, 391]}]}, {}),
    "a cycle that passes one z twice": (
        {"formula": REPEATS, "start": 1, "view": {"center": 0.3, "span": 4}, "bailout": 9}
        | {"layers": [{"trapped": 200}]},
        {"steps_between_tests": 1},
    ),
    "an orbit that comes back": ({"start": "3*c", "parameters": {"a": "0.9+0.3i"}}, {}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_kernels_give_the_counts_of_the_reference(context, name):
    keys, tuning = CASES[name]
    picture = scene(**PHOENIX | keys)
    cells = grid(picture.to_recipe(), 6)[::3]
    wanted = expected(context, picture, [0], cells=cells)
    assert wanted.any() and np.array_equal(
        trace(context, picture, [0], tuning, cells=cells), wanted
    )


def test_a_zoom_splits_weights_and_plots_blocks_as_the_reference_does(context):
    picture = scene(**PHOENIX, view={"center": [-0.7, 0.2], "span": 0.2})
    assert not picture.to_recipe().formula.may_return("single")
    cells = grid(picture.to_recipe(), 7)[::7] | np.array([0, SPLITS_WEIGHT], np.uint32)
    cells[::2, 1] ^= SPLITS_WEIGHT
    wanted = expected(context, picture, [0], cells=cells)
    counts = trace(context, picture, [0], {"zoom_stride": 4}, cells=cells)
    assert wanted.any() and np.array_equal(counts, wanted)


def test_classifying_culls_escaping_and_trapped_cells_and_changes_no_count(context):
    picture = scene(**PHOENIX | {"parameters": {"a": -0.3}})
    cells = grid(picture.to_recipe(), 10)[::67]
    with workload_of(context, picture, cells) as workload:
        assert workload.samples.direct_cells > len(cells) / 10
        cx, cy, _ = reference.draw_passes(cells, (0, 0), [0], np.float32)
        trapped = np.sum(reference.escape_steps(picture, cx, cy, 90) > 90)
        assert workload.samples.two_pass_cells < 3 * trapped
    unclassified = trace(context, picture, [0], cells=cells, switches=Switches(classifies=False))
    assert np.array_equal(trace(context, picture, [0], cells=cells), unclassified)


@pytest.mark.parametrize(
    ("keys", "step"),
    [
        ({}, lambda z, c, p: z * z + c - 0.5 * p),
        (FOLDED, lambda z, c, p: z * z + c + 0.5 * p.conj()),
    ],
    ids=["phoenix", "folded"],
)
def test_the_density_is_that_of_a_plain_program(keys, step):
    layers = [{"escape": [4, 40]}, {"trapped": 30}]
    view = {"center": -0.4, "span": 3, "rotate": 0}
    assert_the_same_density(scene(**PHOENIX | {"layers": layers, "view": view} | keys), step)


def test_the_expression_is_phoenix_unless_a_parameter_is_called_previous():
    def resolved(**parameters):
        keys = {"formula": "z^2 + c + a*previous", "view": {"center": 0, "span": 4}}
        return scene(**keys, parameters={"a": -0.5} | parameters).with_rounds(1)

    assert resolved().formula == "phoenix" and resolved().to_recipe().formula.is_mirrored
    plain = resolved(previous=0.2)
    assert plain.formula != "phoenix" and not plain.to_recipe().formula.has_previous


def test_a_start_cannot_read_it():
    with pytest.raises(InputError, match="A start is an expression in c"):
        scene(start="previous + c")


def test_a_zoom_by_splitting_has_the_density_of_a_plain_program():
    keys = {"view": {"center": [-0.7, 0.3], "span": 0.4, "rotate": 0}, "sampler": "splitting"}
    layers = {"escape": [12, 60], "count": 2, "by": "angle", "angle": [90, 270]}
    picture = scene(**PHOENIX | keys | {"layers": layers, "samples": 2e5})
    assert_the_same_density(picture, lambda z, c, p: z * z + c - 0.5 * p, 600_000, slack=0.05)
