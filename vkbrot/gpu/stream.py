"""Timed submissions to a device's queue, with the next one queued while the last one runs."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.binding import attempting, recorder, vk
from vkbrot.gpu.device import Device, Owner, Pipeline
from vkbrot.gpu.memory import Buffer, Uniforms

MAX_GROUPS = 65535  # Along each axis: the least that Vulkan promises.
SUBMISSION_SECONDS = 0.025  # Work can turn many times denser from one submission to the next.
_STATUS_BYTES = 256
_IN_FLIGHT = 2
_WAIT_SLICE_NS = 50_000_000  # Python's signal handlers run only between waits.
_MOST_STAGING_BYTES = 2**24

# Told a finished submission's seconds, and the stream's status as it left it.
Listener = Callable[[float, bytes], None]


class Commands:
    """Records one submission. Each command sees the results of all before it."""

    def __init__(self, handle: Any, layout: Any, check_in: Callable[[], None]) -> None:
        self._handle, self._layout, self._check_in = handle, layout, check_in
        self._pipelines: list[Pipeline] = []  # Held, so that they outlast the submission.
        access = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
        self._barrier = vk.VkMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=access | vk.VK_ACCESS_HOST_READ_BIT,
        )

    def bind(self, *blocks: Uniforms) -> None:
        compute = vk.VK_PIPELINE_BIND_POINT_COMPUTE
        for block in blocks:
            sets = vk.ffi.new("VkDescriptorSet[]", [block.handle])
            recorder.vkCmdBindDescriptorSets(
                self._handle, compute, self._layout, block.number, 1, sets, 0, 0
            )

    def dispatch(self, pipeline: Pipeline, groups: tuple[int, int], /, **push: Any) -> None:
        pipeline.wait_until_built(self._check_in)
        self._pipelines.append(pipeline)
        data = pipeline.module.pack("Push", push)
        pointer, stage = vk.ffi.from_buffer(data), vk.VK_SHADER_STAGE_COMPUTE_BIT
        recorder.vkCmdBindPipeline(self._handle, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle)
        recorder.vkCmdPushConstants(self._handle, self._layout, stage, 0, len(data), pointer)
        recorder.vkCmdDispatch(self._handle, *groups, 1)
        self._wait()

    def spread(self, pipeline: Pipeline, threads: int, rows: int = 1, /, **push: Any) -> None:
        """Dispatches at least this many threads along x, for each row along y."""
        self.dispatch(pipeline, (-(-threads // pipeline.workgroup_size), rows), **push)

    def clear(self, buffer: Buffer, offset: int = 0, size: int | None = None) -> None:
        recorder.vkCmdFillBuffer(
            self._handle, buffer.handle, offset, size or buffer.size - offset, 0
        )
        self._wait()

    def write(self, block: Uniforms, data: bytes) -> None:
        self.update(block.buffer, data)

    def update(self, buffer: Buffer, data: bytes) -> None:
        """Writes data, up to 64 KiB, at the start of a buffer."""
        pointer = vk.ffi.from_buffer(data)
        recorder.vkCmdUpdateBuffer(self._handle, buffer.handle, 0, len(data), pointer)
        self._wait()

    def copy(
        self, source: Buffer, target: Buffer, size: int, *, start: int = 0, to: int = 0
    ) -> None:
        region = vk.VkBufferCopy(srcOffset=start, dstOffset=to, size=size)
        recorder.vkCmdCopyBuffer(
            self._handle, source.handle, target.handle, 1, vk.ffi.addressof(region)
        )
        self._wait()

    def _wait(self) -> None:
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        after = stages | vk.VK_PIPELINE_STAGE_HOST_BIT
        barrier = vk.ffi.addressof(self._barrier)
        recorder.vkCmdPipelineBarrier(self._handle, stages, after, 0, 1, barrier, 0, 0, 0, 0)


@dataclass
class _Slot:
    """What one submission in flight needs."""

    command_buffer: Any
    fence: Any
    timestamps: Any
    status: Buffer
    commands: Commands | None = None
    listener: Listener | None = None
    submitted_at: float = 0.0


class Stream(Owner):
    """One thread's submissions, in order. Kernels report to the host through its `status`."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device
        self.seconds = 0.0  # The device's own time, summed over finished submissions.
        self.submission_seconds = SUBMISSION_SECONDS  # What long work is cut into.
        self.check_in: Callable[[], None] = lambda: None
        self._running: deque[_Slot] = deque()
        self._finished_at = 0.0
        self._staging: Buffer | None = None
        with attempting("preparing the queue"), ExitStack() as owned:
            self.status = owned.enter_context(Buffer(device, _STATUS_BYTES))
            self._idle = [self._make_slot(owned) for _ in range(_IN_FLIGHT)]
            self._owned = owned.pop_all()
        self._owned.callback(self._drop_staging)

    def _make_slot(self, owned: ExitStack) -> _Slot:
        device = self.device
        pool_info = vk.VkCommandPoolCreateInfo(
            flags=vk.VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, queueFamilyIndex=device.family
        )
        pool = device.create("CommandPool", pool_info, owned)
        info = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        queries = vk.VkQueryPoolCreateInfo(queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2)
        return _Slot(
            command_buffer=vk.vkAllocateCommandBuffers(device.handle, info)[0],
            fence=device.create("Fence", vk.VkFenceCreateInfo(), owned),
            timestamps=device.create("QueryPool", queries, owned),
            status=owned.enter_context(Buffer(device, _STATUS_BYTES, mapped=True)),
        )

    @contextmanager
    def submission(self, listener: Listener | None = None) -> Iterator[Commands]:
        """Records commands and submits them. Waits only if two submissions are still running."""
        self.wait_for_a_slot()
        self.check_in()
        slot, device = self._idle[-1], self.device
        with attempting("submitting work"):
            recorder.vkResetCommandBuffer(slot.command_buffer, 0)
            begin = vk.VkCommandBufferBeginInfo(
                flags=vk.VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT
            )
            recorder.vkBeginCommandBuffer(slot.command_buffer, vk.ffi.addressof(begin))
            recorder.vkCmdResetQueryPool(slot.command_buffer, slot.timestamps, 0, 2)
            commands = Commands(slot.command_buffer, device.layout, self.check_in)
            self._stamp(slot, 0)
            yield commands
            self._stamp(slot, 1)
            if listener:
                commands.copy(self.status, slot.status, self.status.size)
            recorder.vkEndCommandBuffer(slot.command_buffer)
            fences = vk.ffi.new("VkFence[]", [slot.fence])
            recorder.vkResetFences(device.handle, 1, fences)
            info = vk.VkSubmitInfo(pCommandBuffers=[slot.command_buffer])
            slot.commands, slot.listener = commands, listener
            with device.using_the_queue:
                slot.submitted_at = time.perf_counter()
                vk.vkQueueSubmit(device.queue, 1, [info], slot.fence)
                self._running.append(self._idle.pop())

    @contextmanager
    def checking_in(self, check_in: Callable[[], None]) -> Iterator[None]:
        """Calls `check_in` before each submission in the block, and while one waits for a kernel.

        It may raise to give up the work.
        """
        before, self.check_in = self.check_in, check_in
        try:
            yield
        finally:
            self.check_in = before

    def _stamp(self, slot: _Slot, query: int) -> None:
        if self.device.timestamp_bits:
            stage = vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
            recorder.vkCmdWriteTimestamp(slot.command_buffer, stage, slot.timestamps, query)

    def wait_for_a_slot(self) -> None:
        """Waits until another submission can be queued."""
        if not self._idle:
            self._finish_oldest()

    def finish(self) -> None:
        while self._running:
            self._finish_oldest()

    def abandon(self) -> None:
        """Waits until these submissions use no buffer any more, even on a lost device."""
        while self._running:
            with suppress(vk.VkError):
                self._wait_for(self._running[0])
            self._idle.append(self._running.popleft())

    def _finish_oldest(self) -> None:
        slot = self._running[0]
        with attempting("running a kernel"):
            self._wait_for(slot)
            seconds = self._seconds_of(slot)
        self._idle.append(self._running.popleft())
        self.seconds += seconds
        if slot.listener:
            slot.listener(seconds, slot.status.bytes.tobytes())

    def _wait_for(self, slot: _Slot) -> None:
        while True:
            with suppress(vk.VkTimeout):
                vk.vkWaitForFences(self.device.handle, 1, [slot.fence], True, _WAIT_SLICE_NS)
                return

    def _seconds_of(self, slot: _Slot) -> float:
        """Times a submission by the device's clock, or the host's if that is missing or stuck."""
        started = max(slot.submitted_at, self._finished_at)
        self._finished_at = time.perf_counter()
        ticks = vk.ffi.new("uint64_t[2]")
        if self.device.timestamp_bits:
            flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
            # Lavapipe waits here for all its queue, so other threads must have Python's lock.
            read = (vk if self.device.adapter.is_cpu else recorder).vkGetQueryPoolResults
            read(self.device.handle, slot.timestamps, 0, 2, 16, ticks, 8, flags)
        elapsed = (ticks[1] - ticks[0]) % (1 << self.device.timestamp_bits)
        seconds: float = elapsed * self.device.adapter.nanoseconds_per_tick * 1e-9
        return seconds or self._finished_at - started

    # Moving arrays.

    def upload(self, target: Buffer, array: NDArray[Any]) -> None:
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for start in range(0, data.size, _MOST_STAGING_BYTES):
            part = data[start : start + _MOST_STAGING_BYTES]
            staging = self.staging(part.size)
            staging.bytes[: part.size] = part
            with self.submission() as commands:
                commands.copy(staging, target, part.size, to=start)

    def download(self, source: Buffer, size: int) -> NDArray[np.uint8]:
        data = np.empty(size, np.uint8)
        for start in range(0, size, _MOST_STAGING_BYTES):
            part = data[start : start + _MOST_STAGING_BYTES]
            staging = self.staging(part.size)
            with self.submission() as commands:
                commands.copy(source, staging, part.size, start=start)
            self.finish()
            part[:] = staging.bytes[: part.size]
        return data

    def staging(self, size: int) -> Buffer:
        """Returns a mapped buffer of at least this size, which no submission is using."""
        self.finish()
        if not self._staging or self._staging.size < size:
            self._drop_staging()
            self._staging = Buffer(self.device, 1 << (size - 1).bit_length(), mapped=True)
        return self._staging

    def _drop_staging(self) -> None:
        self.abandon()
        if self._staging:
            self._staging.close()
        self._staging = None
