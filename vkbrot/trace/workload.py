"""Tracing outside a render, with no film: for checking a device, and for measuring it."""

from collections.abc import Sequence
from contextlib import ExitStack

from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Owner
from vkbrot.knobs import Tuning
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.batch import ALL_CELLS, Slice
from vkbrot.trace.config import resolve
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.plan import Plan
from vkbrot.trace.program import AS_IN_A_RENDER, Program, Switches
from vkbrot.trace.samplers import new_samples, new_tracer
from vkbrot.trace.tracer import Tracer


class Workload(Owner):
    """The pieces of the core put together in the simplest way."""

    def __init__(
        self,
        context: Context,
        recipe: Recipe,
        plan: Plan,
        window: Window | None = None,
        switches: Switches = AS_IN_A_RENDER,
    ) -> None:
        super().__init__()
        self.program = Program(context.device, recipe, switches)
        self.window = window or recipe.picture
        with ExitStack() as owned:
            self.samples = owned.enter_context(
                new_samples(context, self.program, plan, self.window)
            )
            histogram = Histogram(context, self.samples.canvas, self.program.schedule)
            self.histogram = owned.enter_context(histogram)
            self._owned = owned.pop_all()

    def tracer(self, tuning: Tuning, seed: int | None = None) -> Tracer:
        config = resolve(self.program, self.window, tuning)
        return new_tracer(self.samples, config, self.program.recipe.seed if seed is None else seed)

    def run(
        self,
        rounds: Sequence[int],
        tuning: Tuning,
        seed: int | None = None,
        cells: Slice = ALL_CELLS,
    ) -> Tracer:
        """Leaves just these rounds in the histogram. The tracer is closed, but tells its time."""
        self.histogram.clear()
        with self.tracer(tuning, seed) as tracer:
            tracer.trace(rounds, self.histogram, cells)
            tracer.drain()
        return tracer
