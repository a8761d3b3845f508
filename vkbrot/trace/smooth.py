"""Runs spirv/smooth.comp, over as many cells at a time as fit a submission."""

from functools import partial

from vkbrot.gpu.stream import MAX_GROUPS
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.rig import Rig


class SmoothTracer:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._pacer = Pacer(2**18 if rig.device.adapter.is_cpu else 2**26)

    def trace(self, cells: int, passes: int) -> None:
        rig, tuning = self._rig, self._rig.launch.tuning
        smooth = rig.pipeline("smooth", MERGE_ADDS=False)
        rig.counters.forget_room()
        per_lane = rig.launch.constants["SAMPLES_PER_THREAD"] * tuning["vector_width"]
        lane_bits = max(1, min(tuning["lanes_per_cell"], passes // per_lane)).bit_length() - 1
        slices = -(-passes // (per_lane << lane_bits))
        most_cells = MAX_GROUPS * smooth.workgroup_size >> lane_bits
        first = 0
        while first < cells:
            rig.stream.make_room()
            count = min(-(-self._pacer.amount // passes), cells - first, most_cells)
            with rig.stream.submission(partial(self._pace, count * passes)) as commands:
                commands.dispatch(
                    smooth,
                    (slices, -(-(count << lane_bits) // smooth.workgroup_size)),
                    cells=rig.cells.address,
                    shifts=rig.shifts.address,
                    first=first,
                    end=first + count,
                    passes=passes,
                    lane_bits=lane_bits,
                )
            first += count

    def _pace(self, samples: int, seconds: float, status: list[int]) -> None:
        self._rig.note(seconds, status)
        self._pacer.record(samples, seconds)
