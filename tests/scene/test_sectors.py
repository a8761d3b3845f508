"""The keys `angle` and `by`."""

import pytest
from helpers import scene

from vkbrot import InputError


def sectors_of(layers):
    return [layer.angle for layer in scene(layers=layers).with_rounds(1).to_recipe().layers]


def test_a_count_by_angle_is_stored_as_equal_sectors():
    stored = scene(layers={"escape": [6, 400], "count": 8, "by": "angle"}).resolved(1)["layers"]
    assert [x["angle"] for x in stored] == [[45 * n, 45 * n + 45] for n in range(8)]
    assert {*stored[0]} == {"escape", "angle", "color"} and len({x["color"] for x in stored}) == 8


@pytest.mark.parametrize(
    ("layers", "wanted"),
    [
        ([{"angle": [-45, 45]}, {"angle": [315, 45]}, {"angle": "315..405"}], [(315, 45)] * 3),
        ([{"angle": [0, 360]}, {"angle": [-180, "180deg"]}], [None, None]),
        ({"trapped": 9, "angle": [270, 90], "count": 2, "by": "angle"}, [(270, 0), (0, 90)]),
        ({"angle": [0, 90], "count": 2}, [(0, 90)] * 2),
    ],
)
def test_a_sector_runs_anticlockwise_and_may_pass_0(layers, wanted):
    assert sectors_of(layers) == wanted


@pytest.mark.parametrize(
    ("layer", "words"),
    [
        ({"angle": 45}, r"expected \[from, to\]"),
        ({"angle": [30, 30]}, "is empty"),
        ({"angle": [360, 0]}, "is empty"),
        ({"angle": [0, 400]}, "more than a turn"),
        ({"by": "angle"}, "such as count: 8"),
        ({"by": "speed", "count": 3}, "angle"),
    ],
)
def test_what_is_no_sector_is_refused(layer, words):
    with pytest.raises(InputError, match=words):
        scene(layers=layer)


def test_another_sector_gives_other_counts():
    a, b = (scene(layers={"angle": [0, end]}).to_recipe() for end in (45, 90))
    assert a.differences(b) == ["layers[0].angle"] and a.fingerprint() != b.fingerprint()
