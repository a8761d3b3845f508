"""Timed submissions to a device's queue, with the next one queued while the last one runs."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.binding import attempting, vk
from vkbrot.gpu.device import UNIFORM_BYTES, Buffer, Device, Owner, Pipeline
from vkbrot.gpu.spirv import Module

MAX_GROUPS = 65535  # Along each axis: the least that Vulkan promises.
STATUS_WORDS = 16
_IN_FLIGHT = 2
_WAIT_SLICE_NS = 50_000_000  # Python's signal handlers run only between waits.
_STAGING_BYTES = 2**22

# Told a finished submission's seconds, and the status words as it left them.
Listener = Callable[[float, list[int]], None]


class Commands:
    """Records one submission. Each command sees the results of all before it."""

    def __init__(self, handle: Any, layout: Any) -> None:
        self._handle, self._layout = handle, layout
        access = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        self._barrier = vk.VkMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=access | vk.VK_ACCESS_HOST_READ_BIT,
        )

    def dispatch(self, pipeline: Pipeline, groups: tuple[int, int], /, **push: Any) -> None:
        data = pipeline.module.pack("Push", push)
        pointer, stage = vk.ffi.from_buffer(data), vk.VK_SHADER_STAGE_COMPUTE_BIT
        vk.vkCmdBindPipeline(self._handle, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle)
        vk.vkCmdPushConstants(self._handle, self._layout, stage, 0, len(data), pointer)
        vk.vkCmdDispatch(self._handle, *groups, 1)
        self._wait()

    def spread(self, pipeline: Pipeline, threads: int, /, **push: Any) -> None:
        """Dispatches at least this many threads."""
        self.dispatch(pipeline, (-(-threads // pipeline.workgroup_size), 1), **push)

    def clear(self, buffer: Buffer, offset: int = 0, size: int | None = None) -> None:
        vk.vkCmdFillBuffer(self._handle, buffer.handle, offset, size or buffer.size - offset, 0)
        self._wait()

    def copy(
        self, source: Buffer, target: Buffer, size: int, *, start: int = 0, to: int = 0
    ) -> None:
        region = vk.VkBufferCopy(srcOffset=start, dstOffset=to, size=size)
        vk.vkCmdCopyBuffer(self._handle, source.handle, target.handle, 1, [region])
        self._wait()

    def _wait(self) -> None:
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        after = stages | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(
            self._handle, stages, after, 0, 1, [self._barrier], 0, None, 0, None
        )


@dataclass
class _Slot:
    commands: Any
    fence: Any
    timestamps: Any
    status: Buffer
    listener: Listener | None = None
    submitted_at: float = 0.0


class Stream(Owner):
    """Submissions in order, sharing one uniform block and a few words of `status`."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device
        self.seconds = 0.0  # The device's own time, summed over finished submissions.
        self._running: deque[_Slot] = deque()
        self._finished_at = 0.0
        with attempting("preparing the queue"), ExitStack() as owned:
            self.status = owned.enter_context(Buffer(device, 4 * STATUS_WORDS))
            self._uniforms = owned.enter_context(Buffer(device, UNIFORM_BYTES))
            self._staging = owned.enter_context(Buffer(device, _STAGING_BYTES, shared=True))
            self._descriptors = self._describe_uniforms(owned)
            self._idle = [self._make_slot(owned) for _ in range(_IN_FLIGHT)]
            self._owned = owned.pop_all()
        self._owned.callback(self.abandon)

    def _describe_uniforms(self, owned: ExitStack) -> Any:
        kind, device = vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, self.device
        size = vk.VkDescriptorPoolSize(type=kind, descriptorCount=1)
        pool_info = vk.VkDescriptorPoolCreateInfo(maxSets=1, pPoolSizes=[size])
        pool = device.create("DescriptorPool", pool_info, owned)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[device.set_layout])
        descriptors = vk.vkAllocateDescriptorSets(device.handle, info)[0]
        target = vk.VkDescriptorBufferInfo(buffer=self._uniforms.handle, range=UNIFORM_BYTES)
        write = vk.VkWriteDescriptorSet(
            dstSet=descriptors, descriptorCount=1, descriptorType=kind, pBufferInfo=[target]
        )
        vk.vkUpdateDescriptorSets(device.handle, 1, [write], 0, None)
        return descriptors

    def _make_slot(self, owned: ExitStack) -> _Slot:
        device = self.device
        pool_info = vk.VkCommandPoolCreateInfo(
            flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, queueFamilyIndex=device.family
        )
        pool = device.create("CommandPool", pool_info, owned)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        queries = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        return _Slot(
            commands=vk.vkAllocateCommandBuffers(device.handle, info)[0],
            fence=device.create("Fence", vk.VkFenceCreateInfo(), owned),
            timestamps=device.create("QueryPool", queries, owned),
            status=owned.enter_context(Buffer(device, 4 * STATUS_WORDS, shared=True)),
        )

    @contextmanager
    def submission(self, listener: Listener | None = None) -> Iterator[Commands]:
        """Records commands and submits them. Waits only if two submissions are still running."""
        self.make_room()
        slot, device = self._idle[-1], self.device
        with attempting("submitting work"):
            vk.vkResetCommandBuffer(slot.commands, 0)
            begin = vk.VkCommandBufferBeginInfo(
                flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
            )
            vk.vkBeginCommandBuffer(slot.commands, begin)
            compute, sets = vk.VK_PIPELINE_BIND_POINT_COMPUTE, [self._descriptors]
            vk.vkCmdBindDescriptorSets(slot.commands, compute, device.layout, 0, 1, sets, 0, None)
            vk.vkCmdResetQueryPool(slot.commands, slot.timestamps, 0, 2)
            commands = Commands(slot.commands, device.layout)
            self._stamp(slot, 0)
            yield commands
            self._stamp(slot, 1)
            commands.copy(self.status, slot.status, self.status.size)
            vk.vkEndCommandBuffer(slot.commands)
            vk.vkResetFences(device.handle, 1, [slot.fence])
            info = vk.VkSubmitInfo(pCommandBuffers=[slot.commands])
            slot.listener, slot.submitted_at = listener, time.perf_counter()
            vk.vkQueueSubmit(device.queue, 1, [info], slot.fence)
            self._running.append(self._idle.pop())

    def _stamp(self, slot: _Slot, query: int) -> None:
        if self.device.timestamp_bits:
            stage = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
            vk.vkCmdWriteTimestamp(slot.commands, stage, slot.timestamps, query)

    def make_room(self) -> None:
        """Waits until another submission can be queued."""
        if not self._idle:
            self._finish_oldest()

    def finish(self) -> None:
        while self._running:
            self._finish_oldest()

    def abandon(self) -> None:
        """Waits until the device uses no buffer any more, even a lost device."""
        with suppress(vk.VkError):
            vk.vkQueueWaitIdle(self.device.queue)
        self._idle += self._running
        self._running.clear()

    def _finish_oldest(self) -> None:
        slot = self._running[0]
        with attempting("running a kernel"):
            while not self._has_finished(slot):
                pass
            seconds = self._seconds_of(slot)
        self._idle.append(self._running.popleft())
        self.seconds += seconds
        if slot.listener:
            slot.listener(seconds, slot.status.bytes.view(np.uint32).tolist())

    def _has_finished(self, slot: _Slot) -> bool:
        try:
            vk.vkWaitForFences(self.device.handle, 1, [slot.fence], True, _WAIT_SLICE_NS)
        except vk.VkTimeout:
            return False
        return True

    def _seconds_of(self, slot: _Slot) -> float:
        started = max(slot.submitted_at, self._finished_at)
        self._finished_at = time.perf_counter()
        if not self.device.timestamp_bits:
            return self._finished_at - started
        ticks = vk.ffi.new("uint64_t[2]")
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(self.device.handle, slot.timestamps, 0, 2, 16, ticks, 8, flags)
        elapsed = (ticks[1] - ticks[0]) % (1 << self.device.timestamp_bits)
        return float(elapsed * self.device.adapter.nanoseconds_per_tick * 1e-9)

    def upload(self, target: Buffer, array: NDArray[Any]) -> None:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for start in range(0, data.size, _STAGING_BYTES):
            part = data[start : start + _STAGING_BYTES]
            self.finish()
            self._staging.bytes[: part.size] = part
            with self.submission() as commands:
                commands.copy(self._staging, target, part.size, to=start)

    def download(self, source: Buffer, size: int) -> NDArray[np.uint8]:
        data = np.empty(size, np.uint8)
        for start in range(0, size, _STAGING_BYTES):
            part = data[start : start + _STAGING_BYTES]
            with self.submission() as commands:
                commands.copy(source, self._staging, part.size, start=start)
            self.finish()
            part[:] = self._staging.bytes[: part.size]
        return data

    def set_uniforms(self, module: Module, block: str, values: Mapping[str, Any]) -> None:
        self.upload(self._uniforms, np.frombuffer(module.pack(block, values), np.uint8))
