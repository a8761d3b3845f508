"""Old lavapipe silently ends a shader's loops after 65535 passes in all, which would lose counts.

So on a CPU the host counts the most passes that a dispatch can make, and shortens it to fit. A new
loop in a kernel must be counted here. The sums assume that the compiler unrolls nothing.
"""

from dataclasses import replace

from vkbrot.knobs import Knobs
from vkbrot.trace.samples import LATEST_DIRECT_ESCAPE
from vkbrot.trace.schedule import Schedule

_PASSES = 56_000  # The rest is for the loops of the cache, and of resuming and suspending.
_LONGEST_CHAIN = 17  # Of plot segments.


def within_loop_limit(
    knobs: Knobs, iterations: int, schedule: Schedule, images: int
) -> tuple[Knobs, int]:
    """The knobs, and the two-pass kernel's iterations in a dispatch, lowered as need be."""
    width, block = knobs.vector_width, knobs.steps_between_tests
    per_add = 0 if knobs.counter_bits == 32 else 32 // knobs.counter_bits + 1
    per_image = per_add if schedule.is_banded else 1 + schedule.planes * (1 + per_add)
    per_point = 1 + images * per_image

    per_direct_sample = (LATEST_DIRECT_ESCAPE + 3) * (2 + width * per_point)
    samples_per_thread = min(knobs.samples_per_thread, _PASSES // per_direct_sample)

    per_test = (block + 10) * (2 * knobs.orbits_under_test + 2)
    per_plot = (knobs.steps_between_votes + 4) * per_point + 2 * knobs.plot_block

    # A draw's short orbits are finished even if the dispatch's iterations are spent.
    per_block_in_lockstep = per_test + (block + 4) * per_point
    most_blocks = _PASSES // 2 // per_block_in_lockstep - _LONGEST_CHAIN - 2
    lockstep_steps = max(0, min(knobs.lockstep_steps, most_blocks * block))
    overrun = 0
    if lockstep_steps:
        per_plot = max(per_plot, (block + 4) * per_point)
        overrun = (lockstep_steps // block + _LONGEST_CHAIN + 2) * per_block_in_lockstep

    most_iterations = (_PASSES - overrun) // (per_test + per_plot) - 5
    lowered = replace(knobs, samples_per_thread=samples_per_thread, lockstep_steps=lockstep_steps)
    return lowered, min(iterations, most_iterations)
