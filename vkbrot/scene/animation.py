"""An animation as one scene for each frame."""

import math
from typing import TYPE_CHECKING, Any

from vkbrot.errors import InputError
from vkbrot.progress import log
from vkbrot.scene.document import Text
from vkbrot.scene.flight import Flight
from vkbrot.scene.moving_values import flattened, values_at
from vkbrot.scene.sections import Animation
from vkbrot.scene.tracks import Key, Track, is_nearly_equal

if TYPE_CHECKING:
    from vkbrot.scene.model import Scene

_CHECKED_FRAMES = 200
# Setting one of these unsets the other.
_GRADIENTS = dict.fromkeys(["tone.colormap", "tone.palette"])
_GEOMETRIC = ("view.span", ".escape", ".points", ".trapped")
_CENTER, _SPAN = "view.center", "view.span"


class Timeline:
    def __init__(self, scene: "Scene") -> None:
        assert scene.animate
        self._animation = animation = scene.animate
        self.shutter = animation.shutter
        self._tracks = {
            key: _track(key, x, animation) for key, x in _keys(scene, animation).items()
        }
        self._flight = self._flight_of(scene) if animation.smooth else None
        self._still = scene.changed({"animate": None, "output": None})
        # Defaults that depend on the power would jump as it moves, so they are pinned.
        if "power" in (*self._tracks, *animation.values):
            pinned = scene.model_dump(mode="json", include={"view", "bailout", "start", "source"})
            pinned["view"] = {key: pinned["view"][key] for key in ("center", "span", "rotate")}
            self._still = self._still.changed(dict(flattened(pinned)))

    def frame(self, number: int) -> "Scene":
        return self.at(self.moment_of(number))

    def moment_of(self, number: float) -> float:
        """A loop's last frame is one step short of its end, which is its first frame again."""
        frames = self._animation.frames
        if self._animation.loop:
            return number % frames / frames
        return min(max(number / max(1, frames - 1), 0), 1)

    def at(self, moment: float) -> "Scene":
        # What is not set goes first, since setting `palette` withdraws `colormap`.
        values = sorted(self.values_at(moment).items(), key=lambda x: x[1] is not None)
        try:
            return self._still.changed({self._with_its_place(key): x for key, x in values})
        except InputError as error:
            raise InputError(f"{error} That is at t = {moment:.4g} of the animation.") from None

    def _with_its_place(self, key: str) -> Text:
        """Marks a moving key with the part of the scene that moves it, for error messages."""
        part = "values" if key in self._animation.values else "keys"
        return Text.at(key, f"{self._still.origin}: animate.{part}")

    def values_at(self, moment: float) -> dict[str, Any]:
        """Returns the values that move, by dotted key."""
        values = {key: track.at(moment) for key, track in self._tracks.items()}
        if self._flight:
            values |= self._flight.at(moment)
        elif center := self._center_in_step_with_the_span(moment):
            values[_CENTER] = center
        try:
            return values | values_at(self._animation.values, moment)
        except ValueError as error:
            raise InputError(f"{self._still.origin}: animate.values.{error}") from None

    def check(self) -> None:
        """Validates the frames next to the keys, where values peak, and a sample of the rest."""
        last = self._animation.frames - 1
        steps = last + self._animation.loop
        ends = (
            end(key.at * steps) for key in self._animation.keys for end in (math.floor, math.ceil)
        )
        for number in sorted({*ends, *range(0, last + 1, 1 + last // _CHECKED_FRAMES), last}):
            self.frame(number)
        if self._animation.loop and (jumping := self._keys_that_jump_at_the_join()):
            message = "%s does not end with the %s that it begins with, so its loop jumps."
            log.warning(message, self._still.name, " and ".join(jumping))

    def _keys_that_jump_at_the_join(self) -> list[str]:
        """Lists the values that end a loop differently.

        Angles are left out, since a figure may look the same after part of a turn.
        """
        first, last = self.values_at(0), self.values_at(1)
        keys = (key for key in first if not key.startswith(("view.rotate", "view.projection")))
        return [key for key in keys if not is_nearly_equal(first[key], last[key])]

    def _flight_of(self, scene: "Scene") -> Flight | None:
        """Returns the path of the centre and span.

        It is None for a pan of less than the span, if no key sets a span.
        """
        center, span = self._tracks.get(_CENTER), self._tracks.get(_SPAN)
        if not center or _SPAN in self._animation.values:
            return None
        places = [key.value for key in center.keys]
        reach = max(abs(x - y) for place in places for x, y in zip(place, places[0], strict=True))
        if reach <= (0 if span else scene.view.span):
            return None
        span = span or _track(_SPAN, [Key(0.0, scene.view.span, eases=False)], self._animation)
        return Flight(center, span, loop=self._animation.loop)

    def _center_in_step_with_the_span(self, moment: float) -> list[float] | None:
        """Moves the centre so that one point of the picture stays still during a zoom."""
        center, span = self._tracks.get(_CENTER), self._tracks.get(_SPAN)
        if not (center and span and moment < center.keys[-1].at):
            return None
        begin, end = center.keys[(number := center.stretch_at(moment)) : number + 2]
        first, now, last = map(span.at, (begin.at, moment, end.at))
        if first in (now, last) or any(begin.at < key.at < end.at for key in span.keys):
            return None
        part = (now - first) / (last - first)
        return [x + (y - x) * part for x, y in zip(begin.value, end.value, strict=True)]


def _keys(scene: "Scene", animation: Animation) -> dict[str, list[Key]]:
    """Collects each value's keys. It starts from the scene's own value, unless a key is at 0."""
    values = scene.model_dump(mode="json", include={"view", "tone", "parameters", "power"})
    values["layers"] = [
        {"escape": x.escape_range, "trapped": x.trapped, "points": x.point_range, "gain": x.gain}
        for x in scene.layers
    ]
    start = {key: list(x) if isinstance(x, tuple) else x for key, x in flattened(values)}
    eases_in = any(keyframe.ease and not keyframe.at for keyframe in animation.keys)
    keys: dict[str, list[Key]] = {}
    for keyframe in animation.keys:
        given = keyframe.values()
        if _GRADIENTS.keys() & given.keys():
            given = _GRADIENTS | given
        for name, value in given.items():
            keys.setdefault(name, [Key(0.0, start[name], eases_in)] if keyframe.at else [])
            keys[name].append(Key(keyframe.at, value, keyframe.ease))
    return keys


def _track(name: str, keys: list[Key], animation: Animation) -> Track:
    """Makes a value's track. After its last key it stays, or in a loop goes back to its start."""
    smooth, loop = animation.smooth, animation.loop
    if (smooth or loop) and keys[-1].at < 1:
        keys = [*keys, Key(1.0, keys[0 if loop else -1].value, eases=False)]
    if loop and any(keyframe.ease and keyframe.at in (0, 1) for keyframe in animation.keys):
        keys = [key._replace(eases=key.eases or key.at in (0, 1)) for key in keys]
    return Track(keys, geometric=name.endswith(_GEOMETRIC), smooth=smooth, loop=loop)
