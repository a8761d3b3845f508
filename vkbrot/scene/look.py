"""The keys that decide how counts look, and where the pictures go. None changes a count."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from vkbrot.errors import quoted, suggest
from vkbrot.files import user_path
from vkbrot.scene import colors, units
from vkbrot.scene.fields import KeyedError, Read, Section, between, one_of

# The depths that each format can hold; the first is its default.
DEPTHS = {
    "png": (16, 8),
    "tif": (16, 8),
    "jpg": (8,),
    "exr": (32,),
    "dzi": (8,),
    "mp4": (8,),
    "npy": (64,),
    "film": (64,),
}

Color = Annotated[str, Read(colors.color, type="string")]


class LayerTone(Section):
    """The tone keys that a layer may set for itself."""

    curve: Annotated[str, one_of("gamma", "log", "asinh", "equalize", equalise="equalize")] = (
        "gamma"
    )
    gamma: Annotated[float, between(0.05, 20)] = 0.8
    exposure: Annotated[float, between(-30, 30)] = 0.0
    black: Annotated[float, between(0, 100, units.percentile)] = 0.0
    white: Annotated[float, between(0, 100, units.percentile)] = 99.3
    denoise: Annotated[float, between(0, 1, units.fraction)] = 0.0
    colormap: Annotated[tuple[str, ...] | None, Read(colors.colormap, type=["string", "array"])] = (
        None
    )


class Tone(LayerTone):
    """From densities to light."""

    saturation: Annotated[float, between(0, 10)] = 1.0
    paper: Annotated[str | None, Read(colors.color, type="string")] = None

    @model_validator(mode="after")
    def _black_is_below_white(self) -> Self:
        if self.black >= self.white:
            raise KeyedError(
                "black" if "black" in self.model_fields_set else "white",
                f"black, {self.black:g}, must be a lower percentile than white, {self.white:g}.",
            )
        return self


def read_path(value: object) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError(f"expected a path, not {quoted(value)}.")
    if any(character < " " for character in str(value)):
        raise ValueError(f"{quoted(value)} holds a control character. Write / in place of \\.")
    if any(len(part.encode(errors="replace")) > 240 for part in Path(value).parts):
        raise ValueError(f"{quoted(value)} is too long for a file's name.")
    return user_path(str(value))


class Output(Section):
    """A file to write. Its suffix gives the format."""

    path: Annotated[Path, Read(read_path, str, type="string")]
    depth: Annotated[int | None, Read(units.count)] = None
    profile: Annotated[Path | None, Read(read_path, str, type="string")] = None
    quality: Annotated[int, between(1, 100, units.count)] = 92

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if str(value).lower().startswith("path:"):
            raise ValueError(
                f"{quoted(value)} has two meanings. Put a space after path:, or ./ before."
            )
        return {"path": value}

    @property
    def format(self) -> str:
        suffix = self.path.suffix[1:].lower()
        return {"tiff": "tif", "jpeg": "jpg"}.get(suffix, suffix)

    @property
    def bits(self) -> int:
        return self.depth or DEPTHS[self.format][0]

    @model_validator(mode="after")
    def _format_can_hold_it(self) -> Self:
        if self.format not in DEPTHS:
            hint = suggest(f".{self.format}", [f".{name}" for name in DEPTHS])
            raise ValueError(f"{quoted(self.path)} has no suffix of a known format. {hint}")
        if self.bits not in DEPTHS[self.format]:
            depths = " or ".join(map(str, DEPTHS[self.format]))
            raise KeyedError("depth", f"a .{self.format} file has {depths} bits, not {self.depth}.")
        if self.profile and self.format not in ("png", "tif", "jpg"):
            raise KeyedError("profile", "only .png, .tif and .jpg files take a profile.")
        return self
