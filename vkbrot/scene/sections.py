"""The groups of keys in a scene that say what is drawn: the view, the layers and the animation."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from vkbrot.errors import mistyped, quoted
from vkbrot.scene import colors, formulas, layer_series, pairs, units
from vkbrot.scene.changes import spelled_out
from vkbrot.scene.document import canonical
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed, one_of
from vkbrot.scene.moving_values import flattened, read_values, values_at
from vkbrot.scene.recipe import MAX_STEPS, Selection
from vkbrot.scene.sectors import Sector
from vkbrot.scene.tone import LayerTone, Tone

MAX_LAYERS = 8
MAX_FRAMES = 100_000

_steps = between(1, MAX_STEPS, units.count)
_degrees = between(-1e6, 1e6, units.degrees)
Angle = Annotated[float, _degrees]


def _step_range(first: int) -> Read:
    def read(value: object) -> tuple[int, int]:
        if isinstance(value, str):
            value = pairs.range_in(value)
        if not isinstance(value, list | tuple):
            value = [first, value]
        if len(value) != 2:
            raise ValueError("expected a maximum or [minimum, maximum], such as [20, 1000].")
        low, high = max(1, between(0, MAX_STEPS, units.count).reader(value[0])), value[1]
        if low > (high := _steps.reader(high)):
            raise ValueError(
                f"the minimum, {low}, is above the maximum, {high}. Write [{high}, {low}]."
            )
        return low, high

    return Read(read, type=["array", "string", "number"])


def _read_angles(value: object) -> tuple[float, float]:
    if isinstance(value, str):
        value = pairs.range_in(value)
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("expected [from, to], in degrees anticlockwise, such as [0, 45].")
    start, end = map(_degrees.reader, value)
    if round(abs(end - start), 9) > 360:
        raise ValueError(
            f"{start:g} to {end:g} is more than a turn. Write [0, 360] for all angles."
        )
    if not Sector.of(start, end) and end - start < 180:
        raise ValueError(f"{start:g} to {end:g} is empty. Write [0, 360] for all angles.")
    return start, end


def _hint_from_other_programs(key: str, value: object) -> str | None:
    """Says what to write for a key by which other programs give a view, a size or a limit."""
    if re.fullmatch(r"(super|over|multi)_?sampl\w*|anti_?alias\w*|(ss)?aa", key):
        return "To supersample, raise `size`, and give the picture's own as output.size."
    if re.fullmatch(r"(max|min)?_?iter(s|ations?)?|(max|min)_?steps", key):
        return "Each layer has its range of steps, as in layers: {escape: [20, 1000]}."
    if key in ("escape_radius", "radius"):
        return "An orbit escapes at the radius `bailout`, and view.span is the picture's extent."
    if key in ("width", "height", "resolution"):
        return "Write size: 1920x1080 for the pixels, and view.span for the extent in the plane."
    if key in ("zoom", "magnification", "magn", "mag"):
        example = "0.01"
        with suppress(ValueError, ZeroDivisionError):
            example = f"{4 / units.real(value):.3g}"
        return (
            "A view is its center and its span, the width of its shorter side, which is about 4 "
            f"over the zoom. Write view: {{center: [-0.75, 0.1], span: {example}}}."
        )
    if re.fullmatch(r"(x|y|re|im|real|imag)_?(min|max)|(min|max)_?(x|y|re|im|real|imag)", key):
        return (
            "A view is its center and its span, the width of its shorter side. For x from -2 to 1 "
            "and y from -1.5 to 1.5, write view: {center: [-0.5, 0], span: 3}."
        )
    return None


class Hinting(Section):
    """A section in which users may try the keys of other programs."""

    @classmethod
    def hint_for(cls, key: str, value: Any) -> str | None:
        return _hint_from_other_programs(key, value)


class Projection(Section):
    """Turns of (z, c) about the origin, in degrees, made in this order."""

    zr_cr: Angle = 0.0
    zi_ci: Angle = 0.0
    zr_ci: Angle = 0.0
    zi_cr: Angle = 0.0
    cr_ci: Angle = 0.0


class View(Hinting):
    """The part of the plane that the picture shows."""

    center: Annotated[tuple[float, float], pairs.point_field(1e6)] = (-0.4, 0.0)
    span: Annotated[float, between(1e-30, 1e7, units.ratio)] = 3.2
    rotate: Angle = 90.0
    projection: Projection = Projection.model_construct()
    fit: Annotated[bool, Read(units.flag, type="boolean")] = False

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if keys := spelled_out(value):
            return keys
        if isinstance(value, str) and mistyped(canonical(value), ["fit"]):
            raise ValueError(f"{quoted(value)} is not known. Did you mean fit?")
        return super().from_shorthand(value)


class Layer(Hinting):
    """Which points of which orbits to count, and their colour."""

    escape: Annotated[tuple[int, int] | None, _step_range(first=1)] = None
    trapped: Annotated[int | None, _steps] = None
    points: Annotated[tuple[int, int] | None, _step_range(first=2)] = None
    angle: Annotated[tuple[float, float] | None, Read(_read_angles, type=["array", "string"])] = (
        None
    )
    color: Annotated[str | None, Read(colors.color, type="string")] = None
    gain: Annotated[float, between(0, 1e6)] = 1.0
    tone: LayerTone | None = None
    count: Annotated[int | None, between(1, MAX_LAYERS, units.count)] = None
    by: Annotated[str | None, one_of("escape", "angle", length="escape")] = None

    @property
    def escape_range(self) -> tuple[int, int] | None:
        return None if self.trapped else self.escape or (1, 1000)

    @property
    def point_range(self) -> tuple[int, int]:
        first, last = self.points or (2, MAX_STEPS)
        return first, min(last, self.trapped or (self.escape_range or (0, 0))[1])

    @property
    def selection(self) -> Selection:
        sector = self.angle and Sector.of(*self.angle)
        return Selection(self.escape_range, self.trapped, self.point_range, sector)

    def series(self) -> list["Layer"]:
        """Expands `count` into that many layers."""
        if not self.count:
            return [self]
        if self.by == "angle":
            parts = layer_series.by_angle(self.angle or (0.0, 360.0), self.count)
        elif self.escape_range:
            parts = layer_series.by_escape(*self.escape_range, self.count, self.point_range[0])
        else:
            raise KeyedError("count", "a `trapped` layer can only be split with by: angle.")
        shared = {key: value for key, value in self.given().items() if key not in ("count", "by")}
        return [Layer.model_validate({"color": color} | shared | keys) for keys, color in parts]

    @model_validator(mode="after")
    def _counts_something(self) -> Self:
        if self.escape and self.trapped:
            raise KeyedError("trapped", "a layer takes escape or trapped. Remove one of them.")
        if self.by and not self.count:
            raise KeyedError("by", "this needs a `count` of layers to make, such as count: 8.")
        first, last = self.point_range
        if first > last:
            raise KeyedError(
                "points" if self.points else "trapped" if self.trapped else "escape",
                f"the layer is empty: its points start at step {first} and its orbits end by "
                f"step {last}. Let the orbits run longer, or start the points earlier.",
            )
        self.series()  # So that its errors are reported at this layer's line.
        return self


def expanded(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    return tuple(each for layer in layers for each in layer.series())


class LayerKeys(Section):
    """The values of a layer that can be animated."""

    escape: Annotated[tuple[int, int] | None, _step_range(first=1)] = None
    trapped: Annotated[int | None, _steps] = None
    points: Annotated[tuple[int, int] | None, _step_range(first=2)] = None
    gain: Annotated[float | None, between(0, 1e6)] = None


class Keyframe(Section):
    """Values of the view, the layers, the tone and the formula at one moment, from 0 to 1."""

    at: Annotated[float, between(0, 1, units.fraction)]
    ease: Annotated[bool, Read(units.flag, type="boolean")] = False
    view: View | None = None
    layers: Annotated[tuple[LayerKeys, ...], BeforeValidator(listed)] = ()
    tone: Tone | None = None
    parameters: formulas.ParametersField = {}  # noqa: RUF012
    power: formulas.PowerField | None = None

    def values(self) -> dict[str, Any]:
        """Returns the values that it sets, by dotted key."""
        return {key: x for key, x in flattened(self.given()) if key not in ("at", "ease")}

    @model_validator(mode="after")
    def _leaves_what_is_settled_once(self) -> Self:
        if self.view and self.view.fit:
            raise KeyedError("view", "a key cannot be fitted. Write `fit` in the scene's view.")
        if self.tone and "levels" in self.tone.model_fields_set:
            raise KeyedError("tone", "a key cannot set `levels`. Set them in the scene's tone.")
        return self


class Animation(Section):
    """Frames that pass through keyframes, or whose values are expressions in t."""

    frames: Annotated[int, between(1, MAX_FRAMES, units.count)] = 240
    duration: Annotated[float | None, Read(units.duration)] = None
    fps: Annotated[float, between(0.01, 1000, units.frame_rate)] = 30.0
    loop: Annotated[bool, Read(units.flag, type="boolean")] = False
    smooth: Annotated[bool, Read(units.flag, type="boolean")] = False
    shutter: Annotated[float, between(0, 1, units.shutter)] = 0.0
    keys: Annotated[tuple[Keyframe, ...], BeforeValidator(listed)] = ()
    values: Annotated[dict[str, str], Read(read_values, type="object")] = {}  # noqa: RUF012

    def moves(self, key: str) -> bool:
        return key in self.values or any(key in keyframe.values() for keyframe in self.keys)

    def parameters_on_the_way(self) -> list[dict[str, Any]]:
        """Returns the parameters that each key sets, and then the values of a few moments."""
        found = [key.parameters for key in self.keys]
        if moving := {key: x for key, x in self.values.items() if key.startswith("parameters.")}:
            for t in (0, 0.25, 0.5, 0.75, 1):
                with suppress(ValueError):  # The timeline reports it, if a frame meets it.
                    values = values_at(moving, t).items()
                    found.append({key.removeprefix("parameters."): tuple(x) for key, x in values})
        return found

    @model_validator(mode="after")
    def _duration_gives_the_frames(self) -> Self:
        if self.duration is None:
            return self
        if "frames" in self.model_fields_set:
            raise KeyedError("duration", "frames and duration each set the length. Keep one.")
        if not 1 <= (frames := round(self.duration * self.fps)) <= MAX_FRAMES:
            message = (
                f"at {self.fps:g} fps that is {frames} frames. The limits are 1 and {MAX_FRAMES}."
            )
            raise KeyedError("duration", message)
        vars(self)["frames"] = frames  # It stays unset, so that it follows `fps`.
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if not (self.keys or self.values):
            raise ValueError(
                "nothing moves. Give `keys`, or `values` such as {view.rotate: 360*t}."
            )
        if any(a.at >= b.at for a, b in pairwise(self.keys)):
            raise KeyedError("keys", "give keyframes whose `at` rises, such as 0, 0.5 and 1.")
        for keyframe in self.keys if self.values else ():
            if both := sorted(keyframe.values().keys() & self.values.keys()):
                raise KeyedError("values", f"a key sets {both[0]} too. Keep one of the two.")
        return self
