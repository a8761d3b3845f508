"""What befalls files after vkbrot has written them."""

import os
from pathlib import Path

from PIL import Image
from PIL.PngImagePlugin import PngInfo


def flip_a_byte(path):
    """As a bad disk does, which leaves the time of the last change as it was."""
    before = Path(path).stat()
    data = bytearray(Path(path).read_bytes())
    data[len(data) * 3 // 4] ^= 0x10
    Path(path).write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def paint_red(path):
    """As an editor does, which keeps the metadata."""
    with Image.open(path) as picture:
        (notes := PngInfo()).add_itxt("XML:com.adobe.xmp", picture.info["xmp"].decode())
        picture.paste("red", (0, 0, 3, 3))
        picture.save(path, pnginfo=notes)
