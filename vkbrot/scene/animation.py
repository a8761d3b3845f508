"""An animation as one scene for each frame."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from vkbrot.scene.model import Scene
from vkbrot.scene.sections import Animation

_CHECKED_FRAMES = 200
_GRADIENTS = dict.fromkeys(["tone.colormap", "tone.palette"])  # A key that sets one ends the other.


class Mark(NamedTuple):
    """A key's value at one moment."""

    at: float
    value: Any
    eases: bool  # Whether it comes to rest there.


Track = list[Mark]


class Timeline:
    def __init__(self, scene: Scene) -> None:
        assert scene.animate
        self._animation, self._tracks = scene.animate, _tracks(scene, scene.animate)
        self._still = scene.changed({"animate": None, "output": None})

    def frame(self, number: int) -> Scene:
        return self.at(self.moment_of(number))

    def moment_of(self, number: int) -> float:
        return number / max(1, self._animation.frames - 1)

    def at(self, moment: float) -> Scene:
        values = {key: _value(self._tracks, key, moment) for key in self._tracks}
        # What is not set goes first, since setting `palette` withdraws `colormap`.
        return self._still.changed(dict(sorted(values.items(), key=lambda x: x[1] is not None)))

    def check(self) -> None:
        """Values are at their extremes beside the keyframes, so a long one is only spot-checked."""
        last = self._animation.frames - 1
        at_keys = {
            end(key.at * last) for key in self._animation.keys for end in (math.floor, math.ceil)
        }
        for number in sorted({*at_keys, *range(0, last + 1, 1 + last // _CHECKED_FRAMES)}):
            self.frame(number)


def _flattened(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif key == "layers":
            yield from _flattened({str(index): x for index, x in enumerate(value)}, "layers.")
        else:
            yield prefix + key, value


def _tracks(scene: Scene, animation: Animation) -> dict[str, Track]:
    """A key that the keyframes set starts from the scene's own value, unless they set it at 0."""
    values = scene.model_dump(mode="json", include={"view", "tone", "parameters"})
    values["layers"] = [
        {"escape": x.escape_range, "trapped": x.trapped, "points": x.point_range, "gain": x.gain}
        for x in scene.layers
    ]
    start = dict(_flattened(values))
    eases_in = animation.keys[0].ease and not animation.keys[0].at
    tracks: dict[str, Track] = {}
    for keyframe in animation.keys:
        given = dict(_flattened(keyframe.given()))
        if _GRADIENTS.keys() & given.keys():
            given = _GRADIENTS | given
        for key, value in given.items():
            if key not in ("at", "ease"):
                tracks.setdefault(key, [Mark(0.0, start[key], eases_in)] if keyframe.at else [])
                tracks[key].append(Mark(keyframe.at, value, keyframe.ease))
    return tracks


def _value(tracks: dict[str, Track], key: str, moment: float) -> Any:
    for (begin, a, eases_in), (end, b, eases_out) in pairwise(tracks[key]):
        if not begin <= moment < end:
            continue
        part = (moment - begin) / (end - begin)
        part += part * (1 - part) * (eases_out * part - eases_in * (1 - part))
        if key == "view.span":  # By a steady factor, which the eye sees as an even pace.
            return float(f"{a * (b / a) ** part:.12g}")
        if key.endswith((".escape", ".points")):  # Likewise.
            return [round(x * (y / x) ** part) for x, y in zip(a, b, strict=True)]
        if key.endswith(".trapped"):
            return round(a * (b / a) ** part)
        if key == "view.center":
            part = _part_of_zoom(tracks, begin, moment, end) or part
        if key == "view.center" or key.startswith("parameters."):
            return [x + (y - x) * part for x, y in zip(a, b, strict=True)]
        return a + (b - a) * part if isinstance(a, float) and isinstance(b, float) else a
    return tracks[key][-1].value


def _part_of_zoom(tracks: dict[str, Track], *moments: float) -> float | None:
    """The centre moves in step with the span, so that one point stays still as the view closes."""
    if "view.span" not in tracks:
        return None
    first, now, last = (float(_value(tracks, "view.span", moment)) for moment in moments)
    turns = any(moments[0] < mark.at < moments[-1] for mark in tracks["view.span"])
    return None if turns or first == last else (now - first) / (last - first)
