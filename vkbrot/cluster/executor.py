"""A Dask cluster's workers: which are there, and which of them may be trusted with work."""

import logging
import math
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from threading import Lock, RLock
from typing import Any, cast

import distributed

from vkbrot.cluster import session as remote
from vkbrot.cluster.proxy import HeldPartial, RemoteWorker
from vkbrot.cluster.sum import ClusterSum
from vkbrot.errors import DeviceError, InputError, WorkerError, explain, quoted
from vkbrot.film.partial import Partial
from vkbrot.gpu.adapter import choose
from vkbrot.progress import log, silent
from vkbrot.scene.recipe import RECIPE_VERSION, Recipe
from vkbrot.schedule.protocol import Worker
from vkbrot.schedule.settings import Settings
from vkbrot.stopping import Stop, StoppedError
from vkbrot.trace.plan import Plan
from vkbrot.version import __version__

PATIENCE_SECONDS = 30.0  # With no usable worker.
_CHECKING_SECONDS = 60.0  # More, while one is still taking the digest check.
_POLL_SECONDS = 0.05
_SECONDS_BETWEEN_LOOKS = 0.25
_SCATTERED_PLANS = 4


class ClusterExecutor:
    # The first round is saved at once, which shows that counts can get from a worker to the disk.
    checkpoint_seconds = 0.0, 10.0

    def __init__(self, settings: Settings, stop: Stop) -> None:
        self._settings, self.stop = settings, stop
        self._wishes: list[int] = []  # For a local cluster, the device of each worker.
        self._checking: dict[str, tuple[Any, Any]] = {}  # Futures of a session and of its facts.
        self._admitted: dict[str, RemoteWorker] = {}
        self._refused: set[str] = set()
        self._asking, self._looking, self._scattering = RLock(), Lock(), Lock()
        self._present: tuple[float, set[str]] = -math.inf, set()  # With the time of the look.
        self._plans: deque[tuple[Plan, Any]] = deque(maxlen=_SCATTERED_PLANS)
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
            self.client = owned.enter_context(client)
            if self._wishes:
                client.run(remote.leave_interrupts_to_the_client)
            self._wait_for_workers(needs_float64=False)
            self._owned = owned.pop_all()

    def workers(self, recipe: Recipe) -> list[Worker]:
        return list(self._wait_for_workers(needs_float64=recipe.precision == "double"))

    def total(self, partials: Sequence[Partial]) -> Partial:
        return ClusterSum(cast(Sequence[HeldPartial], partials)).as_partial()

    def submit(
        self, workers: Sequence[RemoteWorker], method: Callable[..., Any], *arguments: Any
    ) -> Any:
        """A task for any one of these workers."""
        allowed = [worker.address for worker in workers]
        key = f"{method.__name__}-{uuid.uuid4().hex}"
        return self.client.submit(remote.call, method, *arguments, key=key, workers=allowed)

    def scattered(self, plan: Plan) -> Any:
        """Its future. It is sent to one worker, and the others get it from those that have it."""
        with self._scattering:
            for known, future in self._plans:
                if known is plan and future.status == "finished":
                    return future
            try:
                allowed = [address for address in self._admitted if address in self.present()]
                (future,) = self.client.scatter([plan], allowed, hash=False, timeout=10)
            except (OSError, LookupError) as error:
                raise WorkerError(f"The plan could not be sent: {explain(error)}.") from None
            self._plans.append((plan, future))
            return future

    def present(self, *, at_once: bool = False) -> set[str]:
        """The workers' addresses, as they were a moment ago."""
        with self._looking:
            if self.client.status != "running":
                raise DeviceError(
                    "The scheduler has gone. Start it, and run the same command again."
                )
            if at_once or time.monotonic() - self._present[0] > _SECONDS_BETWEEN_LOOKS:
                self._present = time.monotonic(), set(self.client.nthreads())
            return self._present[1]

    def close(self) -> None:
        self._owned.close()

    def _wait_for_workers(self, *, needs_float64: bool) -> list[RemoteWorker]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := [x for x in self._usable() if x.has_float64 or not needs_float64]):
            if self.stop.is_asked:
                raise StoppedError
            if time.monotonic() > deadline + _CHECKING_SECONDS * bool(self._checking):
                raise DeviceError(
                    "The cluster has no usable worker"
                    + (" with double precision" if needs_float64 else "")
                    + ". Start one for each GPU, with this version of vkbrot: "
                    "dask worker ADDRESS --nthreads 1"
                )
            time.sleep(_POLL_SECONDS)
        return found

    def _usable(self) -> list[RemoteWorker]:
        """A newcomer must first pass the digest check."""
        with self._asking:
            present = self.present()
            for address in present - {*self._checking, *self._admitted, *self._refused}:
                self._start_checking(address)
            for address, (_, facts) in list(self._checking.items()):
                if address not in present or facts.done():
                    self._conclude_check(address, is_there=address in present)
            self._admitted = {x: worker for x, worker in self._admitted.items() if x in present}
            return list(self._admitted.values())

    def _start_checking(self, address: str) -> None:
        wish = None
        if self._wishes:
            name = self.client.scheduler_info(n_workers=-1)["workers"][address]["name"]
            wish = self._wishes[int(name)]
        pinned = {"workers": [address], "pure": False}
        arguments = RECIPE_VERSION, __version__, wish, replace(self._settings, progress=silent)
        session = self.client.submit(remote.Session, *arguments, **pinned)
        self._checking[address] = (
            session,
            self.client.submit(remote.Session.facts, session, **pinned),
        )

    def _conclude_check(self, address: str, *, is_there: bool) -> None:
        session, asked = self._checking.pop(address)
        try:
            facts = asked.result(timeout=5 if is_there else 0)
        except Exception as error:
            self._refused.add(address)
            log.warning("The worker at %s is left out: %s.", address, explain(error).rstrip("."))
            return
        self._admitted[address] = RemoteWorker(self, address, session, facts)
