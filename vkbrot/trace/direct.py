"""Runs spirv/direct.comp, over as many cells at a time as fit a submission."""

from functools import partial

from vkbrot.gpu.device import Pipeline
from vkbrot.gpu.stream import MAX_GROUPS
from vkbrot.trace.batch import Batch
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.histogram import HEADROOM
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.program import Program
from vkbrot.trace.samples import LATEST_DIRECT_ESCAPE, ClassifiedCells


def direct_pipeline(program: Program, config: KernelConfig) -> Pipeline:
    return program.pipeline(
        "direct",
        WORKGROUP_SIZE=config.knobs.workgroup_size,
        VECTOR_WIDTH=config.knobs.vector_width,
        SAMPLES_PER_THREAD=config.knobs.samples_per_thread,
        CACHE_SLOTS=config.knobs.cache_slots,
        CHECKS_WRAPS=_checks_wraps(program),
        **config.counters.constants,
    )


def _checks_wraps(program: Program) -> bool:
    """A GPU's dispatch could add more than any headroom, but its cache makes the checks few."""
    return program.is_weighted or not program.device.adapter.is_cpu


class DirectKernel:
    def __init__(self, samples: ClassifiedCells, config: KernelConfig) -> None:
        self._samples, self._knobs = samples, config.knobs
        adapter = samples.context.adapter
        self._pacer = Pacer(2**18 if adapter.is_cpu else 2**19 * adapter.cores)
        self.seconds = 0.0  # The device's, so far,
        self.samples = 0  # and the samples that it has traced in them.
        self.pipeline = direct_pipeline(samples.program, config)

    def trace(self, batch: Batch) -> None:
        samples, knobs, stream = self._samples, self._knobs, self._samples.context.stream
        passes_per_lane = knobs.samples_per_thread * knobs.vector_width
        lanes = max(1, min(knobs.lanes_per_cell, batch.passes // passes_per_lane))
        lane_bits = lanes.bit_length() - 1
        groups_per_cell = -(-batch.passes // (passes_per_lane << lane_bits))
        run = self.pipeline.module.default_of("CELLS_IN_A_RUN")
        most_runs = ((MAX_GROUPS * knobs.workgroup_size) >> lane_bits) // run
        runs = range(run * batch.cells.number, samples.direct_cells, run * batch.cells.of)
        most_added_by_a_run = 2 * LATEST_DIRECT_ESCAPE * run * batch.passes  # With mirror images.
        if not (checks_wraps := _checks_wraps(samples.program)):
            most_runs = min(most_runs, HEADROOM // most_added_by_a_run)
        while runs:
            stream.wait_for_a_slot()  # So that the pacer has heard the latest.
            count = min(-(-self._pacer.amount // (run * batch.passes)), most_runs)
            taken, runs = runs[:count], runs[count:]
            cells = run * len(taken)
            with stream.submission(partial(self._pace, cells * batch.passes)) as commands:
                commands.bind(samples.scene_block, batch.into.uniforms)
                if checks_wraps:
                    batch.into.forget_headroom()
                else:
                    batch.into.ensure_headroom(commands, most_added_by_a_run * len(taken))
                commands.dispatch(
                    self.pipeline,
                    (groups_per_cell, -(-(cells << lane_bits) // knobs.workgroup_size)),
                    status=stream.status.address,
                    cells=samples.cells.address,
                    shifts=batch.shifts,
                    key=batch.key,
                    first_cell=taken[0],
                    end_cell=min(taken[-1] + run, samples.direct_cells),
                    run_stride=taken.step,
                    passes=batch.passes,
                    lane_bits=lane_bits,
                )

    def _pace(self, samples: int, seconds: float, status: bytes) -> None:
        self.seconds += seconds
        self.samples += samples
        self._pacer.record(samples, seconds)
