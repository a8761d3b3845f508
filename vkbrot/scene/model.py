"""A scene: everything that a YAML document says about one render."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, PrivateAttr, model_validator

from vkbrot.errors import InputError
from vkbrot.formula.formula import SHORTCUTS, Formula, Source
from vkbrot.record.reading import STORED_KEYS, holds_a_scene
from vkbrot.scene import colors, formulas, loading, settling, sizes, units
from vkbrot.scene.changes import DEFAULT_LAYERS, with_changes
from vkbrot.scene.document import canonical
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed, one_of
from vkbrot.scene.levels import Levels
from vkbrot.scene.named_looks import names_a_look, without_its_look
from vkbrot.scene.origin import Origin
from vkbrot.scene.output import Output
from vkbrot.scene.reach import require_a_sampler_that_can_serve
from vkbrot.scene.recipe import MAX_ROUNDS, MAX_SIDE, RECIPE_VERSION, Recipe, Selection
from vkbrot.scene.reopening import reopened
from vkbrot.scene.sections import MAX_LAYERS, Animation, Hinting, Layer, View, expanded
from vkbrot.scene.tone import LayerTone, Tone
from vkbrot.scene.tuning import SearchSettings, TuningField

Loadable = str | PathLike[str] | Mapping[str, Any]

_PALETTE = ("red", "lime", "blue", "orange", "cyan", "magenta", "yellow", "white")


def _write_samples(samples: units.Samples) -> int | str:
    return str(samples) if samples.per_pixel else int(samples.amount)


class Scene(Hinting):
    """One picture, or one animation. Every key has a default; docs/scenes.md describes them."""

    size: Annotated[tuple[sizes.Length, sizes.Length], sizes.SIZE] = sizes.size(1024)
    dpi: Annotated[float, between(1, 10_000)] = 300.0
    bleed: Annotated[sizes.Length, Read(sizes.length, str)] = sizes.length(0)
    view: View = View.model_construct()
    samples: Annotated[units.Samples | None, Read(units.samples, _write_samples)] = None
    time: Annotated[float | None, Read(units.duration)] = None
    noise: Annotated[float | None, between(1e-5, 0.99, units.fraction)] = None
    seed: Annotated[int, between(-1e30, 1e30, units.count)] = 0
    layers: Annotated[tuple[Layer, ...], BeforeValidator(listed), AfterValidator(expanded)] = tuple(
        map(Layer.model_validate, DEFAULT_LAYERS)
    )
    formula: formulas.FormulaField = "mandelbrot"
    power: formulas.PowerField = 2
    parameters: formulas.ParametersField = {}  # noqa: RUF012
    bailout: Annotated[float, between(2, 1e6)] = 2.0
    start: formulas.StartField = (0.0, 0.0)
    source: formulas.SourceKeys = formulas.SourceKeys.model_construct()
    shortcuts: formulas.ShortcutsField = None
    precision: Annotated[str, one_of("auto", "single", "extended", "double")] = "auto"
    sampler: Annotated[str, one_of("auto", "uniform", "adaptive", "splitting")] = "auto"
    recipe: Annotated[int, between(1, 1e6, units.count)] = RECIPE_VERSION
    tone: Tone = Tone.model_construct()
    tuning: TuningField = {}  # noqa: RUF012
    tune: SearchSettings = SearchSettings.model_construct()
    output: Annotated[tuple[Output, ...], BeforeValidator(listed)] = ()
    animate: Animation | None = None

    _origin: Origin = PrivateAttr(Origin())

    @classmethod
    def load(cls, source: Loadable, changes: Mapping[str, Any] | None = None) -> "Scene":
        """Reads the one scene of a file, preset, film, picture or mapping, with keys changed."""
        first, *others = cls.load_all(source, changes)
        if others:
            place = "The mapping" if isinstance(source, Mapping) else source
            raise InputError(f"{place} holds {len(others) + 1} scenes, where one is needed.")
        return first

    @classmethod
    def load_all(cls, source: Loadable, changes: Mapping[str, Any] | None = None) -> list["Scene"]:
        """Reads every scene of a source: one for each document and each job of a sweep."""
        if isinstance(source, Mapping):
            return list(
                _scenes_of(loading.trees_of_a_mapping(source, changes or {}, resolved_tree))
            )
        return list(scenes_in(str(source), changes or {}))

    @classmethod
    def read(cls, tree: Any, source: str) -> "Scene":
        return settling.settled([cls._unsettled(tree, source)])[0]

    @classmethod
    def _unsettled(cls, tree: Any, source: str) -> "Scene":
        return super().read(tree, source)

    def changed(self, changes: Mapping[str, Any]) -> "Scene":
        """Returns a copy with dotted keys set, as `--set` does."""
        tree = without_its_look(self.given()) if names_a_look(changes) else self.given()
        named = {canonical(str(key)) for key in changes}
        if any(map(holds_a_scene, self._origin.files[:1])):
            tree = reopened(tree, {key: None for key in named if key.startswith("view")})
        chosen = [key for key in self._origin.settled if not {key, key.partition(".")[0]} & named]
        if "formula" in named:  # The probe's choices were for the old formula.
            tree, chosen = with_changes(tree, dict.fromkeys(chosen)), []
        scene = Scene._unsettled(with_changes(tree, changes), self.name)
        look = None if names_a_look(changes) else self._look
        scene._origin = replace(self._origin, settled=tuple(chosen), look=look)
        scene._place_outputs()
        return settling.settled([scene])[0]

    def with_settled(self, values: Mapping[str, Any]) -> "Scene":
        """Returns a copy with the values that a probe has chosen, given by dotted key."""
        if not values:
            return self
        scene = Scene._unsettled(with_changes(self.given(), values), str(self._origin))
        settled = *self._origin.settled, *values
        scene._origin = replace(self._origin, settled=settled, look=self._look)
        scene._place_outputs()
        return scene

    def gives(self, key: str) -> bool:
        """Tells whether a key such as bailout or view.span is set, and not left to its default."""
        section, _, name = key.rpartition(".")
        return name in (getattr(self, section) if section else self).model_fields_set

    @property
    def brings_its_defaults(self) -> bool:
        """Tells whether the formula has a name, and so its own view, start, source and bailout."""
        return "view" in formulas.defaults_of(self._step)

    @property
    def name(self) -> str:
        return self._origin.name

    @property
    def origin(self) -> Origin:
        return self._origin

    def named(
        self, name: str, files: Sequence[Path] | None = None, swept: Mapping[str, str] | None = None
    ) -> Self:
        scene = self.model_copy()
        files = self._origin.files if files is None else tuple(files)
        scene._origin = replace(self._origin, name=name, files=files, swept=swept or {})
        scene._place_outputs()
        return scene

    @property
    def outputs(self) -> tuple[Output, ...]:
        """Returns the files that a render writes: those under `output`, or the default one."""
        return self.captioned(self._placed_outputs)

    def captioned(self, outputs: Iterable[Output], name: str | None = None) -> tuple[Output, ...]:
        """Fills in the outputs' captions from this scene, perhaps under another name."""
        return tuple(x.captioned(self._values(name)) if x.caption else x for x in outputs)

    def _values(self, name: str | None) -> dict[str, Any]:
        """Returns the values that a caption may show, which are the same for a scene's film."""
        tree = self.model_dump(mode="json", include=set(STORED_KEYS)) | self.resolved(
            self.rounds or 1
        )
        tree["tone"] = self.tone.model_dump(mode="json") | {
            "look": self._look or self.tone.look_of_its_palette
        }
        return tree | {"name": name or self.name} | ({} if self.rounds else {"samples": None})

    @property
    def _look(self) -> str | None:
        return self.tone.look or self._origin.look

    @property
    def _placed_outputs(self) -> tuple[Output, ...]:
        is_animated = self.animate is not None
        given = self.output or (Output(),)
        return tuple(output.of_scene(self.name, is_animated=is_animated) for output in given)

    def _place_outputs(self) -> None:
        if self.output:
            vars(self)["output"] = self._placed_outputs

    @property
    def trim(self) -> tuple[int, int]:
        """Returns the width and height in pixels, without the bleed."""
        return self.size[0].pixels(self.dpi), self.size[1].pixels(self.dpi)

    @property
    def pixels(self) -> tuple[int, int]:
        """Returns the width and height in pixels, with the bleed."""
        margin = 2 * self.bleed.pixels(self.dpi)
        return self.trim[0] + margin, self.trim[1] + margin

    @property
    def rounds(self) -> int | None:
        """Returns the budget in rounds, or None if `time` or `noise` has yet to decide it."""
        if self.time or self.noise:
            return None
        return -(-self.asked_samples // self._recipe.samples_per_round)

    @property
    def asked_samples(self) -> int:
        """Returns the budget in samples, before it is rounded up to whole rounds."""
        amount, per_pixel = self.samples or units.samples("1000/px")
        return math.ceil(amount * (self._recipe.picture.area if per_pixel else 1))

    def to_recipe(self) -> Recipe:
        """Returns all that decides the counts. If it `needs_a_pilot`, its sampler is a guess."""
        return self._recipe

    @property
    def needs_a_pilot(self) -> bool:
        return self._asked_recipe().needs_a_pilot

    def with_a_sampler(self, pilot: Callable[[Recipe], str]) -> "Scene":
        """Returns itself, unless it needs a pilot. That is given the recipe for splitting."""
        if not self.needs_a_pilot:
            return self
        return self.with_sampler(
            pilot(replace(self._asked_recipe(), sampler="splitting").settled())
        )

    def with_sampler(self, sampler: str) -> "Scene":
        """Returns a copy with the sampler that a pilot has chosen."""
        return self.changed({"sampler": sampler, "recipe": self.recipe})

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        if update:
            vars(copy).pop("_recipe", None)
        return copy

    @cached_property
    def _recipe(self) -> Recipe:
        return self._asked_recipe().settled()

    def _asked_recipe(self) -> Recipe:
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
            layers=self.selections,
            formula=self._formula_with(self.parameters),
            precision=self.precision,
            sampler=self.sampler,
            seed=self.seed,
        )

    @property
    def selections(self) -> tuple[Selection, ...]:
        return tuple(layer.selection for layer in self.layers)

    def formulas_on_the_way(self) -> Iterator[Formula]:
        """Yields the scene's formula, and then those that its animation passes through."""
        yield self._formula_with(parameters := self.parameters)
        for changes in self.animate.parameters_on_the_way() if self.animate else ():
            yield self._formula_with(parameters := parameters | changes)

    @property
    def _step(self) -> formulas.Step:
        return formulas.read_step(self.formula, self.power, frozenset(self.parameters))

    def _formula_with(self, parameters: Mapping[str, tuple[float, float]]) -> Formula:
        start = formulas.read_start(self.start, frozenset(parameters))
        source = Source(self.source.center, self.source.span)
        allowed = SHORTCUTS if self.shortcuts is None else self.shortcuts
        try:
            return Formula.of(self._step.node, start, parameters, source, self.bailout, allowed)
        except ValueError as error:
            raise KeyedError("parameters", f"with these values, {error}.") from None

    def color_of(self, index: int) -> str:
        default = _PALETTE[index] if len(self.layers) > 1 else "white"
        return self.layers[index].color or colors.color(default)

    def tone_of(self, index: int) -> LayerTone:
        """Returns a layer's tone: the scene's, less its colormap, with the layer's own keys."""
        own = self.layers[index].tone
        changes = own.model_dump(exclude_unset=True) if own else {}
        return self.tone.model_copy(update={"colormap": None} | changes)

    @property
    def has_auto_gamma(self) -> bool:
        tones = (self.tone, *(layer.tone for layer in self.layers if layer.tone))
        return any(tone.gamma == "auto" for tone in tones)

    def with_gamma(self, gamma: float | None) -> "Scene":
        """Replaces each `gamma: auto` by this number, if one is given."""
        tones = {"tone": self.tone} | {
            f"layers.{n}.tone": x.tone for n, x in enumerate(self.layers)
        }
        keys = [f"{key}.gamma" for key, tone in tones.items() if tone and tone.gamma == "auto"]
        return self.changed(dict.fromkeys(keys, gamma)) if keys and gamma else self

    def resolved(self, rounds: int) -> dict[str, Any]:
        """Returns the scene as plain values, with its defaults, each `auto` and budget settled."""
        recipe = self.to_recipe()
        tree = self.model_dump(mode="json", include=set(STORED_KEYS), exclude_none=True)
        # An adaptive zoom has the same counts as in recipe 1. It still keeps its own recipe number,
        # to record that a pilot chose the sampler.
        is_chosen = recipe.sampler == "adaptive" and self.gives("recipe") and self.recipe >= 3
        tree |= {
            "recipe": self.recipe if is_chosen else recipe.version,
            "size": list(self.trim),
            "bleed": f"{self.bleed.pixels(self.dpi)}px",
            "samples": max(1, rounds) * recipe.samples_per_round,
            "precision": recipe.precision,
            "sampler": recipe.sampler,
            "formula": self._step.name or self.formula,
            "power": self._step.power,
            "shortcuts": recipe.formula.shortcuts,
            "tone": self.tone.stored(),
        }
        del tree["view"]["fit"]
        # A scene that could have been written for the first release is stored as it was then.
        is_plain = recipe.formula.is_classic and recipe.formula.start.kind == "number"
        if (
            is_plain
            and recipe.formula.source == Source()
            and not self.parameters
            and self.shortcuts is None
        ):
            del tree["parameters"], tree["source"], tree["shortcuts"]
        for index, layer in enumerate(self.layers):
            tree["layers"][index] = layer.given() | {"color": self.color_of(index)}
            if layer.escape_range:
                tree["layers"][index]["escape"] = list(layer.escape_range)
        return {key: tree[key] for key in STORED_KEYS if key in tree}

    def with_rounds(self, rounds: int) -> "Scene":
        """Returns the resolved scene with this budget."""
        return Scene.read(self.resolved(rounds), self.name).named(self.name, self._origin.files)

    @model_validator(mode="after")
    def _take_the_formulas_defaults(self) -> Self:
        """Fills in the defaults but leaves them marked unset, so they follow a new formula."""
        defaults = formulas.defaults_of(self._step)
        if not self._step.name and not (self.animate and self.animate.moves("tone.gamma")):
            defaults["tone"] = {"gamma": "auto"}
        for key, default in defaults.items():
            own = vars(self)[key]
            if isinstance(own, Section):
                given = {name: vars(own)[name] for name in own.model_fields_set}
                vars(self)[key] = own.model_construct(own.model_fields_set, **default | given)
            elif key == "parameters":
                vars(self)[key] = {**default, **own}
            elif key not in self.model_fields_set:
                vars(self)[key] = default
        return self

    @model_validator(mode="after")
    def _default_format_can_hold_the_outputs(self) -> Self:
        self._place_outputs()
        for output in (x for x in self.output if not x.is_named):
            try:
                output.require_a_fitting_format()
            except KeyedError as error:
                message = f"{error.key}: {error} With no path, the format is .{output.format}."
                raise KeyedError("output", message) from None
        return self

    @model_validator(mode="after")
    def _names_are_used(self) -> Self:
        start = formulas.read_start(self.start, frozenset(self.parameters))
        used = self._step.node.names | start.names
        if "c" not in used:
            raise KeyedError("formula", "it has no c, so all orbits are equal. Add c, or start: c.")
        if unused := sorted(self.parameters.keys() - used):
            raise KeyedError("parameters", f"neither the formula nor its start has {unused[0]}.")
        for changes in self.animate.parameters_on_the_way() if self.animate else ():
            if unknown := sorted(changes.keys() - self.parameters.keys()):
                raise KeyedError("animate", f"it moves {unknown[0]}, which is not in `parameters`.")
        return self

    @model_validator(mode="after")
    def _keyframes_fit_the_layers(self) -> Self:
        for name in self.animate.values if self.animate else ():
            if name.startswith("layers.") and int(name.split(".")[1]) >= len(self.layers):
                raise KeyedError(
                    "animate", f"it moves {name}, but the last layer is {len(self.layers) - 1}."
                )
        for key in self.animate.keys if self.animate else ():
            if len(key.layers) > len(self.layers):
                counts = f"{len(key.layers)} layers, and the scene only {len(self.layers)}"
                raise KeyedError("animate", f"a key has {counts}.")
            for index, (keys, layer) in enumerate(zip(key.layers, self.layers, strict=False)):
                if keys.escape if layer.trapped else keys.trapped:
                    kind = "trapped" if layer.trapped else "escape"
                    raise KeyedError(
                        "animate", f"layer {index} has `{kind}`, so its keys must too."
                    )
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.recipe > RECIPE_VERSION:
            raise KeyedError("recipe", f"recipe {self.recipe} needs a newer vkbrot. Upgrade it.")
        budgets = [key for key in ("samples", "time", "noise") if getattr(self, key)]
        if len(budgets) > 1:
            raise KeyedError(budgets[1], f"{' and '.join(budgets)} each set the budget. Keep one.")
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise KeyedError("layers", f"give 1 to {MAX_LAYERS} layers, not {len(self.layers)}.")
        if min(self.trim) < 1 or max(self.pixels) > MAX_SIDE:
            width, height = self.trim if min(self.trim) < 1 else self.pixels
            raise KeyedError("size", f"{width}x{height} pixels: each side must be 1 to {MAX_SIDE}.")
        for index in range(len(self.layers)):
            if not self.tone_of(index).has_black_below_white:
                raise KeyedError("layers", f"the black of layer {index} is not below its white.")
        levels = self.tone.levels
        if isinstance(levels, Levels) and len(levels.layers) != len(self.layers):
            counts = f"{len(levels.layers)} layers, and the scene has {len(self.layers)}"
            raise KeyedError("tone", f"its levels are for {counts}.")
        recipe = self.to_recipe()
        require_a_sampler_that_can_serve(recipe, self.recipe)
        if (self.rounds or 0) > MAX_ROUNDS:
            limit = MAX_ROUNDS * recipe.samples_per_round
            raise KeyedError("samples", f"that is over the limit for this scene, {limit:.3g}.")
        return self


def scenes_in(
    source: str, changes: Mapping[str, Any], faults: list[Any] | None = None
) -> Iterator[Scene]:
    """Yields a source's scenes. If `faults` is a list, bad scenes go there and the rest go on."""
    for each in loading.sources_in(source):
        with loading.noting_faults(faults, Origin(Path(each).stem, (Path(each),))):
            loaded = loading.load_trees(each, changes, resolved_tree, faults)
            yield from _scenes_of(loaded, faults)


def _scenes_of(
    loaded: Iterable[loading.Loaded], faults: list[Any] | None = None
) -> Iterator[Scene]:
    for _, of_one_sweep in groupby(loaded, lambda x: x.document):
        scenes = []
        for x in of_one_sweep:
            with loading.noting_faults(faults, x.origin):
                scene = Scene._unsettled(x.tree, x.place)
                scenes.append(scene.named(x.name, x.files, x.swept))
        yield from settling.settled(scenes, faults)


def resolved_tree(tree: Any, place: str) -> dict[str, Any]:
    return Scene.read(tree, place).resolved(1)
