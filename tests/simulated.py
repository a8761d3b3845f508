"""A device for the tuner that only pretends to trace, and has a clock of its own."""

import math
from contextlib import nullcontext
from dataclasses import fields
from types import SimpleNamespace

from helpers import scene

from vkbrot.errors import DeviceError, DeviceLostError
from vkbrot.gpu.adapter import Adapter
from vkbrot.trace.defaults import default_tuning
from vkbrot.tune.sizes import Sizes
from vkbrot.tune.stopwatch import Timing, WrongCountsError

ADAPTER = Adapter(
    **dict.fromkeys((field.name for field in fields(Adapter)), 2**16)
    | {"name": "Abacus", "kind": "CPU", "vendor": None, "driver": "1", "has_subgroups": True}
)
RECIPE = scene().to_recipe()
DEFAULT = default_tuning(ADAPTER, RECIPE)
SMALL_SPACE = {"workgroup_size": (32, 64), "cells_at_once": (64, 512)}
WIDE_SPACE = {"workgroup_size": (32, 64), "threads_per_core": tuple(range(500, 550))}


def faster_with_32(tuning, is_a_lap=False):
    return 0.75 if tuning["workgroup_size"] == 32 else 1


class SimulatedStopwatch:
    """With the default, a lap takes `lap` seconds and a trial `trial`. `cost` scales both."""

    adapter, recipe, samples_in_a_trial, check_seconds, build_seconds = ADAPTER, RECIPE, 1000, 0, 0

    def __init__(self, cost=faster_with_32, trial=0.1, lap=0.2, pinned=()):
        self.cost, self.trial, self.lap, self.pinned = cost, trial, lap, dict(pinned)
        self.sizes = Sizes(1, round(lap / trial) or 1, 1, lap, 0)
        self.default = self.resolved({})
        self.now, self.check_in = 0.0, lambda: None
        self.can_check, self.candidates_ahead, self.built = True, 0, []
        self.fault = lambda tuning, is_a_lap: None  # Or "wrong", "lost" or "unbuilt".

    def clock(self):
        return self.now

    def space(self, asked):
        return {k: x for k, x in (asked or WIDE_SPACE).items() if k not in self.pinned}

    def resolved(self, tuning):
        return DEFAULT | dict(tuning) | self.pinned

    def build(self, tuning):
        self.built.append(tuning)
        return ()

    def warm_up(self, tuning):
        pass

    def check(self, tuning, most_seconds):
        if self._is_wrong(tuning, is_a_lap=False):
            raise WrongCountsError("its counts have another checksum")
        return Timing(0, 0)

    def time_trial(self, tuning, most_seconds=math.inf):
        seconds = self._spend(self.trial * self.cost(tuning, False))
        return Timing(seconds / 2, seconds / 2)

    def lap_rate(self, tuning):
        self._digest = self._is_wrong(tuning, is_a_lap=True)
        return 1000 / self._spend(self.lap * self.cost(tuning, True))

    def digest(self):
        return self._digest

    def _is_wrong(self, tuning, is_a_lap):
        if (fault := self.fault(tuning, is_a_lap)) in ("lost", "unbuilt"):
            raise (DeviceLostError if fault == "lost" else DeviceError)("Broken.")
        return fault == "wrong"

    def _spend(self, seconds):
        for _ in range(100):  # As a device's work comes in submissions.
            self.check_in()
            self.now += seconds / 100
        return seconds


class SimulatedAccumulator:
    samples = SimpleNamespace(program=SimpleNamespace(recipe=RECIPE))

    def __init__(self):
        self.config, self.has_room = SimpleNamespace(tuning=DEFAULT), True

    def secure(self):
        return self.has_room

    def scratch_histogram(self):
        return nullcontext()

    def retune(self, tuning):
        self.config.tuning = tuning
