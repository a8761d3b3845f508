"""A record's place in a picture, as other programs see it."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import OpenEXR
import pytest
from developing import clouds
from helpers import ROOT, cli, film_of
from PIL import Image

import vkbrot
from vkbrot.record.reading import read_record


def film_with_a_long_record():
    colors = np.random.default_rng(0).integers(0, 2**24, (8, 256))
    gradients = ([[n / 255, f"#{color:06x}"] for n, color in enumerate(row)] for row in colors)
    layers = [{"tone": {"colormap": gradient}} for gradient in gradients]
    return film_of(clouds(24, 16, layers=8), layers=layers)


def test_a_long_record_is_read_back_from_every_format():
    paths = [Path(f"a.{kind}") for kind in ("png", "tif", "jpg", "exr", "pdf")]
    film_with_a_long_record().develop(*paths)
    scenes = [read_record(path)["scene"] for path in paths]
    assert len(json.dumps(scenes[0])) > 60000 and all(scene == scenes[0] for scene in scenes)
    assert [verdict["error"] for verdict in vkbrot.verify(paths)] == [None] * len(paths)


def test_a_long_record_in_a_jpeg_is_valid_extended_xmp():
    film_with_a_long_record().develop("a.jpg")
    with Image.open("a.jpg") as picture:
        picture.load()
        start, bodies = picture.info["xmp"], [body for _, body in picture.applist]
    rest = b"".join(body[75:] for body in bodies if b"/xmp/extension/" in body[:35])
    text, name = ElementTree.fromstring(start).itertext()
    assert name == hashlib.md5(rest).hexdigest().upper()
    assert json.loads(text + "".join(ElementTree.fromstring(rest).itertext()))["complete"]


def test_the_record_of_an_exr_is_in_attributes_that_ffmpeg_5_can_skip():
    film = film_of(clouds(24, 16))
    film.develop("a.exr")
    header = OpenEXR.File("a.exr").header()
    parts = [header[name] for name in sorted(header) if name.startswith("vkbrot")]
    assert max(map(len, parts)) <= 255 and json.loads("".join(parts))["digest"] == film.digest


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="the system has no ffmpeg")
def test_the_systems_ffmpeg_reads_the_light_in_an_exr():
    film_of(clouds(24, 16)).develop("a.exr")
    command = "ffmpeg -v error -i a.exr -f rawvideo -pix_fmt gbrpf32le -"
    planes = np.frombuffer(subprocess.check_output(command.split()), "<f4").reshape(3, 16, 24)
    light = OpenEXR.File("a.exr").channels()["RGB"].pixels
    assert light.any() and np.array_equal(np.dstack(planes[[2, 0, 1]]), light)


@pytest.mark.parametrize("name", ["format-1.exr", "format-1.jpg"])
def test_a_released_picture_opens_and_passes(name):
    (verdict,) = vkbrot.verify(ROOT / "tests" / "fixtures" / name)
    assert verdict["ok"] and not verdict["unchecked"] and verdict["digest"][:8] == "4f196b77"
    assert vkbrot.Scene.load(ROOT / "tests" / "fixtures" / name).pixels == (24, 16)


def test_reading_an_exr_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "OpenEXR", None)
    errors = cli("info", ROOT / "tests" / "fixtures" / "format-1.exr", status=2).stderr
    assert "Install vkbrot[exr]" in errors
