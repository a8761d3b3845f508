"""A Dask cluster as a crew. Dask places, moves and retries the tasks; this sizes and adds them."""

import logging
import re
import time
import warnings
from collections.abc import Generator
from contextlib import ExitStack
from functools import lru_cache
from operator import getitem
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import DeviceError, DeviceLostError, InputError, VkbrotError, explain, quoted
from vkbrot.film import chunks
from vkbrot.film.rounds import Rounds
from vkbrot.film.store import Counts
from vkbrot.film.writing import Harvest
from vkbrot.gpu.adapter import choose
from vkbrot.jobs import worker
from vkbrot.jobs.crew import Order
from vkbrot.jobs.settings import Settings
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import RECIPE_VERSION, Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.plan import Plan

PATIENCE_SECONDS = 30.0  # With no usable worker.
_ENLISTING_SECONDS = 60.0  # More, while one is still taking the digest check.
_POLL_SECONDS = 0.05
_SHORTEST_TASK_SECONDS = 5.0
_TRACING_PER_MOVING = 12
_MOST_GROWTH = 1024


class _Task(NamedTuple):
    rounds: NDArray[np.int64]
    workers: frozenset[str]
    receipt: Any  # Futures. The client takes a window parcel by parcel, so never holds all of it.
    parcels: list[Any]

    def is_done(self) -> bool:
        return bool(self.receipt.done()) and all(parcel.done() for parcel in self.parcels)


