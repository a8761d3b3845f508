"""Finds the small copies of the Mandelbrot set in a view. No count depends on this.

A copy of period p has a nucleus: the c whose orbit is back at 0 after p steps.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.scene.recipe import Recipe

LONGEST_PERIOD = 2000

Numbers = NDArray[np.complex128]
Periods = NDArray[np.int64]

_DISCS_ALONG_A_SIDE = 192
_GUESSES_FROM_A_DISC = 2
_MOST_GUESSES = 6000
_NEWTON_STEPS = 12
_ROUNDING = 1e-15


class Copy(NamedTuple):
    nucleus: complex
    period: int
    size: complex  # The factor from the whole set to the copy, so its angle is the copy's tilt.
    stretch: complex  # The further factor by which its orbits' points stray from c.


class _Cycles(NamedTuple):
    """The derivatives of z at the end of a period: by c, by z1, twice by c, and by both."""

    z: Numbers
    by_c: Numbers
    by_z: Numbers
    by_c_twice: Numbers
    by_both: Numbers
    is_shorter: NDArray[np.bool_]  # The orbit was at 0 before the period ended.


def copies_in(recipe: Recipe) -> list[Copy]:
    """Finds the copies in a recipe's view, largest first."""
    with np.errstate(all="ignore"):  # A bad guess runs off to infinity, and is dropped.
        c, periods = _guesses(recipe)
        for _ in range(_NEWTON_STEPS):
            cycles = _cycles(c, periods)
            c = c - cycles.z / cycles.by_c
            c, periods = c[is_near := _is_in_view(recipe, c, margin=2)], periods[is_near]
        z, by_c, by_z, by_c_twice, by_both, is_shorter = _cycles(c, periods)
        sizes = 1 / (by_c * by_z)
        # Dolotin and Morozov's measure is near 0 for a cardioid, and near 1 for a round bulb.
        roundness = -(by_c_twice / (2 * by_c) + by_both / by_z) * sizes
        is_a_copy = (abs(z / by_c) < 4 * _ROUNDING) & ~is_shorter & (roundness.real < 0.5)
        is_a_copy &= _is_in_view(recipe, c, margin=1) & (periods > 1) & (abs(sizes) > _ROUNDING)
        columns = (x[is_a_copy].tolist() for x in (c, periods, sizes, by_c / by_z))
    return _distinct([_on_the_axis_if_near(Copy(*row)) for row in zip(*columns, strict=True)])


def _guesses(recipe: Recipe) -> tuple[Numbers, Periods]:
    """A disc of c whose image covers 0 at some step most likely holds a nucleus of that period."""
    reach, center = recipe.view_reach, complex(*recipe.center)
    steps = np.linspace(-1, 1, _DISCS_ALONG_A_SIDE)
    c = (center + reach[0] * steps + 1j * reach[1] * steps[:, None]).ravel()
    radius = 2 * max(reach) / _DISCS_ALONG_A_SIDE
    z, by_c, covers = np.zeros_like(c), np.zeros_like(c), np.zeros(len(c), int)
    guesses: list[Numbers] = []
    for _ in range(LONGEST_PERIOD):
        z, by_c = z * z + c, 2 * z * by_c + 1
        is_covered = abs(z) < abs(by_c) * radius
        guesses.append((c - z / by_c)[is_covered])
        covers += is_covered
        goes_on = (abs(z) < 4) & (covers < _GUESSES_FROM_A_DISC)
        z, by_c, c, covers = z[goes_on], by_c[goes_on], c[goes_on], covers[goes_on]
    periods = np.repeat(np.arange(1, LONGEST_PERIOD + 1), [len(x) for x in guesses])
    return np.concatenate(guesses)[:_MOST_GUESSES], periods[:_MOST_GUESSES]


def _cycles(c: Numbers, periods: Periods) -> _Cycles:
    """The periods must be in rising order, so that the orbits that go on are the last ones."""
    ones, zeros = np.ones((2, len(c)), complex), np.zeros((2, len(c)), complex)
    cycles = _Cycles(c.copy(), ones[0], ones[1], zeros[0], zeros[1], np.zeros(len(c), bool))
    for step in range(1, periods.max(initial=0)):
        first = np.searchsorted(periods, step, "right")
        z, by_c, by_z, by_c_twice, by_both = (x[first:] for x in cycles[:5])
        cycles.is_shorter[first:] |= np.abs(z) < 4 * _ROUNDING * np.abs(by_c)
        by_c_twice[:] = 2 * (z * by_c_twice + by_c * by_c)
        by_both[:] = 2 * (z * by_both + by_c * by_z)
        by_c[:] = 2 * z * by_c + 1
        by_z *= 2 * z
        z[:] = z * z + c[first:]
    return cycles


def _is_in_view(recipe: Recipe, c: Numbers, margin: float) -> NDArray[np.bool_]:
    offsets = c - complex(*recipe.center)
    columns, rows = np.array(recipe.axes) @ [offsets.real, offsets.imag]
    return np.asarray(
        np.maximum(abs(columns) / recipe.width, abs(rows) / recipe.height) < margin / 2
    )


def _on_the_axis_if_near(copy: Copy) -> Copy:
    """Moves a copy that is nearly on the real axis onto it. Its mirror then halves the cost."""
    if abs(copy.nucleus.imag) > abs(copy.size) / 100:
        return copy
    return copy._replace(nucleus=complex(copy.nucleus.real), size=complex(copy.size.real))


def _distinct(copies: list[Copy]) -> list[Copy]:
    """Drops duplicates, and the lower copy of each mirrored pair."""
    found: list[Copy] = []
    known: dict[int, list[complex]] = {}
    for copy in sorted(copies, key=lambda x: (-float(f"{abs(x.size):.6g}"), -x.nucleus.imag)):
        upper, others = (
            complex(copy.nucleus.real, abs(copy.nucleus.imag)),
            known.setdefault(copy.period, []),
        )
        if all(abs(upper - x) > abs(copy.size) / 10 + _ROUNDING for x in others):
            others.append(upper)
            found.append(copy)
    return found
