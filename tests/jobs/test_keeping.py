"""Nothing of the user's is lost, and nothing broken passes as done."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    ROOT,
    ROUND,
    cli,
    cli_json,
    film_of,
    names_in,
    scene,
    scene_file,
    spawn,
    spawn_on_a_full_disk,
)

import vkbrot
from vkbrot import Film
from vkbrot.develop.formats import dzi
from vkbrot.drafts import draft_beside


def test_a_cheap_film_of_the_same_scene_is_replaced_and_a_slow_one_is_moved_aside(monkeypatch):
    source = scene_file()
    cli("render", source)
    assert "replaced" in cli("render", source, "--set", "seed=1").stderr
    monkeypatch.setattr("vkbrot.replacing.CHEAP_SECONDS", 1e-6)
    message = cli("render", source, "--set", "layers.1.escape=70", "--set", "samples=1").stderr
    assert "layers[1].escape, seed, samples" in message and "a.old1.film" in message
    assert Film.open("out/a.old1.film").scene.seed == 1
    cli("render", source, "--force")
    assert names_in("out") == ["a.film", "a.old1.film", "a.png"]


@pytest.mark.parametrize("source", ["out/a.film", "out/a.png", "more/a.yaml"])
@pytest.mark.parametrize("force", [[], ["--force"]], ids=["plain", "forced"])
def test_an_input_is_never_deleted(source, force):
    (first,) = cli_json("render", scene_file())
    Path("more").mkdir()
    Path("more/a.yaml").write_text("extends: ../out/a.film")
    cli("render", source, "--set", "seed=1", *force)
    assert (
        vkbrot.info("out/a.old1" + (".png" if "png" in source else ".film"))["digest"]
        == first["digest"]
    )


@pytest.mark.parametrize("other", ["b.yaml", "more/a.yaml"])
def test_another_scenes_film_is_moved_aside_however_cheap(other):
    Path("more").mkdir()
    (first,) = cli_json("render", scene_file(), "-o", "e.png")
    cli("render", scene_file(other, seed=1), "-o", "e.jpg")
    assert Film.open("e.old1.film").digest == first["digest"]


@pytest.mark.parametrize("inside", ["thesis.docx", "0/thesis.docx", "0/0_0.jpg"])
def test_a_folder_where_a_pyramids_tiles_go_is_moved_aside(inside):
    Path("trip_files", inside).parent.mkdir(parents=True)
    Path("trip_files", inside).write_text("mine")
    film_of(np.ones((1, 4, 4))).develop("trip.dzi")
    assert Path("trip_files.old1", inside).read_text() == "mine"


def test_files_at_paths_that_no_one_named_are_moved_aside():
    Path("out").mkdir()
    theirs = ["a-1.png", "a.manifest.json", "a.contact.png", "a-1.preview.png"]
    for name in theirs:
        Path("out", name).write_text("mine")
    for _ in range(2):
        cli("render", scene_file(sweep={"seed": [1, 2]}))
        cli("develop", "out/a-1.film", "--preview")
    assert [path.read_text() for path in Path("out").glob("*.old*")] == ["mine"] * len(theirs)


def test_a_disk_that_fills_at_the_first_save_leaves_the_old_film():
    (first,) = cli_json("render", scene_file(), "-o", "a.film")
    process = spawn_on_a_full_disk("render", "a.yaml", "-o", "a.film", "--set", "seed=1")
    errors = process.communicate()[1]
    assert "Nothing was replaced" in errors and "checkpoint" not in errors
    assert vkbrot.info("a.film")["digest"] == first["digest"] and names_in() == ["a.film", "a.yaml"]


def test_a_link_is_written_through():
    Path("disk").mkdir()
    for name in "a.png", "a.film":
        Path(name).symlink_to(Path("disk", name))
    for seed in 1, 2:
        cli("render", scene_file(seed=seed), "-o", "a.png")
    assert names_in("disk") == ["a.film", "a.png"]
    for name in "a.png", "a.film":
        assert Path(name).is_symlink() and vkbrot.info(Path("disk", name))["scene"]["seed"] == 2


def test_the_next_run_clears_a_killed_runs_drafts_and_leaves_a_live_ones():
    film_of(np.ones((1, 4, 4)))
    script = "import os, vkbrot; os.replace = lambda *_: os.kill(os.getpid(), 9); "
    script += "vkbrot.Film.open('made.film').develop('a.tif')"
    spawn(command=[sys.executable, "-c", script]).communicate()
    assert len(list(Path().glob(".draft-*"))) == 2
    Path(".draft-chapter1").mkdir()
    with draft_beside(Path("b.png")) as live:
        live.touch()
        cli("develop", "made.film", "-o", "a.png")
        assert live.exists()
    assert names_in() == [".draft-chapter1", "a.png", "made.film"]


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


def test_merge_takes_a_lone_path_as_one_film():
    film = vkbrot.render(scene(), "a.film")
    assert vkbrot.merge("a.film", "m.film").digest == film.digest


def test_a_film_with_a_users_file_in_it_is_only_moved_aside():
    cli("render", scene_file(size=8), "-o", "a.film")
    Path("a.film/notes.txt").write_text("mine")
    cli("render", scene_file(size=8, seed=2), "-o", "a.film")
    assert Path("a.old1.film/notes.txt").read_text() == "mine"


def test_a_pyramid_whose_tiles_were_not_all_written_replaces_nothing(monkeypatch):
    film_of(np.ones((1, 8, 8))).develop("a.dzi")
    before, real = Path("a_files/0/0_0.jpg").read_bytes(), dzi.save_streamed

    def on_a_full_disk(*arguments):
        real(*arguments)
        next(Path().glob(".draft-*_files/0/0_0.jpg")).write_bytes(b"")

    monkeypatch.setattr(dzi, "save_streamed", on_a_full_disk)
    assert "disk full" in cli("develop", "made.film", "-o", "a.dzi", status=1).stderr
    assert Path("a_files/0/0_0.jpg").read_bytes() == before
