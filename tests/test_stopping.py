import sys

import pytest
from helpers import spawn

# As on a busy machine, the signal comes again before its sender has been seen to start.
SLOW_START = """
import threading, time
def start(timer):
    del threading.Timer.start
    timer.start()
    time.sleep(0.2)
threading.Timer.start = start
"""


@pytest.mark.parametrize("before", ["", SLOW_START], ids=["idle", "busy"])
def test_a_signal_that_comes_in_a_finalizer_still_stops_the_command(before):
    script = (
        before
        + """
import signal, time, vkbrot.stopping
vkbrot.stopping.interrupt_once()
class Unlucky:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
try:
    Unlucky()
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("stopped")
"""
    )
    assert spawn(command=[sys.executable, "-c", script]).communicate() == ("stopped\n", "")
