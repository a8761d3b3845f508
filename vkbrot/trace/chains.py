"""Runs spirv/splitting.comp: grows seeds from level to level, and plots those of the last."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula.fixed_point import words_of
from vkbrot.formula.tree import Point
from vkbrot.gpu.device import Owner, Pipeline
from vkbrot.gpu.memory import Buffer, BufferPool, Uniforms
from vkbrot.gpu.stream import Commands, Stream
from vkbrot.scene.recipe import Level, Recipe
from vkbrot.trace.config import MOST_CHAINS_PER_CORE, KernelConfig
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.kernels import kernel
from vkbrot.trace.pacer import Pacer
from vkbrot.trace.program import Program

MOST_ROUNDS = 1024
_SEEDS_PER_CORE, _MOST_SEEDS = 2**14, 7 * 2**18  # In each of two queues, of up to 48 bytes each.
_MOST_SEEDS_PER_CHAIN, _MOST_OF_THE_FREE_MEMORY = 128, 1 / 16  # For each, once they are enlarged.
_MOST_DISPATCHES = 16
# A seed waits for the next dispatch, so those that grow seeds are shorter.
_GROWING_DISPATCHES_PER_PLOTTING = 4
_ALL_ORBITS = Level((1e30, 1e30))

Seeds = NDArray[np.uint8]  # A row of bytes for each.


class Draws(NamedTuple):
    """Some of the draws of the rounds that were last uploaded, numbered through them all."""

    numbers: range
    per_round: int
    key: tuple[int, int]


_NO_DRAWS = Draws(range(0), 1, (0, 0))


def chain_pipelines(program: Program, config: KernelConfig) -> tuple[Pipeline, Pipeline]:
    """Returns the pipeline for the outer levels, and the one for the last."""
    growing, plotting = (
        program.pipeline(
            "splitting",
            WORKGROUP_SIZE=config.knobs.rough_group_size,
            STEPS_BETWEEN_TESTS=config.knobs.steps_between_tests,
            STEPS_BETWEEN_VOTES=config.knobs.steps_between_votes * is_last,
            IS_LAST_LEVEL=is_last,
            HOLOMORPHIC=program.recipe.formula.is_holomorphic,
            PROJECTED=any(program.recipe.projection),
            MIXES_PARTS=program.recipe.mixes_parts,
            HAS_ANCHORS=program.recipe.levels[-1 if is_last else 0].is_wide,
            **config.counters.constants if is_last else {},
        )
        for is_last in (False, True)
    )
    return growing, plotting


def formula_numbers(recipe: Recipe) -> dict[str, Any]:
    """Returns the members of the kernel's FormulaNumbers."""
    return {
        "start": _as_a_point(recipe, recipe.formula.start_number),
        "parameters": [_as_a_point(recipe, value) for _, value in recipe.formula.parameters],
    }


def _as_a_point(recipe: Recipe, point: Point) -> Sequence[float]:
    return (*words_of(point[0]), *words_of(point[1])) if recipe.precision == "extended" else point


def _weights(recipe: Recipe, first: int) -> dict[str, Sequence[float]]:
    """Returns the kernel's Weights: those of z if `first` is 0, and those of c if it is 2."""
    re, im = (row[first : first + 2] for row in recipe.shown)
    return {
        "straight": _as_a_point(recipe, (re[0], im[1])),
        "crossed": _as_a_point(recipe, (re[1], im[0])),
    }


def _level_block(level: Level, moves: int) -> dict[str, Any]:
    by_move = bytes(level.halvings[(move - 1) % len(level.halvings)] for move in range(4))
    return level._asdict() | {"moves": moves, "halvings": int.from_bytes(by_move, "little")}


def bytes_for_chains(recipe: Recipe, cores: int) -> int:
    module = kernel("splitting", recipe.precision)
    chains = cores * MOST_CHAINS_PER_CORE * module.size_of("Chain")
    return 2 * (_queue_capacity(cores) * module.size_of("Seed") + chains)


def _queue_capacity(cores: int) -> int:
    return min(_SEEDS_PER_CORE * cores, _MOST_SEEDS)


