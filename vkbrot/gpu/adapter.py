"""The machine's Vulkan devices: what each can do, and which to use."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from threading import Lock
from typing import Any
from uuid import UUID

from vkbrot.errors import DeviceError, quoted
from vkbrot.gpu.binding import INSTALL_HINT, attempting, text, vk
from vkbrot.gpu.instance import hidden_gpu_hint, instance

_KINDS = {2: "discrete GPU", 3: "virtual GPU", 1: "integrated GPU", 0: "other", 4: "CPU"}
_VENDORS = {0x1002: "AMD", 0x106B: "Apple", 0x10DE: "NVIDIA", 0x8086: "Intel"}
# Slurm names a task's GPUs in these. Vulkan's drivers do not read them.
_VISIBLE_DEVICES = {"NVIDIA": "CUDA_VISIBLE_DEVICES", "AMD": "ROCR_VISIBLE_DEVICES"}
# Where the driver does not tell. A core is what holds one or two thousand threads.
_USUAL_CORES = {"discrete GPU": 32, "virtual GPU": 32, "integrated GPU": 8, "other": 8}
MAXIMAL_RECONVERGENCE = "VK_KHR_shader_maximal_reconvergence"
_PCI_BUS_INFO = "VK_EXT_pci_bus_info"
_enumerating = Lock()


@dataclass(frozen=True)
class Adapter:
    """A physical device."""

    index: int
    name: str
    kind: str
    vendor: str | None
    driver: str
    uuid: str  # It tells a machine's devices apart.
    pci_address: tuple[int, ...]  # Empty if the driver does not tell.
    memory: int
    has_float64: bool
    has_subgroups: bool  # Ballots and shuffles.
    problem: str | None  # Why vkbrot cannot use it.
    cores: int
    max_workgroup_size: int
    max_shared_bytes: int
    max_allocation: int
    nanoseconds_per_tick: float
    rounds_to_even: frozenset[int]  # The float widths for which a kernel may ask for this,
    keeps_infinities: frozenset[int]  # and for this.
    rewrites_for_metal: bool  # See gpu/metal.py.
    extensions: frozenset[str] = field(repr=False)
    handle: Any = field(repr=False, compare=False)

    @property
    def is_cpu(self) -> bool:
        return self.kind == "CPU"

    @property
    def shares_host_memory(self) -> bool:
        return self.kind in ("CPU", "integrated GPU")

    @property
    def has_maximal_reconvergence(self) -> bool:
        return MAXIMAL_RECONVERGENCE in self.extensions

    def free_memory(self) -> int:
        """Returns the device's unused bytes, or all of them if the driver does not say."""
        if "VK_EXT_memory_budget" not in self.extensions or not self.memory:
            return self.memory
        budget = vk.VkPhysicalDeviceMemoryBudgetPropertiesEXT()
        head = vk.VkPhysicalDeviceMemoryProperties2(pNext=budget)
        vk.vkGetPhysicalDeviceMemoryProperties2(self.handle, head)
        heap = _largest_local_heap(head.memoryProperties)
        return int(min(budget.heapBudget[heap] - budget.heapUsage[heap], self.memory))


def adapters() -> tuple[Adapter, ...]:
    with _enumerating:
        return _adapters()


@cache
def _adapters() -> tuple[Adapter, ...]:
    if not (handles := instance().devices):
        raise DeviceError(f"Vulkan has no working driver. {hidden_gpu_hint() or INSTALL_HINT}")
    with attempting("asking what the devices can do"):
        return tuple(_describe(index, handle) for index, handle in enumerate(handles))


def choose(wishes: Sequence[str | int] = ()) -> list[Adapter]:
    """Returns the devices with these indices or names, or `all`. By default it picks the best."""
    everything = adapters()
    usable = [adapter for adapter in everything if not adapter.problem]
    usable.sort(key=lambda adapter: (list(_KINDS.values()).index(adapter.kind), -adapter.memory))
    listing = "; ".join(f"{x.index}: {x.name}" + (x.problem or "") for x in everything)
    if not usable:
        raise DeviceError(f"No device can run vkbrot ({listing}). {INSTALL_HINT}")
    ours = [adapter for adapter in usable if not _is_withheld(adapter, everything)] or usable
    chosen = [] if wishes else ours[:1]
    for wish in (str(wish).strip().lower() for wish in wishes):
        if wish == "all":
            chosen += [adapter for adapter in ours if not adapter.is_cpu] or ours[:1]
        elif matches := [adapter for adapter in usable if _answers_to(adapter, wish)]:
            chosen.append(matches[0])
        else:
            raise DeviceError(f"No usable device is {quoted(wish)}. The devices are {listing}.")
    return chosen


def _is_withheld(adapter: Adapter, everything: Sequence[Adapter]) -> bool:
    """Tells whether the environment gives this process other GPUs of this maker, but not this."""
    if not (variable := _VISIBLE_DEVICES.get(adapter.vendor or "")):
        return False
    cards = [card for card in everything if card.vendor == adapter.vendor]
    slots = sorted({card.pci_address for card in cards})
    named = [
        card
        for card in cards
        for word in os.environ.get(variable, "").lower().replace(",", " ").split()
        if word == str(slots.index(card.pci_address)) or f"gpu-{card.uuid}".startswith(word)
    ]
    return bool(named) and adapter not in named


