"""What users have stored must keep its meaning. Never make these fixtures again."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from helpers import ROOT, cli_json

import vkbrot
from vkbrot.scene.loading import presets

FIXTURES = ROOT / "tests" / "fixtures"
ENTRIES = {
    (path.stem, name): entry
    for path in sorted(FIXTURES.glob("*digests.json"))
    for name, entry in json.loads(path.read_text()).items()
}
# Of two entries with one name, that in the later file is the preset's. The other is a stored scene.
DIGESTS = {name: entry for (_, name), entry in ENTRIES.items()}
STORED_SCENES = [
    pytest.param(entry, id=f"{file}-{name}")
    for (file, name), entry in ENTRIES.items()
    if name not in ("format-1", *presets()) or entry is not DIGESTS[name]
]


def require_its_precision(context, entry):
    if entry["scene"]["precision"] == "double" and not context.adapter.has_float64:
        pytest.skip("this device has no float64")


def small(name):
    return vkbrot.Scene.load(name, {"size": 64, "samples": 1, "animate": None})


@pytest.mark.parametrize("name", presets())
def test_a_preset_keeps_its_digest_on_every_device(context, name):
    require_its_precision(context, DIGESTS[name])
    film = vkbrot.render(small(name))
    assert film.counts().any() and film.digest == DIGESTS[name]["digest"]
    assert vkbrot.Scene.read(DIGESTS[name]["scene"], name).to_recipe() == film.scene.to_recipe()


@pytest.mark.parametrize("entry", STORED_SCENES)
def test_a_stored_scene_keeps_its_digest_on_every_device(context, entry):
    require_its_precision(context, entry)
    assert vkbrot.render(vkbrot.Scene.read(entry["scene"], "stored")).digest == entry["digest"]


def test_a_film_of_format_1_opens_develops_and_extends():
    shutil.copytree(FIXTURES / "format-1.film", "a.film")
    assert cli_json("info", "a.film")[0]["digest"] == DIGESTS["format-1"]["digest"]
    (more,) = cli_json("render", "a.film", "-o", "a.png", "--set", "samples=1e6")
    assert 0 < more["traced"] < more["samples"]
    assert more["digest"] == vkbrot.render(vkbrot.Scene.load("a.png")).digest


def test_a_picture_of_format_1_makes_its_counts_again():
    (again,) = cli_json("render", FIXTURES / "format-1.png")
    assert again["digest"] == DIGESTS["format-1"]["digest"]


def test_a_tuning_of_format_1_is_taken_whole():
    flags = "--set", "size=16", "--tuning", FIXTURES / "best.yaml"
    assert cli_json("render", "grey", *flags)[0]["tuning"]["walk_quorum"] == 15


def test_a_tuning_of_version_0_2_is_taken_whole():
    stored = yaml.safe_load((path := FIXTURES / "night-0.2" / "best.yaml").read_text())
    flags = "--set", "size=16", "--set", "formula=z^3 + c", "--tuning", path
    assert cli_json("render", "grey", *flags)[0]["tuning"].items() <= stored.items()


@pytest.mark.parametrize("version", ["0.1", "0.2"])
def test_a_batch_that_a_release_made_is_whole_and_has_nothing_left_to_do(version):
    """Each has stills, a zoom and frames. The second has a poster and motion blur too."""
    shutil.copytree(FIXTURES / f"night-{version}", ".", dirs_exist_ok=True)
    (manifest,) = Path("out").rglob("*.manifest.json")
    files = {x: x.read_bytes() for x in Path("out").rglob("*") if x.is_file() and x != manifest}
    verdicts = vkbrot.verify(manifest, retrace=True)
    assert len(verdicts) >= 7 and all(verdict["ok"] for verdict in verdicts)
    assert [result.traced for result in vkbrot.run("scenes")] == [0, 0, 0]
    assert all(path.read_bytes() == data for path, data in files.items())


def test_a_shard_from_an_h100_and_one_from_here_merge_to_the_whole():
    scene = vkbrot.Scene.load(FIXTURES / "h100-shard.film")
    vkbrot.render(scene, "mine.film", shard="2/2")
    merged = vkbrot.merge([FIXTURES / "h100-shard.film", "mine.film"], "both.film")
    assert merged.complete and vkbrot.verify(merged.path, retrace=True)[0]["ok"]


def test_the_public_names_are_all_there():
    names = "Scene Film Result render run check merge info devices autotune benchmark find verify"
    others = "explore view VkbrotError InputError DeviceError Interrupted __version__"
    assert set(vkbrot.__all__) == {*names.split(), *others.split()}
    assert all(getattr(vkbrot, name) for name in vkbrot.__all__)
