"""A batch that is left alone: its dry run, its bad scenes, its manifest, its log and its films."""

import hashlib
import json
import os
import re
import shutil
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from helpers import ROUND, cli, cli_json, command_with, names_in, scene, scene_file, spawn, wait_for
from PIL import Image

import vkbrot
from vkbrot.jobs.estimates import Estimator

TWO_FRAMES = {"frames": 2, "keys": [{"at": 1, "view": {"span": 3}}]}


def manifest(path="out/batch.manifest.json"):
    return {job["name"]: job for job in json.loads(Path(path).read_text())["jobs"]}


def traced(*arguments, **options):
    return [result["traced"] // ROUND for result in cli_json("render", *arguments, **options)]


@pytest.fixture
def night():
    Path("night").mkdir()
    for seed, name in enumerate(["ant.yaml", "bee.YML", "cat.yaml"]):
        scene_file(f"night/{name}", seed=seed)
    Path("night/notes.txt").write_text("not a scene")
    Path("night/.ant.yaml").write_text("an editor's: [")
    return "night"


def test_check_tells_every_fault_of_every_file_and_writes_nothing(night):
    Path("night/docs.yaml").write_text("sise: 3\nsed: 1\n---\nsize: 8\n---\nextends: nowhere\n")
    Path("night/syntax.yaml").write_text("size: [1,")
    scene_file("night/sweep.yaml", sweep={"dpi": [0, 300]})
    scene_file("night/twice.yaml", seed=7, output=["out/ant.png"])
    scene_file("night/wide.yaml", size="70000x2", output=["x.jpg", "y.jpg"])
    jobs = {job["name"]: job for job in cli_json("check", night, "gone.yaml", status=2)}
    bad = {name for name, job in jobs.items() if job["error"]}
    assert bad == {"docs-1", "docs-3", "syntax", "sweep-0", "ant", "twice", "wide", "gone"}
    assert jobs.keys() - bad == {"bee", "cat", "docs-2", "sweep-300"}
    assert "sise" in jobs["docs-1"]["error"] and "sed" in jobs["docs-1"]["error"]
    assert jobs["wide"]["error"].startswith("night/wide.yaml: ")
    assert "x.jpg" in jobs["wide"]["error"] and "y.jpg" in jobs["wide"]["error"]
    for name, job in jobs.items():
        assert job["pending"] == bool(job["estimated_seconds"]) == (name not in bad)
    assert "12 jobs: 4 to do, 0 done, 8 bad" in cli("check", night, "gone.yaml", status=2).stdout
    assert names_in() == ["night"]


def test_check_agrees_with_what_a_render_then_does():
    scene_file("still.yaml", output=["out/still.png", "out/still.npy", "out/still.dzi"])
    scene_file("timed.yaml", seed=1, samples=None, time="0.1s")
    scene_file("quiet.yaml", seed=2, samples=None, noise=0.2)
    scene_file("video.yaml", size=16, animate=TWO_FRAMES)
    scene_file("steady.yaml", size=4, animate=TWO_FRAMES, tone={"levels": "steady"})

    def pending(*changes):
        return {x["name"] for x in cli_json("check", ".", *changes) if x["pending"]}

    assert len(pending()) == 5
    cli("render", ".")
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("*.*")}
    assert not pending() and not any(traced("."))
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert len(pending("--set", "tone.gamma=2")) == 5
    next(Path("out/still_files").glob("*/*")).unlink()
    Path("out/video.mp4").unlink()
    assert pending() == {"still", "video"}
    assert not any(traced(".")) and not pending()


def test_check_finds_the_damage_that_a_render_would_refuse():
    cli("render", source := scene_file())
    Path("out/a.film/counts/c.0.0.0").write_bytes(b"damaged")
    assert "c.0.0.0" in cli("check", source, status=2).stderr


