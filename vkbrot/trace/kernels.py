"""The compiled kernels, and the facts that the host reads from them."""

import hashlib
from functools import cache

from vkbrot.files import shipped
from vkbrot.gpu.spirv import Module


@cache
def kernel(name: str, precision: str | None = None) -> Module:
    """Loads a kernel. Only those that follow orbits take a precision."""
    file = f"{name}.{precision}.spv" if precision else f"{name}.spv"
    return Module((shipped("spirv") / file).read_bytes())


def fact(name: str) -> int:
    """Reads a constant of spirv/constants.glsl or spirv/histogram.glsl."""
    return kernel("direct", "single").default_of(name)


@cache
def kernels_hash() -> str:
    modules = sorted(shipped("spirv").glob("*.spv"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in modules)).hexdigest()[:16]
