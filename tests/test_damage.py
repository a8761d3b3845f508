"""Seeded damage to every kind of file that vkbrot reads. It may pass, or be refused by name.

VKBROT_TEST_DAMAGES=2000 makes these tests longer.
"""

import os
import random
import shutil
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest
import pyvips
from developing import clouds, write_cmyk_profile
from helpers import ROOT, cli, cli_json, film_of, scene, scene_file

import vkbrot
from vkbrot.develop import image_hash
from vkbrot.gpu.adapter import choose
from vkbrot.record.reading import read_record
from vkbrot.tune import cache
from vkbrot.tune.results import read_result

DAMAGES = int(os.environ.get("VKBROT_TEST_DAMAGES", "12"))
FIXTURES = ROOT / "tests" / "fixtures"
GRADIENTS = {
    "a.map": "0 0 0 Lava\n255 0 0\n255 255 255\n",
    "a.gpl": "GIMP Palette\nName: Lava\n#\n0 0 0\tBlack\n255 0 0 Red\n",
    "a.ggr": "GIMP Gradient\n2\n0 0.2 0.5 1 0 0 1 1 1 0 1 1 1\n0.5 0.7 1 1 1 0 1 0 0 1 1 2 0\n",
    "a.ugr": 'Lava {\ngradient:\n title="Lava" index=0 color=255 index=200 color=16711680\n}\n',
}


def damaged(data, chance):
    """Half of the damage is near the start, where the headers are."""
    place = chance.randrange(min(len(data), chance.choice([500, len(data)])))
    start, length = data[:place], chance.choice([1, 4, 64])
    flipped = start + bytes([data[place] ^ 1 << chance.randrange(8)]) + data[place + 1 :]
    filling = chance.choice([bytes(length), chance.randbytes(length), b""])
    return chance.choice([flipped] * 3 + [start, start + filling + data[place + length :]])


def refusals_of(name, *readers, files=None):
    """Gives each reader many damaged versions of a file, and counts those that are refused."""
    chance, refusals = random.Random(0), 0
    for _ in range(DAMAGES):
        path = chance.choice(files or [Path(name)])
        with holding(path, damaged(path.read_bytes(), chance)):
            for reader in readers:
                try:
                    reader(name)
                except vkbrot.VkbrotError as error:
                    assert name in str(error)
                    refusals += 1
    return refusals


@contextmanager
def holding(path, data):
    whole = path.read_bytes()
    path.write_bytes(data)
    yield
    path.write_bytes(whole)


def verify(name):
    for verdict in vkbrot.verify(name):
        if not verdict["ok"]:
            raise vkbrot.InputError(verdict["error"])


@pytest.mark.parametrize("kind", ["png", "tif", "jpg", "exr", "pdf"])
def test_a_damaged_picture_is_named(kind):
    film_of(clouds(40, 30)).develop(name := f"a.{kind}")

    def hash_it(_):
        try:
            image_hash.hash_of(Path(name), kind, recorded)
        except (ValueError, OSError):
            raise vkbrot.InputError(name) from None

    recorded = read_record(Path(name))["image_sha256"]
    assert refusals_of(name, vkbrot.info, verify, vkbrot.Scene.load, hash_it)


def test_no_flip_in_the_header_of_an_exr_crashes_its_reader():
    whole = Path(shutil.copy(FIXTURES / "format-1.exr", "a.exr")).read_bytes()
    for place in range(whole.index(b"vkbrot\0")):
        flipped = whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :]
        Path(f"{place}.exr").write_bytes(flipped)
    verdicts = vkbrot.verify(Path().glob("*.exr"))
    assert {x["ok"] for x in verdicts} == {True, False}
    assert all(x["ok"] or x["path"] in x["error"] for x in verdicts)


@pytest.mark.parametrize("is_released", [False, True])
def test_a_damaged_film_is_named_and_never_gives_other_counts(is_released):
    if is_released:
        shutil.copytree(FIXTURES / "format-1.film", "a.film")
    else:
        film_of(clouds(40, 30), "a.film")
    counts = vkbrot.Film.open("a.film").counts()

    def read_its_counts(name):
        assert (vkbrot.Film.open(name).counts() == counts).all()

    files = sorted(Path("a.film").glob("*/*"))
    files += [Path("a.film/zarr.json")] * len(files)
    assert refusals_of("a.film", vkbrot.info, verify, read_its_counts, files=files)