class Chains(Owner):
    """The queues, and the chains that are under way."""

    def __init__(
        self,
        stream: Stream,
        buffers: BufferPool,
        program: Program,
        config: KernelConfig,
        blocks: tuple[Uniforms, Uniforms],
    ) -> None:
        """`blocks` are the Scene's, and any histogram's, to bind while nothing is plotted."""
        super().__init__()
        self._stream, self._recipe, self._config = stream, program.recipe, config
        self._blocks, self._buffers = blocks, buffers
        self._pipelines = chain_pipelines(program, config)
        self._module = module = self._pipelines[0].module
        adapter = stream.device.adapter
        self._pacer = Pacer(16 if adapter.is_cpu else 64, stream.submission_seconds)
        self.fraction_plotted = 0.0  # Of the seeds, while `plot` runs.
        self.seconds = 0.0  # The device's, so far.
        self.tally: dict[str, Any] = module.unpack("Tally", bytes(module.size_of("Tally")))
        self._threads = config.groups * config.knobs.rough_group_size
        sizes = [self._threads * module.size_of("Chain")] * 2
        with ExitStack() as owned:
            self._make_queues(_queue_capacity(adapter.cores), owned)
            growing, plotting, self._boxes, self._rounds = (
                owned.enter_context(buffers.lend(size))
                for size in (*sizes, module.size_of("Boxes"), 4 * MOST_ROUNDS)
            )
            self._chains = growing, plotting
            owned.callback(stream.abandon)
            with stream.submission() as commands:
                commands.clear(plotting)
                commands.clear(stream.status)
            self._owned = owned.pop_all()

    def make_room(self) -> bool:
        """Enlarges the queues, and tells whether the device had the memory for that.

        Each call of `grow` waits for its longest line of chains, so fewer calls are much faster.
        """
        adapter = self._stream.device.adapter
        room = min(adapter.free_memory() * _MOST_OF_THE_FREE_MEMORY, adapter.max_allocation)
        most = min(_MOST_SEEDS_PER_CHAIN * self._threads, room / self._module.size_of("Seed"))
        # It grows by a power of two, so that the next job can use the same buffers.
        if doublings := int(math.log2(max(1, most / self.capacity))):
            self._make_queues(self.capacity << doublings, self._owned)
            self._owned.callback(self._stream.abandon)
        return doublings > 0

    def _make_queues(self, capacity: int, owner: ExitStack) -> None:
        self.capacity, size = capacity, capacity * self._module.size_of("Seed")
        self._queue, self._output = (owner.enter_context(self._buffers.lend(size)) for _ in "ab")

    def set_levels(self, levels: Sequence[tuple[Level, int]]) -> None:
        """Sets the levels from 1 on, each with the moves of its chains."""
        recipe = self._recipe
        re, im = recipe.center
        height = abs(im) if recipe.is_mirrored else im
        block = {
            "numbers": formula_numbers(recipe),
            "of_z": _weights(recipe, 0),
            "of_c": _weights(recipe, 2),
            "center": _as_a_point(recipe, (re, height)),
            "center_height": height,
            "center_side": 1 if height == im else -1,
            "first_step": recipe.first_step_in_a_box,
            "last_step": recipe.longest_orbit,
            "levels": [_level_block(*each) for each in [(_ALL_ORBITS, 0), *levels]],
        }
        self._stream.upload(self._boxes, np.frombuffer(self._module.pack("Boxes", block), np.uint8))

    def set_rounds(self, rounds: Sequence[int]) -> None:
        self._stream.upload(self._rounds, np.array(rounds, np.uint32))

    def grow(self, start: Draws | Seeds, to_level: int) -> bool:
        """Runs chains until all offspring reach the level. Tells whether they fit the queues."""
        draws, seeds = (start, 0) if isinstance(start, Draws) else (_NO_DRAWS, len(start))
        if not isinstance(start, Draws):
            self._stream.upload(self._queue, start)
        self._stream.finish()
        running = [0, self.tally["running"][1]]
        self._restart(self._chains[0], queued=seeds, finished=0, work=0, running=running)
        while self.most_seeds <= self.capacity:
            are_all_taken = self.tally["taken"] == len(draws.numbers) + self.tally["queued"]
            if are_all_taken and not self.tally["running"][0]:
                return True
            self._submit(draws, to_level, None)
        return False

    @property
    def most_seeds(self) -> int:
        """Counts the seeds of the fuller queue after `grow`, with those that it had no room for."""
        return int(max(self.tally["queued"], self.tally["finished"]))

    def grown_seeds(self) -> Seeds:
        size, count = self._module.size_of("Seed"), self.tally["finished"]
        return self._stream.download(self._output, size * count).reshape(count, size)

    def in_order(self, seeds: Seeds) -> Seeds:
        """Sorts seeds by their keys, so that their order is the same on every device."""
        return seeds[np.argsort(self._keys_of(seeds))]

    def distinct(self, seeds: Seeds) -> Seeds:
        """Keeps the first of each set of seeds that differ only in their keys."""
        states = seeds[:, : self._module.offset_of("Seed", "key")]
        return seeds[np.sort(np.unique(states, axis=0, return_index=True)[1])]

    def with_other_keys(self, seeds: Seeds, change: int) -> Seeds:
        self._keys_of(changed := seeds.copy())[:] ^= np.uint64(change)
        return changed

    def _keys_of(self, seeds: Seeds) -> NDArray[np.uint64]:
        return seeds.view(np.uint64)[:, self._module.offset_of("Seed", "key") // 8]

    def plot(self, into: Histogram) -> None:
        """Starts a chain from each seed that has grown. The last ones stay under way."""
        self._restart(None, queued=self.tally["finished"])
        while self.tally["taken"] < self.tally["queued"]:
            self._submit(_NO_DRAWS, 0, into)
            self.fraction_plotted = min(1, self.tally["taken"] / self.tally["queued"])
        self.fraction_plotted = 0.0

    def drain(self, into: Histogram) -> None:
        self._restart(None, queued=0)
        while self.tally["running"][1]:
            self._submit(_NO_DRAWS, 0, into)

    def _restart(self, chains: Buffer | None, **tally: Any) -> None:
        self._stream.finish()
        self.tally |= tally | {"taken": 0}
        with self._stream.submission() as commands:
            commands.update(self._stream.status, self._module.pack("Tally", self.tally))
            if chains:
                commands.clear(chains)

    def _submit(self, draws: Draws, to_level: int, into: Histogram | None) -> None:
        """Runs the last level if it is given a histogram, and otherwise the outer levels."""
        stream, is_last = self._stream, bool(into)
        longest = self._config.most_iterations
        longest = longest if is_last else -(-longest // _GROWING_DISPATCHES_PER_PLOTTING)
        iterations = min(longest, self._pacer.amount)
        dispatches = min(self._pacer.amount // iterations, _MOST_DISPATCHES)

        def listen(seconds: float, data: bytes) -> None:
            self.seconds += seconds
            self.tally = self._module.unpack("Tally", data)
            # Once the seeds run out, threads idle, and the time says nothing about the next ones.
            if self.tally["taken"] < len(draws.numbers) + self.tally["ready"]:
                self._pacer.record(iterations * dispatches, seconds)

        with stream.submission(listen) as commands:
            commands.bind(self._blocks[0], into.uniforms if into else self._blocks[1])
            for _ in range(dispatches):
                self._make_seeds_ready(commands)
                commands.dispatch(
                    self._pipelines[is_last],
                    (self._config.groups, 1),
                    tally=stream.status.address,
                    boxes=self._boxes.address,
                    chains=self._chains[is_last].address,
                    queue=(self._output if is_last else self._queue).address,
                    output_seeds=self._output.address,
                    rounds=self._rounds.address,
                    key=draws.key,
                    draws_per_round=draws.per_round,
                    first_draw=draws.numbers.start,
                    draw_stride=draws.numbers.step,
                    draws=len(draws.numbers),
                    capacity=self.capacity,
                    output_level=to_level,
                    iterations=iterations,
                )
            if into:
                into.forget_headroom()
        stream.wait_for_a_slot()

    def _make_seeds_ready(self, commands: Commands) -> None:
        status = self._stream.status
        queued, ready = (self._module.offset_of("Tally", name) for name in ("queued", "ready"))
        commands.copy(status, status, 4, start=queued, to=ready)
