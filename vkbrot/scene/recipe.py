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
from vkbrot.scene.sectors import Sector
from vkbrot.scene.window import Window

RECIPE_VERSION = 3
PASSES_PER_ROUND = 32
MAX_SIDE = 131072
MAX_STEPS = 100_000_000
MAX_ROUNDS = 2**24

_FEWEST_VALUES_IN_A_PIXEL = 128
_FEWEST_VALUES_IN_A_SOURCE = 2**20  # Along a side, or the same orbits would be drawn again.
_ZOOM_AREA = 0.4  # A smaller view is a zoom, which the uniform sampler would mostly miss.
# Recipe 2 splits below this span. In recipe 3 that is a guess, until a pilot tells.
_SPLITTING_SPAN = 0.01
_BOX_RATIO = 4
# The least reach of the box that draws must enter, as a fraction of the source's span.
_OUTERMOST_BOX = 1 / 80
_LENGTH_RATIO = 5, 8  # The ratio of a level's least escape to that of the next.
_SHORTEST_LEVEL = 5
_LEAST_AREA_OF_Z1 = 1 / 16
_LONGEST_MOVE_OF_Z = 2**-10  # As in spirv/boxes.glsl.
_VALUES_IN_A_BOX = 256  # So that the shortest move has 4.
# Extended precision has as many bits as double. Past _BITS_FOR_AUTO, `auto` chooses double, which
# is faster on the devices that such zooms are mostly rendered on.
_BITS = {"single": 24, "extended": 53, "double": 53}
_BITS_FOR_AUTO = {"single": 24, "extended": 44}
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
    angle: Sector | None = None

    def __repr__(self) -> str:
        """Fingerprints hash it, so it names `angle` only where there is one."""
        angle = f", angle={self.angle}" if self.angle else ""
        return (
            f"Selection(escape={self.escape}, trapped={self.trapped}, points={self.points}{angle})"
        )


