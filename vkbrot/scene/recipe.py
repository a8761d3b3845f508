"""The recipe: all that decides a count, and nothing else.

A change to anything that follows from it, here or in the kernels, changes digests. It then needs a
new RECIPE_VERSION, with the old behaviour kept for the scenes that name the old one.
"""

import hashlib
import math
from dataclasses import dataclass, fields, replace
from decimal import Decimal, localcontext
from functools import lru_cache
from typing import NamedTuple

from vkbrot.formula.formula import Formula
from vkbrot.scene.window import Window

RECIPE_VERSION = 1
PASSES_PER_ROUND = 32
MAX_SIDE = 131072
MAX_STEPS = 100_000_000
MAX_ROUNDS = 2**24

_FEWEST_VALUES_IN_A_PIXEL = 128
_FEWEST_VALUES_IN_A_SOURCE = 2**20  # Along a side, or the same orbits would be drawn again.
_ZOOM_AREA = 0.4  # In a view smaller than this, the adaptive sampler pays.
_PI = Decimal("3.14159265358979323846264338327950288419716939937510")
_PLANES = [(0, 2), (1, 3), (0, 3), (1, 2), (2, 3)]  # Of (zr, zi, cr, ci), in Projection's order.
_KEY_OF_FIELD = {
    **{name: f"view.{name}" for name in ["center", "span", "rotate", "projection"]},
    "version": "recipe",
}


class Selection(NamedTuple):
    """The orbits and the points that a layer counts. Ranges include their ends."""

    escape: tuple[int, int] | None
    trapped: int | None
    points: tuple[int, int]


