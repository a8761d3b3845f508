"""Finds the striking parts of a scene. Each that is tried shows where to look closer."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from vkbrot.exploring.idea import Idea, Tried
from vkbrot.exploring.judging import SIDE, Frame, Plane, blurred, detail_of
from vkbrot.exploring.tidy import orbit_keys_of, rounded_view, tidy
from vkbrot.exploring.trying import view_of
from vkbrot.scene.model import Scene

WHOLE = "the whole"

_SIDES = 0.42, 0.24  # The sizes of the frames to look for, as fractions of the picture.
_PLACES = 4  # How many frames to try of each size.
_AT_ONCE = 12
_SAME_PLACE, _SAME_SCALE = 0.45, 1.5


def the_whole(scene: Scene) -> Idea:
    return Idea(tidy(scene), WHOLE, WHOLE, orbit_keys_of(scene))


def closer_looks(scene: Scene, tries: Sequence[Tried]) -> list[list[Idea]]:
    """Returns the next few ideas, each as a run of its own. The first try must be of the whole."""
    is_mirrored = scene.to_recipe().is_folded
    wanted = sorted(
        (x for each in tries for x in _parts_of(each, scene, is_mirrored)), key=lambda x: -x[0]
    )
    views, ideas = [_view_in(each.idea) for each in tries], list[list[Idea]]()
    for _, idea in wanted:
        center, span = view = _view_in(idea)
        is_known = any(
            abs(center - other) < _SAME_PLACE * span and 1 / _SAME_SCALE < span / its < _SAME_SCALE
            for other, its in views
        )
        if not is_known and not (is_mirrored and center.imag < 0) and len(ideas) < _AT_ONCE:
            views.append(view)
            ideas.append([idea])
    return ideas


def _parts_of(whole: Tried, scene: Scene, is_mirrored: bool) -> Iterator[tuple[float, Idea]]:
    """Yields its most promising parts, each with its promise."""
    if not whole.picture.size or not (whole.score or whole.idea.kind == WHOLE):
        return
    tree, (center, span) = whole.idea.tree, _view_in(whole.idea)
    contrast = np.sqrt(np.abs(detail_of(whole.picture)[:2])).mean(axis=0)
    for side in _SIDES:
        for promise, frame in islice(_frames_in(contrast, side), _PLACES * (1 + is_mirrored)):
            view = view_of(frame, center, span, scene.view.rotate)
            middle = _number(view["center"])
            if (
                is_mirrored and abs(middle.imag) < view["span"] / 2
            ):  # An off-centre mirror line looks like a mistake.
                view = rounded_view(complex(middle.real), view["span"])
            octave = round(np.log2(scene.view.span / view["span"]))
            region = str(view["center"]) if whole.idea.kind == WHOLE else whole.idea.family
            part = tree | {"view": tree["view"] | view}
            # Wider frames come first, or the search would keep zooming into one spot.
            yield promise * 0.85**octave, Idea(part, str(octave), region, whole.idea.for_the_sketch)


def _frames_in(contrast: Plane, side: float) -> Iterator[tuple[float, Frame]]:
    """Yields frames with much in their middle and less at their edges, best first."""
    padded = np.pad(contrast, SIDE // 2)
    inside = (slice(SIDE // 2, SIDE // 2 + SIDE),) * 2
    subject = (blurred(padded, side / 10) - 0.5 * blurred(padded, side / 4))[inside]
    rows, columns = (np.indices(subject.shape) + 0.5) / SIDE - 0.5
    subject = subject.round(9)  # Rounding errors must not decide between two mirror images.
    while (promise := subject.max()) > 0:
        place = np.unravel_index(subject.argmax(), subject.shape)
        right, up = float(columns[place]), -float(rows[place])
        subject[np.hypot(columns - right, rows + up) < 0.5 * side] = 0
        yield float(promise), Frame(right, up, side)


def _view_in(idea: Idea) -> tuple[complex, float]:
    view = idea.tree["view"]
    return _number(view["center"]), view["span"]


def _number(text: float | str) -> complex:
    return complex(str(text).replace("i", "j"))
