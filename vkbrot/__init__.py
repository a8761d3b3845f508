"""A headless Buddhabrot renderer and tuner on Vulkan compute.

The names here are the public ones. The modules under them may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vkbrot.errors import DeviceError, InputError, Interrupted, VkbrotError
from vkbrot.version import __version__

if TYPE_CHECKING:
    from vkbrot.api.calls import (
        autotune,
        benchmark,
        check,
        devices,
        explore,
        find,
        info,
        merge,
        render,
        run,
        verify,
        view,
    )
    from vkbrot.api.film import Film
    from vkbrot.jobs.result import Result
    from vkbrot.scene.model import Scene

__all__ = [
    "DeviceError",
    "Film",
    "InputError",
    "Interrupted",
    "Result",
    "Scene",
    "VkbrotError",
    "__version__",
    "autotune",
    "benchmark",
    "check",
    "devices",
    "explore",
    "find",
    "info",
    "merge",
    "render",
    "run",
    "verify",
    "view",
]


def __getattr__(name: str) -> Any:
    """Loads NumPy and the rest on first use, so that `--help` and completion are quick."""
    if name not in __all__:
        raise AttributeError(f"module 'vkbrot' has no attribute {name!r}")
    return getattr(import_module("vkbrot.api.calls"), name)


def __dir__() -> list[str]:
    return __all__
