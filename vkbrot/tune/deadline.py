"""The time that a tuning may take."""

import time
from collections.abc import Callable


class OutOfTimeError(Exception):
    """A tuning was cut off at its deadline."""


class Deadline:
    def __init__(self, seconds: float, clock: Callable[[], float] = time.perf_counter) -> None:
        self.seconds, self._clock, self._started = seconds, clock, clock()

    @property
    def elapsed(self) -> float:
        return self._clock() - self._started

    @property
    def left(self) -> float:
        return self.seconds - self.elapsed

    def enforce(self) -> None:
        if self.left < 0:
            raise OutOfTimeError
