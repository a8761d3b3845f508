"""Feeds libvips a picture. It has no loader for a raw stream, so a large one goes as a PNG."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pyvips
from numpy.typing import NDArray

from vkbrot.develop.formats import png
from vkbrot.develop.formats.picture import Picture
from vkbrot.record.embedding import as_xmp

_MOST_BYTES_AT_ONCE = 2**25
_INTERPRETATIONS = {  # By depth and colours.
    8: {1: "b-w", 3: "srgb", 4: "cmyk"},
    16: {1: "grey16", 3: "rgb16", 4: "cmyk"},
}


def save_streamed(
    picture: Picture, tile_rows: Iterable[NDArray[np.uint16]], save: Callable[[Any], None]
) -> None:
    """`save` gets an image with its profile and record, to read once, from the top down."""
    pyvips.cache_set_max(0)  # Or libvips keeps the pipe open.
    try:
        if picture.raw_bytes > _MOST_BYTES_AT_ONCE:
            _save_through_a_pipe(picture, tile_rows, save)
        else:
            pixels = np.vstack([picture.as_written(strip) for strip in picture.strips(tile_rows)])
            shape = picture.width, picture.height, picture.channels
            kind = "uchar" if picture.output.bits == 8 else "ushort"
            save(_described(pyvips.Image.new_from_memory(pixels.data, *shape, kind), picture))
    except pyvips.Error as error:
        raise OSError(" ".join(str(error.detail).split()) or error.message) from None


def _save_through_a_pipe(
    picture: Picture, tile_rows: Iterable[NDArray[np.uint16]], save: Callable[[Any], None]
) -> None:
    reading_end, writing_end = os.pipe()
    options = {"access": "sequential", "fail_on": "truncated", "unlimited": True}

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
                save(_described(pyvips.Image.pngload_source(source, **options), picture))
        finally:
            feeding.result()  # Its failure, if any, is the cause.


def _described(pixels: Any, picture: Picture) -> Any:
    image = pixels.copy(
        interpretation=_INTERPRETATIONS[picture.output.bits][picture.colors],
        xres=picture.dpi / 25.4,
        yres=picture.dpi / 25.4,
    )
    image.set_type(pyvips.GValue.gstr_type, "resolution-unit", "in")
    image.set_type(pyvips.GValue.blob_type, "xmp-data", as_xmp(picture.record))
    image.set_type(pyvips.GValue.blob_type, "icc-profile-data", picture.profile)
    return image
