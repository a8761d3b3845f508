"""A still, from its plan to its pictures."""

import os
import sys
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
from helpers import (
    ROUND,
    cli,
    cli_json,
    scene,
    scene_file,
    spawn,
)
from nights import TWO_FRAMES
from PIL import Image

import vkbrot


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.exr"])
def test_a_picture_that_is_cut_short_is_developed_again(name):
    cli("render", scene_file(), "-o", name)
    whole, written = Path(name).read_bytes(), Path(name).stat().st_mtime_ns
    cli("render", "a.yaml", "-o", name)
    assert Path(name).stat().st_mtime_ns == written
    for length in len(whole) - 1, len(whole) * 3 // 4, 10:
        Path(name).write_bytes(whole[:length])
        cli("render", "a.yaml", "-o", name)
        assert Path(name).read_bytes() == whole


@pytest.mark.parametrize("chunk", ["counts/c.1.0.0", "overview/c.0.0.0", "hashes/c.0.0.0.0"])
def test_a_finished_render_notices_a_missing_chunk_and_force_mends_it(chunk):
    (first,) = cli_json("render", scene_file())
    Path("out/a.film", chunk).unlink()
    assert chunk in cli("render", "a.yaml", status=2).stderr
    assert cli_json("render", "a.yaml", "--force")[0]["digest"] == first["digest"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"view": {"center": "50+50i"}}, "outside the figure"),
        ({"layers": [{"escape": [99_990, 100_000]}], "samples": ROUND}, "are rare"),
    ],
)
def test_a_film_with_no_counts_is_warned_of_with_its_cause(keys, cause):
    assert cause in cli("render", scene_file(**keys)).stderr
    assert cause in cli("develop", "out/a.film", "-o", "b.png").stderr
    assert "no counts" not in cli("render", scene_file(), "-o", "c.png").stderr


def test_a_preview_shortens_orbits_that_would_hold_it_up():
    layers = [{"trapped": 10**8, "points": [10**7, 10**8]}, {"escape": [50, 10**8]}]
    source = scene_file(size=16, samples=1, layers=layers)
    assert "layers[0].trapped to 1000" in cli("render", source, "--preview").stderr
    trapped, escaping = vkbrot.info("out/a.preview.png")["scene"]["layers"]
    assert trapped["points"] == [100, 1000] and escaping["escape"] == [50, 100_000]


def test_with_no_driver_render_exits_3_and_develop_still_works():
    cli("render", scene_file())
    bare = os.environ | dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], "/none.json")
    process = spawn("render", "a.yaml", "--set", "seed=1", env=bare)
    assert "no working driver" in process.communicate()[1] and process.returncode == 3
    assert vkbrot.info("out/a.film")["scene"]["seed"] == 0
    process = spawn("render", "a.yaml", "--set", "tone.gamma=2", "-o", "out/a.jpg", env=bare)
    assert process.wait() == 0, process.communicate()
    assert Path("out/a.jpg").exists()


@pytest.mark.parametrize(
    ("keys", "preview"),
    [({}, "out/a.preview.png"), ({"animate": TWO_FRAMES, "output": "f.png"}, "f.preview-0001.png")],
    ids=["still", "animation"],
)
def test_a_grid_is_drawn_on_a_preview_that_is_there(keys, preview, slow_device):
    cli("render", source := scene_file(**keys), "--preview", "--drop-films")
    plain = np.asarray(Image.open(preview))
    cli("render", source, "--grid")
    assert (np.asarray(Image.open(preview)) != plain).any() and not list(Path().rglob("*.old*"))


def test_pictures_of_one_film_are_developed_side_by_side(slow_device):
    together = Barrier(2, timeout=60)

    def progress(stage, done, total):
        if (stage, done) == ("Developing", 0):
            together.wait()

    results = vkbrot.run(scene_file(sweep={"tone.gamma": [1, 2]}), progress=progress)
    assert [(x.error, x.traced) for x in results] == [(None, 4 * ROUND), (None, 0)]


def test_a_library_call_leaves_the_switch_interval_alone(slow_device):
    before, during = sys.getswitchinterval(), set()
    vkbrot.render(scene(), progress=lambda *_: during.add(sys.getswitchinterval()))
    assert during == {before}
