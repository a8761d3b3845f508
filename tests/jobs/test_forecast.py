"""`vkbrot check`: what it says of each job, with nothing written."""

import json
import os
from pathlib import Path

import pytest
from helpers import (
    ROUND,
    cli,
    cli_json,
    names_in,
    scene,
    scene_file,
    spawn,
)
from nights import TWO_FRAMES, traced

import vkbrot
from vkbrot.jobs.estimates import Estimator
from vkbrot.jobs.runner import Runner
from vkbrot.scene.animation import Timeline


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
    written = {x: x.stat().st_mtime_ns for x in Path("out").rglob("*") if x.is_file()}
    assert not pending() and not any(traced("."))
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert len(pending("--set", "tone.gamma=2")) == 5
    next(Path("out/still_files").glob("*/*")).unlink()
    Path("out/video.mp4").unlink()
    assert pending() == {"still", "video"}
    assert not any(traced(".")) and not pending()


@pytest.mark.parametrize("name", ["counts/c.0.0.0", "overview/c.0.0.0", "counts/zarr.json"])
def test_check_finds_the_damage_that_a_render_would_refuse(name, slow_device):
    cli("render", source := scene_file())
    Path("out/a.film", name).unlink()
    assert all(name in cli(x, source, status=2).stderr for x in ("check", "render"))


def test_an_estimate_follows_the_work_that_is_left_and_like_jobs_share_a_trial(monkeypatch):
    trials, real = [], Estimator._measure

    def measure(estimator, scene):
        """Of a slow device, where the time to prepare is small beside the time to trace."""
        trials.append(scene)
        return real(estimator, scene)._replace(samples_per_second=ROUND)

    monkeypatch.setattr(Estimator, "_measure", measure)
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
    assert timed == pytest.approx(3600, rel=0.01) and len(trials) == 1
    assert jobs[1]["new_disk"] < jobs[0]["new_disk"]


@pytest.mark.parametrize(
    ("keys", "view"),
    [
        ({"tone": {"levels": "steady"}}, {"rotate": 10}),
        ({"view": {"center": [-1.2, 0.706], "span": 0.3}}, {"span": 0.2}),
    ],
    ids=["levels", "grain"],
)
def test_an_animations_estimate_prices_each_film_that_its_render_traces(monkeypatch, keys, view):
    """With a price of 1000 s for each trace, the estimate counts them."""
    monkeypatch.setattr(Estimator, "tracing_seconds", lambda *_: 1000.0)
    films, real = set(), Runner.make
    monkeypatch.setattr(
        Runner, "make", lambda x, jobs: films.update(job.film for job in jobs) or real(x, jobs)
    )
    path = scene_file(size=4, animate={"frames": 2, "keys": [{"at": 1, "view": view}]}, **keys)
    (priced,) = vkbrot.check(path)
    vkbrot.run(path)
    assert priced["estimated_seconds"] // 1000 == len(films) > 2


def test_with_no_vulkan_check_still_validates(night):
    no_driver = os.environ | {"VK_ICD_FILENAMES": "none", "VK_DRIVER_FILES": "none"}
    process = spawn("check", night, scene_file(power=1), "--json", env=no_driver)
    *good, bad = map(json.loads, process.communicate()[0].splitlines())
    assert [(x["pending"], x["estimated_seconds"], x["error"]) for x in good] == [
        (True, None, None)
    ] * 3
    assert "power" in bad["error"] and process.returncode == 2


def test_check_tells_the_samples_of_a_frame_and_builds_few_of_a_long_animation(monkeypatch):
    built, real = [], Timeline.frame
    monkeypatch.setattr(Timeline, "frame", lambda *x: built.append(x) or real(*x))
    told = cli(
        "check", scene_file(size=8, animate=TWO_FRAMES | {"frames": 100_000}, output="f.png")
    ).stdout
    assert "100000 frames" in told and "samples a frame" in told and len(built) < 300
    dip = [
        {"at": 0.3336, "view": {"span": 1}},
        {"at": 0.3337, "view": {"span": 1e-20}},
        {"at": 0.3338, "view": {"span": 1}},
    ]
    assert (
        "double precision"
        in cli("check", scene_file(animate={"frames": 100_000, "keys": dip}), status=2).stderr
    )
