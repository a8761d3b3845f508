"""The compiled kernels."""

import hashlib
from functools import cache

from vkbrot.files import shipped
from vkbrot.gpu.spirv import Module


@cache
def kernel(name: str, precision: str = "single") -> Module:
    return Module((shipped("spirv") / f"{name}.{precision}.spv").read_bytes())


@cache
def kernels_hash() -> str:
    modules = sorted(shipped("spirv").glob("*.spv"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in modules)).hexdigest()[:16]
