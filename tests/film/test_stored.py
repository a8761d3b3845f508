"""A film on disk is checked as it is read."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import (
    ROOT,
    cli,
    scene,
)

import vkbrot


@pytest.mark.parametrize(
    ("film", "key"), [("a.film", "seed"), ("a.film", "rounds"), ("released.film", "rounds")]
)
def test_a_record_that_was_changed_is_refused(film, key):
    vkbrot.render(scene(), "a.film")
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1.film", "released.film")
    manifest = json.loads(Path(film, "zarr.json").read_text())
    record = manifest["attributes"]["vkbrot"]
    Path(film, "zarr.json").write_text(json.dumps(manifest, sort_keys=True))
    cli("info", film)
    if key == "seed":
        record["scene"]["seed"] = 1
    else:
        record["windows"][0]["rounds"][0][1] += 1
    Path(film, "zarr.json").write_text(json.dumps(manifest))
    assert "damaged" in cli("info", film, status=2).stderr


def test_merge_takes_a_lone_path_as_one_film():
    film = vkbrot.render(scene(), "a.film")
    assert vkbrot.merge("a.film", "m.film").digest == film.digest
