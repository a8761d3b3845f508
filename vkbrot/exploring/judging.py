"""Frames and scores a sketch. It sees only counts, so every device gets the same verdict."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vkbrot.exploring.sketching import Sketch

Plane = NDArray[np.float64]

SIDE = 96  # Pictures are scored at this many pixels a side.

_WHITE = 0.993  # The part of a picture that is darker than white.
_MOST_GAIN = 20  # A faint layer is brightened by at most this factor, since it is also noisy.
# Anything this bright, or a ridge this high, must be in the frame. White is 1.
_BRIGHT, _RIDGE = 0.36, 0.028
_FEWEST_LIT = 0.015  # Each layer must light this fraction of a frame's pixels.
_OUTSKIRTS = 0.03  # The figure's body leaves out this fraction of the bright pixels on each side.
_LONGEST_RAY = 0.35  # An endless ray is cut at this fraction of the body's size.
_SEEN_AT_THE_RIM, _FOR_A_CUT_RAY = 0.28, 0.25
_MARGIN = 1.12
_SMALLEST_FRAME = 0.2  # A figure under this fraction of the sketch has too few pixels to be judged.
# The widths of the blurs whose differences measure detail at each scale.
_WIDTHS = 0.005, 0.01, 0.02, 0.04
_MOST_RING, _LEAST_AGREEMENT = 0.6, 0.8


class Frame(NamedTuple):
    """A square, in parts of a sketch's side, from the sketch's middle."""

    right: float = 0.0
    up: float = 0.0
    side: float = 1.0


def has_an_empty_layer(sketch: Sketch, frame: Frame) -> bool:
    """Tells whether a layer has too little in it to read levels from."""
    lit = (sketch.sum(axis=0) > 0).mean(axis=(1, 2))
    return bool(lit.min() < _FEWEST_LIT * frame.side**2)


def light_of(sketch: Sketch) -> Plane:
    """Sums the layers of each half, with about the weights that a tone gives them."""
    means = sketch.mean(axis=(0, 2, 3))
    weights = 1 / np.maximum(means, max(means.max() / _MOST_GAIN, 1e-30))
    return np.asarray((sketch * weights[:, None, None]).sum(axis=1))


def frame_of(light: Plane) -> Frame | None:
    """Finds the square round all that can be seen. Returns None if that is nothing, or cut off."""
    total = light.mean(axis=0)
    if not len(lit := np.sort(total[total > 0.02 * total.mean()])):
        return None
    seen, pixel = np.sqrt(np.minimum(light / lit[int(_WHITE * len(lit))], 1)), 1 / len(total)
    # A haze is smooth, and noise differs between the halves. A thin ray is neither.
    near = blurred(seen, 0.8 * pixel)
    ridges = (near - blurred(seen, 4 * pixel)).min(axis=0)
    if not (is_bright := near.min(axis=0) > _BRIGHT).any():
        return None
    box = _box_of(is_bright | (ridges > _RIDGE), 0)
    if np.abs(box).max() >= 0.5:  # Some rays never end, and must be cut somewhere.
        body = _box_of(is_bright, _OUTSKIRTS)
        reach = _LONGEST_RAY * np.ptp(body, axis=1).max()
        box = np.clip(box, body[:, :1] - reach, body[:, 1:] + reach)
    (top, bottom), (left, right) = box
    side = _MARGIN * max(right - left, bottom - top)
    if max(-left, right, -top, bottom) >= 0.5 or side < _SMALLEST_FRAME:
        return None
    return Frame(float(left + right) / 2, -float(top + bottom) / 2, float(side))


def _box_of(mask: NDArray[np.bool_], left_out: float) -> Plane:
    """Returns a mask's top, bottom, left and right, as fractions of the side from the middle."""
    places = np.sort(np.nonzero(mask))
    skipped = int(left_out * places.shape[1])  # On each side.
    return np.asarray((places[:, [skipped, -1 - skipped]] + (0, 1)) / len(mask) - 0.5)


def shown(light: Plane, frame: Frame) -> Plane:
    """Returns the brightness, as seen, of each half within the frame."""
    size = light.shape[-1]
    padded = np.pad(light, [(0, 0), (size // 2,) * 2, (size // 2,) * 2]).astype(np.float32)
    x, y, half = (1 + frame.right) * size, (1 - frame.up) * size, frame.side * size / 2
    box = x - half, y - half, x + half, y + half
    resized = (
        Image.fromarray(x).resize((SIDE, SIDE), Image.Resampling.HAMMING, box) for x in padded
    )
    halves = np.array(list(resized), np.float64)
    black, white = np.quantile(halves.mean(axis=0), [0.04, _WHITE])
    return np.asarray(np.sqrt(np.clip((halves - black) / max(white - black, 1e-30), 0, 1)))


def score_of(halves: Plane) -> float:
    """Rewards contrast at every scale over much of the frame. Noise and plain rings score 0."""
    scales = detail_of(halves)
    one, other, detail = scales[:, 0], scales[:, 1], scales.mean(axis=1)
    energies = np.square(scales).mean(axis=1).sum(axis=(1, 2)) + 1e-30
    agreement = (one * other).sum(axis=(1, 2)) / energies
    rings = _ring_means(detail.sum(axis=0))
    ringness = np.square(rings).sum() / (np.square(detail.sum(axis=0)).sum() + 1e-30)
    if agreement[1] < _LEAST_AGREEMENT or ringness > _MOST_RING:
        return 0.0
    contrast = np.sqrt(np.abs(detail)).mean(axis=(1, 2)) * agreement
    return round(float(1000 * contrast[0] * contrast.prod() ** 0.5 * (1 - ringness)), 2)


def wholeness_of(picture: Plane) -> float:
    """Returns a factor for a figure's score, which is lower if a bright ray leaves the frame."""
    rim = np.concatenate([picture[[0, -1]], picture.T[[0, -1]]])
    return _FOR_A_CUT_RAY if rim.max() > _SEEN_AT_THE_RIM else 1.0


def detail_of(pictures: Plane) -> Plane:
    """Returns each picture's contrast at each scale, from the finest."""
    spectrum, side = np.fft.rfft2(pictures), pictures.shape[-1]
    gains = -np.diff([_gaussian(side, width) for width in _WIDTHS], axis=0)
    return np.array([np.fft.irfft2(spectrum * gain, (side, side)) for gain in gains])


def blurred(picture: Plane, width: float) -> Plane:
    """Blurs a picture. `width` is a fraction of its side."""
    side = picture.shape[-1]
    return np.fft.irfft2(np.fft.rfft2(picture) * _gaussian(side, width), (side, side))


@cache
def _gaussian(side: int, width: float) -> Plane:
    squares = np.fft.fftfreq(side)[:, None] ** 2 + np.fft.rfftfreq(side) ** 2
    return np.asarray(np.exp(-2 * (np.pi * width * side) ** 2 * squares))


def _ring_means(picture: Plane) -> Plane:
    """Replaces each pixel by the mean of those at its distance from the middle."""
    rings = np.hypot(*(np.indices(picture.shape) - (SIDE - 1) / 2)).astype(int)
    means = np.bincount(rings.ravel(), picture.ravel()) / np.bincount(rings.ravel())
    return np.asarray(means[rings])