class ClusterCrew:
    def __init__(self, settings: Settings) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("--cluster needs an extra. Install vkbrot[cluster].") from None
        self._settings, self._owned = settings, ExitStack()
        self._wishes: list[int] = []  # For a local cluster, the device of each worker.
        self._enlisting: dict[str, Any] = {}
        self._enlisted: dict[str, worker.Credentials] = {}
        self._refused: set[str] = set()
        self._needs_float64 = False
        self._tuning: dict[str, int] = {}
        self.names: list[str] = []
        self.tunings: list[dict[str, int]] = []
        with ExitStack() as owned:
            address: Any = settings.cluster
            if address == "local":
                self._wishes = [adapter.index for adapter in choose(settings.devices or ["all"])]
                address = owned.enter_context(
                    distributed.LocalCluster(
                        n_workers=len(self._wishes),
                        threads_per_worker=1,
                        host="127.0.0.1",
                        dashboard_address=None,
                        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                        memory_limit=0,
                        silence_logs=logging.CRITICAL,
                    )
                )
            elif not re.fullmatch(r"((tcp|tls|ucx|ws|wss)://)?[^/\s]+:\d+", address):
                raise InputError(f"--cluster: {quoted(address)} is not local or tcp://HOST:PORT.")
            try:
                client = distributed.Client(address, timeout=10, set_as_default=False)
            except (OSError, ValueError) as error:
                raise DeviceError(f"No Dask scheduler answers at {address}: {error}") from None
            self._client = owned.enter_context(client)
            if self._wishes:
                client.run(worker.leave_interrupts_to_the_client)
            self._wait_for_workers()
            self._owned = owned.pop_all()

    def prepare(self, scene: Scene) -> None:
        self._needs_float64 = Recipe.of(scene).precision == "double"
        self._tuning = self._settings.fixed_tuning(scene)
        self._wait_for_workers()

    def memory(self) -> int:
        return min(self._enlisted[address].memory for address in self._wait_for_workers())

    def plan(self, recipe: Recipe) -> Plan:
        workers = self._wait_for_workers()
        future = self._client.submit(worker.plan, recipe, workers=list(workers), pure=False)
        plan: Plan = self._result(future, workers)
        return plan

    def recover(self) -> None:
        self._wait_for_workers()

    def close(self) -> None:
        self._owned.close()

    # Workers.

    def _present(self) -> dict[str, Any]:
        if self._client.status != "running":
            raise DeviceError("The scheduler has gone. Start it, and run the same command again.")
        present: dict[str, Any] = self._client.scheduler_info(n_workers=-1)["workers"]
        return present

    def _workers(self) -> frozenset[str]:
        """Those that may take a task now. A newcomer must first pass the digest check."""
        present = self._present()
        for address in present.keys() - {*self._enlisting, *self._enlisted, *self._refused}:
            wish = self._wishes[int(present[address]["name"])] if self._wishes else None
            self._enlisting[address] = self._client.submit(
                worker.enlist, RECIPE_VERSION, wish, workers=[address], pure=False
            )
        for address, future in list(self._enlisting.items()):
            if address not in present or future.done():
                del self._enlisting[address]
                try:
                    self._enlisted[address] = future.result(timeout=5 * (address in present))
                except Exception as error:
                    self._refused.add(address)
                    log.warning(
                        "The worker at %s is left out: %s.", address, explain(error).rstrip(".")
                    )
        usable = frozenset(
            address
            for address in present.keys() & self._enlisted.keys()
            if self._enlisted[address].has_float64 or not self._needs_float64
        )
        self.names = sorted(self._enlisted[address].device for address in usable) or self.names
        return usable

    def _wait_for_workers(self) -> frozenset[str]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (workers := self._workers()):
            if time.monotonic() > deadline + _ENLISTING_SECONDS * bool(self._enlisting):
                raise DeviceError(
                    "The cluster has no usable worker"
                    + (" with double precision" if self._needs_float64 else "")
                    + ". Start one for each GPU, with this version of vkbrot: "
                    "dask worker ADDRESS --nthreads 1"
                )
            time.sleep(_POLL_SECONDS)
        return workers

    def _result(self, future: Any, workers: frozenset[str]) -> Any:
        while True:
            try:
                return future.result(timeout=max(1, 30 * future.done()))
            except TimeoutError:
                if not workers & self._present().keys():
                    raise DeviceLostError("The workers went before their work was saved.") from None
            except VkbrotError:
                raise
            except Exception as error:
                raise DeviceLostError(f"A task failed on the cluster: {explain(error)}.") from None

    # Tasks.

    def trace(self, order: Order) -> Generator[Harvest, None, None]:
        waiting, size, traced = order.rounds.numbers(), 1, 0
        running: list[_Task] = []
        since = time.perf_counter()
        while running or (len(waiting) and not order.stop.is_asked):
            workers = self._wait_for_workers()
            stranded = [task for task in running if not task.workers & workers]
            waiting = np.concatenate([*(task.rounds for task in stranded), waiting])
            running = [task for task in running if task.workers & workers]
            done = [task for task in running if task.is_done()]
            # The first task goes alone, to size the others. Later ones are replaced before they are
            # saved, so that no worker waits for the client.
            most = len(workers) + len(done) if traced else 1
            while len(waiting) and len(running) < most and not order.stop.is_asked:
                count = min(size, -(-len(waiting) // len(workers)))
                running.append(self._submit(order, waiting[:count], workers))
                waiting = waiting[count:]

            if not done:
                order.on_rounds(traced)
                time.sleep(_POLL_SECONDS)
                continue
            rounds = Rounds.of(np.concatenate([task.rounds for task in done]))
            receipts = [self._result(task.receipt, task.workers) for task in done]
            self.tunings = [receipts[0].tuning]
            started = time.perf_counter()
            yield Harvest(order.window, rounds, self._reader(order, done), started - since)
            since, saving = started, (time.perf_counter() - started) / len(done)
            running = [task for task in running if not any(task is other for other in done)]
            traced += len(rounds)
            size = self._next_size(done[-1], receipts[-1], saving, len(workers))

    def _next_size(self, task: _Task, receipt: worker.Receipt, saving: float, workers: int) -> int:
        """Long enough that moving the tiles is under a tenth, and that the client keeps up."""
        moving = receipt.packing_seconds + saving
        shortest = self._settings.checkpoint or _SHORTEST_TASK_SECONDS
        seconds = max(shortest, _TRACING_PER_MOVING * moving, 2 * workers * saving)
        log.debug(
            "A task of %d rounds: %s, saved in %.3f s.", len(task.rounds), receipt[:3], saving
        )
        growth = min(seconds / max(receipt.tracing_seconds, 1e-6), _MOST_GROWTH)
        return max(1, int(len(task.rounds) * growth))

    def _submit(self, order: Order, rounds: NDArray[np.int64], workers: frozenset[str]) -> _Task:
        submit, allowed = self._client.submit, list(workers)
        arguments = order.recipe, order.plan, order.window, rounds
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")  # An adaptive plan.
            use_cache = self._settings.tuning is None
            whole = submit(
                worker.trace,
                *arguments,
                self._tuning,
                use_cache,
                workers=allowed,
                retries=3,
                pure=False,
            )
        parcels = -(-sum(1 for _ in order.window.pieces()) // worker.TILES_PER_PARCEL)
        receipt, *parts = (submit(getitem, whole, n, priority=1) for n in range(1 + parcels))
        return _Task(rounds, workers, receipt, parts)

    def _reader(self, order: Order, tasks: list[_Task]) -> Any:
        numbers = {piece: number for number, piece in enumerate(order.window.pieces())}
        fetching, layers = Lock(), len(order.recipe.layers)

        @lru_cache(3)
        def summed(parcel: int) -> list[Counts]:
            pieces = list(numbers)[parcel * worker.TILES_PER_PARCEL :][: worker.TILES_PER_PARCEL]
            sums = [np.zeros((layers, piece.height, piece.width), np.uint64) for piece in pieces]
            for task in tasks:
                packed = self._result(task.parcels[parcel], task.workers)
                for total, data in zip(sums, packed, strict=True):
                    total += chunks.decode(data, total.shape, "<u8")
            return sums

        def read(piece: Window) -> Counts:
            parcel, index = divmod(numbers[piece], worker.TILES_PER_PARCEL)
            with fetching:
                return summed(parcel)[index]

        return read
