"""An animation's frames and videos."""

import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from editing import flip_a_byte, paint_red
from helpers import (
    ROUND,
    cli,
    cli_json,
    names_in,
    scene,
    scene_file,
)
from nights import TWO_FRAMES
from PIL import Image

import vkbrot
from vkbrot.scene.animation import Timeline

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


@pytest.mark.parametrize(("key", "draft", "final"), [("time", "1s", "5s"), ("noise", 0.2, 0.05)])
def test_a_raised_budget_traces_the_frames_again_and_a_lowered_one_does_not(
    key, draft, final, request
):
    if key == "time":
        request.getfixturevalue("slow_device").seconds_per_round = 0.01

    def traced(value):
        source = scene_file(animate=TWO_FRAMES, output="f.png", samples=None, **{key: value})
        return cli_json("render", source)[0]["traced"]

    first = traced(draft)
    assert traced(draft) == 0 and traced(final) > first > 0 and traced(draft) == 0


def test_a_second_render_of_one_animation_is_refused():
    refusals = []

    def progress(stage, done, total):
        if stage == "Frames" and not refusals:
            with pytest.raises(vkbrot.VkbrotError, match="Another run is writing") as refusal:
                vkbrot.run(scene(animate=TWO_FRAMES, output=["other.png", "f.png"], seed=1))
            refusals.append(refusal)

    vkbrot.run(scene(animate=TWO_FRAMES, output="f.png"), progress=progress)
    assert refusals and vkbrot.info("f-0001.png")["scene"]["seed"] == 0


def test_frames_past_a_lowered_number_go_and_other_files_stay():
    cli("render", scene_file(animate=TWO_FRAMES | {"frames": 4}, output="f/{frame}.png"))
    Path("f/0009.png").write_text("mine")
    cli("render", scene_file(), "-o", "f/2024.png")
    cli("render", scene_file(animate=TWO_FRAMES, output="f/{frame}.png"))
    assert names_in("f") == ["0000.png", "0001.png", "0009.png", "2024.film", "2024.png"]


def test_another_animations_frames_stay_though_their_names_fit_the_pattern():
    cli("render", scene_file("b.yaml", size=8, animate=TWO_FRAMES, output="f/shot2{frame}.png"))
    cli("render", scene_file(size=8, animate=TWO_FRAMES, output="f/shot{frame}.png"))
    assert len(names_in("f")) == 4


def test_slow_frames_keep_their_films_so_their_pictures_are_quick_to_replace(slow_device):
    cli("render", scene_file(animate=TWO_FRAMES | {"frames": 3}, output="f.png"))
    (again,) = cli_json("render", scene_file(animate=TWO_FRAMES, output="f.png", tone={"gamma": 2}))
    assert again["traced"] == 0 and len(list(Path("f.frames").glob("*.film"))) == 3
    assert names_in() == ["a.yaml", "f-0000.png", "f-0001.png", "f.frames"]


@pytest.mark.parametrize(("frames", "are_kept"), [(16, True), (8, False)])
def test_fewer_frames_delete_the_others_only_if_all_were_quick(frames, are_kept, slow_device):
    slow_device.seconds_per_round = 0.25
    animate = TWO_FRAMES | {"frames": frames}
    source = scene_file(size=16, samples=None, time="1s", animate=animate, output="a.mp4")
    cli("render", source)
    message = cli("render", source, "--set", "animate.frames=2").stderr
    assert names_in("a.frames") == ["0000.png", "0001.png"]
    assert ("a.old1.frames" in message) == Path("a.old1.frames").exists() == are_kept
    assert not are_kept or len(names_in("a.old1.frames")) == frames - 1  # The first is the same.


@pytest.mark.parametrize("flag", ["--quiet", "--force", "--set=tone.gamma=2"])
@pytest.mark.parametrize("change", [flip_a_byte, paint_red])
def test_a_damaged_or_retouched_frame_is_kept_and_made_again(change, flag, slow_device):
    cli("render", source := scene_file(animate=TWO_FRAMES, output="a.mp4"))
    video = Path("a.mp4").read_bytes()
    change("a.frames/0001.png")
    changed = Path("a.frames/0001.png").read_bytes()
    cli("render", source, flag)
    assert Path("a.old1.frames/0001.png").read_bytes() == changed
    assert (Path("a.mp4").read_bytes() == video) == ("gamma" not in flag)
    cli("verify", "a.frames/0001.png")


def during_the_frames(act):
    """A progress that acts once the first frame is made."""
    left = [act]
    return lambda stage, done, total: stage == "Frames" and left and left.pop()()


def test_a_file_that_takes_a_surplus_frames_place_during_a_render_stays(slow_device):
    slow_device.seconds_per_round = 0.01
    vkbrot.run(scene(animate=TWO_FRAMES | {"frames": 3}, output="f.png"))
    progress = during_the_frames(lambda: Path("f-0002.png").write_text("mine"))
    vkbrot.run(scene(animate=TWO_FRAMES, output="f.png"), progress=progress)
    assert Path("f-0002.png").read_text() == "mine"


def test_no_video_is_made_of_a_frame_that_is_changed_during_the_render(slow_device):
    progress = during_the_frames(lambda: paint_red("a.frames/0000.png"))
    with pytest.raises(vkbrot.VkbrotError, match=r"0000\.png was changed"):
        vkbrot.run(scene(animate=TWO_FRAMES, output="a.mp4"), progress=progress)
    assert not Path("a.mp4").exists()


def test_two_videos_that_share_their_frames_are_not_rendered_at_once(slow_device):
    progress = during_the_frames(lambda: vkbrot.run(scene(animate=TWO_FRAMES, output="a.webm")))
    with pytest.raises(vkbrot.VkbrotError, match="Another run is writing"):
        vkbrot.run(scene(animate=TWO_FRAMES, output="a.mp4"), progress=progress)
