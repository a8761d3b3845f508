"""Motion blur: the stills whose mean density is a blurred frame, and their shares of its budget."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from vkbrot.scene.animation import Timeline
from vkbrot.scene.model import Scene

_MOST_STILLS = 64
_PIXELS_BETWEEN_STILLS = 1.5  # At most, so that they show as a streak and not as ghosts.
_STEPS = 4  # The motion is measured in this many steps.
_REACH = 2  # About how far from 0 a figure's points lie.
_MOST_NOISE = 0.99


def stills_of(timeline: Timeline, number: int, frame: Scene) -> tuple[Scene, ...]:
    """Returns stills evenly spread about a frame's moment, or none if too little moves to blur."""

    def moment(part: float) -> float:
        return timeline.moment_of(number + shutter * (part - 0.5))

    if not (shutter := timeline.shutter):
        return ()
    values = (timeline.values_at(moment(step / _STEPS)) for step in range(_STEPS + 1))
    travel = sum(_pixels_moved(frame, a, b) for a, b in pairwise(values))
    if (count := min(math.ceil(travel / _PIXELS_BETWEEN_STILLS), _MOST_STILLS)) < 2:
        return ()
    stills = (timeline.at(moment((index + 0.5) / count)) for index in range(count))
    # With one seed they would all draw the same samples, and their noise would not average out.
    seeded = [still.changed({"seed": frame.seed + 1 + n}) for n, still in enumerate(stills)]
    return sharing_the_budget(seeded, frame)


def sharing_the_budget(stills: Sequence[Scene], frame: Scene) -> tuple[Scene, ...]:
    """Returns the stills with the frame's budget shared out, and in a zoom with its sampler."""
    recipe, shared = frame.to_recipe(), []
    for index, still in enumerate(stills):
        changes = _budget(frame, index, len(stills))
        if frame.sampler != "auto" or still.needs_a_pilot:
            changes |= {"sampler": recipe.sampler}
        shared.append(still.changed(changes))
    return tuple(shared)


def _pixels_moved(frame: Scene, before: dict[str, Any], after: dict[str, Any]) -> float:
    """Estimates how many pixels the fastest point in view moves."""
    width, height = frame.pixels
    corner, pixel = math.sqrt(width * width + height * height) / 2, frame.to_recipe().pixel
    moved = 0.0
    for key, a in before.items():
        b = after[key]
        if key == "view.center" or key.startswith("parameters."):
            re, im = b[0] - a[0], b[1] - a[1]
            moved += math.sqrt(re * re + im * im) / pixel
        elif key == "power":
            moved += abs(b - a) / pixel
        elif key == "view.span":
            moved += abs(b - a) / min(a, b) * corner
        elif key == "view.rotate" or key.startswith("view.projection."):
            # The jump from 360 to 0 at a loop's join is not a turn.
            radians = abs((b - a + 180) % 360 - 180) * math.pi / 180
            moved += radians * (corner if key == "view.rotate" else _REACH / pixel)
    return moved


def _budget(frame: Scene, index: int, count: int) -> dict[str, Any]:
    if frame.time:
        return {"time": frame.time / count}
    if frame.noise:
        return {"noise": min(frame.noise * math.sqrt(count), _MOST_NOISE)}
    rounds = frame.rounds or 1
    share = max(1, rounds * (index + 1) // count - rounds * index // count)
    return {"samples": share * frame.to_recipe().samples_per_round}