def _answers_to(adapter: Adapter, wish: str) -> bool:
    if wish == str(adapter.index):
        return True
    is_index = wish.isdecimal() and len(wish) < 3
    names = f"{adapter.name} {adapter.kind} {'lavapipe' * ('llvmpipe' in adapter.name)}"
    return not is_index and wish in names.lower()


def _largest_local_heap(memory: Any) -> int:
    heaps = [memory.memoryHeaps[index] for index in range(memory.memoryHeapCount)]
    sizes = [heap.size * (heap.flags & vk.VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) for heap in heaps]
    return sizes.index(max(sizes)) if sizes else 0


def _describe(index: int, handle: Any) -> Adapter:
    offered = vk.vkEnumerateDeviceExtensionProperties(handle, None)
    extensions = frozenset(text(extension.extensionName) for extension in offered)
    basics = vk.vkGetPhysicalDeviceProperties(handle)
    memory = vk.vkGetPhysicalDeviceMemoryProperties(handle)

    v11 = vk.VkPhysicalDeviceVulkan11Properties()
    v12 = vk.VkPhysicalDeviceVulkan12Properties(pNext=v11)
    properties = vk.VkPhysicalDeviceProperties2(pNext=v12)
    v12_features = vk.VkPhysicalDeviceVulkan12Features()
    features = vk.VkPhysicalDeviceFeatures2(pNext=v12_features)
    if is_recent := basics.apiVersion >= vk.VK_MAKE_VERSION(1, 2, 0):
        vk.vkGetPhysicalDeviceProperties2(handle, properties)
        vk.vkGetPhysicalDeviceFeatures2(handle, features)
    needs = {
        "Vulkan 1.2": is_recent,
        "buffer device addresses": v12_features.bufferDeviceAddress,
        "memory": memory.memoryHeapCount,
    }
    subgroup_features = vk.VK_SUBGROUP_FEATURE_SHUFFLE_BIT | vk.VK_SUBGROUP_FEATURE_BALLOT_BIT
    kind, limits = _KINDS.get(basics.deviceType, "other"), basics.limits
    keeps_infinities = _widths(v12, "shaderSignedZeroInfNanPreserveFloat")
    return Adapter(
        index=index,
        name=text(basics.deviceName),
        kind=kind,
        vendor=_VENDORS.get(basics.vendorID),
        driver=f"{text(v12.driverName)} {text(v12.driverInfo)}",
        uuid=str(UUID(bytes=bytes(v11.deviceUUID))),
        pci_address=_pci_address(handle) if is_recent and _PCI_BUS_INFO in extensions else (),
        memory=memory.memoryHeaps[_largest_local_heap(memory)].size,
        has_float64=bool(features.features.shaderFloat64),
        has_subgroups=(v11.subgroupSupportedOperations & subgroup_features) == subgroup_features,
        problem=next((f", which lacks {need}" for need, met in needs.items() if not met), None),
        cores=_cores(handle, kind, extensions if is_recent else frozenset()),
        max_workgroup_size=min(
            limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]
        ),
        max_shared_bytes=limits.maxComputeSharedMemorySize,
        max_allocation=v11.maxMemoryAllocationSize,
        nanoseconds_per_tick=limits.timestampPeriod,
        rounds_to_even=_widths(v12, "shaderRoundingModeRTEFloat"),
        keeps_infinities=keeps_infinities,
        rewrites_for_metal=text(v12.driverName) == "MoltenVK" and 32 in keeps_infinities,
        extensions=extensions,
        handle=handle,
    )


def _cores(handle: Any, kind: str, extensions: frozenset[str]) -> int:
    if kind == "CPU":
        return os.cpu_count() or 1
    for extension, struct, member in [
        ("VK_NV_shader_sm_builtins", "ShaderSMBuiltinsPropertiesNV", "shaderSMCount"),
        ("VK_AMD_shader_core_properties2", "ShaderCoreProperties2AMD", "activeComputeUnitCount"),
    ]:
        if extension in extensions:
            return int(getattr(_properties(handle, struct), member)) or _USUAL_CORES[kind]
    return _USUAL_CORES[kind]


def _pci_address(handle: Any) -> tuple[int, ...]:
    bus = _properties(handle, "PCIBusInfoPropertiesEXT")
    return bus.pciDomain, bus.pciBus, bus.pciDevice, bus.pciFunction


def _properties(handle: Any, struct: str) -> Any:
    answer = getattr(vk, f"VkPhysicalDevice{struct}")()
    head = vk.VkPhysicalDeviceProperties2(pNext=answer)
    vk.vkGetPhysicalDeviceProperties2(handle, head)
    return answer


def _widths(properties: Any, prefix: str) -> frozenset[int]:
    return frozenset(bits for bits in (32, 64) if getattr(properties, f"{prefix}{bits}"))
