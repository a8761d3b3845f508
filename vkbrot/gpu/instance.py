"""The Vulkan instance, and why it may not show a GPU that is there."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.gpu.binding import text, vk

_LISTING_PORTABLE_DRIVERS = "VK_KHR_portability_enumeration"  # Or MoltenVK is not listed.
_HEARING_THE_LOADER = "VK_EXT_debug_utils"
_MOST_COMPLAINTS = 4


class Instance(NamedTuple):
    devices: list[Any]
    complaints: list[str]  # The loader's, such as of a driver whose library it could not load.


@cache
def instance() -> Instance:
    """Creates the Vulkan instance, which lasts as long as the process."""
    found = Instance([], [])

    def hear(severity: int, kind: int, data: Any, _: Any) -> bool:
        found.complaints.append(text(data.pMessage))
        return False

    offered = {text(x.extensionName) for x in vk.vkEnumerateInstanceExtensionProperties(None)}
    extensions = sorted(offered & {_LISTING_PORTABLE_DRIVERS, _HEARING_THE_LOADER})
    listener = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT,
        pfnUserCallback=hear,
    )
    application = vk.VkApplicationInfo(
        pApplicationName="vkbrot", apiVersion=vk.VK_MAKE_VERSION(1, 2, 0)
    )
    is_portable = _LISTING_PORTABLE_DRIVERS in extensions
    info = vk.VkInstanceCreateInfo(
        pNext=listener if _HEARING_THE_LOADER in extensions else None,
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if is_portable else 0,
        pApplicationInfo=application,
        ppEnabledExtensionNames=extensions,
    )
    with suppress(vk.VkError):
        found.devices.extend(vk.vkEnumeratePhysicalDevices(vk.vkCreateInstance(info, None)))
    return found


def has_started() -> bool:
    return bool(instance.cache_info().currsize)


def hidden_gpu_hint(devices: Path = Path("/dev")) -> str | None:
    """Says what to do if the system has a GPU, or a driver, that Vulkan does not show."""
    hints = []
    complaints = [x for x in dict.fromkeys(instance().complaints) if "Found no drivers" not in x]
    if complaints:
        said = "; ".join(x.strip(". \n") for x in complaints[:_MOST_COMPLAINTS])
        hints.append(f"A driver is listed but does not load. The Vulkan loader says: {said}.")
    if any(devices.glob("nvidia[0-9]*")):
        hints.append(
            "This machine has an NVIDIA GPU that Vulkan cannot see. In a container, set "
            "NVIDIA_DRIVER_CAPABILITIES=all and install libegl1."
        )
    elif any(devices.glob("dri/renderD*")):
        hints.append(
            "This machine has a GPU that Vulkan cannot see. Install its Vulkan driver, and check "
            "that you may open /dev/dri/renderD*."
        )
    return " ".join(hints) or None
