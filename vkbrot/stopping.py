"""Ctrl-C and SIGTERM. The first asks for an orderly stop, and only a deliberate second for none."""

import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from vkbrot.progress import Progress, log

GRACE_SECONDS = 4.0  # The time that the rounds being traced get to finish.
# A signal that repeats within this time counts once. `timeout` and job schedulers send signals
# twice, and wrappers forward the terminal's.
_ECHO_SECONDS = 0.5


class StoppedError(Exception):
    """Ends a thread's work when the run as a whole is ending."""


class Stop:
    """A request to stop. It has no lock, as a signal handler could interrupt the lock's holder."""

    def __init__(self) -> None:
        self._asked_at: float | None = None
        self._interrupted_at: float | None = None  # The time of the first Ctrl-C.
        self.is_urgent = False  # If true, nothing more is saved.

    def ask(self, *, urgent: bool = False) -> None:
        self._asked_at = self._asked_at or time.monotonic()
        self.is_urgent |= urgent

    @property
    def is_asked(self) -> bool:
        return self._asked_at is not None

    @property
    def is_overdue(self) -> bool:
        """Tells whether to give up on the rounds that are still being traced."""
        return self.is_urgent or self._seconds_since() > GRACE_SECONDS

    def hear(self, number: int) -> None:
        """Raises KeyboardInterrupt at a deliberate second Ctrl-C."""
        if number == signal.SIGINT:
            self._interrupted_at = self._interrupted_at or time.monotonic()
            if time.monotonic() - self._interrupted_at > _ECHO_SECONDS:
                self.is_urgent = True
                raise KeyboardInterrupt
        self.ask()

    def cancelling(self, progress: Progress, *, only_if_urgent: bool = False) -> Progress:
        """Wraps a progress callback so that it raises StoppedError once a stop is asked for."""

        def tell(stage: str, done: float, total: float) -> None:
            if self.is_urgent if only_if_urgent else self.is_asked:
                raise StoppedError
            progress(stage, done, total)

        return tell

    def _seconds_since(self) -> float:
        return time.monotonic() - self._asked_at if self._asked_at else 0.0


def _signals() -> list[int]:
    """Lists the signals that stop a run. SIGHUP is one, unless nohup has turned it off."""
    hang_up = getattr(signal, "SIGHUP", None)
    hears_it = hang_up and signal.getsignal(hang_up) != signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([hang_up] if hang_up and hears_it else [])]


@contextmanager
def orderly_stop() -> Iterator[Stop]:
    """Makes signals only set the Stop flag, and turns StoppedError into KeyboardInterrupt."""
    stop = Stop()

    def handle(number: int, frame: object) -> None:
        if not stop.is_asked:
            message = "Stopping, and saving what is finished. Ctrl-C again leaves at once."
            threading.Thread(target=log.warning, args=[message]).start()
        stop.hear(number)

    has_signals = threading.current_thread() is threading.main_thread()
    numbers = _signals() if has_signals else []
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    except StoppedError:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
    # The signal came as the work ended. The caller must still not start its next work.
    if stop.is_asked:
        raise KeyboardInterrupt


def interrupt_once() -> None:
    """Makes a signal raise KeyboardInterrupt once. Its echoes would cut the clean-up short."""
    stop = Stop()

    def send_again() -> None:
        threading.Timer(0.01, signal.raise_signal, [signal.SIGINT]).start()

    def handle(number: int, frame: FrameType | None) -> None:
        if any(x.f_code is resend.__code__ for x, _ in traceback.walk_stack(frame)):
            send_again()  # Python would drop an exception in that hook too.
            return
        is_first = not stop.is_asked
        stop.hear(number)
        if is_first:
            raise KeyboardInterrupt

    def resend(unraisable: Any) -> None:
        """Sends the signal again if it came in a finalizer, where Python drops exceptions."""
        nonlocal stop
        if unraisable.exc_type is KeyboardInterrupt:
            stop = Stop()
            send_again()
        else:
            sys.__unraisablehook__(unraisable)

    sys.unraisablehook = resend
    for number in _signals():
        signal.signal(number, handle)
