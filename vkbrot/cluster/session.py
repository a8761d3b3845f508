"""What a cluster's workers run. Each has one device, and a DeviceWorker on it for each client."""

import os
import socket
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from distributed import get_worker, secede

from vkbrot.cluster.whole_job import Delivery, WholeJob, make_whole
from vkbrot.errors import DeviceError, VkbrotError, WorkerError, explain
from vkbrot.film import chunks
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.gpu.adapter import choose
from vkbrot.parallel import in_order
from vkbrot.scene.recipe import RECIPE_VERSION, Recipe
from vkbrot.scene.window import Window
from vkbrot.schedule.local import LocalExecutor, notice_of_the_cpu
from vkbrot.schedule.protocol import GivenUpError, Report, WorkItem
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.settings import Settings
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.stopping import Stop
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.plan import Plan
from vkbrot.trace.selfcheck import Check
from vkbrot.trace.tracer import Underway
from vkbrot.version import __version__

T = TypeVar("T")

Parcel = list[bytes]  # Some pieces of a window, each compressed.


class DeviceFacts(NamedTuple):
    name: str
    driver: str
    memory: DeviceMemory
    has_float64: bool
    place: tuple[str, str]  # The same for all workers on one physical device.
    notice: str | None  # A warning for the user, if the worker has only a CPU.


class Session:
    """One client's use of the device. As a task's result, it lasts as long as that client does."""

    def __init__(self, recipe: int, version: str, turn: int, settings: Settings) -> None:
        """Raises unless this worker would give the client's counts and pictures.

        The workers on one machine take its GPUs in `turn`.
        """
        if recipe != RECIPE_VERSION:
            raise DeviceError(f"it has recipe {RECIPE_VERSION}, and the client has {recipe}")
        if version != __version__:
            raise DeviceError(f"it has vkbrot {__version__}, and the client has {version}")
        named = os.environ.get("VKBROT_DEVICE") or "all"
        adapters = choose(wishes := settings.devices or named.split(","))
        adapter = adapters[turn % len(adapters)]
        self._notice = notice_of_the_cpu(adapter) if "all" in wishes else None
        self._worker = worker = DeviceWorker(adapter, DeviceMemory.of(adapter, settings.memory))
        self._plan: Plan | None = None
        # For whole jobs, this worker is a machine with one device.
        self._scheduler = Scheduler(settings, Stop(), lambda *_: LocalExecutor([worker]))
        (owned := ExitStack()).enter_context(self._scheduler)
        _ = self._scheduler.executor  # Starts the executor, which will close the worker.
        weakref.finalize(self, owned.close)
        self._worker.check_driver(Check("whole view", "single").scene.to_recipe())

    def facts(self) -> DeviceFacts:
        worker, adapter = self._worker, self._worker.adapter
        # Only NVIDIA's UUIDs are unique across machines, and so hold across containers too.
        place = "" if adapter.vendor == "NVIDIA" else socket.gethostname(), adapter.uuid
        return DeviceFacts(
            worker.name, worker.driver, worker.memory, adapter.has_float64, place, self._notice
        )

    def choose_sampler(self, recipe: Recipe) -> str:
        _make_way()
        return self._worker.choose_sampler(recipe)

    def plan(self, recipe: Recipe) -> Plan:
        _make_way()
        return self._worker.plan(recipe)

    def take_plan(self, plan: Plan) -> None:
        self._plan = plan

    def trace(self, item: WorkItem) -> Report:
        """Traces with the plan from `take_plan`. A plan can be tens of MB, so it is sent once."""
        assert self._plan
        _make_way()
        return self._worker.trace(replace(item, plan=self._plan))

    def underway(self) -> Underway:
        return self._worker.underway

    def collect(self) -> "Held":
        return Held(self._worker.collect(), self)

    def render_whole(self, whole: WholeJob) -> Delivery:
        _make_way()
        self._worker.adopt(recipe := whole.job.recipe, whole.shared_tuning)
        delivery = make_whole(whole, self._scheduler)
        return delivery._replace(learned_tuning=self._worker.learned(recipe))

    def give_up(self) -> None:
        self._worker.give_up()

    def stop(self) -> None:
        self._scheduler.stop.ask()


def _make_way() -> None:
    """Frees the worker's one thread for other tasks, such as summing the last checkpoint."""
    secede()


class Held:
    """Counts that stay on the device for as long as the client holds this task's result."""

    def __init__(self, partial: Partial | None, session: Session) -> None:
        self._partial, self._session = partial, session  # The session must outlive the counts.
        if partial:
            weakref.finalize(self, partial.release)

    def facts(self) -> tuple[Window, Rounds, float] | None:
        partial = self._partial
        return (partial.window, partial.rounds, partial.seconds) if partial else None

    def pack(self, pieces: Sequence[Window]) -> Parcel:
        assert self._partial
        read = self._partial.read
        return list(in_order(lambda piece: chunks.encode(read(piece)), pieces))


def add_parcels(layers: int, pieces: Sequence[Window], *parcels: Parcel) -> Parcel:
    def add(number: int) -> bytes:
        shape = layers, pieces[number].height, pieces[number].width
        parts = (chunks.decode(parcel[number], shape, "<u8") for parcel in parcels)
        return chunks.encode(reduce(lambda total, part: np.add(total, part, out=total), parts))

    return list(in_order(add, range(len(pieces))))


def call(method: Callable[..., T], *arguments: Any) -> T:
    """Calls the method, and turns an unexpected error into a WorkerError with its text.

    Dask hangs on a traceback that it cannot pickle.
    """
    try:
        return method(*arguments)
    except (VkbrotError, GivenUpError):
        raise
    except Exception as error:
        cause = explain(error).rstrip(".")
    raise WorkerError(f"A task failed on the worker at {get_worker().address}: {cause}.")


def ask(method: Callable[[Session], T], key: str, dask_worker: Any) -> T:
    """Runs at once, and not in turn as a task would."""
    return method(dask_worker.data[key])
