"""The `vulkan` binding, loaded on first use, with its errors put into words.

The binding frees what a struct points to as soon as the Python object is dropped. So in this
package every struct and array has a name until its call returns, and results are copied at once.
"""

import ctypes
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from vkbrot.errors import DeviceError, DeviceLostError

INSTALL_HINT = {
    "darwin": "It needs macOS 13, MoltenVK and the loader: brew install molten-vk vulkan-loader",
    "win32": "Install your GPU's current driver, which brings Vulkan with it.",
}.get(
    sys.platform,
    "Install a GPU driver, or for the CPU: sudo apt-get install libvulkan1 mesa-vulkan-drivers",
)


@cache
def _module() -> Any:
    with suppress(OSError):
        import vulkan

        return vulkan
    for loader in filter(Path.exists, loaders_off_the_search_path()):
        with suppress(OSError):
            return _import_with(loader)
    raise DeviceError(f"The Vulkan loader is not installed. {INSTALL_HINT}")


def loaders_off_the_search_path() -> list[Path]:
    """Lists the Vulkan loader's paths in the SDK and Homebrew, where macOS does not look."""
    name = "libvulkan.1.dylib" if sys.platform == "darwin" else "libvulkan.so.1"
    prefixes = (
        *map(os.environ.get, ("VULKAN_SDK", "HOMEBREW_PREFIX")),
        "/opt/homebrew",
        "/usr/local",
    )
    return [Path(prefix, "lib", name) for prefix in prefixes if prefix]


def _import_with(loader: Path) -> Any:
    """Imports the binding with this loader.

    The binding opens only bare names, so it is lent an `ffi` that opens this file instead.
    """
    declarations = sys.modules["vulkan._vulkancache"]  # The failed import has left it.
    ffi = declarations.ffi
    members = {name: getattr(ffi, name) for name in dir(ffi) if not name.startswith("_")}
    opening = SimpleNamespace(**members | {"dlopen": lambda _: ffi.dlopen(str(loader))})
    vars(declarations)["ffi"] = opening
    try:
        return import_module("vulkan")
    finally:
        vars(declarations)["ffi"] = ffi


class _Binding:
    def __getattr__(self, name: str) -> Any:
        # The Python layer lacks some constants of Vulkan 1.2 that its C layer has.
        value = getattr(_module() if hasattr(_module(), name) else _module().lib, name)
        setattr(self, name, value)
        return value


vk: Any = _Binding()


class _Recorder:
    """The `vkCmd` functions, and others that never wait. They take plain numbers, handles and
    pointers. They keep Python's lock, since with many threads it takes far longer to get it back.
    """

    def __getattr__(self, name: str) -> Callable[..., None]:
        ffi, function = vk.ffi, getattr(vk.lib, name)
        sizes = {4: ctypes.c_uint32, 8: ctypes.c_uint64}
        types = (sizes[ffi.sizeof(each)] for each in ffi.typeof(function).args)
        returns = None if name.startswith("vkCmd") else ctypes.c_int32
        call = ctypes.PYFUNCTYPE(returns, *types)(int(ffi.cast("uintptr_t", function)))

        def record(*arguments: Any) -> None:
            plain = [x if isinstance(x, int) else int(ffi.cast("uintptr_t", x)) for x in arguments]
            if result := call(*plain):
                raise vk.exception_codes[result]

        setattr(self, name, record)
        return record


recorder = _Recorder()


@contextmanager
def attempting(action: str) -> Iterator[None]:
    """Names what failed: the binding's own exceptions have no message."""
    failure = vk.VkError
    try:
        yield
    except failure as error:
        if isinstance(error, vk.VkErrorDeviceLost):
            raise DeviceLostError(f"The driver reset the device while {action}.") from None
        if isinstance(error, vk.VkErrorOutOfDeviceMemory | vk.VkErrorOutOfHostMemory):
            raise DeviceError(
                f"The device ran out of memory while {action}. Close other programs that use it, "
                "or render in smaller windows with --memory, such as --memory 1GB."
            ) from None
        raise DeviceError(f"Vulkan failed while {action}: {type(error).__name__}.") from None


def text(value: Any) -> str:
    return value if isinstance(value, str) else str(vk.ffi.string(value).decode(errors="replace"))
