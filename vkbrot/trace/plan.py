"""Sample plans: the cells of the c-plane and where each pass puts its samples, or else a branching.

spirv/cells.glsl describes how a cell is written. All of this belongs to the recipe.
"""

import hashlib
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.scene.recipe import PASSES_PER_ROUND, Recipe
from vkbrot.trace.kernels import fact

Cells = NDArray[np.uint32]  # Indexed by cell, then x or y.

# Roberts's R2 sequence: 2^64 over the plastic number, and over its square.
_R2 = np.array([0xC13FA9A902A6328F, 0x91E10DA5C79E7B1D], np.uint64)
SHIFT_BYTES = 2 * _R2.itemsize
_LEVELS_LEFT_TO_THE_DEVICE = 5
_HALVED = np.uint32(fact("HALVED"))
SPLITS_WEIGHT = np.uint32(fact("SPLITS_WEIGHT"))


class CellPlan(NamedTuple):
    """The cells to sample. Each leaf stands for its 4^levels descendants."""

    leaves: Cells
    levels: int = 0

    @property
    def cells(self) -> int:
        return len(self.leaves) << (2 * self.levels)

    @property
    def cell_bytes(self) -> int:
        return 2 * self.leaves.itemsize

    @property
    def as_stored(self) -> NDArray[np.uint32]:
        return self.leaves


class Branching(NamedTuple):
    """The splitting sampler's plan."""

    draws: int  # In a round.
    moves: tuple[int, ...]  # Of a chain, for each of the recipe's levels. One with 0 is left out.

    @property
    def as_stored(self) -> NDArray[np.uint32]:
        return np.array([[self.draws, *self.moves]], np.uint32)


Plan = CellPlan | Branching


def uniform_plan(recipe: Recipe, levels: int = _LEVELS_LEFT_TO_THE_DEVICE) -> CellPlan:
    return CellPlan(grid(recipe, recipe.coarsest_depth - levels), levels)


def grid(recipe: Recipe, depth: int) -> Cells:
    """Lists all cells of one depth in Morton order. With the mirror, only those with im > 0."""
    quarters = children(np.array([[1 << 31, 0]], np.uint32))
    cells = quarters[2:] if recipe.formula.is_mirrored else quarters
    for _ in range(depth - 1):
        cells = children(cells)
    return cells


def half_sides(cells: Cells) -> NDArray[np.uint32]:
    return cells[:, 0] & (~cells[:, 0] + np.uint32(1))


def children(cells: Cells) -> Cells:
    """Splits each cell into four quarters, which stay together and in Morton order."""
    half = half_sides(cells)[:, None]
    x = cells[:, :1] - half + (half >> 1) + half * np.array([0, 1, 0, 1], np.uint32)
    y = cells[:, 1:] + half * np.array([0, 0, 1, 1], np.uint32)
    return np.stack([x, y], axis=-1).reshape(-1, 2)


def halves(cells: Cells) -> Cells:
    """Splits each cell into its lower and its upper half, which stay together."""
    y = (cells[:, 1:] + half_sides(cells)[:, None] * np.array([0, 1], np.uint32)) | _HALVED
    return np.stack([cells[:, [0, 0]], y], axis=-1).reshape(-1, 2)


def key_of(seed: int) -> tuple[int, int]:
    """Returns the two words that each cell's jitter is hashed with."""
    first, second = struct.unpack_from("<2I", hashlib.sha256(str(seed).encode()).digest())
    return first, second


def shifts(rounds: Sequence[int]) -> NDArray[np.uint32]:
    """Returns frac(pass * R2) for each pass of these rounds: two high words, then two low."""
    firsts = np.array(rounds, np.uint64)[:, None] * np.uint64(PASSES_PER_ROUND)
    fractions = (firsts + np.arange(PASSES_PER_ROUND, dtype=np.uint64)).reshape(-1, 1) * _R2
    return np.hstack([fractions >> np.uint64(32), fractions]).astype(np.uint32)


def along_a_curve(table: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Sorts shifts in Morton order, so that lanes with neighbouring passes follow like orbits."""
    top_bytes = (table[:, :2] >> 24).astype(np.uint8)
    bits_by_axis = np.unpackbits(top_bytes[:, ::-1, None], axis=2)
    codes = np.packbits(bits_by_axis.transpose(0, 2, 1).reshape(-1, 16), axis=1).view(">u2")
    return table[np.argsort(codes.ravel(), kind="stable")]
