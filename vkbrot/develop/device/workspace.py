"""Runs recordings on a device, for any number of threads, in one piece of scratch memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from queue import LifoQueue
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.device.recording import (
    SCRATCH_BYTES,
    Dispatch,
    Recording,
    Step,
    Upload,
    aligned,
    kernel,
    kernel_files,
)
from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Owner
from vkbrot.gpu.memory import Buffer
from vkbrot.gpu.stream import Commands, Stream

_STREAMS = 4
_LEAST_STAGING_BYTES = 2**24  # It is slow to allocate, so it should seldom have to grow.


class Workspace(Owner):
    """The queue runs submissions in order, so a recording needs the scratch memory to itself only
    while it is submitted. Each thread then waits for its own results, in its own mapped memory.
    """

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._device = device = context.device
        self._cores = context.adapter.cores
        names = (path.stem for path in kernel_files())
        self._pipelines = {x: device.pipeline(kernel(x), {"WORKGROUP_SIZE": 128}) for x in names}
        self._scratch = self._owned.enter_context(Buffer(device, SCRATCH_BYTES))
        self._submitting = Lock()
        self._streams: LifoQueue[Stream | None] = LifoQueue()  # Each is made when it is needed.
        for _ in range(_STREAMS):
            self._streams.put(None)

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        """Yields a recording, and runs it on leaving, which fills the arrays of its downloads."""
        yield (recording := Recording(self._scratch.address))
        stream = self._streams.get()
        try:
            stream = stream or self._owned.enter_context(Stream(self._device))
            self._run(recording, stream)
        finally:
            if stream:
                stream.abandon()
            self._streams.put(stream)

    def _run(self, recording: Recording, stream: Stream) -> None:
        uploads = [step.array for step in recording.steps if isinstance(step, Upload)]
        downloads = [download.array for download in recording.downloads]
        starts, ends = _places([x.nbytes for x in uploads]), _places(list(map(_size, downloads)))
        staging = stream.staging(max(starts[-1], ends[-1], _LEAST_STAGING_BYTES))
        for array, start in zip(uploads, starts, strict=False):
            np.ndarray(array.shape, array.dtype, staging.bytes, start)[...] = array

        submissions, sources = recording.submissions(self._cores), iter(starts)
        with self._submitting:
            for steps in submissions:
                with stream.submission() as commands:
                    for step in steps:
                        self._record(commands, step, staging, sources)
                    if steps is submissions[-1]:
                        for (address, array), end in zip(recording.downloads, ends, strict=False):
                            start = address - self._scratch.address
                            commands.copy(self._scratch, staging, _size(array), start=start, to=end)
        stream.finish()

        for array, end in zip(downloads, ends, strict=False):
            strides = _size(array) // len(array), array[0, 0].nbytes, array.itemsize
            array[...] = np.ndarray(array.shape, array.dtype, staging.bytes, end, strides)

    def _record(
        self,
        commands: Commands,
        step: Step,
        staging: Buffer,
        sources: Iterator[int],
    ) -> None:
        if isinstance(step, Dispatch):
            commands.spread(self._pipelines[step.kernel], step.width, step.rows, **step.push)
        elif isinstance(step, Upload):
            to = step.address - self._scratch.address
            commands.copy(staging, self._scratch, step.array.nbytes, start=next(sources), to=to)
        else:
            step.record(commands)


def _places(sizes: Sequence[int]) -> list[int]:
    """Lays sizes end to end, and returns where each starts and where the last ends."""
    return [0, *accumulate(map(aligned, sizes))]


def _size(download: NDArray[Any]) -> int:
    return len(download) * aligned(download[0].nbytes, 4)
