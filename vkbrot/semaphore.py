"""A semaphore whose holders each take an amount, such as bytes of a device's memory."""

import math
from collections.abc import Callable
from threading import Condition


class WeightedSemaphore:
    def __init__(self, limit: float = math.inf) -> None:
        self.limit = limit
        self._amounts: list[int] = []
        self._changed = Condition()

    def try_acquire(self, amount: int = 1) -> bool:
        """Takes the amount if it fits.

        A lone holder may pass the limit, as waiting would not help it.
        """
        with self._changed:
            if fits := not self._amounts or sum(self._amounts) + amount <= self.limit:
                self._amounts.append(amount)
        return fits

    def acquire(self, amount: int, check_in: Callable[[], None]) -> None:
        """Waits until the amount fits. `check_in` may raise, to stop waiting."""
        with self._changed:
            while not self.try_acquire(amount):
                check_in()
                self._changed.wait(0.1)

    def release(self, amount: int = 1) -> None:
        with self._changed:
            self._amounts.remove(amount)
            self._changed.notify_all()

    def wait_until_unused(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._amounts)
