"""Feeds libvips a picture row by row. It has no loader for a raw stream, so it gets a PNG."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyvips
from numpy.typing import NDArray

from vkbrot.develop import profiles
from vkbrot.develop.formats import png
from vkbrot.develop.formats.picture import Picture

_INTERPRETATIONS = {1: "b-w", 3: "srgb", 4: "cmyk"}  # By channels.


def save_streamed(
    picture: Picture, tile_rows: Iterable[NDArray[np.uint16]], save: Callable[[Any], None]
) -> None:
    """`save` gets an 8-bit image with its profile, which it can read once, from the top down."""
    pyvips.cache_set_max(0)  # Or libvips keeps the pipe open.
    reading_end, writing_end = os.pipe()

    def feed() -> None:
        # If libvips stops reading, it has its own error to tell.
        with suppress(BrokenPipeError), os.fdopen(writing_end, "wb") as pipe:
            png.write_stream(pipe, picture, tile_rows)

    with ThreadPoolExecutor(1) as thread:
        feeding = thread.submit(feed)
        try:
            with os.fdopen(reading_end, "rb") as pipe:
                source = pyvips.SourceCustom()  # It must be held here: the image does not hold it.
                source.on_read(pipe.read)
                save(_image_from(source, picture))
        except pyvips.Error as error:
            feeding.result()  # Its failure, if any, is the cause.
            raise OSError(" ".join(str(error.detail).split()) or error.message) from None
        feeding.result()


def _image_from(source: Any, picture: Picture) -> Any:
    options = {"access": "sequential", "fail_on": "truncated", "unlimited": True}
    image = pyvips.Image.pngload_source(source, **options).copy(
        interpretation=_INTERPRETATIONS[picture.channels],
        xres=picture.dpi / 25.4,
        yres=picture.dpi / 25.4,
    )
    image.set_type(pyvips.GValue.gstr_type, "resolution-unit", "in")
    profile = profiles.bytes_of(picture.output.profile)
    image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
    return image