@dataclass(frozen=True)
class Recipe:
    version: int
    width: int
    height: int
    shorter_side: int  # Without the bleed.
    center: tuple[float, float]
    span: float
    rotate: float
    projection: tuple[float, ...]
    layers: tuple[Selection, ...]
    formula: Formula
    precision: str
    sampler: str
    seed: int

    def settled(self) -> "Recipe":
        """With a choice made for each `auto`."""
        precision, sampler, pixel = self.precision, self.sampler, self.pixel
        if precision == "auto":
            precision = (
                "single" if self._resolves_pixels(24) and self._resolves_source(24) else "double"
            )
        if sampler == "auto":
            area = self.width * self.height * pixel * pixel
            sampler = "adaptive" if area < _ZOOM_AREA else "uniform"
        return replace(self, precision=precision, sampler=sampler)

    def fingerprint(self) -> str:
        """Equal for recipes that differ in nothing but the seed."""
        return hashlib.sha256(repr(replace(self, seed=0)).encode()).hexdigest()[:16]

    def differences(self, other: "Recipe") -> list[str]:
        """The scene keys that make two films hold different counts."""
        keys = []
        for name in (field.name for field in fields(self)):
            if name == "layers" and len(self.layers) == len(other.layers):
                for index, (a, b) in enumerate(zip(self.layers, other.layers, strict=True)):
                    unlike = [key for key in a._fields if getattr(a, key) != getattr(b, key)]
                    keys += [f"layers[{index}].{key}" for key in unlike[:1]]
            elif name in ("width", "height", "shorter_side"):
                keys += ["size"] * (self.trim != other.trim)
                keys += ["bleed"] * (self.bleed != other.bleed)
            elif name == "formula":
                keys += self.formula.differences(other.formula)
            elif getattr(self, name) != getattr(other, name):
                keys.append(_KEY_OF_FIELD.get(name, name))
        return list(dict.fromkeys(keys))

    # The view.

    @property
    def picture(self) -> Window:
        return Window(0, 0, self.width, self.height)

    @property
    def bleed(self) -> int:
        return (min(self.width, self.height) - self.shorter_side) // 2

    @property
    def trim(self) -> tuple[int, int]:
        return self.width - 2 * self.bleed, self.height - 2 * self.bleed

    @property
    def pixel(self) -> float:
        """A pixel's side, in the plane."""
        return self.span / self.shorter_side

    @property
    def view_radius(self) -> float:
        """In the plane, with a margin for rounding."""
        return self.pixel * (math.hypot(self.width, self.height) * 0.51 + 4)

    @property
    def is_transposed(self) -> bool:
        """Whether im runs along the picture's rows."""
        return self.rotate % 180 == 90

    @property
    def is_narrow(self) -> bool:
        """Whether the view is a small part of the plane of z, which most points miss."""
        return self.span < 1 and not any(self.projection)

    @property
    def is_beyond_double(self) -> bool:
        return not self._resolves_pixels(mantissa_bits=53)

    def _resolves_pixels(self, mantissa_bits: int) -> bool:
        # Points near 0 are differences of larger numbers, and no finer than those.
        side = max(self.width, self.height)
        reach = max(max(map(abs, self.center)) + self.pixel * side / 2, 0.5)
        step = math.ldexp(1, math.frexp(reach)[1] - mantissa_bits)
        return self.pixel / step >= _FEWEST_VALUES_IN_A_PIXEL

    def _resolves_source(self, mantissa_bits: int) -> bool:
        source = self.formula.source
        reach = max(*map(abs, source.center), 0.5) + source.span / 2
        step = math.ldexp(1, math.frexp(reach)[1] - mantissa_bits)
        return source.span / step >= _FEWEST_VALUES_IN_A_SOURCE

    @property
    def axes(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """The pixels rightwards, and those downwards, for a unit of re and a unit of im."""
        cos, sin = cos_and_sin(self.rotate)
        scale = self.shorter_side / self.span
        return (cos * scale, sin * scale), (sin * scale, -cos * scale)

    @property
    def shown(self) -> tuple[list[float], list[float]]:
        """The re and the im of the point shown, as weights of (zr, zi, cr, ci)."""
        rows = [[float(row == column) for column in range(4)] for row in range(4)]
        for (a, b), angle in zip(_PLANES, self.projection, strict=True):
            cos, sin = cos_and_sin(angle)
            pairs = list(zip(rows[a], rows[b], strict=True))
            rows[a] = [x * cos - y * sin for x, y in pairs]
            rows[b] = [x * sin + y * cos for x, y in pairs]
        re, im = ([0.0 if abs(weight) < 1e-15 else weight for weight in row] for row in rows[:2])
        return re, im

    @property
    def is_folded(self) -> bool:
        """Whether the picture is its own mirror image, about its middle row or column."""
        re, im = self.shown
        keeps_parts_apart = not any((re[1], re[3], im[0], im[2]))
        is_centered = self.center[1] == 0 and self.rotate % 90 == 0
        return self.formula.is_mirrored and is_centered and keeps_parts_apart

    # The samples. A cell of depth d is one of 4^d in the square of c.

    @property
    def _images(self) -> int:
        return 2 if self.formula.is_mirrored else 1

    @property
    def has_trapped_layer(self) -> bool:
        return any(layer.trapped for layer in self.layers)

    @property
    def longest_orbit(self) -> int:
        return max(layer.escape[1] if layer.escape else layer.trapped or 0 for layer in self.layers)

    @property
    def coarsest_depth(self) -> int:
        grid = min(max((2 * self.shorter_side).bit_length() - 1, 6), 12)
        return grid if self.sampler == "uniform" else min(max(grid - 3, 6), 8)

    @property
    def finest_depth(self) -> int:
        """Bounded so that weights fit 2^24, and a cell keeps 2^18 distinct values of c."""
        if self.sampler == "uniform":
            return self.coarsest_depth
        return min(self.coarsest_depth + 12, 16 if self.precision == "single" else 20)

    @property
    def coarse_cells(self) -> int:
        return (1 << (2 * self.coarsest_depth)) // self._images

    @property
    def cells(self) -> int:
        """Known before any plan is made: each split of a cell adds three."""
        if self.sampler == "uniform":
            return self.coarse_cells
        return self.coarse_cells + 3 * min(max(self.width * self.height // 4, 2**11), 2**20)

    @property
    def pilot_passes(self) -> int:
        """A larger picture can afford a surer pilot for its adaptive plan."""
        return 16 if self.cells < 2**18 else 64 if self.cells < 2**21 else 256

    @property
    def lattice_points(self) -> int:
        """The most peers among which a rare sample splits its weight. A surer pilot has more."""
        return self.pilot_passes // 4 if self.sampler == "adaptive" and self.is_narrow else 1

    @property
    def samples_per_round(self) -> int:
        return PASSES_PER_ROUND * self.cells * self._images

    @property
    def weight_per_round(self) -> int:
        """A sample weighs its cell's area, in cells of the finest depth."""
        return PASSES_PER_ROUND << (2 * self.finest_depth)


@lru_cache(maxsize=1024)
def cos_and_sin(degrees: float) -> tuple[float, float]:
    """From their series in decimal arithmetic, because libm differs between hosts."""
    with localcontext(prec=50):
        angle, term, sums = Decimal(degrees) * _PI / 180, Decimal(1), [Decimal(0), Decimal(0)]
        for n in range(90):
            sums[n % 2] += term if n % 4 < 2 else -term
            term *= angle / (n + 1)
    cos, sin = (float(total) if abs(total) > Decimal("1e-15") else 0.0 for total in sums)
    return cos, sin
