"""A scene: everything that a YAML document says about one render."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, PrivateAttr, model_validator

from vkbrot.errors import InputError
from vkbrot.formula.formula import NAMES, Formula
from vkbrot.record.reading import STORED_KEYS
from vkbrot.scene import colors, loading, pairs, sizes, units
from vkbrot.scene.changes import DEFAULT_LAYERS, with_changes
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed, one_of
from vkbrot.scene.look import LayerTone, Output, Tone
from vkbrot.scene.origin import Origin
from vkbrot.scene.recipe import MAX_ROUNDS, MAX_SIDE, MAX_STEPS, RECIPE_VERSION, Recipe, Selection
from vkbrot.scene.tuning import SearchSettings, TuningField

MAX_LAYERS = 8

_PALETTE = ("red", "lime", "blue", "orange", "cyan", "magenta", "yellow", "white")
_steps = between(1, MAX_STEPS, units.count)
Angle = Annotated[float, between(-1e6, 1e6, units.degrees)]


def _point_within(limit: float) -> Read:
    def read(value: object) -> tuple[float, float]:
        point = pairs.point(value)
        if max(map(abs, point)) > limit:
            raise ValueError(f"{list(point)} is too far out. Keep both parts within {limit:g}.")
        return point

    return Read(read, type=["array", "string", "number"])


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


def _hint_about_the_view(key: str, value: object) -> str | None:
    """For the keys by which other programs give a view."""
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


class _Framing(Section):
    @classmethod
    def hint_for(cls, key: str, value: Any) -> str:
        return _hint_about_the_view(key, value) or super().hint_for(key, value)


class Projection(Section):
    """Turns of (z, c) about the origin, in degrees, made in this order."""

    zr_cr: Angle = 0.0
    zi_ci: Angle = 0.0
    zr_ci: Angle = 0.0
    zi_cr: Angle = 0.0
    cr_ci: Angle = 0.0


class View(_Framing):
    """The part of the plane that the picture shows."""

    center: Annotated[tuple[float, float], _point_within(1e6)] = (-0.4, 0.0)
    span: Annotated[float, between(1e-30, 1e7, units.ratio)] = 3.2
    rotate: Angle = 90.0
    projection: Projection = Projection.model_construct()


class Layer(Section):
    """Which points of which orbits to count, and their colour."""

    escape: Annotated[tuple[int, int] | None, _step_range(first=1)] = None
    trapped: Annotated[int | None, _steps] = None
    points: Annotated[tuple[int, int] | None, _step_range(first=2)] = None
    color: Annotated[str | None, Read(colors.color, type="string")] = None
    gain: Annotated[float, between(0, 1e6)] = 1.0
    tone: LayerTone | None = None

    @property
    def escape_range(self) -> tuple[int, int] | None:
        return None if self.trapped else self.escape or (1, 1000)

    @property
    def point_range(self) -> tuple[int, int]:
        first, last = self.points or (2, MAX_STEPS)
        return first, min(last, self.trapped or (self.escape_range or (0, 0))[1])

    @model_validator(mode="after")
    def _counts_something(self) -> Self:
        if self.escape and self.trapped:
            raise KeyedError("trapped", "a layer takes escape or trapped. Remove one of them.")
        first, last = self.point_range
        if first > last:
            raise KeyedError(
                "points" if self.points else "trapped" if self.trapped else "escape",
                f"the layer is empty: its points start at step {first} and its orbits end by "
                f"step {last}. Let the orbits run longer, or start the points earlier.",
            )
        return self


class Keyframe(Section):
    """Values of the view and the tone at one moment, from 0 (the start) to 1 (the end)."""

    at: Annotated[float, between(0, 1, units.fraction)]
    view: View | None = None
    tone: Tone | None = None


class Animation(Section):
    """Frames that pass through keyframes."""

    frames: Annotated[int, between(1, 100_000, units.count)] = 240
    fps: Annotated[float, between(0.01, 1000, units.ratio)] = 30.0
    keys: Annotated[tuple[Keyframe, ...], BeforeValidator(listed)]

    @model_validator(mode="after")
    def _keys_are_in_order(self) -> Self:
        if not self.keys or any(a.at >= b.at for a, b in pairwise(self.keys)):
            raise KeyedError("keys", "give keyframes whose `at` rises, such as 0, 0.5 and 1.")
        return self


def _write_samples(samples: units.Samples) -> int | str:
    return str(samples) if samples.per_pixel else int(samples.amount)


class Scene(_Framing):
    """One picture, or one animation. Every key has a default; docs/scenes.md describes them."""

    size: Annotated[
        tuple[sizes.Length, sizes.Length],
        Read(sizes.size, lambda sides: list(map(str, sides)), type=["string", "number", "array"]),
    ] = sizes.size(1024)
    dpi: Annotated[float, between(1, 10_000)] = 300.0
    bleed: Annotated[sizes.Length, Read(sizes.length, str)] = sizes.length(0)
    view: View = View.model_construct()
    samples: Annotated[units.Samples | None, Read(units.samples, _write_samples)] = None
    time: Annotated[float | None, Read(units.duration)] = None
    noise: Annotated[float | None, between(1e-5, 0.99, units.fraction)] = None
    seed: Annotated[int, between(-1e30, 1e30, units.count)] = 0
    layers: Annotated[tuple[Layer, ...], BeforeValidator(listed)] = tuple(
        map(Layer.model_validate, DEFAULT_LAYERS)
    )
    formula: Annotated[str, one_of(*NAMES, mandelbar="tricorn")] = "mandelbrot"
    power: Annotated[int, between(2, 8, units.count)] = 2
    bailout: Annotated[float, between(2, 1e6)] = 2.0
    start: Annotated[tuple[float, float], _point_within(100)] = (0.0, 0.0)
    precision: Annotated[str, one_of("auto", "single", "double")] = "auto"
    sampler: Annotated[str, one_of("auto", "uniform", "adaptive")] = "auto"
    recipe: Annotated[int, between(1, 1e6, units.count)] = RECIPE_VERSION
    tone: Tone = Tone.model_construct()
    tuning: TuningField = {}  # noqa: RUF012
    tune: SearchSettings = SearchSettings.model_construct()
    output: Annotated[tuple[Output, ...], BeforeValidator(listed)] = ()
    animate: Animation | None = None

    _origin: Origin = PrivateAttr(Origin())

    @classmethod
    def load(cls, source: str | PathLike[str], changes: Mapping[str, Any] | None = None) -> "Scene":
        """The one scene in a YAML file, a preset, a film or a picture, with dotted keys changed."""
        first, *others = cls.load_all(source, changes)
        if others:
            raise InputError(f"{source} holds {len(others) + 1} scenes, where one is needed.")
        return first

    @classmethod
    def load_all(
        cls, source: str | PathLike[str], changes: Mapping[str, Any] | None = None
    ) -> list["Scene"]:
        """Every scene of a source: one for each document and each combination of a sweep."""
        trees = loading.load_trees(
            str(source), changes or {}, lambda tree, place: cls.read(tree, place).resolved(1)
        )
        return [cls.read(x.tree, str(x.files[0])).named(x.name, x.files, x.swept) for x in trees]

    def changed(self, changes: Mapping[str, Any]) -> "Scene":
        """This scene with dotted keys set, as `--set` does it."""
        scene = Scene.read(with_changes(self.given(), changes), self.name)
        return scene.named(self.name, self._origin.files)

    @property
    def name(self) -> str:
        return self._origin.name

    @property
    def origin(self) -> Origin:
        return self._origin

    def named(
        self, name: str, files: Sequence[Path] | None = None, swept: Sequence[str] = ()
    ) -> Self:
        scene = self.model_copy()
        scene._origin = Origin(
            name, self._origin.files if files is None else tuple(files), tuple(swept)
        )
        return scene

    @property
    def trim(self) -> tuple[int, int]:
        """Width and height in pixels, without the bleed."""
        return self.size[0].pixels(self.dpi), self.size[1].pixels(self.dpi)

    @property
    def pixels(self) -> tuple[int, int]:
        """Width and height of the film, with the bleed."""
        margin = 2 * self.bleed.pixels(self.dpi)
        return self.trim[0] + margin, self.trim[1] + margin

    @property
    def rounds(self) -> int | None:
        """The budget, or None while `time` or `noise` has yet to settle it."""
        if self.time or self.noise:
            return None
        amount, per_pixel = self.samples or units.samples("1000/px")
        total = amount * (self.pixels[0] * self.pixels[1] if per_pixel else 1)
        return int(-(-total // self.to_recipe().samples_per_round))

    def to_recipe(self) -> Recipe:
        """All that decides a count."""
        view, (width, height) = self.view, self.pixels
        return Recipe(
            version=self.recipe,
            width=width,
            height=height,
            shorter_side=min(self.trim),
            center=view.center,
            span=view.span,
            rotate=view.rotate % 360,
            projection=tuple(angle % 360 for _, angle in view.projection),
            layers=tuple(Selection(x.escape_range, x.trapped, x.point_range) for x in self.layers),
            formula=Formula.named(self.formula, self.power, self.start),
            bailout=self.bailout,
            start=self.start,
            precision=self.precision,
            sampler=self.sampler,
            seed=self.seed,
        ).settled()

    def color_of(self, index: int) -> str:
        default = _PALETTE[index] if len(self.layers) > 1 else "white"
        return self.layers[index].color or colors.color(default)

    def tone_of(self, index: int) -> LayerTone:
        """The scene's tone under a layer's own. A colour map is not handed down."""
        own = self.layers[index].tone
        changes = own.model_dump(exclude_unset=True) if own else {}
        return self.tone.model_copy(update={"colormap": None} | changes)

    def resolved(self, rounds: int) -> dict[str, Any]:
        """The scene with its defaults, each `auto` and the budget settled, as plain values."""
        recipe = self.to_recipe()
        tree = self.model_dump(mode="json", include=set(STORED_KEYS), exclude_none=True)
        tree |= {
            "size": list(self.trim),
            "bleed": f"{self.bleed.pixels(self.dpi)}px",
            "samples": max(1, rounds) * recipe.samples_per_round,
            "precision": recipe.precision,
            "sampler": recipe.sampler,
        }
        for index, layer in enumerate(self.layers):
            tree["layers"][index] = layer.given() | {"color": self.color_of(index)}
            if layer.escape_range:
                tree["layers"][index]["escape"] = list(layer.escape_range)
        return {key: tree[key] for key in STORED_KEYS}

    def with_rounds(self, rounds: int) -> "Scene":
        """The resolved scene, with this budget."""
        return Scene.read(self.resolved(rounds), self.name).named(self.name, self._origin.files)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.recipe > RECIPE_VERSION:
            raise KeyedError("recipe", f"recipe {self.recipe} is of a newer vkbrot. Upgrade it.")
        budgets = [key for key in ("samples", "time", "noise") if getattr(self, key)]
        if len(budgets) > 1:
            raise KeyedError(budgets[1], f"{' and '.join(budgets)} each set the budget. Keep one.")
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise KeyedError("layers", f"give 1 to {MAX_LAYERS} layers, not {len(self.layers)}.")
        if min(self.trim) < 1 or max(self.pixels) > MAX_SIDE:
            width, height = self.trim if min(self.trim) < 1 else self.pixels
            raise KeyedError("size", f"{width}x{height} pixels: each side must be 1 to {MAX_SIDE}.")
        for index in range(len(self.layers)):
            if self.tone_of(index).black >= self.tone_of(index).white:
                raise KeyedError("layers", f"the black of layer {index} is not below its white.")
        recipe = self.to_recipe()
        if recipe.is_beyond_double:
            raise KeyedError(
                "view",
                f"a pixel is {recipe.pixel:.2g} wide, under 128 steps of double precision, so the "
                "picture would be stripes. Widen the span or lower the size.",
            )
        if (self.rounds or 0) > MAX_ROUNDS:
            limit = MAX_ROUNDS * recipe.samples_per_round
            raise KeyedError("samples", f"that is over the limit for this scene, {limit:.3g}.")
        return self
