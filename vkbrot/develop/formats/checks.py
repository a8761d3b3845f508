"""Refuses, before any work, an output that could not be written."""

from importlib.util import find_spec

from vkbrot.develop import profiles
from vkbrot.errors import InputError
from vkbrot.files import require_writable
from vkbrot.progress import log
from vkbrot.scene.look import Output

_MAX_SIDES = {"jpg": 65500, "mp4": 8192}
_EXTRAS = {"exr": ("OpenEXR", "exr"), "mp4": ("imageio_ffmpeg", "video")}


def check_output(output: Output, width: int, height: int) -> None:
    require_writable(output.path)
    if output.path.is_dir() and output.format != "film":
        raise InputError(f"{output.path} is a folder. Choose another output.")
    if max(width, height) > (most := _MAX_SIDES.get(output.format, max(width, height))):
        raise InputError(
            f"{output.path}: a .{output.format} file holds at most {most} pixels a side, and this "
            f"picture is {width}x{height}. Write a .tif, or lower the size."
        )
    module, extra = _EXTRAS.get(output.format, (None, None))
    if module and not find_spec(module):
        raise InputError(f"{output.path}: this needs an extra. Install vkbrot[{extra}].")
    profiles.check(output)
    if output.format == "mp4" and (width % 2 or height % 2):
        log.warning(
            "%s: a video's sides must be even, so it is %dx%d, with the edge of %dx%d repeated.",
            *(output.path, width + width % 2, height + height % 2, width, height),
        )
