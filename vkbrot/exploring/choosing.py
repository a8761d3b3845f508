"""Picks the best tries that differ from each other."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vkbrot.exploring.idea import Tried
from vkbrot.exploring.judging import SIDE, Plane, blurred

_RINGS, _ANGLES = 22, 120
_TWINS = 0.8  # Pictures that are this alike are never both picked.
_UNLIKE = 0.45  # Pictures that are less alike than this do not count against each other.
_FOR_EACH_OF_ITS_KIND, _FOR_EACH_OF_ITS_FAMILY = 0.85, 0.6


def chosen(tries: Sequence[Tried], count: int, known: Sequence[Tried] = ()) -> list[Tried]:
    """Returns up to `count`, best first. None is a twin of another, or of a `known` one."""
    if not (good := [x for x in tries if x.score]):
        return []
    shapes, picks = np.array([_shape_of(x.picture) for x in good]), list[Tried]()
    novelty, picked = np.ones(len(good)), Counter[str]()
    for each in known:
        novelty[_likeness(shapes, _shape_of(each.picture)) > (1 + _TWINS) / 2] = 0
    while len(picks) < count and novelty.any():
        worth = [
            x.score
            * _FOR_EACH_OF_ITS_KIND ** picked[x.idea.kind]
            * _FOR_EACH_OF_ITS_FAMILY ** picked[x.idea.family]
            for x in good
        ]
        picks.append(good[best := int(np.argmax(novelty * worth))])
        picked.update([picks[-1].idea.kind, picks[-1].idea.family])
        apart = (_TWINS - _likeness(shapes, shapes[best])) / (_TWINS - _UNLIKE)
        novelty = np.minimum(novelty, np.sqrt(np.clip(apart, 0, 1)))
    return sorted(picks, key=lambda x: -x.score)


def _shape_of(picture: Plane) -> NDArray[np.complex128]:
    """Returns the spectrum of each ring of a picture, less its mean: all figures are roundish."""
    radii = np.linspace(0.05, 0.48, _RINGS)[:, None]
    places = (SIDE - 1) / 2 * (1 + 1j) + SIDE * radii * np.exp(
        2j * np.pi * np.arange(_ANGLES) / _ANGLES
    )
    rings = blurred(picture, 0.012)[
        np.rint(places.imag).astype(int), np.rint(places.real).astype(int)
    ]
    rings = (rings - rings.mean(axis=1, keepdims=True)) * np.sqrt(radii)
    return np.fft.rfft(rings / (np.linalg.norm(rings) + 1e-30))


def _likeness(shapes: NDArray[np.complex128], shape: NDArray[np.complex128]) -> Plane:
    """Correlates each of the shapes with one, which is turned or reflected to fit best."""
    fits = [np.fft.irfft((shapes * x).sum(axis=1), _ANGLES) for x in (shape.conj(), shape)]
    return np.asarray(np.max(fits, axis=(0, 2)).round(6))
