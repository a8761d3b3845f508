"""Progress as JSON objects, for a scheduler to read."""

import time
from collections.abc import Callable
from threading import Lock
from typing import Any, NamedTuple

_EVERY_SECONDS = 1.0


class _Moment(NamedTuple):
    seconds: float
    part: float  # The fraction of the stage that was done by then.


class JsonProgress:
    """Writes a stage's start, its end, and one object a second between them."""

    def __init__(
        self, write: Callable[[dict[str, Any]], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._write, self._clock, self._lock = write, clock, Lock()
        self._first: dict[object, _Moment] = {}  # These are by job and stage.
        self._written: dict[object, _Moment] = {}

    def __call__(self, stage: str, done: float, total: float) -> None:
        key = (name := getattr(stage, "job", None)), str(stage)
        with self._lock:
            now = _Moment(self._clock(), min(done / total, 1) if total else 1)
            first, last = self._first.setdefault(key, now), self._written.get(key)
            if now.part < first.part or (last and last.part == 1):  # The stage has restarted.
                first = self._first[key] = now
            if (
                last
                and now.seconds - last.seconds < _EVERY_SECONDS
                and not last.part < now.part == 1
            ):
                return
            self._written[key] = now
            facts = {"name": name, "stage": stage, "done": _plain(done), "total": _plain(total)}
            self._write(facts | {"seconds_left": _seconds_left(first, now)})


def _plain(amount: float) -> float:
    return int(amount) if amount == int(amount) or amount > 1000 else round(float(amount), 4)


def _seconds_left(first: _Moment, now: _Moment) -> float | None:
    if now.part == 1:
        return 0.0
    if now.part <= first.part:
        return None
    return round((1 - now.part) * (now.seconds - first.seconds) / (now.part - first.part), 1)
