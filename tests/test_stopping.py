import sys

from helpers import spawn


def test_a_signal_that_comes_in_a_finalizer_still_stops_the_command():
    script = """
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
    assert spawn(command=[sys.executable, "-c", script]).communicate() == ("stopped\n", "")
