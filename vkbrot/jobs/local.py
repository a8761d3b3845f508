"""This machine's devices as workers."""

from vkbrot.gpu.adapter import choose
from vkbrot.gpu.instance import hidden_gpu_hint
from vkbrot.jobs.settings import Settings
from vkbrot.jobs.work import Worker
from vkbrot.jobs.worker import DeviceWorker
from vkbrot.progress import log
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.program import require_precision


class LocalExecutor:
    checkpoint_seconds = 60.0, 60.0

    def __init__(self, settings: Settings) -> None:
        adapters = choose(settings.devices)
        self._workers = [
            DeviceWorker(x, DeviceMemory.of(x, settings.memory, users=adapters.count(x)))
            for x in adapters
        ]
        if not settings.devices and adapters[0].is_cpu:
            hint = hidden_gpu_hint() or "A GPU would be hundreds of times faster."
            log.warning("Vulkan shows no GPU, so this runs on the CPU. %s", hint)

    def workers(self, recipe: Recipe) -> list[Worker]:
        for worker in self._workers:
            require_precision(worker.adapter, recipe)
        return list(self._workers)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
