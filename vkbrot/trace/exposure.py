"""One window on one device, gathering the counts of the rounds that are added to it."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

import numpy as np
from numpy.typing import NDArray

from vkbrot.gpu.device import Buffer, Device, Owner, Pipeline
from vkbrot.gpu.stream import MAX_GROUPS, STATUS_WORDS, Stream
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.scene.tuning import Tuning
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.counters import MOST_ROOM, Counters
from vkbrot.trace.kernels import kernel
from vkbrot.trace.launch import SMOOTH_STEPS, Launch, Switches, scene_constants
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.plan import Plan, along_a_curve, shifts

# The words of the status, as spirv/frame.glsl names them.
_SMOOTH_CELLS, _ROUGH_CELLS, _DRAWN, _PARKED, _STEPS, _POINTS = 0, 1, 2, 3, 4, 6
_ORBIT_BYTES = {"single": 40, "double": 64}
_SURVEY_STEPS = 512
MOST_ROUNDS_AT_ONCE = 1024
_MOST_ROUGH_SAMPLES_AT_ONCE = 2**31
_MOST_DISPATCHES_AT_ONCE = 64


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
        self.on_submission: Callable[[], None] = lambda: None  # May raise, to give the work up.
        self._device, self._switches = device, switches
        self._canvas = Canvas(recipe, window)
        self._launch = Launch(device.adapter, self._canvas, tuning, switches)
        self._all_cells = plan.cells
        self._status = [0] * STATUS_WORDS
        self._smooth_pacer = Pacer(2**18 if device.adapter.is_cpu else 2**26)
        self._rough_pacer = Pacer(32)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._allocate(plan)
            self._survey(plan)
            self.clear()
            on_failure.pop_all()

    def _allocate(self, plan: Plan) -> None:
        keep, device, launch = self._owned.enter_context, self._device, self._launch
        self.stream = keep(Stream(device))
        self._counters = keep(Counters(self.stream, self._canvas, launch.route, launch.constants))
        self._leaves = keep(Buffer(device, plan.leaves.nbytes))
        self._cells = keep(Buffer(device, 8 * self._all_cells))
        self._shifts = keep(Buffer(device, 16 * PASSES_PER_ROUND * MOST_ROUNDS_AT_ONCE))
        self._parked = keep(Buffer(device, launch.lanes * _ORBIT_BYTES[self.recipe.precision]))
        self._waiting = keep(Buffer(device, 4 * launch.groups))
        self._owned.callback(self.stream.abandon)
        frame = self._canvas.frame(launch.route) | self._counters.frame()
        frame["status"] = self.stream.status.address
        self.stream.set_uniforms(kernel("survey", self.recipe.precision), "Frame", frame)

    def _pipeline(self, name: str, **changes: int) -> Pipeline:
        constants = self._launch.constants | changes | {"PAGED": self._counters.is_paged}
        if constants["PAGED"]:
            constants |= {"CACHE_SLOTS": 0, "MERGE_ADDS": False}
        return self._device.pipeline(kernel(name, self.recipe.precision), constants)

    def _survey(self, plan: Plan) -> None:
        constants = scene_constants(self.recipe, self._launch.route, self._switches)
        module, total = kernel("survey", self.recipe.precision), self._all_cells
        survey = self._device.pipeline(module, constants | {"WORKGROUP_SIZE": 128})
        self.stream.upload(self._leaves, plan.leaves)
        with self.stream.submission() as commands:
            commands.clear(self.stream.status)
        at_once = 2**17 if self._device.adapter.is_cpu else 2**21
        for first in range(0, total, at_once):
            with self.stream.submission(self._note) as commands:
                commands.spread(
                    survey,
                    min(at_once, total - first),
                    leaves=self._leaves.address,
                    cells=self._cells.address,
                    levels=plan.levels,
                    first=first,
                    end=min(first + at_once, total),
                    capacity=total,
                    smooth_steps=SMOOTH_STEPS,
                    steps=_SURVEY_STEPS if self._switches.survey else 0,
                )
        self.stream.finish()
        self.smooth_cells, self.rough_cells = (
            self._status[_SMOOTH_CELLS],
            self._status[_ROUGH_CELLS],
        )

    def clear(self) -> None:
        """Forgets every round added so far."""
        self._counters.clear()
        with self.stream.submission(self._note) as commands:
            commands.clear(self._waiting)
            commands.clear(self.stream.status)
        self.stream.finish()

    def warm_up(self) -> None:
        """Has the driver finish building the kernels, which some leave until their first use."""
        cells = self.smooth_cells, self.rough_cells
        self.smooth_cells, self.rough_cells = (min(count, 1) for count in cells)
        self.add([0])
        self.smooth_cells, self.rough_cells = cells
        self.clear()

    def add(self, rounds: Sequence[int]) -> None:
        """Traces these rounds. Their last orbits stay parked, to run on beside the next rounds'."""
        rough_samples = PASSES_PER_ROUND * max(1, self.rough_cells)
        at_once = min(MOST_ROUNDS_AT_ONCE, _MOST_ROUGH_SAMPLES_AT_ONCE // rough_samples)
        for first in range(0, len(rounds), at_once):
            table = along_a_curve(shifts(rounds[first : first + at_once]))
            self.stream.upload(self._shifts, table)
            if self.smooth_cells:
                self._trace_smooth(len(table))
            if self.rough_cells:
                self._trace_rough(len(table))
        self.stream.finish()

    def settle(self) -> None:
        """Runs the parked orbits to their ends."""
        self.stream.finish()
        pacer = Pacer(self._rough_pacer.amount)
        while self._status[_PARKED]:
            self._submit_turns(pacer, passes=0)
        self.stream.finish()

    def read(self, window: Window) -> NDArray[np.uint64]:
        """The counts in a part of the window. Call `settle` first."""
        assert not self._status[_PARKED]
        return self._counters.read(window)

    def checksum(self) -> int:
        self.settle()
        return self._counters.checksum()

    @property
    def meters(self) -> tuple[int, int]:
        """The steps taken and the points plotted since the last `clear`, if they are metered."""
        steps, points = (self._status[at] | self._status[at + 1] << 32 for at in (_STEPS, _POINTS))
        return steps, points

    def _trace_smooth(self, passes: int) -> None:
        smooth = self._pipeline("smooth", MERGE_ADDS=False)
        self._counters.forget_room()
        tuning = self._launch.tuning
        per_lane = self._launch.samples_per_thread * tuning["vector_width"]
        lane_bits = max(1, min(tuning["lanes_per_cell"], passes // per_lane)).bit_length() - 1
        slices = -(-passes // (per_lane << lane_bits))
        most_cells = MAX_GROUPS * smooth.workgroup_size >> lane_bits
        first = 0
        while first < self.smooth_cells:
            self.stream.make_room()
            cells = min(
                -(-self._smooth_pacer.amount // passes), self.smooth_cells - first, most_cells
            )
            with self.stream.submission(
                partial(self._pace, self._smooth_pacer, cells * passes)
            ) as commands:
                commands.dispatch(
                    smooth,
                    (slices, -(-(cells << lane_bits) // smooth.workgroup_size)),
                    cells=self._cells.address,
                    shifts=self._shifts.address,
                    first=first,
                    end=first + cells,
                    passes=passes,
                    lane_bits=lane_bits,
                )
            first += cells

    def _trace_rough(self, passes: int) -> None:
        with self.stream.submission(self._note) as commands:
            commands.clear(self.stream.status, 4 * _DRAWN, 4)
        self.stream.finish()
        while self._status[_DRAWN] < passes * self.rough_cells:
            self._submit_turns(self._rough_pacer, passes)

    def _submit_turns(self, pacer: Pacer, passes: int) -> None:
        launch, samples = self._launch, passes * self.rough_cells
        checks = launch.constants["WEIGHTED"] or launch.most_added(launch.turns) > MOST_ROOM
        rough = self._pipeline("rough", CACHE_SLOTS=0, CHECKS_WRAPS=checks)
        each = min(launch.turns, pacer.amount)
        dispatches = min(pacer.amount // each, _MOST_DISPATCHES_AT_ONCE)

        def listen(seconds: float, status: list[int]) -> None:
            self._note(seconds, status)
            # Once the samples run out, lanes idle, and the time says nothing about the next batch.
            if not samples or status[_DRAWN] < samples:
                pacer.record(each * dispatches, seconds)

        with self.stream.submission(listen) as commands:
            for _ in range(dispatches):
                if not checks:
                    self._counters.make_room(commands, launch.most_added(each))
                commands.dispatch(
                    rough,
                    (launch.groups, 1),
                    cells=self._cells.address,
                    shifts=self._shifts.address,
                    parked=self._parked.address,
                    waiting=self._waiting.address,
                    last_cell=self._all_cells - 1,
                    passes=passes,
                    cell_count=self.rough_cells,
                    turns=each,
                )
        self.stream.make_room()

    def _note(self, seconds: float, status: list[int]) -> None:
        self._status = status
        self.on_submission()

    def _pace(self, pacer: Pacer, amount: int, seconds: float, status: list[int]) -> None:
        self._note(seconds, status)
        pacer.record(amount, seconds)
