"""Outputs that name no path."""

from pathlib import Path

import pytest
from helpers import cli
from PIL import Image

from vkbrot import InputError, Scene

ANIMATION = {"animate.keys": [{"at": 1}]}


def test_an_output_with_no_path_is_written_to_the_default_one():
    cli("render", "grey", "--set", "size=8", "--set", "samples=1", "--set", "output.depth=8")
    with Image.open("out/grey.png") as picture:
        assert picture.size == (8, 8)
    assert Path("out/grey.png").read_bytes()[24] == 8  # The depth, in a PNG's header.


def test_the_default_path_follows_the_scene_and_a_named_one_stays():
    scene = Scene.load("grey", {"output": [{"depth": 8}, "a.png"]}).changed(ANIMATION).named("b")
    assert [(x.path, x.is_named) for x in scene.outputs] == [
        (Path("out/b.mp4"), False),
        (Path("a.png"), True),
    ]


def test_a_key_that_the_default_format_lacks_is_refused():
    with pytest.raises(InputError, match=r"output: depth: a \.mp4 file has 8 or 10 bits"):
        Scene.load("grey", {"output.depth": 16} | ANIMATION)


def test_a_stored_scene_still_knows_its_look_for_a_caption():
    stored = Scene.load("lotus").with_rounds(1)
    assert stored.tone.look is None and stored.tone.look_of_its_palette == "ember"
    assert stored.changed({"output": {"path": "a.png", "caption": "{tone.look}"}}).output
    assert Scene.load("nebulabrot").tone.look_of_its_palette is None