def test_an_estimate_follows_the_work_that_is_left_and_like_jobs_share_a_probe(monkeypatch):
    probes, real = [], Estimator._probe

    def probe(estimator, scene):
        """Of a slow device, where the time to prepare is small beside the time to trace."""
        probes.append(scene)
        return real(estimator, scene)._replace(samples_per_second=ROUND)

    monkeypatch.setattr(Estimator, "_probe", probe)
    many = 10**6 * ROUND
    scenes = [
        scene(samples=many),
        scene(samples=many, tone={"gamma": 2}),
        scene(samples=3 * many),
        scene(samples=4 * many, seed=1),
        scene(samples=None, time="1h", seed=2),
    ]
    jobs = vkbrot.check([each.named(f"job{n}") for n, each in enumerate(scenes)])
    first, retoned, extended, other, timed = (job["estimated_seconds"] for job in jobs)
    assert retoned < 1 and [extended, other] == pytest.approx([2 * first, 4 * first], rel=0.1)
    assert timed == pytest.approx(3600, rel=0.01) and len(probes) == 1
    assert jobs[1]["new_disk"] < jobs[0]["new_disk"]


def test_with_no_vulkan_check_still_validates(night):
    no_driver = os.environ | {"VK_ICD_FILENAMES": "none", "VK_DRIVER_FILES": "none"}
    process = spawn("check", night, scene_file(power=1), "--json", env=no_driver)
    *good, bad = map(json.loads, process.communicate()[0].splitlines())
    assert [(x["pending"], x["estimated_seconds"], x["error"]) for x in good] == [
        (True, None, None)
    ] * 3
    assert "power" in bad["error"] and process.returncode == 2


def test_jobs_that_the_disk_cannot_hold_are_the_faults(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 10**6}))
    large = scene_file("large.yaml", size=2000)
    assert "of disk" in cli("render", large, scene_file(), status=2).stderr
    assert traced(large, "a.yaml", "--keep-going", status=1) == [0, 4]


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


def test_extends_merges_a_list_in_order():
    Path("a.yaml").write_text("seed: 1\nview: {span: 2, rotate: 10}\noutput: a.png")
    Path("b.yaml").write_text("extends: a.yaml\nseed: 2\ntime: 5s")
    Path("c.yaml").write_text("view: {span: 1}\nsamples: 1e6")
    Path("d.yaml").write_text("extends: [grey, a.yaml, b.yaml, c.yaml]\nsize: 9")
    merged = vkbrot.Scene.load("d.yaml")
    assert (merged.seed, merged.view.span, merged.view.rotate) == (2, 1, 10)
    assert (len(merged.layers), merged.time, merged.output, merged.pixels) == (1, None, (), (9, 9))
    for level in range(15):
        Path(f"{level}.yaml").write_text(f"extends: [{f'{level + 1}.yaml, ' * 9}]")
    Path("15.yaml").write_text("seed: 1")
    assert "the limit" in cli("check", "0.yaml", status=2).stderr
    Path("e.yaml").write_text("extends: [a.yaml, e.yaml]")
    assert "circle" in cli("check", "e.yaml", status=2).stderr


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
    assert "holds no batch's manifest" in cli("verify", night, status=2).stderr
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


def test_another_tone_takes_the_counts_of_a_film_that_is_there():
    assert traced(source := scene_file()) == [4]
    assert traced(source, "--set", "tone.gamma=1.1", "-o", "out/b.png") == [0]
    assert Path("out/b.film/counts/c.0.0.0").samefile("out/a.film/counts/c.0.0.0")
    assert vkbrot.info("out/b.film")["scene"]["tone"]["gamma"] == 1.1
    Path("c.yaml").write_text("extends: out/a.film\nsweep: {tone.gamma: [1, 2]}")
    assert traced("c.yaml", "-o", "far/{tone.gamma}.png") == [0, 0]

    digest = vkbrot.info("out/a.film")["digest"]
    more = "--set", f"samples={6 * ROUND}"
    assert traced(source, *more, "-o", "out/b.png") == [2]
    assert vkbrot.info("out/a.film")["digest"] == digest
    assert traced(source, *more) == [0] and not list(Path("out").glob("*.old*"))
    assert vkbrot.info("out/a.film")["digest"] == vkbrot.render(scene(samples=6 * ROUND)).digest


