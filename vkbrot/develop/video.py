"""Frames, joined into an MP4 file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vkbrot.errors import VkbrotError
from vkbrot.files import replacing
from vkbrot.progress import Progress
from vkbrot.scene.look import Output

# Without these, ffmpeg converts by one standard and players convert back by another.
_COLOR = ["-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709"]
_COLOR += ["-color_primaries", "bt709", "-color_trc", "iec61966-2-1"]


def write(frames: Sequence[Path], output: Output, fps: float, progress: Progress) -> None:
    import imageio.v2 as imageio

    rate_factor = round(51 - 0.38 * output.quality)
    options = ["-crf", str(rate_factor), "-movflags", "+faststart", *_COLOR]
    with replacing(output.path) as draft:
        with imageio.get_writer(
            draft, fps=fps, quality=None, macro_block_size=2, output_params=options
        ) as video:
            for number, path in enumerate(frames, 1):
                picture = imageio.imread(path)
                to_even = [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)]
                video.append_data(np.pad(picture, to_even, mode="edge"))
                progress(f"Writing {output.path.name}", number, len(frames))
        if not draft.exists() or b"moov" not in draft.read_bytes()[:4096]:
            raise VkbrotError(f"ffmpeg did not finish {output.path}. Is the disk full?")
