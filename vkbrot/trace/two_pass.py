"""Runs a kernel for two-pass cells until its samples are drawn, and splits the weight of some."""

from contextlib import ExitStack
from typing import Any

from vkbrot.gpu.device import Owner, Pipeline
from vkbrot.gpu.stream import Commands
from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.trace.batch import Batch
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.kernels import kernel
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.plan import SHIFT_BYTES
from vkbrot.trace.program import Program
from vkbrot.trace.samples import ClassifiedCells
from vkbrot.trace.schedule import FIRST_SEGMENT

_MOST_SAMPLES_AT_ONCE = 2**31  # The kernel numbers them in a word.
_LANES_PER_CORE = {True: 64, False: 1024}  # That fill a CPU, and a GPU.
_MOST_DEFERRED_PER_CORE = 4096
_SPREAD = 1 / 8  # The fraction of the view that a lattice of peers covers, at most.


def two_pass_pipeline(program: Program, config: KernelConfig) -> Pipeline:
    knobs = config.knobs
    return program.pipeline(
        "interleaved" if knobs.subgroups else "two_pass",
        WORKGROUP_SIZE=knobs.rough_group_size,
        ORBITS_UNDER_TEST=knobs.orbits_under_test,
        STEPS_BETWEEN_TESTS=knobs.steps_between_tests,
        STEPS_BETWEEN_VOTES=knobs.steps_between_votes,
        ZOOM_STRIDE=knobs.zoom_stride,
        SKIM_QUORUM=knobs.skim_quorum,
        WALK_QUORUM=knobs.walk_quorum,
        CELLS_AT_ONCE=knobs.cells_at_once,
        MERGE_ADDS=knobs.merge_adds,
        CHECKS_WRAPS=config.checks_wraps,
        ON_CPU=program.device.adapter.is_cpu,
        **config.counters.constants,
    )


def bytes_for_orbits(recipe: Recipe, cores: int, threads: int) -> int:
    """Returns the memory for suspended and deferred orbits, with one under test in each thread."""
    module = kernel("interleaved", recipe.precision)
    suspended = threads * (1 + module.default_of("EXTRA_SLOTS")) * module.size_of("Orbit")
    return suspended + cores * _MOST_DEFERRED_PER_CORE * module.size_of("Sample")


