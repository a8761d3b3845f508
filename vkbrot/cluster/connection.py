"""The connection to a Dask scheduler, and tasks that are pinned to workers by their addresses."""

import asyncio
import uuid
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from functools import partial
from threading import Lock
from typing import Any, Protocol

import distributed

from vkbrot.cluster import session as remote
from vkbrot.cluster.presence import Presence
from vkbrot.errors import DeviceError, DeviceLostError, VkbrotError, WorkerError, explain
from vkbrot.schedule.protocol import GivenUpError
from vkbrot.stopping import Stop
from vkbrot.trace.plan import Plan

_POLL_SECONDS = 0.5
_SCATTERED_PLANS = 4


class Addressed(Protocol):
    address: str

    def stop(self) -> None: ...


class Connection:
    def __init__(self, client: Any, stop: Stop) -> None:
        self.client, self._stop = client, stop
        self.presence = Presence(self._look)
        self._scattering = Lock()
        self._plans: deque[tuple[Plan, Any]] = deque(maxlen=_SCATTERED_PLANS)

    def submit(
        self, workers: Sequence[Addressed], method: Callable[..., Any], *arguments: Any
    ) -> Any:
        """Returns the future of a task for any one of these workers."""
        allowed = [worker.address for worker in workers]
        key = f"{method.__name__}-{uuid.uuid4().hex}"
        return self.client.submit(remote.call, method, *arguments, key=key, workers=allowed)

    def scattered(self, plan: Plan, worker: Addressed) -> Any:
        """Returns the plan's future. The first worker to ask is sent it, and passes it on."""
        with self._scattering:
            for known, future in self._plans:
                if known is plan and future.status == "finished":
                    return future
            try:
                (future,) = self.client.scatter([plan], [worker.address], hash=False, timeout=10)
            except (OSError, LookupError) as error:
                self._require_all([worker], at_once=True)
                raise WorkerError(f"The plan could not be sent: {explain(error)}.") from None
            self._plans.append((plan, future))
            return future

    def wait_for(self, future: Any, workers: Sequence[Addressed]) -> None:
        """Waits as `result_of` does, but fetches nothing."""
        self._watching(future, lambda future: distributed.wait([future]), workers)

    def result_of(self, future: Any, workers: Sequence[Addressed]) -> Any:
        """Fetches a task's result, or raises once a worker that it needs is lost."""
        return self._watching(future, partial(self.client.gather, asynchronous=True), workers)

    def _watching(
        self, future: Any, start: Callable[[Any], Awaitable[Any]], workers: Sequence[Addressed]
    ) -> Any:
        """Waits for a task, and raises if its worker is lost. Dask itself would wait for ever."""

        async def on_dasks_loop() -> Any:
            with self.client.as_current():
                return await start(future)

        waiting = asyncio.run_coroutine_threadsafe(on_dasks_loop(), self.client.loop.asyncio_loop)
        try:
            while not wait([waiting], _POLL_SECONDS).done:
                for worker in workers if self._stop.is_asked else ():
                    worker.stop()
                self._require_all(workers)
            return waiting.result()
        except (VkbrotError, GivenUpError):
            raise
        except (Exception, CancelledError) as error:
            self._require_all(workers, at_once=True)
            cause = explain(error).rstrip(".")
            raise WorkerError(f"A task failed at {workers[0].address}: {cause}.") from None
        finally:
            if not waiting.done():
                future.release()  # This ends the wait. Cancelling would make Dask log an error.

    def _require_all(self, workers: Sequence[Addressed], *, at_once: bool = False) -> None:
        if self._stop.is_urgent:
            raise WorkerError(f"The worker at {workers[0].address} was given up on.")
        present = self.presence.addresses(at_once=at_once)
        if lost := next((x.address for x in workers if x.address not in present), None):
            raise DeviceLostError(f"The worker at {lost} {self.presence.absence_of(lost)}.")

    def _look(self) -> Mapping[str, Any]:
        if self.client.status != "running":
            raise DeviceError("The scheduler has gone. Start it, and run the same command again.")
        return dict(self.client.scheduler_info(n_workers=-1)["workers"])
