import json
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from helpers import ROUND, cli, cli_json, scene, scene_file, spawn, wait_for
from PIL import Image

import vkbrot
from vkbrot.gpu.device import Device
from vkbrot.scene import animation


def test_a_batch_with_a_bad_scene_or_a_shared_path_is_refused_before_any_work():
    good = scene_file("good.yaml")
    assert "bad.yaml" in cli("render", good, scene_file("bad.yaml", power=1), status=2).stderr
    swept = scene_file(sweep={"seed": [1, 2]}, output="out/same.png")
    assert "written twice" in cli("render", good, swept, status=2).stderr
    other = scene_file(seed=1, output="out/good.tif")
    assert "good.film would be written twice" in cli("render", good, other, status=2).stderr
    assert not Path("out").exists()


def test_a_job_that_fails_stops_no_other_and_is_explained():
    Path("out/a-2.film").mkdir(parents=True)
    Path("out/a-2.film/zarr.json").write_text("{")
    results = cli_json("render", scene_file(sweep={"seed": [1, 2, 3]}), status=1)
    assert [bool(result["error"]) for result in results] == [False, True, False]
    jobs = json.loads(Path("out/a.manifest.json").read_text())["jobs"]
    assert "damaged" in jobs[1]["error"] and jobs[2]["scene"]["seed"] == 3
    assert jobs[2]["digest"] == vkbrot.info("out/a-3.png")["digest"]
    sheet = np.asarray(Image.open("out/a.contact.png"))
    assert sheet[:256, :256].max() > 200 and sheet[:256, 256:].max() < 50


def test_jobs_that_differ_in_tone_share_a_trace_and_finished_jobs_are_skipped():
    source = scene_file(sweep={"tone.gamma": [1, 2]})
    assert [result["traced"] for result in cli_json("render", source)] == [4 * ROUND, 0]
    assert vkbrot.info("out/a-2.film")["scene"]["tone"]["gamma"] == 2
    written = Path("out/a-1.png").stat().st_mtime_ns
    Path("out/a-2.png").unlink()
    assert "from its film" in cli("render", source).stdout
    assert Path("out/a-1.png").stat().st_mtime_ns == written and Path("out/a-2.png").exists()
    cli("render", source, "-o", "out/a-{tone.gamma}.png", "--set", "output.depth=8")
    assert Path("out/a-1.png").stat().st_mtime_ns != written


def test_a_killed_batch_does_only_what_is_missing():
    source = scene_file(sweep={"seed": list(range(12))})
    process = spawn("render", source)
    wait_for(Path("out/a-1.png").exists, process)
    process.kill()
    process.communicate()
    results = cli_json("render", source)
    assert results[1]["traced"] == 0 < results[-1]["traced"]
    unbroken = cli_json("render", source, "-o", "other/{seed}.film")
    assert [x["digest"] for x in results] == [x["digest"] for x in unbroken]


def test_a_batch_opens_one_device_and_leaks_nothing(monkeypatch):
    opened, live, real = [], [], Device.__init__
    monkeypatch.setattr(Device, "__init__", lambda self, x: (opened.append(self), real(self, x))[1])
    scenes = [scene(seed=n, samples=1).named(f"job{n}") for n in range(6)]
    vkbrot.run(
        scenes, progress=lambda stage, *_: stage == "Saving" and live.append(opened[0].live_objects)
    )
    assert len(opened) == 1 and len(set(live)) == 1 and opened[0].live_objects == 0


ZOOM = {"frames": 9, "fps": 9, "keys": [{"at": 1, "view": {"span": 0.8, "center": [-1, 0]}}]}


def test_a_zoom_has_an_even_pace_and_one_point_stays_still():
    moving = scene(animate=ZOOM)
    views = [frame.view for frame in animation.frames(moving, moving.animate)]
    assert [view.span for view in views] == pytest.approx(np.geomspace(3.2, 0.8, 9))
    assert [(-1.2 - view.center[0]) / view.span for view in views] == pytest.approx([-0.25] * 9)


def test_an_animation_becomes_frames_and_a_video_and_resumes_at_the_missing_frames():
    source = scene_file(animate=ZOOM, output=["a.mp4", "frames/{frame}.jpg"])
    (first,) = cli_json("render", source)
    assert first["outputs"][:2] == ["a.mp4", "frames/0000.jpg"] and first["traced"] == 9 * 4 * ROUND
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4") == (9, 1.0)
    assert not list(Path("a.frames").glob("*.film"))
    Path("frames/0004.jpg").unlink()
    assert cli_json("render", source)[0]["traced"] == 4 * ROUND


def test_exposure_does_not_flicker():
    turn = {"frames": 12, "keys": [{"at": 1, "view": {"projection": {"zr_cr": 6}, "span": 3}}]}
    cli("render", scene_file(size=200, animate=turn, output="f.png"))
    means = [np.asarray(Image.open(path)).mean() for path in sorted(Path().glob("f-*.png"))]
    assert len(means) == 12 and np.abs(np.diff(means, 2)).max() < 0.02 * np.mean(means)


def test_frames_that_differ_in_tone_alone_share_a_trace():
    fade = {"frames": 3, "keys": [{"at": 1, "tone": {"exposure": -4}}]}
    assert cli_json("render", scene_file(animate=fade, output="f.png"))[0]["traced"] == 4 * ROUND
    assert vkbrot.info("f-0001.png")["scene"]["tone"]["exposure"] == -2