class TwoPassKernel(Owner):
    def __init__(self, samples: ClassifiedCells, config: KernelConfig) -> None:
        super().__init__()
        self._samples, self._config, self._stream = samples, config, samples.context.stream
        self._pacer = Pacer(
            32 if samples.context.adapter.is_cpu else 128, self._stream.submission_seconds
        )
        self.seconds = 0.0  # The device's, so far,
        self.busy_seconds = 0.0  # and the same without the wait for a batch's last few orbits.
        self.samples = 0  # Those that have been drawn so far.
        self.most_dispatches_at_once = 64  # With 1, `busy_seconds` is exact enough to tune by.
        program, knobs, adapter = samples.program, config.knobs, samples.context.adapter
        self.pipeline = two_pass_pipeline(program, config)
        self._lanes = adapter.cores * _LANES_PER_CORE[adapter.is_cpu]
        self._splitting = None
        self._most_deferred = 0
        if program.recipe.lattice_points > 1:
            threads = program.module("split_weight").default_of("THREADS")
            self._splitting = program.pipeline(
                "split_weight", WORKGROUP_SIZE=threads, **config.counters.constants
            )
            self._most_deferred = adapter.cores * _MOST_DEFERRED_PER_CORE

        module = self.pipeline.module
        self.status: dict[str, Any] = module.unpack("Status", bytes(module.size_of("Status")))
        lists = config.groups * (knobs.orbits_under_test + module.default_of("EXTRA_SLOTS"))
        sizes = (
            lists * knobs.rough_group_size * module.size_of("Orbit"),
            lists * 4,
            self._most_deferred * module.size_of("Sample"),
        )
        with ExitStack() as owned:
            self._suspended, self._list_lengths, self._deferred = (
                owned.enter_context(samples.context.buffers.lend(size)) for size in sizes
            )
            owned.callback(self._stream.abandon)
            with self._stream.submission() as commands:
                commands.clear(self._list_lengths)
                commands.clear(self._stream.status)
            self._owned = owned.pop_all()

    def trace(self, batch: Batch) -> None:
        """Traces a batch, and leaves its last orbits suspended."""
        cell_count = batch.cells.count_among(self._samples.two_pass_cells)
        at_once = _MOST_SAMPLES_AT_ONCE // max(1, cell_count)
        at_once -= at_once % PASSES_PER_ROUND
        for first in range(0, batch.passes, at_once):
            passes = min(at_once, batch.passes - first)
            part = batch._replace(shifts=batch.shifts + first * SHIFT_BYTES, passes=passes)
            for first_segment in self._config.first_segments:
                self._draw_all(part, cell_count, first_segment)

    def _draw_all(self, batch: Batch, cell_count: int, first_segment: int) -> None:
        self._stream.finish()
        with self._stream.submission() as commands:
            self._zero(commands, "drawn")
        self.status["drawn"], before, wanted = 0, self.samples, cell_count * batch.passes
        while self.status["drawn"] < wanted:
            self._submit(self._pacer, batch, cell_count, first_segment)
            self.samples = before + min(self.status["drawn"], wanted)

    def drain(self, batch: Batch) -> None:
        self._stream.finish()
        pacer = Pacer(self._pacer.amount, self._stream.submission_seconds)
        while self.status["suspended"]:
            self._submit(pacer, batch, 0, FIRST_SEGMENT)
        self._stream.finish()

    def _zero(self, commands: Commands, member: str) -> None:
        commands.clear(self._stream.status, self.pipeline.module.offset_of("Status", member), 4)

    def _submit(self, pacer: Pacer, batch: Batch, cell_count: int, first_segment: int) -> None:
        config, samples, stream = self._config, self._samples, self._stream
        iterations = min(config.most_iterations, pacer.amount)
        dispatches = min(pacer.amount // iterations, self.most_dispatches_at_once)
        # Empty places take time too, so the queue is only a few times as long as it last was.
        most = self._most_deferred
        capacity = min(most // 16 + 3 * self.status["deferred"], most)

        def listen(seconds: float, data: bytes) -> None:
            could_draw = self.status["drawn"] < cell_count * batch.passes
            fullness = 1 if could_draw else min(1, self.status["suspended"] / self._lanes)
            self.seconds += seconds
            self.busy_seconds += seconds * fullness
            self.status = self.pipeline.module.unpack("Status", data)
            # Once the samples run out, lanes idle, and the time says nothing about the next batch.
            if not cell_count or self.status["drawn"] < cell_count * batch.passes:
                pacer.record(iterations * dispatches, seconds)

        with stream.submission(listen) as commands:
            commands.bind(samples.scene_block, batch.into.uniforms)
            self._zero(commands, "deferred")
            for _ in range(dispatches):
                if not config.checks_wraps:
                    batch.into.ensure_headroom(commands, config.most_added(iterations))
                commands.dispatch(
                    self.pipeline,
                    (config.groups, 1),
                    status=stream.status.address,
                    cells=samples.cells.address,
                    shifts=batch.shifts,
                    suspended=self._suspended.address,
                    list_lengths=self._list_lengths.address,
                    deferred=self._deferred.address,
                    key=batch.key,
                    deferred_capacity=capacity,
                    last_cell=samples.capacity - 1 - batch.cells.number * batch.cells.run,
                    run_bits=batch.cells.run.bit_length() - 1,
                    gap=(batch.cells.of - 1) * batch.cells.run,
                    cell_count=cell_count,
                    passes=batch.passes,
                    first_segment=first_segment,
                    iterations=iterations,
                )
            if config.checks_wraps:
                batch.into.forget_headroom()
            self._split_weights(commands, capacity)
        stream.wait_for_a_slot()

    def _split_weights(self, commands: Commands, capacity: int) -> None:
        if not self._splitting:
            return
        recipe, rows = self._samples.program.recipe, 64  # One row of workgroups would be too long.
        commands.spread(
            self._splitting,
            -(-capacity * recipe.lattice_points // rows),
            rows,
            status=self._stream.status.address,
            deferred=self._deferred.address,
            squared_spread=recipe.span * recipe.span * _SPREAD**2 / recipe.lattice_points,
        )
