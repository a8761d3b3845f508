"""One window on one device, gathering the counts of the rounds that are added to it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.device import Device, Owner
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.scene.tuning import Tuning
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.kernels import kernel
from vkbrot.trace.launch import SMOOTH_STEPS, Launch, Switches, scene_constants
from vkbrot.trace.plan import Plan, along_a_curve, shifts
from vkbrot.trace.rig import MOST_ROUNDS_AT_ONCE, Rig, Word
from vkbrot.trace.rough import MOST_SAMPLES_AT_ONCE, RoughTracer
from vkbrot.trace.smooth import SmoothTracer

_SURVEY_STEPS = 512


class Exposure(Owner):
    """Surveys the plan's cells once; then `add` traces rounds, and `read` gives their sum."""

    def __init__(
        self,
        device: Device,
        recipe: Recipe,
        plan: Plan,
        window: Window,
        tuning: Tuning,
        switches: Switches = Switches(),  # noqa: B008
    ) -> None:
        super().__init__()
        device.trim()
        self.recipe, self.window = recipe, window
        canvas = Canvas(recipe, window)
        launch = Launch(device.adapter, canvas, tuning, switches)
        with ExitStack() as owned:
            self._rig = rig = owned.enter_context(Rig(device, canvas, launch, plan.cells))
            self.stream = rig.stream
            self._smooth, self._rough = SmoothTracer(rig), RoughTracer(rig)
            self.smooth_cells, self.rough_cells = _survey(rig, plan, switches)
            self.clear()
            self._owned = owned.pop_all()

    def on_submission(self, call: Callable[[], None]) -> None:
        """The call follows each submission, and may raise to give the work up."""
        self._rig.on_submission = call

    def clear(self) -> None:
        """Forgets every round added so far."""
        self._rig.counters.clear()
        with self.stream.submission(self._rig.note) as commands:
            self._rough.drop_parked(commands)
            commands.clear(self.stream.status)
        self.stream.finish()

    def warm_up(self) -> None:
        """Has the driver finish building the kernels, which some leave until their first use."""
        self._trace(shifts([0]), min(self.smooth_cells, 1), min(self.rough_cells, 1))
        self.clear()

    def add(self, rounds: Sequence[int]) -> None:
        """Traces these rounds. Their last orbits stay parked, to run on beside the next rounds'."""
        for first in range(0, len(rounds), MOST_ROUNDS_AT_ONCE):
            self.add_passes(along_a_curve(shifts(rounds[first : first + MOST_ROUNDS_AT_ONCE])))

    def add_passes(self, table: NDArray[np.uint32]) -> None:
        """The same for the passes with these shifts, which must be as many as some rounds have."""
        at_once = MOST_SAMPLES_AT_ONCE // max(1, self.rough_cells)
        at_once -= at_once % PASSES_PER_ROUND
        for first in range(0, len(table), at_once):
            self._trace(table[first : first + at_once], self.smooth_cells, self.rough_cells)
        self.stream.finish()

    def _trace(self, table: NDArray[np.uint32], smooth_cells: int, rough_cells: int) -> None:
        self.stream.upload(self._rig.shifts, table)
        if smooth_cells:
            self._smooth.trace(smooth_cells, len(table))
        if rough_cells:
            self._rough.trace(rough_cells, len(table))

    def settle(self) -> None:
        """Runs the parked orbits to their ends."""
        self._rough.settle()

    def read(self, window: Window) -> NDArray[np.uint64]:
        """The counts in a part of the window. Call `settle` first."""
        assert not self._rig.status[Word.PARKED]
        return self._rig.counters.read(window)

    def checksum(self) -> int:
        self.settle()
        return self._rig.counters.checksum()

    @property
    def meters(self) -> tuple[int, int]:
        """The steps taken and the points plotted since the last `clear`, if they are metered."""
        status = self._rig.status
        steps, points = (status[at] | status[at + 1] << 32 for at in (Word.STEPS, Word.POINTS))
        return steps, points


def _survey(rig: Rig, plan: Plan, switches: Switches) -> tuple[int, int]:
    """Lists the smooth cells and the rough ones in the rig, and gives their numbers."""
    constants = scene_constants(rig.recipe, rig.launch.route, switches) | {"WORKGROUP_SIZE": 128}
    survey = rig.device.pipeline(kernel("survey", rig.recipe.precision), constants)
    leaves, total = rig.buffer(plan.leaves.nbytes), plan.cells
    rig.stream.upload(leaves, plan.leaves)
    with rig.stream.submission() as commands:
        commands.clear(rig.stream.status)
    at_once = 2**17 if rig.device.adapter.is_cpu else 2**21
    for first in range(0, total, at_once):
        with rig.stream.submission(rig.note) as commands:
            commands.spread(
                survey,
                min(at_once, total - first),
                leaves=leaves.address,
                cells=rig.cells.address,
                levels=plan.levels,
                first=first,
                end=min(first + at_once, total),
                capacity=total,
                smooth_steps=SMOOTH_STEPS,
                steps=_SURVEY_STEPS if switches.survey else 0,
            )
    rig.stream.finish()
    return rig.status[Word.SMOOTH_CELLS], rig.status[Word.ROUGH_CELLS]
