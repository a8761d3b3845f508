"""The keys that say which pictures to write, and in what form. None changes a count."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import PrivateAttr, model_validator

from vkbrot.errors import InputError, quoted
from vkbrot.scene import sizes, units
from vkbrot.scene.caption import Line, filled, read_caption
from vkbrot.scene.document import input_path, read_path
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed, one_of
from vkbrot.scene.window import Window

# The depths that each format can hold; the first is its default.
DEPTHS = {
    "png": (16, 8),
    "tif": (16, 8),
    "jpg": (8,),
    "pdf": (8, 16),
    "exr": (32,),
    "dzi": (8,),
    "mp4": (8, 10),
    "webm": (10, 8),
    "mov": (10,),
    "gif": (8,),
    "npy": (64,),
    "film": (64,),
}
VIDEOS = ("mp4", "webm", "mov", "gif")
# The keys that only some formats take.
_FORMATS_WITH = {
    "profile": ("png", "tif", "jpg", "pdf"),
    "compression": ("tif",),
    **dict.fromkeys(
        ["size", "crop", "margin", "caption"], ("png", "tif", "jpg", "pdf", "exr", "dzi")
    ),
}

_INTENTS = one_of(
    *("relative", "perceptual", "saturation", "absolute"),
    relativecolorimetric="relative",
    absolutecolorimetric="absolute",
)


def keys_of_a_print(outputs: Any) -> str:
    """Names the keys that a print would miss most, of those that these unread outputs set."""
    given = [output for output in listed(outputs) if isinstance(output, Mapping)]
    keys = "caption", "margin", "profile"
    return " and ".join(key for key in keys if any(output.get(key) for output in given))


def _read_crop(value: Any) -> Window:
    numbers = re.split(r"[ ,]+", value.strip()) if isinstance(value, str) else value
    if not isinstance(numbers, list | tuple) or len(numbers) != 4:
        raise ValueError("expected [left, top, width, height] in pixels.")
    crop = Window(*(sizes.length(number).pixels(0) for number in numbers))
    if not (crop.area and all(sizes.length(number).in_pixels for number in numbers)):
        raise ValueError("a crop is in pixels, and at least one wide and high.")
    return crop


def _read_margin(value: Any) -> sizes.Length | float:
    text = units.text_of(value)
    if not text.endswith("%"):
        example = "8%, 20mm or 0.5in"
        if re.fullmatch(r"0?[.,]\d*[1-9]\d*", text):
            raise ValueError(f"{quoted(value)} needs a unit. Write {example}.")
        return sizes.length(0 if text == "none" else value, example=example)
    if not 0 <= (part := units.fraction(value)) < 0.5:
        raise ValueError(f"{quoted(value)} is out of range. Write 0% to under 50%.")
    return part or sizes.length(0)


def _write_margin(margin: sizes.Length | float) -> str:
    return str(margin) if isinstance(margin, sizes.Length) else f"{100 * margin:.12g}%"


class Output(Section):
    """A file to write. Its suffix gives the format."""

    path: Annotated[Path, Read(read_path, str, type="string")] = Path("out", "scene.png")
    depth: Annotated[int | None, Read(units.count)] = None
    profile: Annotated[Path | None, Read(read_path, str, type="string")] = None
    quality: Annotated[int, between(1, 100, units.count)] = 92
    size: Annotated[tuple[sizes.Length, sizes.Length] | None, sizes.SIZE] = None
    crop: Annotated[Window | None, Read(_read_crop, list, type=["array", "string"])] = None
    compression: Annotated[str, one_of("deflate", "lzw", "none", zip="deflate")] = "deflate"
    intent: Annotated[str, _INTENTS] = "relative"
    proof: Annotated[bool, Read(units.flag, type="boolean")] = False
    # A float is a fraction of the shorter side.
    margin: Annotated[sizes.Length | float | None, Read(_read_margin, _write_margin)] = None
    caption: Annotated[str, Read(read_caption, type=["string", "number", "array"])] = ""
    font: Annotated[Path | None, Read(input_path, str, type="string")] = None

    _lines: tuple[Line, ...] = PrivateAttr(())

    @classmethod
    def from_shorthand(cls, value: Any) -> Any:
        if str(value).lower().startswith("path:"):
            raise ValueError(
                f"{quoted(value)} has two meanings. Put a space after path:, or ./ before."
            )
        return {"path": value}

    @property
    def is_named(self) -> bool:
        """Tells whether a path was given. Otherwise the path follows the scene's name."""
        return "path" in self.model_fields_set

    def of_scene(self, name: str, *, is_animated: bool) -> Self:
        """Returns the output with the default path, if it names none."""
        if self.is_named:
            return self
        path = Path("out", f"{name}.{'mp4' if is_animated else 'png'}")
        return self.model_construct(self.model_fields_set, **vars(self) | {"path": path})

    @property
    def format(self) -> str:
        suffix = self.path.suffix[1:].lower()
        return {"tiff": "tif", "jpeg": "jpg"}.get(suffix, suffix)

    @property
    def is_video(self) -> bool:
        return self.format in VIDEOS

    @property
    def bits(self) -> int:
        return self.depth or DEPTHS[self.format][0]

    @property
    def embedded_profile(self) -> Path | None:
        """Returns the profile that the file's colours are in, or None for sRGB."""
        return None if self.proof else self.profile

    @property
    def inputs(self) -> dict[str, Path]:
        """Returns the files that the output is made with, by key."""
        return {key: path for key in ("profile", "font") if (path := getattr(self, key))}

    @property
    def is_a_poster(self) -> bool:
        return bool(
            self.caption
            or (self.margin.amount if isinstance(self.margin, sizes.Length) else self.margin)
        )

    @property
    def lines(self) -> tuple[Line, ...]:
        """Returns the caption's lines, once `captioned` has filled them in."""
        return self._lines

    def captioned(self, values: Mapping[str, Any]) -> Self:
        """Returns a copy with its caption filled in from a scene's tree."""
        copy = self.model_copy()
        try:
            copy._lines = filled(self.caption, values)
        except ValueError as error:
            raise InputError(f"{self.path}: its caption: {error}") from None
        return copy

    def as_the_poster(self, other: "Output", margin: float) -> Self:
        """Returns a copy with another's caption, and `margin` as a share of the shorter side."""
        keys = {"margin": margin or sizes.length(0), "caption": other.caption, "font": other.font}
        copy = self.model_copy(update=keys)
        copy._lines = other.lines
        return copy

    def trim_of(self, picture: Window, bleed: int) -> Window:
        """Returns the output's region without the bleed."""
        region = self.region_of(picture)
        return picture.grown(-bleed).overlap(region) or region

    def dpi_of(self, picture: Window, dpi: float, reduction: int) -> float:
        """Returns the file's dpi.

        A smaller copy prints at the same size, unless its own size is given in paper units.
        """
        if self.size and not self.size[0].in_pixels:
            return dpi
        return dpi / reduction * (self.pixels_of(picture, dpi)[0] / self.region_of(picture).width)

    def region_of(self, picture: Window) -> Window:
        if self.crop and self.crop.overlap(picture) != self.crop:
            raise InputError(
                f"{self.path}: the crop {list(self.crop)} reaches outside the picture, which is "
                f"{picture.width}x{picture.height}. Write [left, top, width, height]."
            )
        return self.crop or picture

    def pixels_of(self, picture: Window, dpi: float) -> tuple[int, int]:
        """Returns the file's width and height. A smaller copy keeps its shape and fits `size`."""
        _, _, width, height = self.region_of(picture)
        if not self.size:
            return width, height
        most_width, most_height = (side.pixels(dpi) for side in self.size)
        if not 0 < (scale := min(most_width / width, most_height / height)) <= 1:
            raise InputError(
                f"{self.path}: its size, {most_width}x{most_height}, is not a smaller copy of "
                f"{width}x{height} pixels. For a larger picture, raise the scene's own `size`."
            )
        return max(1, round(width * scale)), max(1, round(height * scale))

    @model_validator(mode="after")
    def _format_can_hold_it(self) -> Self:
        if self.is_named:  # Otherwise its scene chooses the format, and checks it.
            self.require_a_fitting_format()
        return self

    def require_a_fitting_format(self) -> None:
        if self.format not in DEPTHS:
            hint = f"Choose from {', '.join(f'.{name}' for name in DEPTHS)}."
            raise ValueError(f"{quoted(self.path)} has no suffix of a known format. {hint}")
        if self.bits not in DEPTHS[self.format]:
            depths = " or ".join(map(str, DEPTHS[self.format]))
            raise KeyedError("depth", f"a .{self.format} file has {depths} bits, not {self.depth}.")
        changed = self.model_dump(exclude_defaults=True)
        for key, formats in _FORMATS_WITH.items():
            if key in changed and self.format not in formats:
                suffixes = ", ".join(f".{name}" for name in formats)
                raise KeyedError(key, f"only {suffixes} files take a {key}.")
        for key in "intent", "proof":
            if key in changed and not self.profile:
                raise KeyedError(key, "this needs a `profile` to convert the colours to.")
        if self.font and not self.caption:
            raise KeyedError("font", "a font needs a `caption`.")
