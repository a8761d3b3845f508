"""The noise in a film's layers.

Layers that share orbits share noise, so each is taken as another that it includes, plus a *band*
of its own. A band's noise has two parts, whose variance grows in step with its density. Points
that fall one by one make *grain*. A long orbit goes round and round one place, and makes a *clump*.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vkbrot.develop.color import Plane, Planes
from vkbrot.develop.lines import BLUR_GAIN, Line, as_planes, middle, summed
from vkbrot.scene.recipe import Recipe, Selection

_FINEST_DETAIL = 0.641  # Its share of the variance of grain.
# Against long renders, clumps are about this much stronger than a median shows them,
_CLUMPS_OVER_MEDIAN = 3
_MOST_CLUMPING = 0.35  # and at most this many times grain, times orbit length, times a pixel's side
_WHOLE_FIGURE = 3.2  # in a view of this span.


class Band(NamedTuple):
    layer: int
    inner: int | None  # The layer that it leaves out.
    grain: float = 0.0  # Each is a variance over the density.
    clumps: float = 0.0

    def reduced(self, factor: float) -> "Band":
        """Returns the band's noise for pixels that are this many times as wide."""
        return self._replace(grain=self.grain / factor**2, clumps=self.clumps / factor)


def by_orbit_length(layers: Sequence[Selection]) -> list[int]:
    """Lists the layers' indices, from the shortest orbits to the longest."""
    return sorted(range(len(layers)), key=lambda n: (_steps(layers[n])[::-1], layers[n].points))


def bands_of(layers: Sequence[Selection]) -> list[Band]:
    """Lists the bands from the shortest orbits to the longest. Their noise is not yet measured."""
    order = by_orbit_length(layers)
    return [
        Band(n, next((m for m in reversed(order) if _includes(layers[n], layers[m])), None))
        for n in order
    ]


def densities_of(bands: Sequence[Band], layers: Planes, unit: float) -> Planes:
    """Returns the bands' densities in this unit."""
    own: Planes = layers[[band.layer for band in bands]]
    own /= unit
    for plane, band in zip(own, bands, strict=True):
        if band.inner is not None:
            np.maximum(plane - layers[band.inner] / unit, 0, out=plane)
    return own


def _steps(layer: Selection) -> tuple[int, int]:
    return layer.escape or (layer.trapped or 0, layer.trapped or 0)


def _includes(outer: Selection, inner: Selection) -> bool:
    ranges = (_steps(outer), _steps(inner)), (outer.points, inner.points)
    is_inside = all(a[0] <= b[0] and b[1] <= a[1] for a, b in ranges)
    is_inside &= not outer.angle or bool(inner.angle and outer.angle.includes(inner.angle))
    return is_inside and outer != inner and outer.trapped == inner.trapped


def noise_samples(patch: Planes) -> Plane:
    """Samples the finest detail's energy, divided by the density, across a patch.

    Each band has a row of samples. Those of places that are too dark to tell are infinite.
    """
    padded = np.pad(patch, [(0, 0), (4, 4), (4, 4)], mode="symmetric")
    bands, height, width = padded.shape
    smooth: Line = summed(line := padded.ravel(), width, 1)
    smooth *= 1 / BLUR_GAIN
    detail: Line = middle(line, len(smooth)) - smooth
    fine = summed(np.square(detail, out=detail), width, 1)

    def thinned(line: Line) -> Planes:
        """Returns its sums with a gap of 2, at every other pixel."""
        inside = as_planes(middle(line, len(fine)), padded.shape, (bands, height - 4, width - 4))
        _, rows, columns = (kept := inside[:, ::2, ::2]).shape
        return as_planes(
            summed(kept.ravel(), columns, 1), kept.shape, (bands, rows - 2, columns - 2)
        )

    energy, local = thinned(fine), thinned(smooth)
    is_lit = local > 0.1 * local.mean(axis=(1, 2), keepdims=True)
    ratios = np.divide(energy, local, out=np.full(local.shape, np.inf, np.float32), where=is_lit)
    return ratios.reshape(bands, -1)


def medians_of(samples: Sequence[Plane]) -> list[float]:
    """Estimates each band's noise from the samples of all patches."""
    (joined := np.hstack(samples)).sort()
    lit = (row[: row.searchsorted(np.float32(np.inf))] for row in joined)
    middles = (float(x[len(x) // 2] + x[(len(x) - 1) // 2]) / 2 if len(x) else 0.0 for x in lit)
    return [x / BLUR_GAIN / _FINEST_DETAIL for x in middles]


def with_noise(
    bands: Sequence[Band], medians: Sequence[float], recipe: Recipe, one_point: float
) -> list[Band]:
    """Sets each band's noise from its median. `one_point` is a point's density, or infinite."""
    grain = min(min(filter(None, medians), default=0.0), one_point)
    # A zoom is likely to show a small copy of the figure, whose orbits clump alike.
    pixel = max(recipe.span, _WHOLE_FIGURE) / recipe.shorter_side

    def clumps(band: Band, excess: float) -> float:
        most = _MOST_CLUMPING * grain * _steps(recipe.layers[band.layer])[1] * pixel
        return max(0, excess, min(_CLUMPS_OVER_MEDIAN * excess, most))

    return [
        band._replace(grain=grain, clumps=clumps(band, median - grain))
        for band, median in zip(bands, medians, strict=True)
    ]
