"""Old lavapipe silently ends a shader's loops after 65535 trips in all, which would lose counts.

So on a CPU the host counts the most trips that a dispatch can make, and shortens it to fit. A new
loop in the direct, a two-pass or the splitting kernel must be counted here. The sums assume that
the compiler unrolls nothing.
"""

from dataclasses import replace

from vkbrot.knobs import Knobs
from vkbrot.trace.program import Program
from vkbrot.trace.samples import LATEST_DIRECT_ESCAPE
from vkbrot.trace.wedges import Wedges

_MOST_TRIPS = 56_000  # The rest is for the loops of the cache, and of resuming and suspending.
_STEPS_TO_A_POINT = 8  # As in spirv/splitting.comp.


def within_loop_limit(
    program: Program, knobs: Knobs, iterations: int, images: int
) -> tuple[Knobs, int]:
    """Lowers the knobs, and the two-pass kernel's iterations in a dispatch, to fit the limit."""
    recipe, schedule = program.recipe, program.schedule
    width, block = knobs.vector_width, knobs.steps_between_tests
    per_add = 0 if knobs.counter_bits == 32 else 32 // knobs.counter_bits + 1
    per_image = per_add if schedule.is_banded else 1 + schedule.planes * (1 + per_add)
    per_point = 1 + images * per_image
    per_angle = len(Wedges.of(recipe.layers).edges)

    per_direct_sample = (LATEST_DIRECT_ESCAPE + 3) * (2 + width * per_point) + width * per_angle
    samples_per_thread = min(knobs.samples_per_thread, _MOST_TRIPS // per_direct_sample)

    per_test = (block + 10) * (2 * knobs.orbits_under_test + 2)
    if recipe.formula.compiled(recipe.precision).has_lean_step:  # Some lanes take the full one.
        per_test += (block + 3) * knobs.orbits_under_test
    per_plot = (knobs.steps_between_votes + 4) * per_point + 2 * knobs.zoom_stride
    if recipe.sampler == "splitting":
        per_test = 2 * (block + 16) + 3 * (schedule.first_plot_segment // 3 + 4)
        per_plot = (knobs.steps_between_votes + 1) * (per_point + _STEPS_TO_A_POINT + 1)
    most_iterations = _MOST_TRIPS // (per_test + per_plot + per_angle) - 5
    lowered = replace(knobs, samples_per_thread=samples_per_thread)
    return lowered, min(iterations, most_iterations)
