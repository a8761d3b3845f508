"""Frames, joined into an MP4 file."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vkbrot.errors import VkbrotError
from vkbrot.parallel import in_parallel
from vkbrot.progress import Progress
from vkbrot.scene.output import Output

# Without these, ffmpeg converts by one standard and players convert back by another. They are set
# on the frames, since recent encoders take them from there and ignore the options of those names.
_COLOR = (
    "scale=out_color_matrix=bt709:out_range=tv,"
    "setparams=colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1:range=tv"
)


def write(
    path: Path, output: Output, frames: Sequence[Path], fps: float, progress: Progress
) -> None:
    import imageio.v2 as imageio

    rate_factor = round(51 - 0.38 * output.quality)
    options = ["-crf", str(rate_factor), "-movflags", "+faststart", "-vf", _COLOR]
    stage = f"Writing {output.path.name}"
    with imageio.get_writer(
        path, format="FFMPEG", fps=fps, quality=None, macro_block_size=2, output_params=options
    ) as video:
        for _, picture in in_parallel(imageio.imread, frames, progress, stage):
            to_even = [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)]
            video.append_data(np.pad(picture, to_even, mode="edge"))
    if not path.exists() or not _has_its_index(path):
        raise VkbrotError(f"ffmpeg did not finish {output.path}. Is the disk full?")


def _has_its_index(path: Path) -> bool:
    """ffmpeg moves the index to the front as its very last step."""
    with path.open("rb") as file:
        return b"moov" in file.read(4096)
