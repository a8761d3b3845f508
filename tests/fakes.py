"""Workers that need no device, and whose clock is their own: slow work takes them no time."""

import zlib

import numpy as np

from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.schedule.protocol import Report
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.tracer import Underway


def fake_counts(recipe, rounds, window):
    """Like real counts, they are a sum over rounds, and depend on the recipe and the pixel."""
    layers, rows, columns = np.ogrid[
        : len(recipe.layers), window.top : window.bottom, window.left : window.right
    ]
    place = (zlib.crc32(repr(recipe).encode()) + 977 * layers + 31 * rows + 7 * columns) % 1009
    numbers = rounds.numbers().astype(np.int64)
    return (place * len(numbers) + (place % 7) * int((numbers % 5).sum())).astype(np.uint64)


class FakeWorker:
    """`before_batch` is called with the worker and each item, and may raise or wait."""

    name, driver = "fake", "none"

    def __init__(self, seconds_per_round=0.01, memory=2**30, before_batch=lambda *_: None):
        self.seconds_per_round, self.before_batch = seconds_per_round, before_batch
        self.memory = DeviceMemory(2**40, 1, memory)
        self.batches, self._held, self.underway = [], [], Underway()

    def trace(self, item):
        try:
            self.before_batch(self, item)
        except Exception:
            self._held = []
            raise
        self.batches.append(item)
        self._held.append(item)
        return Report(len(item.rounds) * self.seconds_per_round, {}, False, None)

    def collect(self):
        held, self._held = self._held, []
        if not held:
            return None
        rounds = Rounds.of(np.concatenate([item.rounds.numbers() for item in held]))
        seconds, recipe = len(rounds) * self.seconds_per_round, held[0].recipe
        return Partial(held[0].window, rounds, seconds, lambda x: fake_counts(recipe, rounds, x))

    def give_up(self):
        pass


class FakeExecutor:
    """Workers may be put in `present`, or taken out, at any time."""

    checkpoint_seconds = 60.0, 60.0

    def __init__(self, *workers):
        self.present = list(workers)

    def workers(self, recipe):
        return list(self.present)

    def total(self, partials):
        return Partial.side_by_side(partials)

    def close(self):
        pass
