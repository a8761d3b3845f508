"""The keys that decide how counts look. None changes a count."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from vkbrot.scene import colors, units
from vkbrot.scene.changes import merged
from vkbrot.scene.document import canonical
from vkbrot.scene.fields import KeyedError, Read, Section, between, one_of
from vkbrot.scene.gradients import Gradient, gradient
from vkbrot.scene.levels import GAMMAS, Levels, read_levels, write_levels
from vkbrot.scene.named_looks import LOOKS

PLAIN_GAMMA = 0.8

_percentile = between(0, 100, units.percentile)
Amount = Annotated[float, between(0, 1, units.fraction)]
GradientField = Annotated[Gradient | None, Read(gradient, type=["string", "array"])]


def _or_auto(field: Read) -> Read:
    def read(value: object) -> float | str:
        return "auto" if canonical(str(value)) == "auto" else float(field.reader(value))

    return Read(read)


def _read_paper(value: object) -> str:
    if canonical(str(value)) in ("none", "clear"):
        raise ValueError("write transparent for no ground, or null for the default, black.")
    return "transparent" if canonical(str(value)) == "transparent" else colors.color(value)


class LayerTone(Section):
    """The tone keys that a layer may set for itself."""

    curve: Annotated[str, one_of("gamma", "log", "asinh", "equalize", equalise="equalize")] = (
        "gamma"
    )
    gamma: Annotated[float | str, _or_auto(between(*GAMMAS))] = PLAIN_GAMMA
    exposure: Annotated[float, between(-30, 30)] = 0.0
    black: Annotated[float | str, _or_auto(_percentile)] = 0.0
    white: Annotated[float, _percentile] = 99.3
    denoise: Amount = 0.0
    colormap: GradientField = None

    def gamma_at(self, levels: Levels) -> float:
        return (levels.gamma or PLAIN_GAMMA) if isinstance(self.gamma, str) else self.gamma

    @property
    def has_black_below_white(self) -> bool:
        return (0 if isinstance(self.black, str) else self.black) < self.white


class Tone(LayerTone):
    """The keys that turn densities into light."""

    saturation: Annotated[float, between(0, 10)] = 1.0
    paper: Annotated[str | None, Read(_read_paper, type="string")] = None
    palette: GradientField = None
    clarity: Amount = 0.0
    glow: Amount = 0.0
    levels: Annotated[
        Levels | Path | str, Read(read_levels, write_levels, type=["string", "array", "object"])
    ] = "auto"
    # Only its values are kept, so a picture stays as it is if a look is improved.
    look: Annotated[str | None, one_of(*LOOKS), Field(exclude=True)] = None

    @property
    def is_transparent(self) -> bool:
        return self.paper == "transparent"

    @property
    def look_of_its_palette(self) -> str | None:
        """The look that has its palette, if any. A film keeps a look's values, and not its name."""
        looks = (Tone.model_validate({"look": name}) for name in LOOKS)
        return next((x.look for x in looks if x.palette == self.palette), None)

    def stored(self) -> dict[str, Any]:
        """Returns the tone as a record holds it, with no file names.

        Newer keys are left out if unused, so that the records of older pictures still match.
        """
        unused = {key for key in ("clarity", "glow") if not getattr(self, key)}
        unused |= set() if isinstance(self.levels, Levels) else {"levels"}
        return self.model_dump(mode="json", exclude_none=True, exclude=unused)

    @model_validator(mode="before")
    @classmethod
    def _take_the_looks_values(cls, tree: Any) -> Any:
        if not isinstance(tree, dict) or not (look := LOOKS.get(canonical(str(tree.get("look"))))):
            return tree
        # A key that is set to null has its default, and not the look's value.
        kept = {key: value for key, value in look.items() if key not in tree}
        return merged(kept, {key: value for key, value in tree.items() if value is not None})

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if not self.has_black_below_white:
            raise KeyedError(
                "black" if "black" in self.model_fields_set else "white",
                f"black, {self.black}, must be a lower percentile than white, {self.white}.",
            )
        if self.palette and self.colormap:
            raise KeyedError("palette", "palette and colormap each choose the hue. Keep one.")
        return self
