"""Sizes submissions from measured time, so that none nears a driver's watchdog."""

from vkbrot.gpu.stream import SUBMISSION_SECONDS

_MOST_GROWTH = 8
# From the first amount. A driver may spend the whole target on any submission, however small.
_MOST_SHRINKING = 16


class Pacer:
    def __init__(self, first_amount: int, target_seconds: float = SUBMISSION_SECONDS) -> None:
        self.amount = first_amount
        self._least = max(1, first_amount // _MOST_SHRINKING)
        self._target = target_seconds

    def record(self, amount: int, seconds: float) -> None:
        if amount < self.amount / _MOST_GROWTH and seconds < self._target:
            return  # A last scrap of work, which is mostly overhead.
        fitting = amount * self._target / max(seconds, 1e-9)
        self.amount = max(self._least, int(min(fitting, max(self.amount, amount * _MOST_GROWTH))))
