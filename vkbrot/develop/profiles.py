"""ICC profiles: which can be converted to, and the conversion."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import InputError, quoted
from vkbrot.scene.look import Output

_CHANNELS = {b"GRAY": 1, b"RGB ": 3, b"CMYK": 4}


def check(output: Output) -> None:
    if not (profile := output.profile):
        return
    import pyvips

    if not profile.is_file():
        raise InputError(f"{profile}: there is no such colour profile.")
    try:
        converted(np.zeros((1, 1, 3), np.uint16), profile)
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
    if output.format == "png" and space == b"CMYK":
        raise InputError(f"{output.path}: a PNG cannot hold CMYK. Write a .tif or a .jpg.")


def channels_of(profile: Path | None) -> int:
    return _CHANNELS[_space_of(profile)] if profile else 3


def bytes_of(profile: Path | None) -> bytes:
    return profile.read_bytes() if profile else _srgb()


def converted(srgb: NDArray[np.uint16], profile: Path) -> NDArray[np.uint16]:
    import pyvips

    pyvips.cache_set_max(0)  # Or libvips keeps each band, and a profile that has changed since.
    image = pyvips.Image.new_from_array(srgb, interpretation="rgb16").icc_transform(
        str(profile.absolute()),
        input_profile="srgb",
        intent="relative",
        black_point_compensation=True,
        depth=16,
    )
    return np.frombuffer(image.write_to_memory(), np.uint16).reshape(*srgb.shape[:2], -1)


def _space_of(profile: Path) -> bytes:
    with profile.open("rb") as file:
        return file.read(20)[16:]


@cache
def _srgb() -> bytes:
    import pyvips

    return bytes(pyvips.Image.profile_load("srgb"))
