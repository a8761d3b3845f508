"""`vkbrot verify`: what it proves, and that each kind of damage fails it."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import png
import pytest
import tifffile
from developing import clouds, write_cmyk_profile
from editing import flip_a_byte, paint_red
from helpers import ROOT, ROUND, cli, cli_json, film_of, names_in, scene, scene_file
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import vkbrot
from vkbrot.record.reading import read_record

FIXTURES = ROOT / "tests" / "fixtures"
OUTPUTS = [
    {"path": "a.png"},
    {"path": "a.png", "depth": 8, "size": 300},
    {"path": "a.tif"},
    {"path": "a.tif", "compression": "lzw"},
    {"path": "a.tif", "compression": "none", "depth": 8},
    {"path": "a.tif", "profile": "shop.icc"},
    {"path": "a.jpg"},
    {"path": "a.exr"},
    {"path": "a.pdf"},
]


def error_of(*arguments):
    (verdict,) = cli_json("verify", *arguments, status=1)
    assert not verdict["ok"]
    return verdict["error"]


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda x: "-".join(map(str, x.values())))
def test_a_picture_passes_until_one_byte_of_its_image_changes(output):
    write_cmyk_profile()
    film_of(clouds(700, 1100)).develop(output)
    (verdict,) = cli_json("verify", output["path"])
    assert verdict["ok"] and verdict["error"] is verdict["unchecked"] is None
    flip_a_byte(output["path"])
    assert output["path"] in error_of(output["path"])


def test_transparent_pictures_pass():
    paths = "a.png", "a.tif", "a.exr"
    film_of(clouds(70, 50)).develop(*paths, changes={"tone.paper": "transparent"})
    assert [verdict["ok"] for verdict in vkbrot.verify(paths)] == [True] * 3


def test_the_hash_is_as_documented_and_leaves_a_valid_png():
    film_of(clouds(70, 50)).develop("a.tif", "a.png")
    rows = (hashlib.sha256(row.astype("<u2")).digest() for row in tifffile.imread("a.tif"))
    expected = hashlib.sha256(b"".join(rows)).hexdigest()
    assert {read_record(Path(x))["image_sha256"] for x in ("a.tif", "a.png")} == {expected}
    assert list(png.Reader(bytes=Path("a.png").read_bytes()).chunks())  # It checks each CRC.


def test_new_metadata_or_another_encoding_of_the_same_pixels_still_passes():
    film_of(clouds(70, 50)).develop({"path": "a.png", "depth": 8}, "a.jpg")
    with Image.open("a.png") as picture:
        (notes := PngInfo()).add_itxt("XML:com.adobe.xmp", picture.info["xmp"].decode())
        picture.save("b.png", pnginfo=notes, compress_level=9)
    data = Path("a.jpg").read_bytes()
    Path("b.jpg").write_bytes(data[:2] + b"\xff\xfe\x00\x04hi" + data[2:])
    cli("verify", "b.png", "b.jpg")


def test_a_picture_that_was_painted_over_fails_and_a_render_sets_it_aside():
    command = "render", scene_file(output={"path": "a.png", "depth": 8})
    cli(*command)
    paint_red("a.png")
    assert "pixels" in error_of("a.png")
    assert "was changed" in cli("info", "a.png").stderr
    assert cli_json("check", "a.yaml")[0]["pending"]
    assert cli_json(*command)[0]["traced"] == 0
    assert [x["ok"] for x in vkbrot.verify(["a.png", "a.old1.png"])] == [True, False]


def test_every_file_gets_a_verdict_whatever_is_wrong_with_the_others():
    film_of(clouds(600, 50), "a.film").develop("a.png")
    for name in "chunk", "swapped", "array":
        shutil.copytree("a.film", f"{name}.film")
    flip_a_byte("chunk.film/counts/c.1.0.1")
    shutil.copy("a.film/counts/c.0.0.0", "swapped.film/counts/c.1.0.0")
    Path("array.film/counts/zarr.json").unlink()
    Path("cut.png").write_bytes(Path("a.png").read_bytes()[:-100])
    Path("x.manifest.json").write_text('{"jobs": [{"name": "a", "digest": 1}]}')
    Image.new("RGB", (4, 4)).save("foreign.png")
    bad = [
        "chunk.film",
        "swapped.film",
        "array.film",
        "cut.png",
        "foreign.png",
        "gone.png",
        "x.manifest.json",
        ".",
    ]
    verdicts = cli_json("verify", *bad, "a.film", status=1)
    assert [x["ok"] for x in verdicts] == [False] * len(bad) + [True]
    assert "c.1.0.1" in verdicts[0]["error"] and "c.1.0.0" in verdicts[1]["error"]


def test_released_files_pass_and_what_could_not_be_checked_is_said():
    files = FIXTURES / "format-1.png", FIXTURES / "format-1.film", FIXTURES / "h100-shard.film"
    picture, film, shard = cli_json("verify", *files, "--retrace")
    assert "pixels" in picture["unchecked"] and film["unchecked"] is None
    assert shard["ok"] and not shard["complete"]
    assert "could not check its pixels" in cli("verify", files[0]).stdout
    shutil.copy(files[0], "old.png")
    flip_a_byte("old.png")
    assert "decoded" in error_of("old.png")


def test_the_keys_that_differ_from_a_scene_are_named():
    source = scene_file(sweep={"seed": [1, 2]})
    cli("render", source)
    cli("verify", *Path("out").glob("*"), "--scene", source)
    changes = "--set", "view.span=3", "--set", "tone.gamma=2", "--set", "samples=1"
    assert error_of("out/a-1.png", "--scene", source, *changes).endswith(
        "differs in view.span, samples, tone.gamma."
    )
    cli("verify", "out/a-1.film", "--scene", source, "--set", "layers.0.color=white")
    assert "layers[0].color" in error_of(
        "out/a-1.png", "--scene", source, "--set=layers.0.color=tan"
    )
    shutil.copy("out/a-1.png", "elsewhere.png")
    shutil.copy("out/a-1.png", "out/a-2.png")
    cli("verify", "elsewhere.png", "--scene", source)
    assert error_of("out/a-2.png", "--scene", source).endswith("differs in seed.")


def test_a_smaller_copy_does_not_pass_for_the_picture():
    source = scene_file(output=["a.png", {"path": "small.png", "size": 8}])
    cli("render", source)
    cli("verify", "a.png", "small.png", "--scene", source)
    shutil.copy("small.png", "a.png")
    assert "differs in output.size" in cli("verify", "a.png", "--scene", source, status=1).stderr


def test_frames_and_a_timed_render_are_their_scenes():
    animate = {"frames": 2, "keys": [{"at": 1, "view": {"span": 3}}]}
    cli("render", scene_file(animate=animate, output="f.png", samples=None, time="0.05s"))
    cli("verify", "f-0000.png", "f-0001.png", "--scene", "a.yaml", "--retrace")


def test_retracing_exposes_counts_that_the_scene_does_not_give():
    counts = vkbrot.render(scene(samples=ROUND, view={"center": [0, 0.1]})).counts()
    film_of(counts, "true.film", layers=scene().given()["layers"])
    counts[0, 5, 5] += np.uint64(1)
    film_of(counts, "false.film", layers=scene().given()["layers"]).develop("false.png")
    cli("verify", "false.film", "false.png")
    verdicts = vkbrot.verify(["true.film", "false.film", "false.png"], retrace=True)
    assert [x["ok"] for x in verdicts] == [True, False, False]
    assert "traced again" in verdicts[1]["error"] and len(names_in()) == 3


def test_a_manifest_proves_every_file_of_its_batch_wherever_the_folder_goes():
    cli("render", scene_file(sweep={"seed": [1, 2]}, output=["out/{seed}.png", "out/{seed}.npy"]))
    Path("out").rename("moved")
    assert len(cli_json("verify", "moved/a.manifest.json")) == 6
    flip_a_byte("moved/1.npy")
    shutil.copy("moved/1.png", "moved/2.png")
    shutil.rmtree("moved/2.film")
    verdicts = cli_json("verify", "moved/a.manifest.json", status=1)
    assert [Path(x["path"]).name for x in verdicts if not x["ok"]] == ["1.npy", "2.png", "2.film"]
    assert json.loads(Path("moved/a.manifest.json").read_text())["jobs"][0]["sha256"]["1.npy"]
