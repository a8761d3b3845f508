"""An open device, and the buffers and pipelines that it owns."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.binding import attempting, vk
from vkbrot.gpu.spirv import Module

PUSH_BYTES = 128
UNIFORM_BYTES = 16384
_MAX_PIPELINES = 128


class Owner:
    """Holds Vulkan objects, and destroys them in reverse order when it is closed."""

    def __init__(self) -> None:
        self._owned = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._owned.close()


@dataclass(frozen=True)
class Pipeline:
    handle: Any
    module: Module
    workgroup_size: int


class Device(Owner):
    """One compute queue. Kernels take one uniform block, and reach all else by address."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter = adapter
        self.live_objects = 0
        self._pipelines: dict[Any, Pipeline] = {}
        self._pipeline_owner = ExitStack()
        with attempting(f"opening {adapter.name}"), ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._open()
            self._make_layouts()
            self._owned.enter_context(self._pipeline_owner)
            on_failure.pop_all()

    def _open(self) -> None:
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.adapter.handle)
        self.family, self.timestamp_bits = next(
            (index, int(family.timestampValidBits))
            for index, family in enumerate(families)
            if family.queueFlags & vk.VK_QUEUE_COMPUTE_BIT
        )
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
        features = vk.VkPhysicalDeviceFeatures(shaderFloat64=self.adapter.has_float64)
        v12 = vk.VkPhysicalDeviceVulkan12Features(bufferDeviceAddress=True)
        extensions = sorted(self.adapter.extensions & {"VK_KHR_portability_subset"})
        info = vk.VkDeviceCreateInfo(
            pNext=v12,
            pQueueCreateInfos=[queue],
            pEnabledFeatures=features,
            ppEnabledExtensionNames=extensions,
        )
        self.handle = vk.vkCreateDevice(self.adapter.handle, info, None)
        self._owned.callback(vk.vkDestroyDevice, self.handle, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, self.family, 0)
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.adapter.handle)
        types = [memory.memoryTypes[index] for index in range(memory.memoryTypeCount)]
        self.memory_flags = [int(kind.propertyFlags) for kind in types]

    def _make_layouts(self) -> None:
        stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
        binding = vk.VkDescriptorSetLayoutBinding(
            descriptorType=vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, descriptorCount=1, stageFlags=stage
        )
        set_info = vk.VkDescriptorSetLayoutCreateInfo(pBindings=[binding])
        self.set_layout = self.create("DescriptorSetLayout", set_info, self._owned)
        push = vk.VkPushConstantRange(stageFlags=stage, size=PUSH_BYTES)
        info = vk.VkPipelineLayoutCreateInfo(
            pSetLayouts=[self.set_layout], pPushConstantRanges=[push]
        )
        self.layout = self.create("PipelineLayout", info, self._owned)

    def create(self, kind: str, info: Any, owner: ExitStack) -> Any:
        handle = getattr(vk, f"vkCreate{kind}")(self.handle, info, None)
        return self.entrust(handle, getattr(vk, f"vkDestroy{kind}"), owner)

    def entrust(self, handle: Any, destroy: Callable[..., None], owner: ExitStack) -> Any:
        def release() -> None:
            destroy(self.handle, handle, None)
            self.live_objects -= 1

        self.live_objects += 1
        owner.callback(release)
        return handle

    def pipeline(self, module: Module, constants: Mapping[str, int]) -> Pipeline:
        """A kernel specialized by the constants that it declares, until the next `trim`."""
        values = {
            number: int(constants[name])
            for name, number in module.constant_ids.items()
            if name in constants
        }
        key = module, tuple(values.items())
        if key not in self._pipelines:
            with attempting("building a kernel"):
                self._pipelines[key] = Pipeline(self._build(module, values), module, values[0])
        return self._pipelines[key]

    def trim(self) -> None:
        """Drops the kept pipelines once they are many."""
        if len(self._pipelines) > _MAX_PIPELINES:
            with attempting("waiting for the device"):
                vk.vkQueueWaitIdle(self.queue)
            self._pipeline_owner.close()
            self._pipelines.clear()

    def _build(self, module: Module, values: dict[int, int]) -> Any:
        code = module.code(self.adapter.rounds_to_even, self.adapter.keeps_infinities)
        data = vk.ffi.new("uint32_t[]", list(values.values()))
        entries = [
            vk.VkSpecializationMapEntry(constantID=number, offset=4 * index, size=4)
            for index, number in enumerate(values)
        ]
        constants = vk.VkSpecializationInfo(pMapEntries=entries, dataSize=4 * len(data), pData=data)
        with ExitStack() as scratch:
            shader_info = vk.VkShaderModuleCreateInfo(codeSize=len(code), pCode=code)
            stage = vk.VkPipelineShaderStageCreateInfo(
                stage=vk.VK_SHADER_STAGE_COMPUTE_BIT,
                module=self.create("ShaderModule", shader_info, scratch),
                pName="main",
                pSpecializationInfo=constants,
            )
            info = vk.VkComputePipelineCreateInfo(stage=stage, layout=self.layout)
            handle = vk.vkCreateComputePipelines(self.handle, vk.VK_NULL_HANDLE, 1, [info], None)[0]
        return self.entrust(handle, vk.vkDestroyPipeline, self._pipeline_owner)


class Buffer(Owner):
    """Memory of the device's own, or `shared` memory that the host sees as `bytes`."""

    bytes: NDArray[np.uint8]

    def __init__(self, device: Device, size: int, *, shared: bool = False) -> None:
        super().__init__()
        self.size = size = max(16, -(-size // 16) * 16)
        usage = (
            vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
            | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
            | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
            | vk.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
        )
        with attempting(f"allocating {size / 1e6:.0f} MB"), ExitStack() as owned:
            self.handle = device.create(
                "Buffer", vk.VkBufferCreateInfo(size=size, usage=usage), owned
            )
            needs = vk.vkGetBufferMemoryRequirements(device.handle, self.handle)
            flags = vk.VkMemoryAllocateFlagsInfo(flags=vk.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
            kind = _memory_type(device.memory_flags, needs.memoryTypeBits, shared)
            info = vk.VkMemoryAllocateInfo(
                pNext=flags, allocationSize=needs.size, memoryTypeIndex=kind
            )
            memory = vk.vkAllocateMemory(device.handle, info, None)
            device.entrust(memory, vk.vkFreeMemory, owned)
            vk.vkBindBufferMemory(device.handle, self.handle, memory, 0)
            if shared:
                mapped = vk.vkMapMemory(device.handle, memory, 0, size, 0)
                self.bytes = np.frombuffer(mapped, np.uint8)
                owned.callback(delattr, self, "bytes")
            # The binding's own wrapper of this call drops the address.
            query = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
            self.address: int = vk.lib.vkGetBufferDeviceAddress(
                device.handle, vk.ffi.addressof(query)
            )
            self._owned = owned.pop_all()


def _memory_type(flags_by_type: list[int], allowed: int, shared: bool) -> int:
    """Vulkan promises a device-local type and a coherent host-visible one for every buffer."""
    coherent = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
    cached = coherent | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
    return next(
        index
        for wanted in ([cached, coherent] if shared else [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
        for index, flags in enumerate(flags_by_type)
        if allowed >> index & 1 and flags & wanted == wanted
    )
