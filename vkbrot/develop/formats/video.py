"""Frames, joined into a video by ffmpeg, which reads their PNG files as they are."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from vkbrot.errors import VkbrotError
from vkbrot.progress import Progress
from vkbrot.replacing import Replacer
from vkbrot.scene.output import Output

# Without these, ffmpeg converts by one standard and players convert back by another. They are set
# on the frames, since recent encoders take them from there and ignore the options of those names.
_TO_YUV = "scale=out_color_matrix=bt709:out_range=tv:flags=accurate_rnd+full_chroma_inp"
_LABELS = "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv"
_MOST_GIF_FPS = 50  # Browsers play a faster one slowly.


def write(
    output: Output, frames: Sequence[Path], fps: float, replacer: Replacer, progress: Progress
) -> None:
    """Encodes PNG frames as a video. A .mov keeps their alpha."""
    stage = f"Writing {output.path.name}"
    try:
        with replacer.writing(output.path) as draft, tempfile.TemporaryDirectory() as scratch:
            if output.format == "gif":
                passes = _gif_passes(Path(scratch, "palette.png"), draft, fps)
            else:
                passes = [[*_options(output, frames[0]), f"file:{draft}"]]
            for number, options in enumerate(passes):
                before, total = number * len(frames), len(passes) * len(frames)
                _run(options, frames, fps, lambda done: progress(stage, before + done, total))  # noqa: B023
    except OSError as error:
        if error.strerror:
            raise
        raise VkbrotError(f"ffmpeg could not write {output.path}: {error}") from None


def _options(output: Output, frame: Path) -> list[str]:
    with frame.open("rb") as file:
        header = file.read(26)
    width, height, has_alpha = (
        int.from_bytes(header[16:20]),
        int.from_bytes(header[20:24]),
        header[25] & 4,
    )
    pixels = "yuv420p" if output.bits == 8 else "yuv420p10le"
    rate_factor = round(51 - 0.38 * output.quality)
    # Mode 3 gives dark, flat areas more bits, where banding would show first.
    if output.format == "mov":
        pixels, profile = ("yuva444p10le", "4444") if has_alpha else ("yuv422p10le", "hq")
        codec = f"prores_ks -profile:v {profile} -vendor apl0"
    elif output.format == "webm":
        codec = f"libvpx-vp9 -crf {rate_factor} -b:v 0 -row-mt 1 -cpu-used 4"
    elif output.bits == 8:
        codec = f"libx264 -crf {rate_factor} -preset fast -aq-mode 3 -movflags +faststart"
    else:  # Few players take H.264 with 10 bits.
        codec = f"libx265 -crf {rate_factor} -preset fast -tag:v hvc1 -movflags +faststart"
        codec += " -x265-params aq-mode=3:log-level=error"
    filters = [_TO_YUV, f"format={pixels}", _LABELS]
    if width % 2 or height % 2:
        padding = f"pad={width + width % 2}:{height + height % 2}"
        filters[:0] = padding, f"fillborders=right={width % 2}:bottom={height % 2}:mode=smear"
    return ["-vf", ",".join(filters), "-c:v", *codec.split(), "-fflags", "+bitexact"]


def _gif_passes(palette: Path, draft: Path, fps: float) -> list[list[str]]:
    """Returns ffmpeg's two passes. The first picks one palette for all frames, so none flickers."""
    slowed = f"fps={_MOST_GIF_FPS}" if fps > _MOST_GIF_FPS else "null"
    mapping = f"[0]{slowed}[frames];[frames][1]paletteuse=dither=floyd_steinberg"
    return [
        ["-vf", "palettegen", "-update", "1", f"file:{palette}"],
        ["-i", f"file:{palette}", "-lavfi", mapping, "-loop", "0", f"file:{draft}"],
    ]


def _run(
    options: Sequence[str], frames: Sequence[Path], fps: float, progress: Callable[[int], None]
) -> None:
    from imageio_ffmpeg import get_ffmpeg_exe

    source = f"-v error -xerror -f image2pipe -c:v png -framerate {fps!r} -i pipe:0".split()
    # In a session of its own, it gets no Ctrl-C, which would make it end a short video as if whole.
    with (
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(
            [get_ffmpeg_exe(), *source, *options],
            stdin=subprocess.PIPE,
            stderr=messages,
            bufsize=0,
            start_new_session=True,
        ) as ffmpeg,
    ):
        assert ffmpeg.stdin
        try:
            with suppress(BrokenPipeError):  # Its message is told below.
                for done, frame in enumerate(frames, 1):
                    data = memoryview(frame.read_bytes())
                    while data:
                        data = data[ffmpeg.stdin.write(data) :]
                    progress(done)
            ffmpeg.stdin.close()
            status = ffmpeg.wait()
        finally:
            ffmpeg.kill()
        if status:
            messages.seek(0)
            told = messages.read().decode(errors="replace").strip().partition("\n")[0]
            raise OSError(told or f"it ended with status {status}.")
