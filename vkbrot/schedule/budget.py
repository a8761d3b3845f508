"""How many rounds a film should hold next, when `time` or `noise` decides it.

The film grows in steps, and each step settles the next. No round is wasted, and
every window gets the same ones.
"""

import math
from typing import NamedTuple

import numpy as np

from vkbrot.errors import InputError
from vkbrot.film.ledger import Region
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import MAX_ROUNDS

_MOST_GROWTH = 64
_MOST_ROUNDS_BY_THE_CLOCK = 2**16
_PATIENT_ROUNDS = 64
_NEAR_ENOUGH = 0.95
# A render overshoots its `time` or its `noise` somewhat, and may need two rounds to know either.
_OVERSHOOT, _SLACK_SECONDS, _FEWEST_ROUNDS = 2.0, 1.0, 2


class Target(NamedTuple):
    required_rounds: int  # For the film to be complete.
    round_limit: int  # Tracing may go on to here,
    seconds: float = math.inf  # for this long.

    def missing_from(self, film: StoredFilm, shard: tuple[int, int]) -> list[Region]:
        return film.ledger.missing(film.picture, rounds_of_shard(self.round_limit, shard))


def rounds_of_shard(limit: int, shard: tuple[int, int]) -> Rounds:
    index, count = shard
    return Rounds.of(np.arange(index - 1, limit, count))


def next_target(scene: Scene, film: StoredFilm, *, is_one_window: bool = False) -> Target:
    """Returns the rounds to trace next. A film that has all up to the limit is finished."""
    goal, held = _next_goal(scene, film), film.ledger.end
    if not (scene.time and is_one_window and goal > held):
        return Target(goal, goal)
    # One window is simply traced until the time is up, in two halves so as to tell the noise.
    seconds = (scene.time - film.seconds) / (1 if held else 2)
    return Target(held, min(held + _MOST_ROUNDS_BY_THE_CLOCK, MAX_ROUNDS), seconds)


def is_finished(scene: Scene, film: StoredFilm, shard: tuple[int, int]) -> bool:
    return film.is_saved and not next_target(scene, film).missing_from(film, shard)


def is_within_budget(film: StoredFilm, scene: Scene, shard: tuple[int, int]) -> bool:
    """Tells whether the film has no rounds beyond those that a render of the scene could reach."""
    if scene.rounds:
        wanted = rounds_of_shard(scene.rounds, shard)
        return not any(region.rounds - wanted for region in film.ledger.regions)
    if film.ledger.end <= _FEWEST_ROUNDS:
        return True
    if scene.time:
        return film.seconds <= _OVERSHOOT * scene.time + _SLACK_SECONDS
    return _OVERSHOOT * (film.ledger.noise or 0) >= (scene.noise or 0)


def with_its_budget(film: StoredFilm, scene: Scene) -> StoredFilm:
    """Gives a finished film the scene's colours and tone. If it has them, it is the same object."""
    rounds = next_target(scene, film).required_rounds
    if scene.resolved(rounds) == film.scene.resolved(film.scene.rounds or 1):
        return film
    return film.with_scene(scene.with_rounds(rounds))


def _next_goal(scene: Scene, film: StoredFilm) -> int:
    if scene.rounds:
        return scene.rounds
    ledger, held = film.ledger, film.ledger.end
    if not held or ledger.mean_rounds < held:
        return held or 1
    if scene.time:
        if film.seconds >= _NEAR_ENOUGH * scene.time:
            return held
        goal = int(held * scene.time / max(film.seconds, 1e-6))
    elif ledger.noise is None:
        if held >= _PATIENT_ROUNDS and not film.lit_layers.all():
            raise InputError(
                f"{scene.name}: a layer has no points in view after {held} rounds, so its noise "
                "is unknown. Change the view or the layer, or give `samples` or `time`."
            )
        goal = held + max(min(held, _PATIENT_ROUNDS), held // 16)  # To compare with the old ones.
    else:
        ratio = (ledger.noise / (scene.noise or 1)) ** 2
        # Noise falls faster than the square root says, so a long way is not gone in one step.
        goal = held if ratio <= 1 else math.ceil(held * (ratio / 3 if ratio > 6 else ratio))
    return min(goal, _MOST_GROWTH * held, MAX_ROUNDS)
