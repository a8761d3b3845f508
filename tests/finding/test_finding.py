"""`vkbrot find`."""

from itertools import pairwise
from pathlib import Path

import mpmath
import numpy as np
from helpers import cli, cli_json, scene
from PIL import Image

import vkbrot
from vkbrot.finding.scenes import Found


def test_find_lists_the_known_copies_of_the_whole_figure_and_no_mirror_twin():
    found = vkbrot.find(count=2)
    assert [x["period"] for x in found] == [3, 4] and found[0]["rotate"] == 90
    for copy, nucleus in zip(found, [-1.754878, -0.15652 + 1.03225j], strict=True):
        assert abs(complex(*copy["center"]) - nucleus) < copy["span"] / 5
    assert all(x["center"][1] >= 0 for x in vkbrot.find(count=9))
    (lower,) = vkbrot.find(scene(view={"center": "-0.16-1.03i", "span": 0.1}), count=1)
    assert lower["center"] == (found[1]["center"][0], -found[1]["center"][1])


def test_a_found_scene_keeps_the_look_and_draws_c_from_round_its_copy():
    copy = Found("a", 3, (-1.76, 0.0), 0.05, 90.0, 1000)
    around = vkbrot.Scene.load("zoom-crown")
    made = vkbrot.Scene.read(copy.tree(around), "a")
    assert (made.tone.palette, made.tone.clarity) == (around.tone.palette, around.tone.clarity)
    assert list(map(made.color_of, range(3))) == list(map(around.color_of, range(3)))
    assert (made.source.center, made.source.span) == (copy.center, 0.15)
    assert len(vkbrot.Scene.read(copy.tree(vkbrot.Scene.load("grey")), "a").layers) == 1


def test_find_goes_deep_and_each_copy_has_a_nucleus_of_its_period():
    found = vkbrot.find(scene(size=1024, view={"center": "1i", "span": 1e-4}), count=5)
    assert len(found) == 5 and all(a["span"] >= b["span"] for a, b in pairwise(found))
    for copy in found:

        def after_a_period(c, period=copy["period"]):
            z = 0
            for _ in range(period):
                z = z * z + c
            return z

        with mpmath.workdps(40):
            center = mpmath.mpc(*copy["center"])
            nucleus = mpmath.findroot(after_a_period, (center, center + copy["span"] / 100))
            assert abs(nucleus - center) < copy["span"] / 4 < 1e-8
        scene(size=copy["largest_size"], view={key: copy[key] for key in ("center", "span")})


def test_find_writes_scenes_that_render_and_leaves_an_edited_one_alone():
    (copy,) = cli_json("find", "zoom-deep", "--count", 1, "--set", "size=24")
    assert copy["period"] == 7
    assert np.asarray(Image.open("out/find/copies.contact.png"))[:250].max() > 200
    (result,) = cli_json("render", copy["scene"], "--set", "samples=1e5")
    light = vkbrot.Film.open(result["film"]).density()[0]
    assert light[6:18, 6:18].sum() > 0.35 * light.sum() > 0  # It is in the middle.
    Path(copy["scene"]).write_text("seed: 1")
    assert "left as it is" in cli("find", "zoom-deep", "--count", 1).stderr
    assert Path(copy["scene"]).read_text() == "seed: 1"


def test_find_says_when_it_has_nothing_to_offer():
    assert "No small copy" in cli("find", "--set", "view={center: 0, span: 0.1}").stderr
    assert "only the copies of z^2 + c" in cli("find", "burning-ship", status=2).stderr
    assert "no projection" in cli("find", "four-dimensions", status=2).stderr
