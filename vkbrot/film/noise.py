"""The one measure of noise: variance, relative to local brightness."""

import numpy as np
from numpy.typing import NDArray

_BLOCK = 8
_DARK = 0.01  # A fraction of the mean density. It keeps nearly black blocks from dominating.


def squared_noise(
    a: NDArray[np.floating], b: NDArray[np.floating], mean: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Returns each layer's mean of (a - b)^2, divided by the local and the `mean` density.

    For two independent renders of equal budget, half of this is the squared noise of either.
    """
    mean = np.maximum(mean, 1e-100)[:, None, None]
    squares, local = _block_means(np.square(a - b)), _block_means(a + b) / 2
    figures: NDArray[np.float64] = (squares / (local + _DARK * mean) / mean).mean(axis=(1, 2))
    return figures


def block_sums(array: NDArray[np.number], side: int) -> NDArray[np.number]:
    """Sums over squares of the last two axes. Those at the far edges may be smaller."""
    if side == 1:
        return array
    layers, height, width = array.shape
    if height % side or width % side:
        array = np.pad(array, [(0, 0), (0, -height % side), (0, -width % side)])
    rows = array.reshape(layers, -1, side, array.shape[2]).sum(axis=2)
    return np.add.reduceat(rows, np.arange(0, rows.shape[2], side), axis=2)


def _block_means(array: NDArray[np.floating]) -> NDArray[np.float64]:
    areas = block_sums(np.ones((1, *array.shape[1:])), _BLOCK)
    return np.asarray(block_sums(array, _BLOCK) / areas, np.float64)