def test_no_film_lends_rounds_that_were_not_asked_for_or_damaged_counts():
    assert traced(source := scene_file()) == [4]
    assert traced(source, "--set", f"samples={3 * ROUND}", "-o", "out/few.png") == [3]
    assert traced(source, "--set", "seed=1", "-o", "out/other.png") == [4]
    for shard in "12":
        assert traced(source, "--shard", f"{shard}/2", "-o", f"out/{shard}.film") == [2]
    Path("out/a.film/counts/c.0.0.0").write_bytes(b"damaged")
    assert traced(source, "-o", "out/b.png") == [1]
    cli("verify", "out/b.film", "--retrace")


def test_a_timed_scene_in_another_tone_is_not_traced_again():
    source = scene_file(samples=None, time="0.2s")
    assert traced(source) != [0] == traced(source, "--set", "tone.gamma=2", "-o", "out/b.png")


def test_dropped_films_leave_pictures_that_still_count_as_done():
    scene_file("looks.yaml", sweep={"tone.gamma": [1, 2]})
    scene_file("timed.yaml", seed=1, samples=None, time="0.05s")
    scene_file("named.yaml", seed=2, output=["out/named.png", "out/named.film"])
    assert traced(".", "--drop-films")[:3] == [4, 0, 4]
    assert [path.name for path in Path("out").glob("*.film")] == ["named.film"]
    assert not any(job["pending"] for job in cli_json("check", "."))
    assert not any(traced(".")) and len(list(Path("out").glob("*.film"))) == 1
    assert len(cli_json("verify", "out/batch.manifest.json")) == 5
    assert traced("timed.yaml", "--set", "time=1s") != [0]
    Path("out/looks-2.png").unlink()
    assert traced("looks.yaml") == [0, 4]
    shutil.rmtree("out/looks-2.film")  # Not dropped, but lost.
    assert traced("looks.yaml") == [0, 4]


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [("seed=1", True), ("samples=1", True), (f"samples={5 * ROUND}", False), ("dpi=72", False)],
)
def test_a_picture_is_kept_when_it_is_all_that_is_left_of_slow_work(change, is_kept, monkeypatch):
    monkeypatch.setattr("vkbrot.replacing.CHEAP_SECONDS", 0)
    cli("render", source := scene_file(), "--drop-films")
    cli("render", source, "--set", change)
    assert Path("out/a.old1.png").exists() == is_kept


def test_an_input_or_a_shard_is_never_dropped():
    cli("render", scene_file())
    cli("render", "out/a.film", "--drop-films")
    cli("render", "a.yaml", "--shard", "1/2", "-o", "part/a.png", "--drop-films")
    assert Path("out/a.film").is_dir() and Path("part/a.film").is_dir()


def test_a_log_has_the_time_on_each_line_and_a_quiet_one_only_what_is_wrong(night):
    Path("night/dog.yaml").write_text("sise: 1\nsed: 2")
    lines = cli("render", night, "-k", status=1).stderr.splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", line) for line in lines)
    assert any("cat is done" in line for line in lines)
    quiet = cli("render", night, "-k", "--quiet", status=1)
    assert not quiet.stdout and len(quiet.stderr.splitlines()) == 2
    assert len(cli_json("render", "night/ant.yaml", "-q")) == 1
    assert cli("render", "night/ant.yaml").stdout


@pytest.mark.parametrize("budget", [{"samples": 10**5 * ROUND}, {"samples": None, "time": "1h"}])
def test_a_log_tells_the_rate_and_the_time_left(budget):
    talkative = command_with("vkbrot.cli.console._LOG_EVERY_SECONDS", 0)
    process = spawn("render", scene_file(**budget), "--checkpoint", "0.1s", command=talkative)
    line = re.compile(r"Tracing: \d+% [\d.]+ \w samples/s \d:\d\d:\d\d left")
    wait_for(lambda: line.search(process.stderr.readline()), process)
    process.terminate()
    assert "is saved" in process.communicate()[1]
