"""A short piece of a render that behaves like the whole, for measuring.

Speed depends on how many passes are traced at once. So a workload keeps the passes of a real batch,
and saves its time by taking only a part of the cells.
"""

from typing import NamedTuple

import numpy as np

from vkbrot.gpu.device import Device
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.scene.tuning import Tuning
from vkbrot.scene.window import Window
from vkbrot.trace.adaptive import make_plan
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.launch import Switches
from vkbrot.trace.plan import Plan, along_a_curve, shifts, uniform_plan
from vkbrot.trace.rig import MOST_ROUNDS_AT_ONCE

BATCH_SECONDS = 2.0  # More passes at once are more coherent; a stop waits for one batch.
_GOLDEN = 0.6180339887498949
_STRETCHES = 2048  # Of neighbouring cells, kept together for the cache's sake.


class Portion(NamedTuple):
    rounds: int
    share: float  # Of the cells.


class Workload:
    def __init__(
        self,
        device: Device,
        recipe: Recipe,
        window: Window,
        switches: Switches = Switches(),  # noqa: B008
    ) -> None:
        self.device, self.recipe, self.window, self.switches = device, recipe, window, switches
        is_uniform = recipe.sampler == "uniform"
        self._whole = uniform_plan(recipe, levels=2) if is_uniform else make_plan(device, recipe)
        self.take(Portion(1, 1 / 64))

    def take(self, portion: Portion) -> None:
        leaves, levels = self._whole
        stretches = np.arange(len(leaves)) // max(1, int(len(leaves) * portion.share / _STRETCHES))
        self.portion = portion
        self.plan = Plan(leaves[stretches * _GOLDEN % 1 < portion.share], levels)

    @property
    def samples(self) -> int:
        return (
            self.portion.rounds
            * self.recipe.samples_per_round
            * self.plan.cells
            // self.recipe.cells
        )

    def fit(
        self,
        tuning: Tuning,
        seconds: float,
        batch_seconds: float,
        most_rounds: int = MOST_ROUNDS_AT_ONCE,
    ) -> None:
        """Grows until a run takes about `seconds`, with the rounds of a batch."""
        for _ in range(6):
            with self.open(tuning) as exposure:
                taken = self.run(exposure)
            rounds, share = self.portion
            wanted = rounds * share * min(seconds / max(taken, 1e-6), 64)
            new_rounds = min(max(1, round(wanted * batch_seconds / seconds)), most_rounds)
            self.take(Portion(new_rounds, min(1, max(wanted / new_rounds, 1 / 4096))))
            if taken > seconds / 2 or self.portion == (rounds, share):
                return

    def open(self, tuning: Tuning) -> Exposure:
        exposure = Exposure(self.device, self.recipe, self.plan, self.window, tuning, self.switches)
        try:
            exposure.warm_up()
        except BaseException:
            exposure.close()
            raise
        return exposure

    def run(self, exposure: Exposure, rounds: int | None = None) -> float:
        """The device's seconds for the workload, or a part, traced into cleared counters."""
        exposure.clear()
        before, table = exposure.stream.seconds, along_a_curve(shifts(range(self.portion.rounds)))
        exposure.add_passes(table[: PASSES_PER_ROUND * (rounds or self.portion.rounds)])
        exposure.settle()
        return exposure.stream.seconds - before

    def run_as_in_a_batch(self, exposure: Exposure) -> float:
        """The same, with only its share of the time that a GPU's lanes take to fill and to drain.

        That time is the same for a whole batch, and it would favour tunings with few lanes.
        """
        rounds, share = self.portion
        if self.device.adapter.is_cpu or share == 1 or not (few := rounds // 4):
            return self.run(exposure)
        brief, whole = self.run(exposure, few), self.run(exposure)
        fixed = (brief * rounds - whole * few) / (rounds - few)
        return whole - min(max(fixed, 0), whole / 2) * (1 - share)
