"""A Dask worker as the scheduler sees it: each call is a task that is pinned to that worker."""

import warnings
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from operator import getitem
from threading import Lock, Thread
from typing import Any

from vkbrot.errors import DeviceLostError, VkbrotError, WorkerError, explain
from vkbrot.film import chunks
from vkbrot.film.partial import Counts, Partial
from vkbrot.jobs import remote
from vkbrot.jobs.remote import TILES_PER_PARCEL, DeviceFacts, Packed, Session
from vkbrot.jobs.work import GivenUpError, Report, WorkItem
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.stopping import Stop
from vkbrot.trace.plan import Branching, Plan


class RemoteWorker:
    def __init__(
        self,
        client: Any,
        address: str,
        session: Any,
        facts: DeviceFacts,
        is_there: Callable[[], bool],
        stop: Stop,
    ) -> None:
        self._client, self._address, self._session = client, address, session
        self._is_there, self._stop = is_there, stop
        self.name, self.memory, self.has_float64 = facts
        self._plan: Plan | None = None  # The one that it has been sent.
        self._layers = 0
        self._telling: Thread | None = None

    def plan(self, recipe: Recipe) -> Plan:
        plan: Plan = self._result(self._submit(Session.plan, self._session, recipe))
        return plan

    def trace(self, item: WorkItem) -> Report:
        if item.plan is not self._plan:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._result(self._submit(Session.take_plan, self._session, item.plan))
            self._plan = item.plan
        self._layers = len(item.recipe.layers)
        bare = replace(item, plan=Branching(0, ()))
        report: Report = self._result(self._submit(Session.trace, self._session, bare))
        return report

    def collect(self) -> Partial | None:
        whole = self._submit(Session.collect, self._session)
        packed: Packed | None = self._result(self._submit(getitem, whole, 0))
        if not packed:
            return None
        # The client takes a window parcel by parcel, so never holds all of it.
        pieces, layers = list(packed.window.pieces()), self._layers
        numbers = {piece: number for number, piece in enumerate(pieces)}
        count = -(-len(pieces) // TILES_PER_PARCEL)
        parcels = [self._submit(getitem, whole, 1 + n, priority=1) for n in range(count)]
        fetch, fetching = lru_cache(3)(lambda n: self._result(parcels[n])), Lock()

        def read(piece: Window) -> Counts:
            parcel, index = divmod(numbers[piece], TILES_PER_PARCEL)
            with fetching:
                data = fetch(parcel)[index]
            return chunks.decode(data, (layers, piece.height, piece.width), "<u8")

        return Partial(packed.window, packed.rounds, packed.seconds, read, parcels.clear)

    def give_up(self) -> None:
        """A worker that is frozen would never answer, so this does not wait."""
        if not (self._telling and self._telling.is_alive()):
            self._telling = Thread(target=self._tell_it_to_give_up, daemon=True)
            self._telling.start()

    def _tell_it_to_give_up(self) -> None:
        with suppress(Exception):  # If it has gone, the call that waits for it will say so.
            self._client.run(remote.give_up, self._session.key, workers=[self._address])

    def _submit(self, call: Callable[..., Any], *arguments: Any, priority: int = 0) -> Any:
        pinned = {"workers": [self._address], "pure": False, "priority": priority}
        return self._client.submit(remote.call, call, *arguments, **pinned)

    def _result(self, future: Any) -> Any:
        while True:
            try:
                return future.result(timeout=30 if future.done() else 0.5)
            except (VkbrotError, GivenUpError):
                raise
            except (Exception, CancelledError) as error:
                if self._stop.is_urgent:
                    raise WorkerError(f"The worker at {self._address} was left.") from None
                if not self._is_there():
                    raise DeviceLostError(f"The worker at {self._address} has gone.") from None
                if not isinstance(error, TimeoutError) or future.status == "error":
                    cause = explain(error).rstrip(".")
                    raise WorkerError(f"A task failed at {self._address}: {cause}.") from None
