"""This machine's devices as workers."""

from collections.abc import Sequence
from functools import cache

from vkbrot.film.partial import Partial
from vkbrot.gpu.adapter import Adapter, choose
from vkbrot.gpu.instance import hidden_gpu_hint
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe
from vkbrot.schedule.protocol import Worker
from vkbrot.schedule.settings import Settings
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.stopping import Stop
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.program import require_precision


def notice_of_the_cpu(best: Adapter) -> str | None:
    """Tells the user if the best device is only the CPU."""
    if not best.is_cpu:
        return None
    hint = hidden_gpu_hint() or "A GPU would be hundreds of times faster."
    return f"Vulkan shows no GPU, so this runs on the CPU. {hint}"


@cache
def _warn_once(notice: str) -> None:
    """A program may render many times, and needs to hear this only the first time."""
    log.warning("%s", notice)


class LocalExecutor:
    checkpoint_seconds = 60.0, 60.0

    def __init__(self, workers: Sequence[DeviceWorker]) -> None:
        self._workers = workers

    @classmethod
    def start(cls, settings: Settings, stop: Stop) -> "LocalExecutor":
        adapters = choose(settings.devices)
        if not settings.devices and (notice := notice_of_the_cpu(adapters[0])):
            _warn_once(notice)
        memories = (DeviceMemory.of(x, settings.memory, users=adapters.count(x)) for x in adapters)
        return cls(list(map(DeviceWorker, adapters, memories)))

    def workers(self, recipe: Recipe) -> list[Worker]:
        for worker in self._workers:
            require_precision(worker.adapter, recipe)
        return list(self._workers)

    def total(self, partials: Sequence[Partial]) -> Partial:
        return Partial.side_by_side(partials)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
