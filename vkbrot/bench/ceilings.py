"""The most that a device can do: bare steps of an orbit, and bare adds at random places."""

from collections.abc import Iterator
from typing import Any

from vkbrot.gpu.context import Context
from vkbrot.gpu.memory import Buffer
from vkbrot.gpu.stream import Stream
from vkbrot.trace.kernels import kernel
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.pacer import Pacer

_STEPS, _ADDS = 8192, 256  # For each thread.
_MOST_THREADS = 2**23


def ceilings(context: Context, seconds: float) -> Iterator[dict[str, Any]]:
    """Measures each ceiling for about `seconds`.

    The first of each unit is the scenes' yardstick.
    """
    for precision in ["single", "double"][: 1 + context.adapter.has_float64]:
        threads = _threads_per_second(context, precision, 16, _STEPS, 0, seconds)
        rate = threads * _STEPS
        yield {"name": f"Steps in {precision} precision", "unit": "steps", "per_second": rate}
    for megabytes in (4, 64, 1024):
        if megabytes << 20 < DeviceMemory.of(context.adapter).usable / 2:
            rate = _ADDS * _threads_per_second(
                context, "single", megabytes << 20, 0, _ADDS, seconds
            )
            yield {"name": f"Random adds into {megabytes} MiB", "unit": "adds", "per_second": rate}


def _threads_per_second(
    context: Context, precision: str, size: int, steps: int, adds: int, seconds: float
) -> float:
    device = context.device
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
                work = {"steps": steps, "adds": adds, "salt": len(rates)}
                commands.spread(pipeline, threads, words=words.address, size=size // 4, **work)
            stream.finish()
            pacer.record(threads, stream.seconds - before)
            rates.append(threads / (stream.seconds - before))
    return max(rates)
