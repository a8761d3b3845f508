"""Nothing of the user's is lost when a job writes its files."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from editing import flip_a_byte
from helpers import (
    ROUND,
    cli,
    cli_json,
    film_of,
    names_in,
    scene_file,
    spawn,
    spawn_on_a_full_disk,
)
from nights import TWO_FRAMES
from PIL import Image

import vkbrot
from vkbrot import Film
from vkbrot.develop.formats import dzi
from vkbrot.drafts import draft_beside


def test_a_cheap_film_of_the_same_scene_is_replaced_and_a_slow_one_is_moved_aside(slow_device):
    slow_device.seconds_per_round = 2
    source = scene_file()
    cli("render", source)
    slow_device.seconds_per_round = 3
    assert "replaced" in cli("render", source, "--set", "seed=1").stderr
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


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [("seed=1", True), ("samples=1", True), (f"samples={5 * ROUND}", False), ("dpi=72", False)],
)
def test_a_picture_is_kept_when_it_is_all_that_is_left_of_slow_work(change, is_kept, slow_device):
    cli("render", source := scene_file(), "--drop-films")
    cli("render", source, "--set", change)
    assert Path("out/a.old1.png").exists() == is_kept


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


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg", "a.exr", "a.npy"])
def test_a_disk_that_fills_leaves_the_old_picture_and_no_draft(name):
    cli("render", scene_file(), "-o", name)
    before = Path(name).read_bytes()
    process = spawn_on_a_full_disk("develop", "a.film", "-o", name, "--set", "tone.gamma=2")
    errors = process.communicate()[1]
    assert errors.split()[1].startswith(name) and "None" not in errors and process.returncode == 1
    assert "File too large" in errors or "Is the disk full?" in errors
    assert Path(name).read_bytes() == before and not list(Path().glob(".draft*"))


@pytest.mark.parametrize("force", [[], ["--force"]], ids=["plain", "forced"])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_a_named_output_that_an_editor_has_saved_is_moved_aside(name, force, slow_device):
    command = "render", scene_file(output={"path": name, "depth": 8})
    cli(*command)
    Image.fromarray(np.asarray(Image.open(name))[::-1]).save(name)
    retouched = Path(name).read_bytes()
    assert "a.old1" in cli(*command, *force).stderr
    assert Path(name.replace(".", ".old1.")).read_bytes() == retouched
    cli("verify", name)


def test_a_picture_is_kept_though_another_film_has_come_to_lie_where_its_own_was(slow_device):
    (slow,) = cli_json("render", scene_file(), "-o", "p.tif", "--drop-films")
    cli("render", scene_file(seed=1, samples=1), "-o", "p.jpg")
    cli("render", scene_file(seed=2, samples=1), "-o", "p.tif")
    assert vkbrot.info("p.old1.tif")["digest"] == slow["digest"]


@pytest.mark.parametrize(("jobs", "are_kept"), [(2, False), (3, True)])
def test_the_ten_seconds_are_counted_over_the_whole_command(jobs, are_kept, slow_device):
    for escape in 50, 60:
        layers, seeds = [{"escape": escape}], {"seed": list(range(jobs))}
        cli("render", scene_file(samples=ROUND, layers=layers, sweep=seeds))
    assert len(list(Path("out").glob("*.old1.film"))) == (jobs if are_kept else 0)
    assert not list(Path("out").glob("*.old1.png"))  # Their films are still there, or were quick.


def test_an_empty_file_is_overwritten(slow_device):
    Path("a.png").touch()
    Path("a.film").touch()
    cli("render", scene_file(), "-o", "a.png")
    assert names_in() == ["a.film", "a.png", "a.yaml"] and Path("a.png").stat().st_size


@pytest.mark.parametrize("name", ["a.npy", "a.dzi", "a.mp4"])
def test_a_file_that_cannot_be_vouched_for_is_made_again_and_kept_if_it_differs(name, slow_device):
    source = scene_file(output=name, **{"animate": TWO_FRAMES} if "mp4" in name else {})
    command = "render", source, scene_file("b.yaml", seed=1, output="b.png")
    cli(*command)
    shutil.rmtree(".cache/vkbrot/stamps")  # As on another machine.
    assert cli_json("check", source)[0]["pending"]
    cli(*command)
    assert not list(Path().glob("*.old*")) and not cli_json("check", source)[0]["pending"]

    damaged = next(Path("a_files").glob("*/*")) if "dzi" in name else Path(name)
    whole = damaged.read_bytes()
    flip_a_byte(damaged)
    cli("verify", ".", status=1)
    cli(*command)
    assert damaged.read_bytes() == whole and Path(name.replace(".", ".old1.")).exists()
    cli("verify", ".")


@pytest.mark.parametrize("command", ["develop part/a.film", "render a.yaml --shard 1/4"])
def test_a_picture_of_a_part_of_the_rounds_does_not_cost_the_only_whole_one(command, slow_device):
    (whole,) = cli_json("render", scene_file(), "-o", "a.png", "--drop-films")
    Path(".a.film.dropped").unlink()
    cli("render", "a.yaml", "--shard", "1/4", "-o", "part/a.film")
    cli(*command.split(), "-o", "a.png")
    assert vkbrot.info("a.old1.png")["digest"] == whole["digest"]


def test_a_damaged_film_does_not_make_its_picture_quick_to_replace(slow_device):
    (slow,) = cli_json("render", scene_file(), "-o", "a.png")
    Path("a.film/counts/c.0.0.0").unlink()
    cli("render", scene_file(seed=1), "-o", "a.png")
    assert vkbrot.info("a.old1.png")["digest"] == slow["digest"]


def test_slow_previews_are_replaced_but_a_film_that_only_has_the_name_of_one_is_not(slow_device):
    slow_device.seconds_per_round = 20
    cli("render", scene_file(), "-o", "a.preview.png")
    for seed in 1, 2:
        cli("render", scene_file(seed=seed), "-o", "a.png", "--preview")
        cli("render", scene_file("v.yaml", size=8, seed=seed, animate=TWO_FRAMES), "--preview")
    assert [x.name for x in Path().rglob("*.old*")] == ["a.preview.old1.film"]
