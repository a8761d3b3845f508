"""Which of a cluster's workers can run a task now, and why the others cannot."""

import math
import time
from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any

from vkbrot.scene.units import show_bytes

# Dask pauses a worker near its memory limit. With no task running, nothing will free any memory.
STALL_SECONDS = 5.0
_SECONDS_BETWEEN_LOOKS = 0.25

Look = Callable[[], Mapping[str, Any]]  # What Dask's scheduler knows of each worker, by address.


class Presence:
    def __init__(self, look: Look, clock: Callable[[], float] = time.monotonic) -> None:
        self._look, self._clock, self._lock = look, clock, Lock()
        self._looked_at = -math.inf
        self._present: frozenset[str] = frozenset()
        self._memory_limits: dict[str, int | None] = {}
        self._idle_since: dict[str, float] = {}  # When each paused worker became idle.
        # These workers stay excluded even if they wake, since their rounds have gone to others.
        self._stalled: set[str] = set()

    def addresses(self, *, at_once: bool = False) -> frozenset[str]:
        """Returns the workers that were there a moment ago."""
        with self._lock:
            if at_once or self._clock() - self._looked_at > _SECONDS_BETWEEN_LOOKS:
                self._update(self._look(), self._clock())
            return self._present

    def absence_of(self, address: str) -> str:
        """Says what became of a worker that was once there, in words that follow its name."""
        if not (limit := self._memory_limits.get(address)):
            return "has gone"
        cause = "has paused at" if address in self._stalled else "has gone, perhaps at"
        return f"{cause} its memory limit of {show_bytes(limit)}. Start it with --memory-limit 0"

    def _update(self, workers: Mapping[str, Any], now: float) -> None:
        self._memory_limits |= {address: x["memory_limit"] for address, x in workers.items()}
        self._idle_since = {
            address: self._idle_since.get(address, now)
            for address, worker in workers.items()
            if worker["status"] == "paused" and not _is_running_a_task(worker)
        }
        self._stalled |= {x for x, since in self._idle_since.items() if now - since > STALL_SECONDS}
        self._looked_at, self._present = now, frozenset(workers.keys() - self._stalled)


def _is_running_a_task(worker: Mapping[str, Any]) -> bool:
    tasks = worker["metrics"].get("task_counts", {})
    return bool(tasks.get("executing") or tasks.get("long-running"))
