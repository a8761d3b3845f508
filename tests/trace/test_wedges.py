"""Layers by the angle of c."""

import numpy as np
import pytest
from brute_force import assert_the_same_density
from helpers import scene
from tracing import expected, trace

from vkbrot.scene.window import Window
from vkbrot.trace.plan import SPLITS_WEIGHT, grid

SHORT = {"escape": [3, 60]}
UNEVEN = [
    SHORT | {"angle": [300, 20.5]},
    {"escape": 30, "angle": [-200, -90], "points": [1, 5]},
    {"trapped": 20, "angle": [10, 250]},
    {"escape": 9},
]
ZOOM = {"center": [-1.15, -0.25], "span": 0.2}


def sectors(count, **keys):
    return SHORT | {"count": count, "by": "angle"} | keys


CASES = {
    "folded, with a middle row": ({"size": "25x24", "layers": sectors(7)}, True),
    "folded and projected": (
        {
            "layers": sectors(4, angle=[45, 405]),
            "view": {"rotate": 180, "projection": {"zi_ci": 60}},
        },
        True,
    ),
    "layers with no mirror layers": ({"layers": UNEVEN, "precision": "double"}, False),
    "no mirror, and a source": (
        {"layers": UNEVEN, "formula": "burning-ship", "source": {"center": "-0.5-0.4i", "span": 3}},
        False,
    ),
    "a zoom below the axis": ({"layers": sectors(3, angle=[150, 230]), "view": ZOOM}, False),
}


@pytest.mark.parametrize("name", CASES)
def test_the_kernels_give_the_counts_of_the_reference(context, name):
    keys, is_folded = CASES[name]
    picture = scene(**{"size": 24} | keys)
    recipe = picture.to_recipe()
    cells = grid(recipe, 6)[::3].copy()
    cells[::2, 1] |= SPLITS_WEIGHT * (recipe.lattice_points > 1)
    wanted = expected(context, picture, [0], cells=cells)
    assert recipe.is_folded == is_folded and wanted.any(axis=(1, 2)).all()
    assert np.array_equal(trace(context, picture, [0], {"zoom_stride": 4}, cells=cells), wanted)


def test_sectors_add_up_to_the_whole_in_any_window_and_kernel(context):
    whole = trace(context, scene(size="25x24", layers=SHORT), [0])[0]
    picture, window = scene(size="25x24", layers=sectors(7)), Window(2, 3, 9, 20)
    counts = trace(context, picture, [0])
    assert np.array_equal(counts.sum(axis=0), whole)
    part = trace(context, picture, [0], {"subgroups": 0, "counter_bits": 4}, window=window)
    assert np.array_equal(part, counts[window.within(Window(0, 0, 25, 24))])


def test_the_first_point_is_c_and_so_lies_in_its_own_sector(context):
    layers = {"escape": 9, "points": [1, 1], "count": 4, "by": "angle"}
    picture = scene(size=2, view={"center": 0, "span": 4, "rotate": 0}, layers=layers)
    is_lit = trace(context, picture, [0]).reshape(4, 4) > 0
    assert np.array_equal(is_lit, np.eye(4)[[1, 0, 2, 3]])  # Upper right, and on anticlockwise.


@pytest.mark.parametrize(
    "keys",
    [
        {"layers": sectors(5), "source": {"center": -0.5}},
        {"layers": sectors(3, angle=[100, 200]), "sampler": "adaptive"},
    ],
    ids=["folded", "adaptive"],
)
def test_the_density_is_that_of_a_plain_program(keys):
    picture = scene(size=24, view={"center": -0.4, "span": 3, "rotate": 0}, **keys)
    assert_the_same_density(picture, lambda z, c, _: z * z + c)
