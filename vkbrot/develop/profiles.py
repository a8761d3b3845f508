"""ICC profiles: which can be converted to, and the conversion."""

import io
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import InputError, quoted
from vkbrot.scene.output import Output

_CHANNELS = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4}


def check(output: Output) -> None:
    if not (profile := output.profile):
        return
    import pyvips

    if not profile.is_file():
        raise InputError(f"{profile}: there is no such colour profile.")
    try:
        converted(np.zeros((1, 1, 3), np.uint16), output)
    except pyvips.Error:
        raise InputError(
            f"{profile} is not an ICC profile that colours can be converted to. Use a whole "
            "one for RGB, CMYK or grey."
        ) from None
    if (space := _space_of(profile)) not in _CHANNELS:
        raise InputError(
            f"{profile} is a profile of {quoted(space.decode('latin-1').strip())} colours, which "
            "these files cannot hold. Use an RGB, a CMYK or a grey one."
        )
    if output.format == "png" and space == b"CMYK" and not output.proof:
        raise InputError(f"{output.path}: a PNG cannot hold CMYK. Write a .tif or a .jpg.")


def channels_of(profile: Path | None) -> int:
    return _CHANNELS[_space_of(profile)] if profile else 3


def bytes_of(profile: Path | None) -> bytes:
    return profile.read_bytes() if profile else _srgb()


def description_of(profile: Path | None) -> str:
    from PIL import ImageCms

    return ImageCms.getProfileDescription(io.BytesIO(bytes_of(profile))).strip()


def converted(srgb: NDArray[np.uint16], output: Output) -> NDArray[np.uint16]:
    """Converts pixels to the output's profile, and for a proof back to sRGB."""
    if not output.profile:
        return srgb
    import pyvips

    pyvips.cache_set_max(0)  # Or libvips keeps each band, and a profile that has changed since.
    profile, is_absolute = str(output.profile.absolute()), output.intent == "absolute"
    image = pyvips.Image.new_from_array(srgb, interpretation="rgb16").icc_transform(
        profile,
        input_profile="srgb",
        intent=output.intent,
        black_point_compensation=not is_absolute,
        depth=16,
    )
    if output.proof:  # With no compensation, so that it shows how black the inks really get.
        intent = "absolute" if is_absolute else "relative"
        image = image.icc_transform("srgb", input_profile=profile, intent=intent, depth=16)
    return np.frombuffer(image.write_to_memory(), np.uint16).reshape(*srgb.shape[:2], -1)


def _space_of(profile: Path) -> bytes:
    with profile.open("rb") as file:
        return file.read(20)[16:]


@cache
def _srgb() -> bytes:
    import pyvips

    return bytes(pyvips.Image.profile_load("srgb"))
