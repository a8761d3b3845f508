"""How noisy a recipe's samples are, from the counts of two seeds."""

import numpy as np
from numpy.typing import NDArray

from vkbrot.film.noise import squared_noise
from vkbrot.scene.grain_track import Grain
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.branching import luck_of
from vkbrot.trace.plan import Branching, Plan


def grain_of(recipe: Recipe, plan: Plan | None, pair: NDArray[np.number], rounds: int) -> Grain:
    """Measures the grain. `pair` holds the counts of two seeds, each of this many rounds."""
    means = pair.mean(axis=(2, 3), keepdims=True)
    # The luck of the total light is no grain, so each is scaled to a mean of 1.
    a, b = (pair / np.maximum(means, 1e-100))[:, means.all(axis=0).ravel()]
    square = squared_noise(a, b, np.ones(len(a))).max() / 2 if len(a) else 0.0
    luck = luck_of(recipe, plan) if isinstance(plan, Branching) else 0.0
    per_round = recipe.samples_per_round
    return Grain(recipe.sampler, per_round, float(square) * rounds * per_round, luck)
