"""Refuses, before any work, an output that could not be written."""

from importlib.util import find_spec
from pathlib import Path

from vkbrot.develop import profiles
from vkbrot.develop.poster.layout import layout_of
from vkbrot.errors import InputError
from vkbrot.files import require_writable
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.output import VIDEOS, Output
from vkbrot.scene.window import Window

_MAX_SIDES = {"jpg": 65500, **dict.fromkeys(VIDEOS, 8192)}
_MOST_PDF_BYTES = 9 * 10**9  # Its offsets have ten digits.
_OPAQUE = ("jpg", "pdf", "dzi", "mp4", "webm", "gif")
_EXTRAS = {"exr": ("OpenEXR", "exr"), **dict.fromkeys(VIDEOS, ("imageio_ffmpeg", "video"))}


def check_output(output: Output, scene: Scene, reduction: int = 1) -> None:
    picture = Window(0, 0, *(-(-side // reduction) for side in scene.pixels))
    width, height = output.pixels_of(picture, scene.dpi)
    require_writable(output.path)
    if output.path.is_dir() and output.format != "film":
        raise InputError(f"{output.path} is a folder. Choose another output.")
    if max(width, height) > (most := _MAX_SIDES.get(output.format, max(width, height))):
        raise InputError(
            f"{output.path}: a .{output.format} file holds at most {most} pixels a side, and this "
            f"picture is {width}x{height}. Write a .tif, or lower the size."
        )
    require_extra(output.path, output.format)
    profiles.check(output)
    layout_of(output, scene, reduction)
    colors = profiles.channels_of(output.embedded_profile)
    if output.format == "pdf" and width * height * colors * output.bits / 8 > _MOST_PDF_BYTES:
        raise InputError(f"{output.path}: a PDF holds up to 9 GB. Write a .tif, or lower the size.")
    if scene.tone.is_transparent and (output.format in _OPAQUE or colors == 4):
        raise InputError(
            f"{output.path} cannot hold a transparent ground. Write a .mov, or a .png, .tif or "
            ".exr that is not CMYK, or give tone.paper a colour."
        )
    if output.is_video and output.format != "gif" and (width % 2 or height % 2):
        log.warning(
            "%s: a video's sides must be even, so it is %dx%d, with the edge of %dx%d repeated.",
            *(output.path, width + width % 2, height + height % 2, width, height),
        )


def require_extra(path: Path, kind: str) -> None:
    """Refuses a file whose format needs a library that is not installed."""
    module, extra = _EXTRAS.get(kind, (None, None))
    if module and not find_spec(module):
        raise InputError(f"{path}: this needs an extra. Install vkbrot[{extra}].")
