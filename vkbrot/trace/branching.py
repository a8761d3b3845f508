"""The splitting sampler's plan, from a small pilot with a fixed seed. It belongs to the recipe.

The pilot takes some seeds through each level, to learn how many moves it takes to get one into the
next, and what they cost. Its counts are exact, so the plan is the same on every device.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from math import prod
from typing import NamedTuple

import numpy as np

from vkbrot.gpu.context import Context
from vkbrot.gpu.memory import Uniforms
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Level, Recipe
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.chains import Chains, Draws, Seeds
from vkbrot.trace.config import resolve
from vkbrot.trace.plan import Branching, key_of
from vkbrot.trace.program import Program
from vkbrot.trace.samples import scene_block

LAST_MOVES = 64
FEWEST_MOVES, MOST_MOVES = 4, 4096
# Each box has this many times the seeds of the one before, counted back from the view's. The outer
# ones need few seeds, since they only decide how the light is shared between orbits.
GROWTH = (2, 2, 2)
# Levels of length are joined while this part of the states still passes them. The last ones are
# left out if the second part would be plotted without them.
LEAST_YIELD, LEAST_PLOTTED = Fraction(1, 16), Fraction(1, 2)
_USUAL_YIELD = Fraction(1, 16)  # For a box that no seed has reached.
STEPS_PER_MOVE = 16  # What a draw or a move costs besides its orbit.

PILOT_SEEDS = 512
# The few seeds that lead to long orbits are easily missed. So if there are levels of length, every
# level has up to this many seeds, as far as they cost no more than these steps.
MOST_PILOT_SEEDS, PILOT_STEPS = 8192, 2**22
PILOT_MOVES = 16
PILOT_DRAWS = 2**14
MOST_PILOT_TRIES, MOST_PILOT_TRIALS = 256, 2**22  # For one level, while too few seeds have come.


class Finding(NamedTuple):
    """What the pilot found on its way into a level."""

    level: Level
    seeds: Fraction  # That came of one draw, or of one move in the level before.
    steps: Fraction  # That such a draw or move cost.


def plan_branching(context: Context, stream: Stream, recipe: Recipe) -> Branching:
    with pilot_chains(context, stream, recipe) as chains:
        return branching_for(recipe, findings_of(chains, recipe.levels))


@contextmanager
def pilot_chains(context: Context, stream: Stream, recipe: Recipe) -> Iterator[Chains]:
    """Yields chains that can grow seeds, and have no histogram to plot them in."""
    program = Program(context.device, recipe)
    config = resolve(program, recipe.picture, {})
    histogram_bytes = program.module("splitting").size_of("Histogram")
    with (
        scene_block(stream, program, Canvas(recipe, recipe.picture)) as scene,
        Uniforms(context.device, 1, histogram_bytes) as no_histogram,
        Chains(stream, context.buffers, program, config, (scene, no_histogram)) as chains,
    ):
        yield chains


def branching_for(recipe: Recipe, findings: list[Finding]) -> Branching:
    of_boxes = [x for x in findings if x.level.least_escape == 1]
    boxes = [x._replace(seeds=x.seeds or _USUAL_YIELD) for x in of_boxes]
    lengths = _needed([x for x in findings[len(boxes) :] if x.seeds])
    # Long orbits come of few seeds, so then the outer boxes need as many as the view's.
    growth, most_draws = ((), 16) if lengths else (GROWTH, 4)
    growths = (*growth, *[1] * len(boxes))[: len(boxes) - 1][::-1]
    moves, steps_per_seed = [], boxes[0].steps / boxes[0].seeds
    for wanted, box in zip(growths, boxes[1:], strict=True):
        moves.append(min(round(wanted / box.seeds), MOST_MOVES))
        steps_per_seed = (steps_per_seed / moves[-1] + box.steps) / box.seeds
    moves += _moves_from_the_view_on(steps_per_seed, lengths)
    used = [*boxes, *lengths]
    draws = round(recipe.samples_per_round / prod([*(x.seeds for x in used), *moves]))
    by_level = {x.level: count for x, count in zip(used, moves, strict=True)}
    return Branching(
        min(max(draws, 1), most_draws * recipe.samples_per_round),
        tuple(by_level.get(level, 0) for level in recipe.levels),
    )


def _needed(lengths: list[Finding]) -> list[Finding]:
    """Joins levels of length that many states pass, and leaves out the last ones if most do."""
    needed: list[Finding] = []
    for place, (level, seeds, steps) in enumerate(lengths):
        if needed and needed[-1].seeds * seeds >= LEAST_YIELD:
            needed[-1] = Finding(level, needed[-1].seeds * seeds, needed[-1].steps)
        elif prod(x.seeds for x in lengths[place:]) < LEAST_PLOTTED:
            needed.append(Finding(level, seeds, steps))
        else:
            break
    return needed


def _moves_from_the_view_on(steps_per_seed: Fraction, lengths: list[Finding]) -> list[int]:
    """Works back from the last level, and makes chains only as long as their seeds' cost demands.

    Short orbits are cheap, and a small copy is first found among them. So the levels that supply
    seeds get about as much work between them as the last one has.
    """
    costs = [steps_per_seed, *(x.steps / x.seeds for x in lengths)]
    moves, seeds = [LAST_MOVES], Fraction(1, LAST_MOVES)  # For each sample.
    for cost, finding in reversed(list(zip(costs, lengths, strict=False))):
        share, made = max(x.steps for x in lengths) / len(lengths), seeds / finding.seeds
        moves.insert(0, min(max(round(made * cost / share), FEWEST_MOVES), MOST_MOVES))
        seeds = made / moves[0]
    return moves


def luck_of(recipe: Recipe, plan: Branching) -> float:
    """Estimates the relative variance of a film's total light, times its samples.

    That is a few times the samples that descend from one lucky draw.
    """
    boxes = sum(level.least_escape == 1 for level in recipe.levels)
    growth = 1 if any(plan.moves[boxes:]) else prod(GROWTH[: boxes - 1])
    return 3.0 * growth * prod(filter(None, plan.moves[boxes - 1 :]))


def findings_of(chains: Chains, levels: list[Level]) -> list[Finding]:
    chains.set_levels([(level, PILOT_MOVES) for level in levels])
    findings, seeds, has_lengths = list[Finding](), None, levels[-1].least_escape > 1
    for number, level in enumerate(levels, 1):
        found: list[Seeds] = []
        trials, work, wanted = 0, 0, PILOT_SEEDS
        while sum(map(len, found)) < wanted // 2:
            if len(found) == MOST_PILOT_TRIES or trials >= MOST_PILOT_TRIALS:
                break
            if seeds is None:
                draws = PILOT_DRAWS << len(found) if has_lengths else PILOT_DRAWS
                grown, its_work = drawn_seeds(chains, len(found), draws), 0
                trials += draws
            else:
                grown, its_work = _grown(chains, chains.with_other_keys(seeds, len(found)), number)
                trials += len(seeds) * PILOT_MOVES
            found.append(chains.in_order(grown))
            work += its_work
            steps = STEPS_PER_MOVE + Fraction(work, trials)
            if has_lengths:
                affordable = PILOT_STEPS // (steps * PILOT_MOVES)
                wanted = min(max(affordable, PILOT_SEEDS), MOST_PILOT_SEEDS)
        findings.append(Finding(level, Fraction(sum(map(len, found)), trials), steps))
        seeds = np.concatenate(found)
        if level.is_fan:  # The copies of a seed that cannot move would soon crowd out all others.
            seeds = chains.distinct(seeds)
        if not len(seeds := seeds[:wanted]):
            break
    return findings + [Finding(x, Fraction(0), Fraction(0)) for x in levels[len(findings) :]]


def drawn_seeds(chains: Chains, round_number: int, draws: int) -> Seeds:
    """Returns the seeds of level 1 that come of one round of the pilot's."""
    chains.set_rounds([round_number])
    seeds = []
    for first in range(0, draws, chains.capacity):
        chains.grow(Draws(range(draws)[first : first + chains.capacity], draws, key_of(0)), 1)
        seeds.append(chains.grown_seeds())
    return np.concatenate(seeds)


def _grown(chains: Chains, seeds: Seeds, to_level: int) -> tuple[Seeds, int]:
    """Returns the seeds' offspring in the next level, and the work that their moves took."""
    offspring, work, fitting = [], 0, chains.capacity // PILOT_MOVES
    for first in range(0, len(seeds), fitting):
        chains.grow(seeds[first : first + fitting], to_level)
        offspring.append(chains.grown_seeds())
        work += chains.tally["work"]
    return np.concatenate(offspring), work
