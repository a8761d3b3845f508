"""A few orbits, followed on the host, to tell where a formula's figure lies.

What is settled from them decides counts, so they use the formula's own exact arithmetic.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula.formula import Formula

STEPS = 96
_SIDE = 64
_EDGE = 2  # Rows of samples.
_OFFSETS = (0.381966, 0.707107)  # In a cell, so that no c lies on an axis or a diagonal.


class Probe(NamedTuple):
    """The first five have a value for each point inside the bailout, and the others for each c."""

    re: NDArray[np.float32]
    im: NDArray[np.float32]
    step: NDArray[np.int64]
    escape: NDArray[np.int64]  # The step at which its orbit escapes. STEPS + 1 if it does not.
    orbit: NDArray[np.int64]
    c: NDArray[np.float32]  # By part and orbit.
    escapes: NDArray[np.int64]
    is_at_the_edge: NDArray[np.bool_]  # Whether c is at the edge of the source.

    @property
    def is_from_the_edge(self) -> NDArray[np.bool_]:
        """Tells for each point whether its c is at the edge of the source."""
        return self.is_at_the_edge[self.orbit]


@lru_cache(16)
def probe(formula: Formula, side: int = _SIDE) -> Probe:
    """Follows the orbits of a square grid of c."""
    places = np.indices((side, side)).reshape(2, -1)
    c = all_c = [
        (center + ((place + offset) / side - 0.5) * formula.source.span).astype(np.float32)
        for center, place, offset in zip(formula.source.center, places, _OFFSETS, strict=True)
    ]
    orbits, escapes = np.arange(side**2), np.full(side**2, STEPS + 1)
    z, points, next_of = formula.first(c), [], formula.stepper("single")
    with np.errstate(all="ignore"):
        for step in range(1, STEPS + 1):
            z = next_of(z, c)
            is_inside = z[0] * z[0] + z[1] * z[1] <= formula.bailout * formula.bailout
            if not is_inside.all():
                escapes[orbits[~is_inside]] = step
                orbits = orbits[is_inside]
                z, c = [x[is_inside] for x in z], [x[is_inside] for x in c]
            points.append((*z[:2], np.full(len(orbits), step), orbits))
            if not orbits.size:
                break
    re, im, steps, owners = map(np.concatenate, zip(*points, strict=True))
    is_at_the_edge = np.minimum(places, side - 1 - places).min(axis=0) < _EDGE
    return Probe(re, im, steps, escapes[owners], owners, np.array(all_c), escapes, is_at_the_edge)


def stays(
    formula: Formula, found: Probe, chosen: NDArray[np.bool_], steps: int
) -> NDArray[np.bool_]:
    """Tells whether each chosen orbit would stay within this formula's larger bailout.

    Each is followed for `steps` steps after its escape, or to the last step. They must have escaped
    at step 3 or later.
    """
    state = []
    for back in (1, 2) if formula.has_previous else (1,):
        points = np.flatnonzero(chosen[found.orbit] & (found.step == found.escape - back))
        points = points[found.orbit[points].argsort()]
        state += [found.re[points], found.im[points]]
    c, escapes, next_of = list(found.c[:, chosen]), found.escapes[chosen], formula.stepper("single")
    has_stayed = np.ones(len(escapes), np.bool_)
    with np.errstate(all="ignore"):
        for later in range(steps + 1):
            re, im, *_ = state = next_of(state, c)
            is_inside = re * re + im * im <= formula.bailout * formula.bailout
            has_stayed &= is_inside | (escapes + later > STEPS)
    return has_stayed