@pytest.mark.parametrize("name", GRADIENTS)
def test_a_damaged_gradient_is_named(name):
    Path(name).write_text(GRADIENTS[name])
    assert refusals_of(name, lambda _: scene(tone={"colormap": name}))


def test_a_damaged_scene_is_named():
    shutil.copy(ROOT / "configs" / "lotus.yaml", "a.yaml")
    assert refusals_of("a.yaml", vkbrot.Scene.load)


def test_a_damaged_tuning_is_named():
    shutil.copy(FIXTURES / "best.yaml", "best.yaml")
    assert refusals_of("best.yaml", lambda name: read_result(name, "--tuning"))


def test_a_damaged_profile_is_named():
    film = film_of(clouds(8, 8))
    Path("a.icc").write_bytes(pyvips.Image.profile_load("srgb"))
    outputs = [{"path": f"a.{kind}", "profile": "a.icc"} for kind in ("tif", "jpg", "pdf")]
    assert refusals_of("a.icc", lambda _: film.develop(*outputs))


def test_a_profile_whose_description_is_not_ascii_still_makes_a_pdf():
    Path("a.icc").write_bytes(write_cmyk_profile().replace(b"Chemical", b"Ch\xe9mical"))
    film_of(clouds(8, 8)).develop({"path": "a.pdf", "profile": "a.icc"})
    assert b"/Info (Custom)" in Path("a.pdf").read_bytes()


def test_a_damaged_manifest_fails_verify_and_stops_no_batch():
    source = scene_file(size=16, samples=1, sweep={"seed": [1, 2]})
    cli("render", source)

    def verify_it(name):  # A damaged entry may show only as a fault in the file that it lists.
        if not all(verdict["ok"] for verdict in vkbrot.verify(name)):
            raise vkbrot.InputError(name)

    assert refusals_of("out/a.manifest.json", verify_it, lambda _: cli("render", source))


def test_a_picture_whose_record_is_damaged_stops_no_render():
    """Such damage is too rare in a whole file, and most of it leaves valid JSON."""
    cli("render", source := scene_file(size=16, samples=1, output="a.jpg"))
    whole, chance = Path("a.jpg").read_bytes(), random.Random(0)
    start, end = whole.index(b"<vkbrot:record>"), whole.index(b"</vkbrot:record>")
    for place in chance.sample(range(start, end), min(DAMAGES, end - start)):
        flipped = bytes([whole[place] ^ 1 << chance.randrange(3)])
        Path("a.jpg").write_bytes(whole[:place] + flipped + whole[place + 1 :])
        for reader in vkbrot.info, verify, vkbrot.Scene.load, partial(vkbrot.verify, scene=source):
            try:
                reader("a.jpg")
            except vkbrot.VkbrotError as error:
                assert "a.jpg" in str(error)
        assert cli_json("render", source)[0]["complete"]


def test_a_damaged_cache_stops_no_render():
    cache.save(choose()[0], "screen", {"walk_quorum": 15})
    source, chance = scene_file(size=16, samples=1, output=["a.npy", "a.dzi"]), random.Random(0)
    cli("render", source)
    files = [x for name in ("stamps", "tunings") for x in Path(".cache/vkbrot", name).iterdir()]
    assert len(files) == 3
    for _ in range(DAMAGES):
        path = chance.choice(sorted(files))
        with holding(path, damaged(path.read_bytes(), chance)):
            assert cache.load(choose()[0], "screen") != {}
            cli("render", source)


def test_a_batch_goes_on_past_its_damaged_files():
    kinds = "png", "tif", "jpg", "exr", "pdf", "npy", "dzi"
    outputs = [f"out/{{seed}}.{kind}" for kind in kinds]
    source = scene_file(size=16, samples=1, sweep={"seed": [1, 2]}, output=outputs)
    cli("render", source)
    chance = random.Random(0)
    for _ in range(1 + DAMAGES // 10):
        for path in (Path(f"out/1.{kind}") for kind in kinds):
            path.write_bytes(damaged(path.read_bytes(), chance))
        Path("out/2.png").unlink()
        assert [job["error"] for job in cli_json("render", source)] == [None, None]
        cli("verify", "out/a.manifest.json")
