"""Parts of an animation, as --frames names them."""

import shutil
from pathlib import Path

import pytest
from helpers import ROUND, cli, cli_json, names_in, scene, scene_file

import vkbrot

SPIN = {"frames": 5, "loop": True, "values": {"view.rotate": "360*t"}}
STEADY = {"size": 16, "samples": 1, "tone": {"levels": "steady"}}


def test_parts_from_two_machines_give_the_video_of_one_run():
    source = scene_file(animate=SPIN)
    cli("render", source, "-o", "whole/a.mp4")
    (first,) = cli_json("render", source, "-o", "here/a.mp4", "--frames", "0-1")
    assert (first["traced"], first["complete"]) == (2 * 4 * ROUND, False)
    assert first["outputs"] == ["here/a.frames/0000.png", "here/a.frames/0001.png"]
    assert names_in("here") == ["a.frames"] and names_in("here/a.frames") == [
        "0000.png",
        "0001.png",
    ]
    told = cli("render", source, "-o", "there/a.mp4", "--frames", "3-99").stderr
    assert "lacks 3 of its frames" in told
    shutil.copytree("there", "here", dirs_exist_ok=True)
    (last,) = cli_json("render", source, "-o", "here/a.mp4", "--frames", "2")
    assert (last["traced"], last["complete"], last["outputs"]) == (4 * ROUND, True, ["here/a.mp4"])
    assert Path("here/a.mp4").read_bytes() == Path("whole/a.mp4").read_bytes()


def test_a_video_waits_for_frames_that_are_stale():
    cli("render", source := scene_file(animate=SPIN, output="a.mp4", size=16, samples=1))
    video = Path("a.mp4").read_bytes()
    assert (
        "lacks 3 of its frames"
        in cli("render", source, "--set", "seed=1", "--frames", "0-1").stderr
    )
    assert Path("a.mp4").read_bytes() == video


def test_two_parts_run_at_once_though_they_need_the_same_films(slow_device):
    fade = scene(animate={"frames": 4, "values": {"tone.exposure": "t"}}, output="a.mp4", **STEADY)
    slow_device.seconds_per_round, others = 20, []

    def progress(stage, done, total):
        if stage == "Saving" and not others:
            others.append(None)
            others.extend(vkbrot.run(fade, frames="2-3"))

    (result,) = vkbrot.run(fade, frames="0-1", progress=progress)
    assert result.complete and not others[1].complete and Path("a.mp4").exists()
    assert len(list(Path("a.frames").glob("*.film"))) == 1


@pytest.mark.parametrize(
    ("keys", "frames", "message"),
    [
        ({}, "0-1", "needs a scene with `animate`"),
        ({"animate": SPIN}, "5-9", "its frames are 0 to 4"),
        ({"animate": SPIN}, "3-1", "is not FIRST-LAST"),
    ],
)
def test_frames_that_the_scene_lacks_are_refused(keys, frames, message):
    assert message in cli("render", scene_file(**keys), "--frames", frames, status=2).stderr
