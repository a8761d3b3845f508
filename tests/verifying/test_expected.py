"""`verify --scene` fails wherever a render of the scenes would have work to do."""

import shutil
from pathlib import Path

import pytest
from helpers import cli, cli_json, scene_file
from nights import TWO_FRAMES

STILL = {"samples": None, "time": "20s", "output": ["out/still.png", "out/still.dzi"]}
VIDEO = {"seed": 1, "animate": TWO_FRAMES, "output": ["out/video.mp4", "out/video-{frame}.film"]}


def still(**keys):
    scene_file("night/still.yaml", **STILL | keys)


def video(**keys):
    scene_file("night/video.yaml", **VIDEO | keys)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda: still(output=[*STILL["output"], "out/new.jpg"]), "new.jpg"),
        (lambda: still(time="1m"), "differs in time"),
        (lambda: shutil.rmtree("out/still_files"), "still.dzi"),
        (lambda: shutil.rmtree("out/video-0001.film"), "video-0001.film"),
        (lambda: video(tone={"gamma": 2}), "video.mp4"),
        (lambda: video(animate=TWO_FRAMES | {"fps": 5}), "differs in animate.fps"),
    ],
    ids=["an output", "more time", "tiles", "films", "a video's tone", "a video's rate"],
)
def test_a_batch_fails_until_it_is_rendered_again(change, fault, slow_device):
    Path("night").mkdir()
    still(), video()
    cli("render", "night")
    cli("verify", "out", "--scene", "night")
    change()
    verdicts = cli_json("verify", "out", "--scene", "night", status=1)
    assert any(fault in verdict["error"] for verdict in verdicts if not verdict["ok"])
    cli("render", "night")
    cli("verify", "out", "--scene", "night")


@pytest.mark.parametrize(
    ("keys", "output", "change"),
    [
        ({"animate": TWO_FRAMES}, "v.mp4", "seed=1"),
        ({"animate": TWO_FRAMES}, "v.mp4", "animate=null"),
        ({"animate": TWO_FRAMES}, "v.mp4", "tone.levels=steady"),
        ({}, "p.png", "time=1h"),
    ],
)
def test_a_file_that_was_named_with_o_is_held_to_its_scene(keys, output, change, slow_device):
    cli("render", source := scene_file(**keys), "-o", output)
    cli("verify", output, "--scene", source)
    cli("verify", output, "--scene", source, "--set", change, status=1)
