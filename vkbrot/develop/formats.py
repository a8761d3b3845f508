"""Picture files, written from raw pixels on disk so that none needs to fit in memory."""

import json
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vkbrot.errors import InputError, VkbrotError
from vkbrot.files import remove, replacing, require_writable
from vkbrot.progress import Progress
from vkbrot.scene import stored
from vkbrot.scene.look import Output

_MAX_SIDES = {"jpg": 65500, "mp4": 8192}
_EXTRAS = {"exr": ("OpenEXR", "exr"), "mp4": ("imageio_ffmpeg", "video")}
_CLASSIC_TIFF_BYTES = 2**32 - 2**28
_DITHER_SIDE = 256
_EXR_STRIP_BYTES = 2**25


class Raw(NamedTuple):
    """A file of RGB pixels, row by row, and what the picture should say about itself."""

    path: Path
    width: int
    height: int
    dpi: float
    record: dict[str, Any]


def check(output: Output, width: int, height: int) -> None:
    """Refuses, before any work, an output that could not be written."""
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
    if output.profile:
        _check_profile(output, output.profile)


def _check_profile(output: Output, profile: Path) -> None:
    import pyvips

    if not profile.is_file():
        raise InputError(f"{profile}: there is no such colour profile.")
    try:
        _converted(pyvips.Image.black(1, 1, bands=3).cast("ushort"), profile).avg()
    except pyvips.Error:
        raise InputError(
            f"{profile} is not an ICC profile that colours can be converted to."
        ) from None
    if output.format == "png" and _is_cmyk(profile):
        raise InputError(f"{output.path}: a PNG cannot hold CMYK. Write a .tif or a .jpg.")


def _is_cmyk(profile: Path) -> bool:
    with profile.open("rb") as file:
        return file.read(20)[16:] == b"CMYK"


def _converted(image: Any, profile: Path) -> Any:
    return image.copy(interpretation="rgb16").icc_transform(
        str(profile.absolute()),
        input_profile="srgb",
        intent="relative",
        black_point_compensation=True,
        depth=16,
    )


def _dithered(image: Any) -> Any:
    """8 bits, rounded up or down at random in proportion, so that no gradient shows bands."""
    import pyvips

    noise = np.random.default_rng(0).integers(0, 257, (_DITHER_SIDE, _DITHER_SIDE), np.uint16)
    pattern = pyvips.Image.new_from_array(noise).embed(
        0, 0, image.width, image.height, extend="repeat"
    )
    space = {"rgb16": "srgb", "grey16": "b-w"}.get(image.interpretation, image.interpretation)
    return ((image + pattern + 0.5) / 257).cast("uchar").copy(interpretation=space)


def write_picture(raw: Raw, output: Output, progress: Progress) -> None:
    """A PNG, a TIFF, a JPEG or a Deep Zoom pyramid, from 16-bit sRGB."""
    import pyvips

    pyvips.cache_set_max(0)  # Or libvips keeps the raw file open.
    image = pyvips.Image.rawload(
        str(raw.path), raw.width, raw.height, 3, format="ushort", interpretation="rgb16"
    )
    if output.profile:
        image = _converted(image, output.profile)
    if output.bits == 8:
        image = _dithered(image)
    image = image.copy(xres=raw.dpi / 25.4, yres=raw.dpi / 25.4)
    image.set_type(pyvips.GValue.gstr_type, "resolution-unit", "in")
    options: dict[str, Any] = {} if output.profile else {"profile": "srgb"}
    if output.format == "dzi":
        return _watched(image, output, progress, lambda: _write_pyramid(image, output))

    image.set_type(pyvips.GValue.blob_type, "xmp-data", stored.as_xmp(raw.record))
    is_big = raw.width * raw.height * image.bands * output.bits // 8 > _CLASSIC_TIFF_BYTES
    save, settings = {
        "png": (image.pngsave, {"compression": 2, "filter": "sub", "bitdepth": output.bits}),
        "tif": (image.tiffsave, {"compression": "deflate", "level": 2, "bigtiff": is_big}),
        "jpg": (image.jpegsave, {"Q": output.quality, "subsample_mode": "off"}),
    }[output.format]
    with replacing(output.path) as draft:
        return _watched(image, output, progress, lambda: save(str(draft), **options, **settings))


def _watched(image: Any, output: Output, progress: Progress, save: Callable[[], None]) -> None:
    """Saves, telling the progress. What that raises cannot pass through libvips, so it waits."""
    import pyvips

    raised: list[BaseException] = []

    def tell(_: Any, state: Any) -> None:
        try:
            progress(f"Writing {output.path.name}", state.npels, state.tpels)
        except BaseException as error:
            raised.append(error)
            image.set_kill(True)

    image.set_progress(True)
    image.signal_connect("eval", tell)
    try:
        save()
    except pyvips.Error as error:
        cause = " ".join(str(error.detail).split()) or error.message
        raised.append(
            VkbrotError(f"{output.path} could not be written: {cause}. Is the disk full?")
        )
    if raised:
        raise raised[0]


def _write_pyramid(image: Any, output: Output) -> None:
    """The index goes first and comes back last, so it never names tiles that are not there."""
    tiles = output.path.with_name(f"{output.path.stem}_files")
    with replacing(output.path) as draft:
        draft_tiles = draft.with_name(f"{draft.stem}_files")
        try:
            suffix = f".jpg[Q={output.quality},profile=srgb]"
            image.dzsave(str(draft.with_suffix("")), suffix=suffix, tile_size=510, keep="icc")
            remove(output.path)
            remove(tiles)
            draft_tiles.rename(tiles)
        finally:
            remove(draft_tiles)


def write_exr(raw: Raw, output: Output, progress: Progress) -> None:
    """From linear light in float32."""
    import Imath
    import OpenEXR

    header = OpenEXR.Header(raw.width, raw.height)
    header["channels"] = {
        name: Imath.Channel(Imath.PixelType(Imath.PixelType.FLOAT)) for name in "RGB"
    }
    primaries = [(0.64, 0.33), (0.3, 0.6), (0.15, 0.06), (0.3127, 0.329)]
    header["chromaticities"] = Imath.Chromaticities(*(Imath.chromaticity(*xy) for xy in primaries))
    header["xDensity"] = float(raw.dpi)
    header[stored.EXR_ATTRIBUTE] = json.dumps(raw.record).encode()
    rows = max(1, _EXR_STRIP_BYTES // (12 * raw.width))
    with replacing(output.path) as draft, raw.path.open("rb") as source:
        file = OpenEXR.OutputFile(str(draft), header)
        try:
            for top in range(0, raw.height, rows):
                strip = np.fromfile(source, np.float32, rows * raw.width * 3).reshape(-1, 3)
                channels = {name: strip[:, n].tobytes() for n, name in enumerate("RGB")}
                file.writePixels(channels, len(strip) // raw.width)
                progress(f"Writing {output.path.name}", top, raw.height)
        finally:
            file.close()
