"""Who has which workers. Jobs share out a run's workers, and windows share out a job's.

Whoever has waited longest gets the next free worker. Workers that no one waits for join those
who have some already, so many jobs get a worker each, and a lone one gets them all.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition, Lock

from vkbrot.schedule.protocol import Worker
from vkbrot.stopping import Stop, StoppedError

PLACES = 4  # For whole jobs on one worker, so that it traces one while it develops others.
_POLL_SECONDS = 0.1

Candidates = Callable[[], list[Worker]]  # Those that could do the work now. It may be slow.


class Roster:
    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._changed = Condition()
        self._taken = Counter[Worker]()  # Of each one's places.
        self._waiting: deque[object] = deque()
        self._reservations = 0

    @contextmanager
    def place(self, candidates: Candidates) -> Iterator[Worker]:
        """Holds one place at the least busy worker."""
        worker = self._wait_for(1, candidates)
        try:
            yield worker
        finally:
            self._give_back([worker], 1)

    @contextmanager
    def reserve(self, candidates: Candidates, patience: float) -> Iterator[Candidates]:
        """Yields a call that gives the reserved workers. More may join after `patience` seconds."""
        members = [self._wait_for(PLACES, candidates)]
        grows_from = time.monotonic() + patience

        # A job's windows all ask. If each waited for a worker, they would wait for one another's.
        asking = Lock()

        def current() -> list[Worker]:
            with asking:
                present = candidates()
                if time.monotonic() >= grows_from:
                    members.extend(self._take_spare(present))
                if left := [worker for worker in members if worker in present]:
                    return left
                members.append(self._wait_for(PLACES, candidates))
                return members[-1:]

        with self._changed:
            self._reservations += 1
        try:
            yield current
        finally:
            with self._changed:
                self._reservations -= 1
            self._give_back(members, PLACES)

    def _take_spare(self, present: list[Worker]) -> list[Worker]:
        """Takes one reservation's share of the workers that no one has or waits for."""
        with self._changed:
            free = [] if self._waiting else [x for x in present if not self._taken[x]]
            share = free[: math.ceil(len(free) / self._reservations)]
            self._taken.update(dict.fromkeys(share, PLACES))
            return share

    def _wait_for(self, places: int, candidates: Candidates) -> Worker:
        with self._changed:
            self._waiting.append(ticket := object())
        try:
            while not self._stop.is_asked:
                present = candidates() if self._waiting[0] is ticket else []
                with self._changed:
                    least_busy = min(present, key=self._taken.__getitem__, default=None)
                    if least_busy and self._taken[least_busy] + places <= PLACES:
                        self._taken[least_busy] += places
                        return least_busy
                    if present or self._waiting[0] is not ticket:
                        self._changed.wait(_POLL_SECONDS)
            raise StoppedError
        finally:
            with self._changed:
                self._waiting.remove(ticket)
                self._changed.notify_all()

    def _give_back(self, workers: list[Worker], places: int) -> None:
        with self._changed:
            self._taken.subtract(dict.fromkeys(workers, places))
            self._changed.notify_all()
