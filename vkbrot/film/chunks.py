"""Arrays as Zarr chunks: Blosc with Zstandard, then a CRC-32C.

They are coded here, because the journal must flush each one, because Zarr reads a missing chunk as
zeros, and because importing it takes longer than a small job does.
"""

import json
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOSC: dict[str, Any] = {"cname": "zstd", "clevel": 1, "blocksize": 2**19}


def encode(array: NDArray[Any]) -> bytes:
    import google_crc32c
    from numcodecs import Blosc

    packed = bytes(Blosc(**_BLOSC, shuffle=Blosc.SHUFFLE).encode(little_endian(array)))
    return packed + int(google_crc32c.value(packed)).to_bytes(4, "little")


def check(data: bytes, shape: tuple[int, ...], dtype: str) -> bytes:
    """Returns a chunk's Blosc part. Raises ValueError if its checksum or its size is wrong."""
    import google_crc32c

    packed = data[:-4]
    if google_crc32c.value(packed) != int.from_bytes(data[-4:], "little") or len(packed) < 16:
        raise ValueError("its checksum is wrong")
    unpacked_size, _, packed_size = np.frombuffer(packed, "<u4", 3, offset=4)
    if (unpacked_size, packed_size) != (math.prod(shape) * np.dtype(dtype).itemsize, len(packed)):
        raise ValueError("its size is wrong")
    return packed


def decode(
    data: bytes, shape: tuple[int, ...], dtype: str, into: NDArray[Any] | None = None
) -> NDArray[Any]:
    from numcodecs import Blosc

    packed, array = check(data, shape, dtype), np.empty(shape, dtype) if into is None else into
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
    blosc = _BLOSC | {"shuffle": "shuffle", "typesize": np.dtype(dtype).itemsize}
    array = {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": np.dtype(dtype).name,
        "fill_value": 0,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [
            {"name": "bytes", "configuration": {"endian": "little"}},
            {"name": "blosc", "configuration": blosc},
            {"name": "crc32c"},
        ],
    }
    return json.dumps(array, indent=1).encode()


def group_metadata(attributes: dict[str, Any]) -> bytes:
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    return json.dumps(group, indent=1).encode()
