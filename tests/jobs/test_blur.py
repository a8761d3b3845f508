"""Frames with motion blur."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
from helpers import ROUND, cli, cli_json, names_in, scene, scene_file
from PIL import Image

import vkbrot
from vkbrot.film.mean import MeanFilm
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import job_of

# The picture is 63 pixels high, so it moves 4 pixels while the shutter is open.
PAN = {"frames": 3, "shutter": 0.5, "values": {"view.center": "-0.4 + (t - 0.5)*16*3.2/63*i"}}


def stills_of(number, animate, **keys):
    return job_of(scene(animate=animate, **keys)).frame(number).stills


def test_stills_are_spread_about_the_frames_moment_and_share_its_budget():
    stills = stills_of(1, PAN, samples=10 * ROUND)
    assert [x.view.center[1] * 63 / 3.2 for x in stills] == pytest.approx([-4 / 3, 0, 4 / 3])
    assert [x.rounds for x in stills] == [3, 3, 4] and len({x.seed for x in stills}) == 3
    assert [x.time for x in stills_of(1, PAN, samples=None, time=6)] == [2, 2, 2]


def test_their_number_follows_the_speed_and_a_loops_join_is_like_any_other_frame():
    def counts(frames, size=(192, 108)):
        turn = {"frames": frames, "loop": True, "shutter": 0.5, "values": {"view.rotate": "360t"}}
        return {len(stills_of(number, turn, size=size)) for number in (0, 1)}

    assert [counts(30), counts(300), counts(300, (1920, 1080))] == [{8}, {0}, {8}]
    assert not stills_of(1, {"frames": 3, "shutter": 1, "values": {"tone.exposure": "t"}})


def test_a_blurred_frame_is_the_mean_of_the_stills_that_it_lists():
    source = scene_file(animate=PAN, output={"path": "f.png", "depth": 8})
    (result,) = cli_json("render", source, "--frames", "1")
    assert result["traced"] == 4 * ROUND and names_in() == ["a.yaml", "f-0001.png"]
    facts = vkbrot.info("f-0001.png")
    films = [vkbrot.render(vkbrot.Scene.read(x["scene"], "still")) for x in facts["stills"]]
    digests = [film.digest for film in films]
    assert facts["format"] == 2 and digests == [x["digest"] for x in facts["stills"]]
    assert facts["digest"] == hashlib.sha256(bytes.fromhex("".join(digests))).hexdigest()
    mean = MeanFilm.of([StoredFilm.open(film.path) for film in films], scene())
    expected = np.mean([film.density() for film in films], axis=0)
    assert np.allclose(mean.density(mean.picture), expected)
    assert np.allclose(mean.overview_density(), expected)
    # The still at its middle is its own mirror image, and these stills are not.
    picture = np.asarray(Image.open("f-0001.png"), int)
    assert np.abs(picture - picture[:, ::-1]).max() > 10
    cli("verify", "f-0001.png", "--retrace", "--scene", source)
    assert "sharp still" in cli("check", "f-0001.png").stderr


@pytest.mark.parametrize("budget", [{}, {"samples": None, "time": 0.06}, {"samples": 1}])
def test_blurred_frames_are_made_again_only_when_their_stills_change(budget, slow_device):
    slow_device.seconds_per_round = 0.01
    source = scene_file(animate=PAN, output="a.mp4", **budget)

    def traced(shutter):
        return cli_json("render", source, "--set", f"animate.shutter={shutter}")[0]["traced"]

    assert [bool(traced(x)) for x in (0.5, 0.5, 0.55, 0, 0, 0.5)] == [1, 0, 1, 1, 0, 1]
    assert names_in("a.frames") == ["0000.png", "0001.png", "0002.png"]


def test_slow_stills_keep_their_films_for_another_tone(slow_device):
    cli("render", source := scene_file(animate=PAN, output="f.png"))
    assert cli_json("render", source, "--set", "tone.gamma=2")[0]["traced"] == 0
    assert vkbrot.info("f-0001.png")["scene"]["tone"]["gamma"] == 2
    assert len(list(Path("f.frames/0001.stills").glob("*.film"))) == 3
    assert "no film" in cli("render", source, "-o", "f.png", "-o", "f.film", status=2).stderr
