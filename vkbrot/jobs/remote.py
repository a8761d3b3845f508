"""What a cluster's workers run. Each has one device, and a DeviceWorker on it for each client."""

import os
import signal
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from distributed import get_worker

from vkbrot.errors import DeviceError, VkbrotError, WorkerError, explain
from vkbrot.film import chunks
from vkbrot.film.rounds import Rounds
from vkbrot.gpu.adapter import choose
from vkbrot.jobs.work import GivenUpError, Report, WorkItem
from vkbrot.jobs.worker import DeviceWorker
from vkbrot.parallel import in_order
from vkbrot.scene.recipe import RECIPE_VERSION, Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.plan import Plan
from vkbrot.trace.selfcheck import Check

T = TypeVar("T")

TILES_PER_PARCEL = 16


class DeviceFacts(NamedTuple):
    name: str
    memory: DeviceMemory
    has_float64: bool


class Packed(NamedTuple):
    """A Partial, less its counts."""

    window: Window
    rounds: Rounds
    seconds: float


class Session:
    """One client's use of the device. As a task's result, it lasts as long as that client does."""

    def __init__(self, recipe_version: int, wish: int | None, most_memory: int | None) -> None:
        """Raises unless this worker would give the client's counts."""
        if recipe_version != RECIPE_VERSION:
            raise DeviceError(
                f"it has recipe {RECIPE_VERSION}, and the client has {recipe_version}"
            )
        named = os.environ.get("VKBROT_DEVICE", "").split(",")[0]
        adapter = choose([wish] if wish is not None else [named] if named else [])[0]
        self._worker = DeviceWorker(adapter, DeviceMemory.of(adapter, most_memory))
        self._worker.require_trust(Check("whole view", "single").scene.to_recipe())
        self._plan: Plan | None = None
        weakref.finalize(self, self._worker.close)

    def facts(self) -> DeviceFacts:
        worker = self._worker
        return DeviceFacts(worker.name, worker.memory, worker.adapter.has_float64)

    def plan(self, recipe: Recipe) -> Plan:
        return self._worker.plan(recipe)

    def take_plan(self, plan: Plan) -> None:
        self._plan = plan

    def trace(self, item: WorkItem) -> Report:
        """A plan can be tens of megabytes, so it comes once, by `take_plan`."""
        assert self._plan
        return self._worker.trace(replace(item, plan=self._plan))

    def collect(self) -> list[Any]:
        """A Packed or None, and then the window's pieces, compressed, in parcels."""
        if not (partial := self._worker.collect()):
            return [None]
        try:
            pieces = partial.window.pieces()
            tiles = list(in_order(lambda piece: chunks.encode(partial.read(piece)), pieces))
        finally:
            partial.release()
        starts = range(0, len(tiles), TILES_PER_PARCEL)
        packed = Packed(partial.window, partial.rounds, partial.seconds)
        return [packed, *(tiles[start : start + TILES_PER_PARCEL] for start in starts)]

    def give_up(self) -> None:
        self._worker.give_up()


def call(method: Callable[..., T], *arguments: Any) -> T:
    """An unforeseen error travels as its text: Dask hangs on a traceback that it cannot pickle."""
    try:
        return method(*arguments)
    except (VkbrotError, GivenUpError):
        raise
    except Exception as error:
        cause = explain(error).rstrip(".")
    raise WorkerError(f"A task failed on the worker at {get_worker().address}: {cause}.")


def give_up(key: str, dask_worker: Any) -> None:
    """Runs beside the worker's one thread for tasks, which is busy with what is to be given up."""
    dask_worker.data[key].give_up()


def leave_interrupts_to_the_client() -> None:
    """A terminal sends Ctrl-C to local workers too, but their counts must be collected first."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
