"""A Dask worker as the scheduler sees it: each call is a task that is pinned to that worker."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from threading import Thread
from typing import TYPE_CHECKING, Any

import distributed

from vkbrot.cluster import session as remote
from vkbrot.cluster.session import DeviceFacts, Held, Session
from vkbrot.errors import DeviceLostError, VkbrotError, WorkerError, explain
from vkbrot.film import chunks
from vkbrot.film.partial import Counts, Partial
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.schedule.protocol import GivenUpError, Report, WorkItem
from vkbrot.trace.plan import Branching, Plan
from vkbrot.trace.tracer import Underway

if TYPE_CHECKING:
    from vkbrot.cluster.executor import ClusterExecutor

_POLL_SECONDS = 0.5


class RemoteWorker:
    def __init__(
        self, cluster: "ClusterExecutor", address: str, session: Any, facts: DeviceFacts
    ) -> None:
        self.cluster, self.address, self._session = cluster, address, session
        self.name, self.driver, self.memory, self.has_float64 = facts
        self._plan: Plan | None = None  # The one that it has been sent.
        self._layers = 0
        self.underway = Underway()
        self._telling: dict[object, Thread] = {}

    def plan(self, recipe: Recipe) -> Plan:
        plan: Plan = self._call(Session.plan, recipe)
        return plan

    def trace(self, item: WorkItem) -> Report:
        if item.plan is not self._plan:
            self._call(Session.take_plan, self.cluster.scattered(item.plan))
            self._plan = item.plan
        self._layers = len(item.recipe.layers)
        report: Report = self._call(Session.trace, replace(item, plan=Branching(0, ())))
        return report

    def collect(self) -> Partial | None:
        held = self.submit(Session.collect, self._session)
        if not (facts := result_of(self.submit(Held.facts, held), [self])):
            return None
        (window, rounds, seconds), layers = facts, self._layers

        def read(piece: Window) -> Counts:
            (data,) = result_of(self.submit(Held.pack, held, [piece]), [self])
            return chunks.decode(data, (layers, piece.height, piece.width), "<u8")

        place = {"worker": self, "held": held, "layers": layers}
        return HeldPartial(window, rounds, seconds, read, held.release, **place)

    def start_whole(self, job: object) -> Any:
        """The future of its Delivery."""
        return self.submit(Session.render_whole, self._session, job)

    def give_up(self) -> None:
        self._tell(Session.give_up)

    def stop(self) -> None:
        """Its whole jobs end soon, and deliver what they have."""
        self._tell(Session.stop)

    def submit(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return self.cluster.submit([self], method, *arguments)

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return result_of(self.submit(method, self._session, *arguments), [self])

    def _tell(self, method: Callable[[Session], None]) -> None:
        """A worker that is frozen would never answer, so this does not wait."""

        def tell() -> None:
            with suppress(Exception):  # If it has gone, the call that waits for it will say so.
                arguments = method, self._session.key
                self.cluster.client.run(remote.tell, *arguments, workers=[self.address])

        if not (method in self._telling and self._telling[method].is_alive()):
            self._telling[method] = Thread(target=tell, daemon=True)
            self._telling[method].start()


@dataclass(frozen=True, kw_only=True)
class HeldPartial(Partial):
    """Counts that are still on a worker. A ClusterSum reads them much faster than `read` does."""

    worker: RemoteWorker
    held: Any
    layers: int


def wait_for(future: Any, workers: Sequence[RemoteWorker]) -> None:
    """Until it is done, or one of the workers that it needs has gone. Nothing is fetched."""
    _watching(future, lambda future: distributed.wait([future]), workers)


def result_of(future: Any, workers: Sequence[RemoteWorker]) -> Any:
    return _watching(future, partial(workers[0].cluster.client.gather, asynchronous=True), workers)


def _watching(
    future: Any, start: Callable[[Any], Awaitable[Any]], workers: Sequence[RemoteWorker]
) -> Any:
    """Dask would wait for ever for a task that is pinned to a worker that has gone."""

    async def on_dasks_loop() -> Any:
        with cluster.client.as_current():
            return await start(future)

    cluster = workers[0].cluster
    waiting = asyncio.run_coroutine_threadsafe(on_dasks_loop(), cluster.client.loop.asyncio_loop)
    try:
        while not wait([waiting], _POLL_SECONDS).done:
            for worker in workers if cluster.stop.is_asked else ():
                worker.stop()
            _require_all(workers)
        return waiting.result()
    except (VkbrotError, GivenUpError):
        raise
    except (Exception, CancelledError) as error:
        _require_all(workers, at_once=True)
        cause = explain(error).rstrip(".")
        raise WorkerError(f"A task failed at {workers[0].address}: {cause}.") from None
    finally:
        if not waiting.done():
            future.release()  # Which ends the wait. To cancel it would have Dask log an error.


def _require_all(workers: Sequence[RemoteWorker], *, at_once: bool = False) -> None:
    cluster = workers[0].cluster
    if cluster.stop.is_urgent:
        raise WorkerError(f"The worker at {workers[0].address} was left.")
    present = cluster.present(at_once=at_once)
    if gone := next((worker for worker in workers if worker.address not in present), None):
        raise DeviceLostError(f"The worker at {gone.address} has gone.")
