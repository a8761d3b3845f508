import json
import subprocess
from pathlib import Path
from threading import Event

import imageio_ffmpeg
import numpy as np
import pytest
from helpers import ROUND, cli, cli_json, names_in, scene, scene_file, spawn, wait_for
from PIL import Image

import vkbrot
from vkbrot.gpu.device import Device
from vkbrot.scene.animation import Timeline
from vkbrot.trace.samples import Samples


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
    assert "had its counts" in cli("render", source).stdout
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


def test_a_batch_opens_one_device_classifies_once_and_leaks_nothing(monkeypatch):
    made = {Device: [], Samples: []}
    for kind, instances in made.items():

        def note(self, *arguments, instances=instances, real=kind.__init__):
            instances.append(self)
            real(self, *arguments)

        monkeypatch.setattr(kind, "__init__", note)
    vkbrot.run([scene(seed=n, samples=1).named(f"job{n}") for n in range(6)])
    assert len(made[Device]) == len(made[Samples]) == 1 and made[Device][0].live_objects == 0


@pytest.mark.parametrize("stage", ["Saving", "Developing"])
def test_a_job_is_traced_while_another_is_saved_or_developed(stage):
    """Either may get the device first. The other then waits, or a GPU would finish it too soon."""
    held, went_on, totals = Event(), Event(), []
    scenes = [scene(seed=n, samples=n * ROUND).named(f"job{n}") for n in (4, 5)]

    def progress(name, done, total):
        if name == stage:
            held.set()
            assert went_on.wait(60)
        elif name == "Tracing" and done:
            totals.append(total)
            if total != totals[0] and held.wait(60):
                went_on.set()

    assert [result.error for result in vkbrot.run(scenes, progress=progress)] == [None, None]
    assert went_on.is_set()


def test_a_checkpoint_is_saved_while_the_next_rounds_are_traced():
    saving, went_on = Event(), Event()

    def progress(name, done, total):
        if name == "Saving" and not saving.is_set():
            saving.set()
            assert went_on.wait(60)
        elif name == "Tracing" and done > ROUND and saving.wait(60):
            went_on.set()

    film = vkbrot.render(scene(), checkpoint="1ms", progress=progress)
    assert film.digest == vkbrot.render(scene()).digest


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"a/p.yaml": "", "b/p.yaml": ""}, "by a/p.yaml and by b/p.yaml, which have one name"),
        ({"p.yaml": "sweep: {seed: [1, 2]}\noutput: a.png"}, "Put {name} in the path."),
    ],
)
def test_jobs_that_would_write_one_file_are_told_apart(files, advice):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    assert advice in cli("check", *files, status=2).stderr


ZOOM = {"frames": 9, "fps": 9, "keys": [{"at": 1, "view": {"span": 0.8, "center": [-1, 0]}}]}


def test_a_zoom_has_an_even_pace_and_one_point_stays_still():
    views = [Timeline(scene(animate=ZOOM)).frame(number).view for number in range(9)]
    assert [view.span for view in views] == pytest.approx(np.geomspace(3.2, 0.8, 9))
    assert [(-1.2 - view.center[0]) / view.span for view in views] == pytest.approx([-0.25] * 9)


def test_an_animation_becomes_frames_and_a_video_and_resumes_at_the_missing_frames():
    source = scene_file(animate=ZOOM, output=["a.mp4", "frames/{frame}.jpg"])
    (first,) = cli_json("render", source)
    assert first["outputs"][:2] == ["a.mp4", "frames/0000.jpg"] and first["traced"] == 9 * 4 * ROUND
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4") == (9, 1.0)
    told = subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-i", "a.mp4"], capture_output=True)
    assert b"bt709/bt709/iec61966-2-1" in told.stderr
    assert "it is 102x64" in cli("check", source).stderr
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


TWO = {"frames": 2, "keys": [{"at": 1, "view": {"span": 3}}]}


@pytest.mark.parametrize(("key", "draft", "final"), [("time", "0.05s", "1s"), ("noise", 0.2, 0.02)])
def test_a_raised_budget_traces_the_frames_again_and_a_lowered_one_does_not(key, draft, final):
    def traced(value):
        source = scene_file(animate=TWO, output="f.png", samples=None, **{key: value})
        return cli_json("render", source)[0]["traced"]

    first = traced(draft)
    assert traced(draft) == 0 and traced(final) > first > 0 and traced(draft) == 0


def test_a_second_render_of_one_animation_is_refused():
    refusals = []

    def progress(stage, done, total):
        if stage == "Frames" and not refusals:
            with pytest.raises(vkbrot.VkbrotError, match="Another run is writing") as refusal:
                vkbrot.run(scene(animate=TWO, output=["other.png", "f.png"], seed=1))
            refusals.append(refusal)

    vkbrot.run(scene(animate=TWO, output="f.png"), progress=progress)
    assert refusals and vkbrot.info("f-0001.png")["scene"]["seed"] == 0


def test_frames_past_a_lowered_number_go_and_other_files_stay():
    cli("render", scene_file(animate=TWO | {"frames": 4}, output="f/{frame}.png"))
    Path("f/0009.png").write_text("mine")
    cli("render", scene_file(), "-o", "f/2024.png")
    cli("render", scene_file(animate=TWO, output="f/{frame}.png"))
    assert names_in("f") == ["0000.png", "0001.png", "0009.png", "2024.film", "2024.png"]


def test_another_animations_frames_stay_though_their_names_fit_the_pattern():
    cli("render", scene_file("b.yaml", size=8, animate=TWO, output="f/shot2{frame}.png"))
    cli("render", scene_file(size=8, animate=TWO, output="f/shot{frame}.png"))
    assert len(names_in("f")) == 4


def test_slow_frames_keep_their_films_so_their_pictures_are_quick_to_replace(monkeypatch):
    monkeypatch.setattr("vkbrot.replacing.CHEAP_SECONDS", 0)
    cli("render", scene_file(animate=TWO | {"frames": 3}, output="f.png"))
    (again,) = cli_json("render", scene_file(animate=TWO, output="f.png", tone={"gamma": 2}))
    assert again["traced"] == 0 and len(list(Path("f.frames").glob("*.film"))) == 3
    assert names_in() == ["a.yaml", "f-0000.png", "f-0001.png", "f.frames"]


def test_check_tells_the_samples_of_a_frame_and_builds_few_of_a_long_animation(monkeypatch):
    built, real = [], Timeline.frame
    monkeypatch.setattr(Timeline, "frame", lambda *x: built.append(x) or real(*x))
    told = cli(
        "check", scene_file(size=8, animate=TWO | {"frames": 100_000}, output="f.png")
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
