"""Memory on a device: buffers, and the uniform blocks that kernels read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.binding import attempting, vk
from vkbrot.gpu.device import Device, Owner


class Buffer(Owner):
    """Memory of the device's own, or `mapped` memory that the host sees as `bytes`."""

    bytes: NDArray[np.uint8]

    def __init__(self, device: Device, size: int, *, mapped: bool = False) -> None:
        super().__init__()
        self.size = size = _padded(size)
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
            kind = _memory_type(device.memory_flags, needs.memoryTypeBits, mapped)
            info = vk.VkMemoryAllocateInfo(
                pNext=flags, allocationSize=needs.size, memoryTypeIndex=kind
            )
            memory = vk.vkAllocateMemory(device.handle, info, None)
            device.entrust(memory, vk.vkFreeMemory, owned)
            vk.vkBindBufferMemory(device.handle, self.handle, memory, 0)
            if mapped:
                view = vk.vkMapMemory(device.handle, memory, 0, size, 0)
                self.bytes = np.frombuffer(view, np.uint8)
                owned.callback(delattr, self, "bytes")
            # The binding's own wrapper of this call drops the address.
            query = vk.VkBufferDeviceAddressInfo(buffer=self.handle)
            self.address: int = vk.lib.vkGetBufferDeviceAddress(
                device.handle, vk.ffi.addressof(query)
            )
            self._owned = owned.pop_all()


class BufferPool(Owner):
    """Lends large buffers, and keeps them for the next job, which often wants the same sizes."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self._device = device
        self._spare: list[Buffer] = []
        self._lending = Lock()
        self._owned.callback(self.free_the_spare)

    @contextmanager
    def lend(self, size: int) -> Iterator[Buffer]:
        """Lends a buffer without clearing it.

        No submission may still be using it when it comes back.
        """
        with self._lending:
            buffer = next((x for x in self._spare if x.size == _padded(size)), None)
            if buffer:
                self._spare.remove(buffer)
            else:
                self.free_the_spare()  # So that keeping them never costs memory.
                buffer = Buffer(self._device, size)
        try:
            yield buffer
        finally:
            with self._lending:
                self._spare.append(buffer)

    def free_the_spare(self) -> None:
        while self._spare:
            self._spare.pop().close()


class Uniforms(Owner):
    """A uniform block, for descriptor set `number` of the kernels that are dispatched with it."""

    def __init__(self, device: Device, number: int, size: int) -> None:
        super().__init__()
        self.number = number
        kind = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
        with attempting("preparing a kernel's constants"), ExitStack() as owned:
            self.buffer = owned.enter_context(Buffer(device, size))
            pool_size = vk.VkDescriptorPoolSize(type=kind, descriptorCount=1)
            pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=[pool_size])
            pool = device.create("DescriptorPool", pool_info, owned)
            layouts = [device.set_layout]
            info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
            self.handle = vk.vkAllocateDescriptorSets(device.handle, info)[0]
            target = vk.VkDescriptorBufferInfo(buffer=self.buffer.handle, range=self.buffer.size)
            write = vk.VkWriteDescriptorSet(
                dstSet=self.handle, descriptorCount=1, descriptorType=kind, pBufferInfo=[target]
            )
            vk.vkUpdateDescriptorSets(device.handle, 1, [write], 0, None)
            self._owned = owned.pop_all()


def _padded(size: int) -> int:
    return max(16, -(-size // 16) * 16)


def _memory_type(flags_by_type: list[int], allowed: int, mapped: bool) -> int:
    """Picks a memory type. Vulkan promises every buffer a device-local and a coherent one."""
    coherent = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
    cached = coherent | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
    return next(
        index
        for wanted in ([cached, coherent] if mapped else [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT])
        for index, flags in enumerate(flags_by_type)
        if allowed >> index & 1 and flags & wanted == wanted
    )
