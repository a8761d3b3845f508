"""A batch's manifest, over many runs."""

import hashlib
import json
import socket
from datetime import datetime
from pathlib import Path

import numpy as np
from helpers import (
    cli,
    cli_json,
    scene,
    scene_file,
    spawn,
    wait_for,
)
from nights import manifest, traced
from PIL import Image

import vkbrot


def test_keep_going_renders_the_good_scenes_and_a_mended_one_joins_the_manifest(night):
    Path("night/dog.yaml").write_text("size: [")
    assert "dog.yaml" in cli("render", night, status=2).stderr and not Path("out").exists()
    assert "dog.yaml" in cli("render", night, "--keep-going", status=1).stdout
    assert [bool(job["error"]) for job in manifest().values()] == [False, False, False, True]
    assert "dog failed" in cli("verify", "out/batch.manifest.json", status=1).stderr
    cli("render", scene_file("night/dog.yaml", seed=9))
    assert len(cli_json("verify", "out/batch.manifest.json")) == 8 and len(manifest()) == 4
    assert "no .yaml" in cli("render", "out", status=2).stderr
    assert traced("gone.yaml", "-k", status=1) == [0]


def test_the_manifest_is_written_as_jobs_end_and_outlasts_partial_runs(night):
    seen = []
    vkbrot.run(night, on_result=lambda result: seen.append(result.name in manifest()))
    first, sheet = manifest(), np.asarray(Image.open("out/batch.contact.png"))
    assert seen == [True] * 3 and list(first) == ["ant", "bee", "cat"]
    ant = first["ant"]
    assert ant["sha256"] == {
        "ant.png": hashlib.sha256(Path("out/ant.png").read_bytes()).hexdigest()
    }
    assert (ant["source"], ant["version"]) == ("night/ant.yaml", vkbrot.__version__)
    assert ant["driver"] in {device["driver"] for device in vkbrot.devices()}
    assert datetime.fromisoformat(ant["time"]).tzinfo and ant["device"] and ant["tuning"]
    assert ant["wall_seconds"] > ant["seconds"] > 0 and ant["host"] == socket.gethostname()

    cli("render", "night/cat.yaml", "night/bee.YML")
    cli("render", "night/ant.yaml", "--preview")
    assert manifest() == first
    cli("render", "night/bee.YML", "--set", "tone.exposure=2")
    after = manifest()
    assert after["bee"]["sha256"] != first["bee"]["sha256"] and list(after) == list(first)
    assert after["bee"]["device"] == ant["device"] and after["cat"] == first["cat"]
    changed = (np.asarray(Image.open("out/batch.contact.png")) != sheet).any(axis=2)
    assert changed[:256, 256:].any() and not changed[:, :256].any()


def test_the_manifest_forgets_what_was_mended_removed_or_overwritten(night):
    Path("night/bad.yaml").write_text("sise: 1")
    scene_file("night/sweep.yaml", sweep={"tone.gamma": [1, "x"]})
    scene_file("night/old.yaml", seed=5, output="out/named.png")
    cli("render", night, "-k", status=1)
    cli("render", "night/ant.yaml", "night/cat.yaml")
    assert {"bad", "sweep-x", "old"} < manifest().keys()
    Path("night/bad.yaml").unlink()
    Path("night/old.yaml").unlink()
    scene_file("night/sweep.yaml", sweep={"tone.gamma": [1, 2]})
    scene_file("night/new.yaml", seed=5, tone={"gamma": 2}, output="out/named.png")
    cli("render", night)
    assert sorted(manifest()) == ["ant", "bee", "cat", "new", "sweep-1", "sweep-2"]
    cli("verify", "out", "--scene", night)


def test_the_morning_after_tells_each_bad_scene_and_each_job_that_is_missing(night):
    Path("night/bad.yaml").write_text("sise: 1")
    cli("render", night, "-k", status=1)
    Path("night/worse.yaml").write_text("sed: 1")
    scene_file("night/dog.yaml")
    verdicts = cli_json("verify", "out", "--scene", night, status=1)
    bad, worse, dog = (verdict["error"] for verdict in verdicts if not verdict["ok"])
    assert "sise" in bad and "sed" in worse and "dog.yaml is not in the manifest" in dog
    assert len(verdicts) == 9
    assert "holds no manifest" in cli("verify", night, status=2).stderr
    cli("verify", "out/ant.png", "--scene", "night/bad.yaml", status=2)


def test_the_manifest_of_a_killed_batch_keeps_its_finished_jobs():
    process = spawn("render", scene_file(sweep={"seed": list(range(12))}))
    wait_for(Path("out/a.manifest.json").exists, process)
    process.kill()
    process.communicate()
    before = manifest("out/a.manifest.json")
    cli("render", "a.yaml")
    after = manifest("out/a.manifest.json")
    assert 0 < len(before) < len(after) == 12 and all(after[x] == before[x] for x in before)
    cli("verify", "out/a.manifest.json")


def test_two_runs_at_once_and_the_first_release_share_a_manifest(night):
    Path("out").mkdir()
    old = [{"name": name, "digest": "0", "error": None, "outputs": []} for name in ("ant", "old")]
    Path("out/batch.manifest.json").write_text(json.dumps({"jobs": old}))
    others = [[scene(seed=n).named(f"other{n}") for n in (8, 9)]]
    vkbrot.run(night, on_result=lambda _: others and vkbrot.run(others.pop()))
    jobs = json.loads(Path("out/batch.manifest.json").read_text())["jobs"]
    assert sorted(job["name"] for job in jobs) == ["ant", "bee", "cat", "old", "other8", "other9"]


def test_the_batch_of_a_folder_keeps_its_manifest_when_a_scene_is_added(slow_device):
    Path("night").mkdir()
    for seed, name in enumerate(["moth-red", "moth-blue", "lotus"]):
        scene_file(f"night/{name}.yaml", seed=seed)
        if seed:
            cli("render", "night")
    (path,) = Path("out").glob("*.manifest.json")
    assert path.name == "moth.manifest.json" and len(manifest(path)) == 3
