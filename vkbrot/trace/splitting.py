"""Traces rounds by the splitting sampler, in portions that fit its queues."""

from collections.abc import Sequence
from contextlib import ExitStack

from vkbrot.gpu.context import Context
from vkbrot.gpu.memory import Uniforms
from vkbrot.scene.window import Window
from vkbrot.trace.batch import ALL_CELLS, Slice
from vkbrot.trace.chains import MOST_ROUNDS, Chains, Draws, Seeds
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.plan import Branching, key_of
from vkbrot.trace.program import Program
from vkbrot.trace.samples import Samples
from vkbrot.trace.tracer import Seconds, Tracer

_MOST_DRAWS_AT_ONCE = 2**31  # The kernel numbers them in a word.
_WANTED_FULLNESS = 0.8


class SplitSamples(Samples):
    def __init__(self, context: Context, program: Program, plan: Branching, window: Window) -> None:
        super().__init__(context, program, window)
        self.plan = plan
        self.levels = [x for x in zip(program.recipe.levels, plan.moves, strict=True) if x[1]]
        self.two_pass_cells = plan.draws  # For the tuner, which takes slices of them.
        # How full one draw makes the fuller queue, in seeds. Each portion corrects this guess.
        last_seeds = program.recipe.samples_per_round / self.levels[-1][1]
        self.seeds_per_draw = 2 * last_seeds / plan.draws


class SplittingTracer(Tracer):
    def __init__(self, samples: SplitSamples, config: KernelConfig, seed: int) -> None:
        super().__init__(config)
        self._samples, self._key = samples, key_of(seed)
        self._undrained: Histogram | None = None
        self._draws_traced = self._draws_wanted = self._draws_in_hand = 0
        context, program = samples.context, samples.program
        with ExitStack() as owned:
            size = program.module("splitting").size_of("Histogram")
            blocks = samples.scene_block, owned.enter_context(Uniforms(context.device, 1, size))
            chains = Chains(context.stream, context.buffers, program, config, blocks)
            self.chains = owned.enter_context(chains)
            chains.set_levels(samples.levels)
            self._owned = owned.pop_all()

    @property
    def times(self) -> Seconds:
        return Seconds(0.0, self.chains.seconds, self.chains.seconds)

    @property
    def fraction_traced(self) -> float:
        in_hand = self._draws_in_hand * self.chains.fraction_plotted
        return min(1, (self._draws_traced + in_hand) / max(1, self._draws_wanted))

    def trace(self, rounds: Sequence[int], into: Histogram, cells: Slice = ALL_CELLS) -> None:
        if self._undrained is not into:
            self.drain()
        into.begin_adding(self.config.counters)
        self._undrained, per_round = into, self._samples.plan.draws
        self._draws_traced, self._draws_wanted = 0, len(rounds) * per_round // cells.of
        at_once = min(MOST_ROUNDS, _MOST_DRAWS_AT_ONCE // per_round)
        for first in range(0, len(rounds), at_once):
            self.chains.set_rounds(some := rounds[first : first + at_once])
            numbers = range(cells.number, len(some) * per_round, cells.of)
            self._trace_draws(Draws(numbers, per_round, self._key), into)
        self._samples.context.stream.finish()

    def drain(self) -> None:
        if self._undrained:
            self.chains.drain(self._undrained)
        self._samples.context.stream.finish()
        self._undrained = None

    def _trace_draws(self, draws: Draws, into: Histogram) -> None:
        samples, chains, left = self._samples, self.chains, draws.numbers
        while left:
            if len(left) * samples.seeds_per_draw > chains.capacity:
                chains.make_room()
            fitting = max(1, int(_WANTED_FULLNESS * chains.capacity / samples.seeds_per_draw))
            count = -(-len(left) // -(-len(left) // fitting))  # So that the last is no scrap.
            self._draws_in_hand = count
            seeds = self._trace_portion(draws._replace(numbers=left[:count]), 0, into)
            self._draws_in_hand, self._draws_traced = 0, self._draws_traced + count
            samples.seeds_per_draw = max(seeds / count, samples.seeds_per_draw / 2)
            left = left[count:]

    def _trace_portion(self, start: Draws | Seeds, level: int, into: Histogram) -> int:
        """Returns the seeds that the fuller queue got.

        Growing plots nothing, so what overflows a queue can be tried again, in smaller parts.
        """
        chains, last_level = self.chains, len(self._samples.levels)
        has_fitted, seeds = chains.grow(start, last_level), chains.most_seeds
        if has_fitted:
            chains.plot(into)
        elif chains.make_room():
            return self._trace_portion(start, level, into)
        elif len(start.numbers if isinstance(start, Draws) else start) > 1:
            return sum(self._trace_portion(half, level, into) for half in _halves(start))
        else:  # One chain's own seeds always fit.
            chains.grow(start, level + 1)
            self._trace_portion(chains.grown_seeds(), level + 1, into)
        return seeds


def _halves(start: Draws | Seeds) -> list[Draws | Seeds]:
    if isinstance(start, Draws):
        return [start._replace(numbers=start.numbers[first::2]) for first in (0, 1)]
    return [start[::2], start[1::2]]