class Level(NamedTuple):
    """The orbits among which some of the splitting sampler's chains move, and how they move."""

    reach: tuple[float, float]  # They enter the box that reaches this far from the view's centre,
    least_escape: int = 1  # and last this long.
    halvings: tuple[int, ...] = (0,)  # How often the box is halved for each move, in turn.
    is_fan: bool = False  # Every move starts from the seed.
    fewest_values: int = 16  # An orbit is too steep if fewer values of c span the box's reach.
    is_wide: bool = False  # Then a chain moves an earlier z of a steep orbit, and else its entry.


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
        """Makes a choice for each `auto`, and takes the lowest version that gives those counts."""
        sampler = self._fitting_sampler() if self.sampler == "auto" else self.sampler
        precision = self._fitting_precision(sampler) if self.precision == "auto" else self.precision
        version = max(self.version, 2) if sampler == "splitting" else 1
        return replace(self, version=version, precision=precision, sampler=sampler)

    @property
    def needs_a_pilot(self) -> bool:
        """Tells whether only a pilot can choose the `auto` sampler. `settled` just guesses it."""
        is_open = self.sampler == "auto" and self.version >= 3 and self.precision != "extended"
        return is_open and self.is_a_zoom and self.can_split

    @property
    def can_split(self) -> bool:
        """Tells whether `auto` may take the splitting sampler."""
        if self.version < (3 if any(self.projection) or self.formula.has_previous else 2):
            return False
        # A scene that asks for single precision past its limit accepts stripes, as recipe 1 does.
        values = self._values_in_a_pixel(_BITS["single"])
        return not (self.precision == "single" and 1 <= values < _FEWEST_VALUES_IN_A_PIXEL)

    def _fitting_sampler(self) -> str:
        if self.can_split and (self.span < _SPLITTING_SPAN or self.precision == "extended"):
            return "splitting"
        return "adaptive" if self.is_a_zoom else "uniform"

    def _fitting_precision(self, sampler: str) -> str:
        # A projection would add several long multiplications to each step in extended precision.
        can_extend = sampler == "splitting" and self.formula.fits_fixed_point
        can_extend &= not any(self.projection)
        for precision, bits in _BITS_FOR_AUTO.items():
            is_enough = self._resolves_pixels(bits) and self._resolves_source(bits)
            if is_enough and (precision == "single" or can_extend):
                return precision
        return "double"

    def fingerprint(self) -> str:
        """Returns a hash of everything but the seed."""
        return hashlib.sha256(repr(replace(self, seed=0)).encode()).hexdigest()[:16]

    def differences(self, other: "Recipe") -> list[str]:
        """Lists the scene keys that make two films hold different counts."""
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
        """Returns the length in the plane of a pixel's side."""
        return self.span / self.shorter_side

    @property
    def view_radius(self) -> float:
        """Returns the radius in the plane that holds the view, with a margin for rounding."""
        return self.pixel * (math.hypot(self.width, self.height) * 0.51 + 4)

    @property
    def is_transposed(self) -> bool:
        """Tells whether im runs along the picture's rows."""
        return self.rotate % 180 == 90

    @property
    def is_a_zoom(self) -> bool:
        return self.width * self.height * self.pixel * self.pixel < _ZOOM_AREA

    @property
    def is_narrow(self) -> bool:
        """Tells whether the view is a small part of the z plane, which most points miss."""
        return self.span < 1 and not any(self.projection)

    @property
    def view_reach(self) -> tuple[float, float]:
        """Returns how far from the centre, in re and in im, a point in view can be."""
        # One `pixel` makes the axes unit vectors, and the other turns pixels into lengths.
        reach, slack = 0.501 * self.pixel * self.pixel, 2 * self.pixel
        re, im = (
            (abs(right) * self.width + abs(down) * self.height) * reach + slack
            for right, down in zip(*self.axes, strict=True)
        )
        return re, im

    def least_span(self, precision: str) -> float:
        """Returns the smallest span that a precision resolves, at this place and size."""
        return self.span * _FEWEST_VALUES_IN_A_PIXEL / self._values_in_a_pixel(_BITS[precision])

    def is_resolved_by(self, precision: str) -> bool:
        return self._resolves_pixels(_BITS[precision])

    def _resolves_pixels(self, mantissa_bits: int) -> bool:
        return self._values_in_a_pixel(mantissa_bits) >= _FEWEST_VALUES_IN_A_PIXEL

    def _values_in_a_pixel(self, mantissa_bits: int) -> float:
        # Points near 0 are differences of larger numbers, and no finer than those.
        side = max(self.width, self.height)
        reach = max(max(map(abs, self.center)) + self.pixel * side / 2, 0.5)
        return self.pixel / math.ldexp(1, math.frexp(reach)[1] - mantissa_bits)

    def _resolves_source(self, mantissa_bits: int) -> bool:
        source = self.formula.source
        reach = max(*map(abs, source.center), 0.5) + source.span / 2
        step = math.ldexp(1, math.frexp(reach)[1] - mantissa_bits)
        return source.span / step >= _FEWEST_VALUES_IN_A_SOURCE

    @property
    def axes(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Returns the pixels rightwards, and downwards, for a unit of re and a unit of im."""
        cos, sin = cos_and_sin(self.rotate)
        scale = self.shorter_side / self.span
        return (cos * scale, sin * scale), (sin * scale, -cos * scale)

    @property
    def shown(self) -> tuple[list[float], list[float]]:
        """Returns the re and im of the point that is drawn, as weights of (zr, zi, cr, ci)."""
        rows = [[float(row == column) for column in range(4)] for row in range(4)]
        for (a, b), angle in zip(_PLANES, self.projection, strict=True):
            cos, sin = cos_and_sin(angle)
            pairs = list(zip(rows[a], rows[b], strict=True))
            rows[a] = [x * cos - y * sin for x, y in pairs]
            rows[b] = [x * sin + y * cos for x, y in pairs]
        re, im = ([0.0 if abs(weight) < 1e-15 else weight for weight in row] for row in rows[:2])
        return re, im

    @property
    def mixes_parts(self) -> bool:
        """Tells whether the projection mixes re with im."""
        re, im = self.shown
        return any((re[1], re[3], im[0], im[2]))

    @property
    def is_mirrored(self) -> bool:
        """Tells whether a sample stands for its conjugate too.

        A box must then hold both or neither.
        """
        return self.formula.is_mirrored and not (self.sampler == "splitting" and self.mixes_parts)

    @property
    def is_folded(self) -> bool:
        """Tells whether one half of the picture mirrors the other, in the `mirror_layers`."""
        is_centered = self.center[1] == 0 and self.rotate % 90 == 0
        is_mirrored = self.formula.is_mirrored and self.mirror_layers is not None
        return is_mirrored and is_centered and not self.mixes_parts

    @property
    def mirror_layers(self) -> list[int] | None:
        """Returns for each layer the one that counts its mirror image, or None if any has none.

        For a layer with no sector, that is the layer itself or an identical one.
        """
        images = [x._replace(angle=x.angle and x.angle.mirrored) for x in self.layers]
        return [*map(self.layers.index, images)] if {*images} <= {*self.layers} else None

    # The samples. A cell of depth d is one of 4^d in the square of c.

    @property
    def images(self) -> int:
        return 2 if self.is_mirrored else 1

    @property
    def has_trapped_layer(self) -> bool:
        return any(layer.trapped for layer in self.layers)

    @property
    def has_sectors(self) -> bool:
        return any(layer.angle for layer in self.layers)

    @property
    def longest_orbit(self) -> int:
        return max(layer.escape[1] if layer.escape else layer.trapped or 0 for layer in self.layers)

    @property
    def shortest_orbit(self) -> int:
        """Returns the fewest steps that an orbit needs to be counted in any layer."""
        return min(
            max(x.escape[0] if x.escape else (x.trapped or 0) + 1, x.points[0]) for x in self.layers
        )

    @property
    def coarsest_depth(self) -> int:
        grid = min(max((2 * self.shorter_side).bit_length() - 1, 6), 12)
        return grid if self.sampler == "uniform" else min(max(grid - 3, 6), 8)

    @property
    def finest_depth(self) -> int:
        """Limits the depth so that weights fit 2^24, and a cell keeps 2^18 values of c."""
        if self.sampler == "uniform":
            return self.coarsest_depth
        return min(self.coarsest_depth + 12, 16 if self.precision == "single" else 20)

    @property
    def coarse_cells(self) -> int:
        return (1 << (2 * self.coarsest_depth)) // self.images

    @property
    def cells(self) -> int:
        """Counts the plan's cells without making it. Each split of a cell adds three."""
        if self.sampler == "uniform":
            return self.coarse_cells
        return self.coarse_cells + 3 * min(max(self.width * self.height // 4, 2**11), 2**20)

    @property
    def pilot_passes(self) -> int:
        """A larger picture can afford a surer pilot for its adaptive plan."""
        return 16 if self.cells < 2**18 else 64 if self.cells < 2**21 else 256

    @property
    def lattice_points(self) -> int:
        """Returns the most peers that can share a sample's weight. A surer pilot allows more."""
        return self.pilot_passes // 4 if self.sampler == "adaptive" and self.is_narrow else 1

    @property
    def samples_per_round(self) -> int:
        """Counts a round's samples. With splitting they are chains' moves, and this is a mean."""
        if self.sampler == "splitting":
            return 1 << min(max((self.width * self.height).bit_length() + 2, 14), 26)
        return PASSES_PER_ROUND * self.cells * self.images

    @property
    def weight_per_round(self) -> int:
        """A sample weighs its cell's area, in cells of the finest depth."""
        return PASSES_PER_ROUND << (2 * self.finest_depth)

    @property
    def levels(self) -> list[Level]:
        """The splitting sampler's boxes close in on the view, and then its orbits grow longer."""
        boxes = [self.view_reach]
        while max(boxes[0]) < _OUTERMOST_BOX * self.formula.source.span:
            boxes.insert(0, (boxes[0][0] * _BOX_RATIO, boxes[0][1] * _BOX_RATIO))
        *outer, view = boxes
        if self.version == 2:
            return [*map(Level, outer), Level(view, halvings=(0, 4))]
        lengths, length = list[int](), self.shortest_orbit
        while length >= _SHORTEST_LEVEL:
            lengths.insert(0, length)
            length = length * _LENGTH_RATIO[0] // _LENGTH_RATIO[1]
        inner = (self._level(view, least, halvings=(0, 2, 4, 6)) for least in (1, *lengths))
        return [*(self._level(box, 1)._replace(is_fan=True) for box in outer), *inner]

    @property
    def first_step_in_a_box(self) -> int:
        """An orbit may enter a box at z1, which is mostly c, and so leads chains to small copies.

        But a projection may squeeze all z1 onto a line, where they would crowd out what is plotted.
        """
        (a, b), (c, d) = ((row[0] + row[2], row[1] + row[3]) for row in self.shown)
        is_plotted = any(layer.points[0] == 1 for layer in self.layers)
        return 1 if is_plotted or abs(a * d - b * c) >= _LEAST_AREA_OF_Z1 else 2

    def _level(
        self, reach: tuple[float, float], least_escape: int, halvings: tuple[int, ...] = (0,)
    ) -> Level:
        is_wide = max(reach) > _LONGEST_MOVE_OF_Z
        # A tiny picture's box may span so few values that every orbit would count as steep.
        fewest = _VALUES_IN_A_BOX if is_wide else min(max(self.shorter_side, 16), _VALUES_IN_A_BOX)
        is_anchored = is_wide or self.formula.has_previous  # See LEAST_GROWTH in spirv/boxes.glsl.
        return Level(reach, least_escape, halvings, fewest_values=fewest, is_wide=is_anchored)


@lru_cache(maxsize=1024)
def cos_and_sin(degrees: float) -> tuple[float, float]:
    """Sums their series in decimal arithmetic, because libm differs between hosts."""
    with localcontext(prec=50):
        angle, term, sums = Decimal(degrees) * _PI / 180, Decimal(1), [Decimal(0), Decimal(0)]
        for n in range(90):
            sums[n % 2] += term if n % 4 < 2 else -term
            term *= angle / (n + 1)
    cos, sin = (float(total) if abs(total) > Decimal("1e-15") else 0.0 for total in sums)
    return cos, sin
