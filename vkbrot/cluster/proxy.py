"""A Dask worker as the scheduler sees it: each call is a task that is pinned to that worker."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Event, Thread
from typing import Any, TypeVar

from vkbrot.cluster import session as remote
from vkbrot.cluster.connection import Connection
from vkbrot.cluster.session import DeviceFacts, Held, Session
from vkbrot.film import chunks
from vkbrot.film.partial import Counts, Partial
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.schedule.protocol import Report, WorkItem
from vkbrot.trace.plan import Branching, Plan
from vkbrot.trace.tracer import Underway

T = TypeVar("T")

_SECONDS_BETWEEN_ASKING = 1.0


class RemoteWorker:
    def __init__(
        self, connection: Connection, address: str, session: Any, facts: DeviceFacts
    ) -> None:
        self._connection, self.address, self._session = connection, address, session
        self.facts = facts
        self.name, self.driver, self.memory = facts.name, facts.driver, facts.memory
        self._plan: Plan | None = None  # The plan that the worker has been sent.
        self._layers = 0
        self._following: _Following | None = None
        self._telling: dict[object, Thread] = {}

    def choose_sampler(self, recipe: Recipe) -> str:
        sampler: str = self._call(Session.choose_sampler, recipe)
        return sampler

    def plan(self, recipe: Recipe) -> Plan:
        plan: Plan = self._call(Session.plan, recipe)
        return plan

    def trace(self, item: WorkItem) -> Report:
        if item.plan is not self._plan:
            self._call(Session.take_plan, self._connection.scattered(item.plan, self))
            self._plan = item.plan
        self._layers = len(item.recipe.layers)
        self._following = following = _Following(lambda: self._ask(Session.underway))
        try:
            report: Report = self._call(Session.trace, replace(item, plan=Branching(0, ())))
        finally:
            self._following = None
            following.ended.set()
        return report

    @property
    def underway(self) -> Underway:
        return following.latest if (following := self._following) else Underway()

    def collect(self) -> Partial | None:
        held = self.submit(Session.collect, self._session)
        if not (facts := self.result_of(self.submit(Held.facts, held))):
            return None
        (window, rounds, seconds), layers = facts, self._layers

        def read(piece: Window) -> Counts:
            (data,) = self.result_of(self.submit(Held.pack, held, [piece]))
            return chunks.decode(data, (layers, piece.height, piece.width), "<u8")

        place = {"worker": self, "held": held, "layers": layers}
        return HeldPartial(window, rounds, seconds, read, held.release, **place)

    def start_whole(self, job: object) -> Any:
        """Sends the worker a whole job, and returns the future of its Delivery."""
        return self.submit(Session.render_whole, self._session, job)

    def give_up(self) -> None:
        self._tell(Session.give_up)

    def stop(self) -> None:
        """Asks the worker to end its whole jobs soon, and to deliver what they have."""
        self._tell(Session.stop)

    def submit(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return self._connection.submit([self], method, *arguments)

    def wait_for(self, future: Any) -> None:
        self._connection.wait_for(future, [self])

    def result_of(self, future: Any) -> Any:
        return self._connection.result_of(future, [self])

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return self.result_of(self.submit(method, self._session, *arguments))

    def _ask(self, method: Callable[[Session], T]) -> T:
        run = self._connection.client.run
        answer: T = run(remote.ask, method, self._session.key, workers=[self.address])[self.address]
        return answer

    def _tell(self, method: Callable[[Session], None]) -> None:
        """Calls a method on the worker without waiting, as a frozen worker never answers."""

        def tell() -> None:
            with suppress(Exception):  # If it has gone, the call that waits for it will say so.
                self._ask(method)

        if not (method in self._telling and self._telling[method].is_alive()):
            self._telling[method] = Thread(target=tell, daemon=True)
            self._telling[method].start()


class _Following:
    """Keeps asking how far one batch has come, on a thread of its own."""

    def __init__(self, ask: Callable[[], Underway]) -> None:
        self.latest, self.ended = Underway(), Event()
        Thread(target=self._follow, args=[ask], daemon=True).start()

    def _follow(self, ask: Callable[[], Underway]) -> None:
        while not self.ended.wait(_SECONDS_BETWEEN_ASKING):
            with suppress(Exception):  # If it has gone, the call that waits for it will say so.
                self.latest = ask()


@dataclass(frozen=True, kw_only=True)
class HeldPartial(Partial):
    """Counts that are still on a worker. A ClusterSum reads them much faster than `read` does."""

    worker: RemoteWorker
    held: Any
    layers: int
