"""Traces small, quick copies of scenes into memory, several at a time."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from queue import LifoQueue
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from vkbrot.film.rounds import Rounds
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Owner
from vkbrot.parallel import in_order
from vkbrot.scene.recipe import Recipe
from vkbrot.schedule.protocol import WorkItem
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.trace.memory import DeviceMemory
from vkbrot.tune.choice import TuningRequest

A = TypeVar("A")
B = TypeVar("B")

# Two sets of counts from different samples, so that detail can be told from noise. It is indexed by
# set, layer, row and column.
Sketch = NDArray[np.float64]
Trace = Callable[[Recipe], Sketch]

# While one worker waits for its kernels to be built or run, the others go on.
_WORKERS_ON_A_CPU, _WORKERS_ON_A_GPU = 2, 4


class Sketcher(Owner):
    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self._count = _WORKERS_ON_A_CPU if adapter.is_cpu else _WORKERS_ON_A_GPU
        memory = DeviceMemory.of(adapter, users=self._count)
        self._idle: LifoQueue[DeviceWorker] = LifoQueue()
        for _ in range(self._count):
            self._idle.put(self._owned.enter_context(closing(DeviceWorker(adapter, memory))))

    def map(self, work: Callable[[A, Trace], B], items: Iterable[A]) -> Generator[B, None, None]:
        """Returns the results in order. Each call has one worker, which keeps its kernels."""

        def with_a_worker(item: A) -> B:
            worker = self._idle.get()
            try:
                return work(item, lambda recipe: _sketch(worker, recipe))
            finally:
                self._idle.put(worker)

        return in_order(with_a_worker, items, self._count)


def _sketch(worker: DeviceWorker, recipe: Recipe) -> Sketch:
    plan, halves = worker.plan(recipe), []
    for number in 0, 1:
        tuning = TuningRequest(tunes=False)
        worker.trace(WorkItem(recipe, plan, recipe.picture, Rounds.of([number]), tuning))
        counts = worker.collect()
        assert counts
        try:
            halves.append(counts.read(recipe.picture))
        finally:
            counts.release()
    return np.array(halves, np.float64)
