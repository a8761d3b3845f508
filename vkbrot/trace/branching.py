"""The splitting sampler's plan, from a small pilot with a fixed seed. It belongs to the recipe.

The pilot takes a few seeds through each level, to learn how many moves it takes to get one into
the next box. Its counts are exact, so the plan is the same on every device.
"""

from fractions import Fraction
from math import prod

import numpy as np

from vkbrot.gpu.context import Context
from vkbrot.gpu.memory import Uniforms
from vkbrot.gpu.stream import Stream
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.chains import Chains, Draws, Seeds
from vkbrot.trace.config import resolve
from vkbrot.trace.plan import Branching, key_of
from vkbrot.trace.program import Program
from vkbrot.trace.samples import scene_block

LAST_MOVES = 64
# Each level has this many times the seeds of the one before, counted back from the last level.
# The outer ones need few seeds, since they only decide how the light is shared between orbits.
GROWTH = (2, 2, 2)
MOST_MOVES = 4096

PILOT_SEEDS = 512  # Times the moves below, they fit the smallest queue.
PILOT_MOVES = 16
PILOT_DRAWS = 2**14
MOST_PILOT_TRIES = 256  # For one level, while too few seeds have come of it.
_USUAL_YIELD = Fraction(1, 16)  # For a level that no seed has reached.


def plan_branching(context: Context, stream: Stream, recipe: Recipe) -> Branching:
    program = Program(context.device, recipe)
    config = resolve(program, recipe.picture, {})
    histogram_bytes = program.module("splitting").size_of("Histogram")
    with (
        scene_block(stream, program, Canvas(recipe, recipe.picture)) as scene,
        Uniforms(context.device, 1, histogram_bytes) as no_histogram,
        Chains(stream, context.buffers, program, config, (scene, no_histogram)) as chains,
    ):
        return branching_for(recipe, _yields(chains, len(recipe.boxes)))


def branching_for(recipe: Recipe, yields: list[Fraction]) -> Branching:
    """`yields` are the seeds that come of one draw, and of one move of each level but the last."""
    growths = (*GROWTH, *[1] * len(yields))[: len(yields) - 1][::-1]
    of_draws, *of_moves = (x or _USUAL_YIELD for x in yields)
    moves = [
        min(round(wanted / x), MOST_MOVES) for wanted, x in zip(growths, of_moves, strict=True)
    ]
    samples_per_draw = of_draws * prod(of_moves) * prod(moves) * LAST_MOVES
    draws = round(recipe.samples_per_round / samples_per_draw)
    return Branching(min(max(draws, 1), 4 * recipe.samples_per_round), (*moves, LAST_MOVES))


def _yields(chains: Chains, levels: int) -> list[Fraction]:
    chains.set_moves([PILOT_MOVES] * levels)
    yields, seeds = [], None
    for level in range(levels):
        found: list[Seeds] = []
        trials = 0
        while sum(map(len, found)) < PILOT_SEEDS // 2 and len(found) < MOST_PILOT_TRIES:
            if seeds is None:
                chains.set_rounds([len(found)])
                chains.grow(Draws(range(PILOT_DRAWS), PILOT_DRAWS, key_of(0)), 1)
                trials += PILOT_DRAWS
            else:
                chains.grow(chains.with_other_keys(seeds, len(found)), level + 1)
                trials += len(seeds) * PILOT_MOVES
            found.append(chains.grown_seeds())
        seeds = np.concatenate(found)
        yields.append(Fraction(len(seeds), trials))
        if not len(seeds):
            break
        seeds = seeds[:PILOT_SEEDS]
    return yields + [Fraction(0)] * (levels - len(yields))
