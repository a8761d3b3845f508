"""Arrays as Zarr chunks: Blosc with Zstandard, then a CRC-32C.

Zarr writes the metadata. The chunks are coded here, because the journal must flush each one and
because Zarr reads a missing chunk as zeros.
"""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOSC: dict[str, Any] = {"cname": "zstd", "clevel": 1}


def encode(array: NDArray[Any]) -> bytes:
    import google_crc32c
    from numcodecs import Blosc

    packed = bytes(Blosc(**_BLOSC, shuffle=Blosc.SHUFFLE).encode(little_endian(array)))
    return packed + int(google_crc32c.value(packed)).to_bytes(4, "little")


def decode(data: bytes, shape: tuple[int, ...], dtype: str) -> NDArray[Any]:
    """Raises ValueError unless the data is a whole chunk of just this size."""
    import google_crc32c
    from numcodecs import Blosc

    packed, array = data[:-4], np.empty(shape, dtype)
    if google_crc32c.value(packed) != int.from_bytes(data[-4:], "little") or len(packed) < 16:
        raise ValueError("its checksum is wrong")
    unpacked_size, _, packed_size = np.frombuffer(packed, "<u4", 3, offset=4)
    if (unpacked_size, packed_size) != (array.nbytes, len(packed)):
        raise ValueError("its size is wrong")
    try:
        Blosc().decode(packed, out=array)
    except RuntimeError:
        raise ValueError("it cannot be decompressed") from None
    return array


def most_bytes(shape: tuple[int, ...], dtype: str) -> int:
    return math.prod(shape) * np.dtype(dtype).itemsize + 1024


def little_endian(array: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def array_metadata(shape: tuple[int, ...], chunk: tuple[int, ...], dtype: str) -> bytes:
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    array = zarr.create_array(
        {},
        shape=shape,
        chunks=chunk,
        dtype=dtype,
        compressors=[BloscCodec(**_BLOSC, shuffle="shuffle"), Crc32cCodec()],
        chunk_key_encoding={"name": "default", "separator": "."},
    )
    buffers = array.metadata.to_buffer_dict(zarr.core.buffer.default_buffer_prototype())
    return buffers["zarr.json"].to_bytes()


def group_metadata(attributes: dict[str, Any]) -> bytes:
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    return json.dumps(group, indent=1).encode()
