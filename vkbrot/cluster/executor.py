"""A Dask cluster as an executor. It gives work only to the workers that pass the driver check."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from threading import Lock
from typing import Any, NamedTuple, cast

from distributed.comm import get_address_host

from vkbrot.cluster.address import client_of
from vkbrot.cluster.connection import Connection
from vkbrot.cluster.local import local_client
from vkbrot.cluster.proxy import HeldPartial, RemoteWorker
from vkbrot.cluster.session import Session
from vkbrot.cluster.sum import ClusterSum
from vkbrot.errors import DeviceError, explain
from vkbrot.film.partial import Partial
from vkbrot.gpu.adapter import choose
from vkbrot.progress import log, silent
from vkbrot.scene.recipe import RECIPE_VERSION, Recipe
from vkbrot.schedule.protocol import Worker
from vkbrot.schedule.settings import Settings
from vkbrot.stopping import Stop, StoppedError
from vkbrot.version import __version__

PATIENCE_SECONDS = 30.0  # How long to wait when no worker is usable.
_CHECKING_SECONDS = 60.0  # Extra time, while a worker is still running the driver check.
_POLL_SECONDS = 0.05


class _Checking(NamedTuple):
    session: Any  # Both are futures.
    facts: Any


class ClusterExecutor:
    # The first round is saved at once, which shows that counts can get from a worker to the disk.
    checkpoint_seconds = 0.0, 10.0

    def __init__(self, settings: Settings, stop: Stop) -> None:
        # `devices` are this machine's. Elsewhere, each worker's environment decides.
        devices = (settings.devices or ("all",)) if settings.cluster == "local" else ()
        self._settings, self._stop = replace(settings, devices=devices, progress=silent), stop
        self._lock = Lock()  # It guards the attributes below.
        self._turns: dict[str, int] = {}  # Each worker's number among those on its machine.
        self._checking: dict[str, _Checking] = {}
        self._admitted: dict[str, RemoteWorker] = {}
        self._last_loss = ""
        with ExitStack() as owned:
            if settings.cluster == "local":
                client = local_client(len(choose(devices)))
            else:
                client = client_of(str(settings.cluster))
            self._connection = Connection(owned.enter_context(client), stop)
            self._wait_for_workers(needs_float64=False)
            self._owned = owned.pop_all()

    def workers(self, recipe: Recipe) -> list[Worker]:
        return list(self._wait_for_workers(needs_float64=recipe.precision == "double"))

    def total(self, partials: Sequence[Partial]) -> Partial:
        return ClusterSum(self._connection, cast(Sequence[HeldPartial], partials)).as_partial()

    def close(self) -> None:
        self._owned.close()

    def _wait_for_workers(self, *, needs_float64: bool) -> list[RemoteWorker]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (
            found := [x for x in self._usable() if x.facts.has_float64 or not needs_float64]
        ):
            if self._stop.is_asked:
                raise StoppedError
            if time.monotonic() > deadline + (_CHECKING_SECONDS if self._checking else 0):
                lack = " with double precision" if needs_float64 else ""
                cause = self._last_loss or (
                    "Start one for each GPU, with this version of vkbrot: "
                    "dask worker ADDRESS --nthreads 1 --memory-limit 0"
                )
                raise DeviceError(f"The cluster has no usable worker{lack}. {cause}")
            time.sleep(_POLL_SECONDS)
        return found

    def _usable(self) -> list[RemoteWorker]:
        with self._lock:
            present = self._connection.presence.addresses()
            for address in self._turns.keys() - present:
                self._forget(address)
            for address in sorted(present - self._turns.keys()):
                self._start_checking(address)
            for address in [x for x, checking in self._checking.items() if checking.facts.done()]:
                self._conclude_check(address)
            return list(self._admitted.values())

    def _forget(self, address: str) -> None:
        del self._turns[address]
        if self._checking.pop(address, None) or self._admitted.pop(address, None):
            self._report_loss(address, self._connection.presence.absence_of(address))

    def _report_loss(self, address: str, cause: str) -> None:
        self._last_loss = f"The worker at {address} {cause}."
        log.warning("%s", self._last_loss)

    def _start_checking(self, address: str) -> None:
        host = get_address_host(address)
        taken = {turn for other, turn in self._turns.items() if get_address_host(other) == host}
        self._turns[address] = turn = next(turn for turn in count() if turn not in taken)
        client, pinned = self._connection.client, {"workers": [address], "pure": False}
        session = client.submit(
            Session, RECIPE_VERSION, __version__, turn, self._settings, **pinned
        )
        self._checking[address] = _Checking(
            session, client.submit(Session.facts, session, **pinned)
        )

    def _conclude_check(self, address: str) -> None:
        session, asked = self._checking.pop(address)
        try:
            facts = asked.result(timeout=5)
        except Exception as error:
            self._report_loss(address, f"is left out: {explain(error).rstrip('.')}")
            return
        if facts.notice:
            log.warning("The worker at %s says: %s", address, facts.notice)
        if other := next(
            (x for x in self._admitted.values() if x.facts.place == facts.place), None
        ):
            log.warning(
                "The workers at %s and %s share one %s, which is no faster and may use up its "
                "memory. Start one worker for each GPU.",
                *(other.address, address, facts.name),
            )
        self._admitted[address] = RemoteWorker(self._connection, address, session, facts)
