"""Ctrl-C and SIGTERM while tracing: the first asks for an orderly stop, the second for none."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from vkbrot.progress import log


class Stop:
    """A plain flag: a signal handler must not wait for a lock that its own thread may hold."""

    is_asked = False


@contextmanager
def orderly_stop() -> Iterator[Stop]:
    stop = Stop()
    if threading.current_thread() is not threading.main_thread():
        yield stop
        return

    def handle(*_: object) -> None:
        if stop.is_asked:
            raise KeyboardInterrupt
        stop.is_asked = True
        message = (
            "Stopping after the rounds in flight, to save the film. Ctrl-C again leaves at once."
        )
        threading.Thread(target=log.warning, args=[message]).start()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
