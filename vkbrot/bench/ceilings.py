"""The most that a device can do: bare steps of an orbit, and bare adds at random places."""

from collections.abc import Iterator
from typing import Any

from vkbrot.gpu.device import Buffer, Device
from vkbrot.gpu.stream import Stream
from vkbrot.trace.canvas import room_on
from vkbrot.trace.kernels import kernel
from vkbrot.trace.pacer import Pacer

_BLOCKS, _ADDS = 256, 256  # For each thread.
_STEPS_PER_BLOCK = 32
_MOST_THREADS = 2**23


def ceilings(device: Device, seconds: float) -> Iterator[dict[str, Any]]:
    """Each takes about `seconds`. The first of each unit is the yardstick for the scenes."""
    for precision in ["single", "double"][: 1 + device.adapter.has_float64]:
        threads = _threads_per_second(device, precision, 16, _BLOCKS, 0, seconds)
        rate = threads * _BLOCKS * _STEPS_PER_BLOCK
        yield {"name": f"Steps in {precision} precision", "unit": "steps", "per_second": rate}
    for megabytes in (4, 64, 1024):
        if megabytes << 20 < room_on(device.adapter) / 2:
            rate = _ADDS * _threads_per_second(device, "single", megabytes << 20, 0, _ADDS, seconds)
            yield {"name": f"Random adds into {megabytes} MiB", "unit": "adds", "per_second": rate}


def _threads_per_second(
    device: Device, precision: str, size: int, blocks: int, adds: int, seconds: float
) -> float:
    pipeline = device.pipeline(kernel("ceiling", precision), {"WORKGROUP_SIZE": 128})
    pacer, rates = Pacer(1024), [0.0]
    with Buffer(device, size) as words, Stream(device) as stream:
        with stream.submission() as commands:
            commands.clear(words)
        stream.finish()
        end = stream.seconds + seconds
        while stream.seconds < end or len(rates) < 4:
            threads, before = (
                min(-(-pacer.amount // 128) * 128, _MOST_THREADS - 128),
                stream.seconds,
            )
            with stream.submission() as commands:
                work = {"blocks": blocks, "adds": adds, "salt": len(rates)}
                commands.spread(pipeline, threads, words=words.address, size=size // 4, **work)
            stream.finish()
            pacer.record(threads, stream.seconds - before)
            rates.append(threads / (stream.seconds - before))
    return max(rates)
