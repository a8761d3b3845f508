"""Each video format, as ffmpeg describes and decodes it."""

import subprocess
from pathlib import Path

import numpy as np
import png
import pytest
from helpers import cli, names_in, scene_file
from imageio_ffmpeg import get_ffmpeg_exe
from PIL import Image

from vkbrot.develop.formats import video
from vkbrot.errors import VkbrotError
from vkbrot.progress import silent
from vkbrot.replacing import Replacer
from vkbrot.scene.output import Output

SPIN = {"frames": 3, "loop": True, "values": {"view.rotate": "360*t"}}


def decoded(path, width, height):
    """Gives ffmpeg's description, and the frames as RGBA from 0 to 255."""
    to_floats = "scale=flags=accurate_rnd+full_chroma_int,format=gbrapf32le"
    options = "-vf", to_floats, "-fps_mode", "passthrough", "-f", "rawvideo", "-"
    run = subprocess.run([get_ffmpeg_exe(), "-i", path, *options], capture_output=True, check=True)
    planes = np.frombuffer(run.stdout, "<f4").reshape(-1, 4, height, width)
    return run.stderr.decode(), 255 * planes.transpose(0, 2, 3, 1)[..., [2, 0, 1, 3]]


@pytest.mark.parametrize(
    ("name", "depth", "words"),
    [
        ("a.mp4", 10, ["hevc (Main 10) (hvc1", "yuv420p10le(tv, bt709"]),
        ("a.webm", None, ["vp9 (Profile 2)", "yuv420p10le(tv, bt709"]),
        ("a.mov", None, ["prores (HQ)", "yuv422p10le(tv, bt709"]),
    ],
)
def test_a_dark_gradient_has_no_bands_in_ten_bits(name, depth, words):
    ramp = np.tile(np.linspace(4, 10, 256)[:, None], (64, 1, 3))  # Six steps in 8 bits.
    png.from_array((ramp * 257).round().astype("u2").reshape(64, -1), "RGB;16").save("f.png")
    video.write(Output(path=Path(name), depth=depth), [Path("f.png")] * 3, 24, Replacer(), silent)
    told, frames = decoded(name, 256, 64)
    assert len(frames) == 3 and all(word in told for word in [*words, "24 fps"])
    assert np.abs(frames[..., :3] - ramp).max() < 0.5
    assert np.abs(np.diff(frames[0, 32, :, 1])).max() < 0.6


def test_each_format_shows_the_frames_and_a_gif_loops():
    names = "a.mp4", "a.webm", "a.mov", "a.gif"
    cli("render", scene_file(animate=SPIN, output=list(names), tone={"saturation": 0.3}))
    frames = np.array([decoded(f"a.frames/000{n}.png", 101, 63)[1][0] for n in range(3)])
    assert png.Reader("a.frames/0000.png").read()[3]["bitdepth"] == 16
    for name in names:
        shown = decoded(name, *((101, 63) if name == "a.gif" else (102, 64)))[1][:, :63, :101]
        assert np.abs(shown - frames).mean() < 2.5 < np.abs(shown[::-1] - frames).mean()
    assert Image.open("a.gif").info["loop"] == 0


def test_a_transparent_ground_goes_into_a_mov_and_is_refused_elsewhere():
    source = scene_file(animate=SPIN, tone={"paper": "transparent"})
    assert "Write a .mov" in cli("render", source, "-o", "a.gif", status=2).stderr
    cli("render", source, "-o", "a.mov")
    told, frames = decoded("a.mov", 102, 64)
    alpha = decoded("a.frames/0001.png", 101, 63)[1][0, :, :, 3]
    assert "prores (4444)" in told and np.ptp(alpha) > 200
    assert np.abs(frames[1, :63, :101, 3] - alpha).max() < 1


def test_a_frame_that_ffmpeg_cannot_read_leaves_no_video():
    Image.effect_noise((64, 64), 90).convert("RGB").save("good.png")
    Path("bad.png").write_bytes(Path("good.png").read_bytes().replace(b"IDATx", b"IDATy"))
    frames = [Path("good.png"), Path("bad.png"), Path("good.png")]
    with pytest.raises(VkbrotError, match="ffmpeg could not write a"):
        video.write(Output(path=Path("a.mp4")), frames, 24, Replacer(), silent)
    assert names_in() == ["bad.png", "good.png"]
