"""This machine's devices, sharing the rounds of a window: each takes more as it finishes."""

import time
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial, reduce
from threading import Lock

import numpy as np

from vkbrot.film.rounds import Rounds
from vkbrot.film.store import Counts
from vkbrot.film.writing import Harvest
from vkbrot.gpu.adapter import Adapter, choose, hidden_gpu_hint
from vkbrot.gpu.device import Device
from vkbrot.jobs.crew import Order
from vkbrot.jobs.settings import Settings
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.adaptive import make_plan
from vkbrot.trace.canvas import room_on
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.launch import complete_tuning, require_precision
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.plan import Plan
from vkbrot.trace.workload import BATCH_SECONDS
from vkbrot.tune import store

_CHECKPOINT_SECONDS = 60.0
_TRACING_PER_SAVING = 30
_GUESSED_COUNTS_SAVED_PER_SECOND = 5e7


class LocalCrew:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._adapters = choose(settings.devices)
        self._devices: list[Device] = []
        self._announced: set[tuple[str, str]] = set()
        self._cached: dict[tuple[int, str], dict[str, int] | None] = {}
        self.names = [adapter.name for adapter in self._adapters]
        self.tunings: list[dict[str, int]] = []
        if not settings.devices and self._adapters[0].is_cpu:
            hint = hidden_gpu_hint() or "A GPU would be hundreds of times faster."
            log.warning("Vulkan shows no GPU, so this runs on the CPU. %s", hint)

    def prepare(self, scene: Scene) -> None:
        for adapter in self._adapters:
            require_precision(adapter, Recipe.of(scene))
        self.tunings = [self._tuning_for(adapter, scene) for adapter in self._adapters]
        self._devices = self._devices or [Device(adapter) for adapter in self._adapters]

    def _tuning_for(self, adapter: Adapter, scene: Scene) -> dict[str, int]:
        kind, given = store.kind_of(Recipe.of(scene)), self._settings.tuning
        if given is None and (adapter.index, kind) not in self._cached:
            self._cached[adapter.index, kind] = store.load(adapter, kind)
        cached = self._cached.get((adapter.index, kind))
        origin = f"its cached tuning for {kind} scenes" if cached else "the default tuning"
        if fixed := self._settings.fixed_tuning(scene):
            origin += ", but for the values given"
        if (adapter.name, origin) not in self._announced:
            self._announced.add((adapter.name, origin))
            log.info("Tracing on %s, with %s.", adapter.name, origin)
        return complete_tuning(adapter, (cached or {}) | fixed)

    def memory(self) -> int:
        return min(room_on(adapter) // self._adapters.count(adapter) for adapter in self._adapters)

    def plan(self, recipe: Recipe) -> Plan:
        return make_plan(self._devices[0], recipe)

    def trace(self, order: Order) -> Generator[Harvest, None, None]:
        checkpoint = self._settings.checkpoint
        queue = _Queue(order, len(self._devices), min(BATCH_SECONDS, checkpoint or BATCH_SECONDS))
        saving = order.window.area * len(order.recipe.layers) / _GUESSED_COUNTS_SAVED_PER_SECOND
        with ExitStack() as owned:
            exposures = [
                owned.enter_context(
                    Exposure(device, order.recipe, order.plan, order.window, tuning)
                )
                for device, tuning in zip(self._devices, self.tunings, strict=True)
            ]
            while queue.left and not order.stop.is_asked:
                started = time.perf_counter()
                interval = checkpoint or max(_CHECKPOINT_SECONDS, _TRACING_PER_SAVING * saving)
                rounds = queue.trace_until(started + interval, exposures)
                finished = time.perf_counter()
                if rounds:
                    yield Harvest(
                        order.window, rounds, partial(_sum, exposures), finished - started
                    )
                saving = time.perf_counter() - finished
                for exposure in exposures if queue.left else ():
                    exposure.clear()

    def recover(self) -> None:
        self.close()
        self._devices = [Device(adapter) for adapter in self._adapters]

    def close(self) -> None:
        while self._devices:
            self._devices.pop().close()


def _sum(exposures: Sequence[Exposure], piece: Window) -> Counts:
    total: Counts = reduce(np.add, (exposure.read(piece) for exposure in exposures))
    return total


class _AbandonedError(Exception):
    """Ends a device's thread when the work as a whole has ended."""


class _Queue:
    """Hands out an order's rounds, in batches that suit each device's speed."""

    def __init__(self, order: Order, devices: int, batch_seconds: float) -> None:
        self._order, self._numbers = order, order.rounds.numbers()
        self._pacers = [Pacer(1, batch_seconds) for _ in range(devices)]
        self._taken = self._traced = 0
        self._taking = Lock()
        self._is_abandoned = False

    @property
    def left(self) -> int:
        return len(self._numbers) - self._taken

    def trace_until(self, deadline: float, exposures: Sequence[Exposure]) -> Rounds:
        first = self._taken
        with ThreadPoolExecutor(len(exposures)) as pool:
            try:
                pairs = zip(exposures, self._pacers, strict=True)
                running = {pool.submit(self._work, *pair, deadline) for pair in pairs}
                while running:
                    finished, running = wait(running, 0.1, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    self._order.on_rounds(self._traced)
            except BaseException:
                self._is_abandoned = True
                raise
        return Rounds.of(self._numbers[first : self._taken])

    def _work(self, exposure: Exposure, pacer: Pacer, deadline: float) -> None:
        exposure.on_submission(self._heed)
        while not self._order.stop.is_asked and (batch := self._take(pacer)):
            started = time.perf_counter()
            exposure.add(batch)
            pacer.record(len(batch), time.perf_counter() - started)
            with self._taking:
                self._traced += len(batch)
            if time.perf_counter() >= deadline:
                break
        exposure.settle()

    def _take(self, pacer: Pacer) -> list[int]:
        with self._taking:
            share = -(-self.left * pacer.amount // sum(other.amount for other in self._pacers))
            batch: list[int] = self._numbers[self._taken :][: min(pacer.amount, share)].tolist()
            self._taken += len(batch)
        return batch

    def _heed(self) -> None:
        if self._is_abandoned:
            raise _AbandonedError
