"""How many rounds a film should hold, when `time` or `noise` decides it.

The film grows in steps, each of which is a probe that settles the next. No round is wasted, and
every window gets the same ones.
"""

import math

from vkbrot.errors import InputError
from vkbrot.film.store import Store
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import MAX_ROUNDS

_MOST_GROWTH = 64
_PATIENT_ROUNDS = 64
_NEAR_ENOUGH = 0.95


def next_goal(scene: Scene, film: Store) -> int:
    """The rounds to have next. When the film has them and this gives no more, it is finished."""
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
        if held >= _PATIENT_ROUNDS:
            raise InputError(
                f"{scene.name}: a layer has no points in view after {held} rounds, so its noise "
                "is unknown. Change the view or the layer, or give `samples` or `time`."
            )
        goal = 2 * held
    else:
        ratio = (ledger.noise / (scene.noise or 1)) ** 2
        # Noise falls faster than the square root says, so a long way is not gone in one step.
        goal = held if ratio <= 1 else math.ceil(held * (ratio / 3 if ratio > 6 else ratio))
    return min(goal, _MOST_GROWTH * held, MAX_ROUNDS)
