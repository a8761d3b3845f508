"""The changes that can be made to a film. Each is one commit, under its `exclusive` lock."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import VkbrotError
from vkbrot.files import remove, replacing
from vkbrot.film import chunks
from vkbrot.film.noise import block_sums, squared_noise
from vkbrot.film.rounds import Rounds
from vkbrot.film.store import Counts, Store, sha256
from vkbrot.progress import Progress, in_parallel, silent
from vkbrot.scene.model import Scene
from vkbrot.scene.window import TILE, Window


class Harvest(NamedTuple):
    """The counts of some rounds in one window, to be read piece by piece, from several threads."""

    window: Window
    rounds: Rounds
    read: Callable[[Window], Counts]
    seconds: float


class _Tile(NamedTuple):
    hashes: list[bytes]
    overview: Counts
    variance: NDArray[np.float64]  # Times `pixels`, the number that it was measured on.
    pixels: int


def add(
    store: Store,
    harvest: Harvest,
    plan: NDArray[np.uint32] | None = None,
    progress: Progress = silent,
) -> Store:
    """Adds a harvest. The first one needs the adaptive plan, if the scene has one."""
    parts = list(store.ledger.within(harvest.window))
    if any(part.rounds & harvest.rounds for part in parts):
        raise VkbrotError(f"{store.path} already holds some of these rounds. Nothing was added.")
    held = {len(part.rounds) for part in parts}
    mean = store.overview_density().mean(axis=(1, 2), dtype=np.float64) if min(held) else None
    hashes, overview, side = store.hashes.copy(), store.overview.copy(), store.reduction
    variance, pixels = np.zeros(store.shape[0]), 0

    with store.journal.change():
        work = partial(_add_piece, store, harvest, mean if len(held) == 1 else None)
        for piece, tile in in_parallel(work, harvest.window.pieces(), progress, "Saving"):
            row, column = piece.top // TILE, piece.left // TILE
            hashes[:, row, column] = [np.frombuffer(value, np.uint8) for value in tile.hashes]
            small = Window(column * TILE // side, row * TILE // side, *tile.overview.shape[:0:-1])
            overview[small.within(Window(0, 0, 0, 0))] = tile.overview
            variance, pixels = variance + tile.variance, pixels + tile.pixels

        small_chunks = {f"overview/c.{n}.0.0": layer for n, layer in enumerate(overview)}
        checks = store.checks | _write_small(store, small_chunks | {"hashes/c.0.0.0.0": hashes})
        if not store.checks:
            checks |= _write_small(store, {} if plan is None else {"plan/c.0.0": plan})
            for name, layout in store.layouts.items():
                store.journal.write(f"{name}/zarr.json", chunks.array_metadata(*layout))
        known = (variance / pixels).tolist() if pixels else []
        ledger = store.ledger.with_added(harvest.window, harvest.rounds, known)
        after = Store(store.path, store.scene, ledger, store.seconds + harvest.seconds, checks)
        after.hashes, after.overview = hashes, overview
        _commit(after)
    return after


def with_scene(store: Store, scene: Scene) -> Store:
    """The same counts under another budget, other colours or another tone. Not yet saved."""
    return Store(store.path, scene, store.ledger, store.seconds, store.checks)


def save_scene(store: Store) -> None:
    if Store.open(store.path).summary() != store.summary():
        with store.journal.change():
            _commit(store)


def copy(store: Store, path: Path) -> Store:
    """A copy in a free place. Chunks are never changed in place, so the two can share them."""

    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)

    remove(path)
    with replacing(path) as draft:
        shutil.copytree(store.path, draft, copy_function=link, symlinks=True)
    return Store.open(path)


def move_aside(path: Path) -> Path:
    number = 1
    while (aside := path.with_name(f"{path.stem}.old{number}{path.suffix}")).exists():
        number += 1
    return path.rename(aside)


def discard(path: Path) -> None:
    """Removes a film, by way of another name, so that no half of it is ever left in its place."""
    doomed = path.with_name(f".{path.name}.discarded")
    remove(doomed)
    remove(path.rename(doomed))


def _commit(store: Store) -> None:
    record = store.summary() | {
        "seconds": store.seconds,
        "weight_per_round": store.recipe.weight_per_round,
        "windows": store.ledger.as_json(),
        "sha256": store.checks,
    }
    store.journal.commit(chunks.group_metadata({"vkbrot": record}))


def _write_small(store: Store, arrays: dict[str, NDArray[np.integer]]) -> dict[str, str]:
    def write(name: str) -> str:
        store.journal.write(name, chunks.encode(arrays[name]))
        return sha256(arrays[name]).hex()

    return dict(in_parallel(write, arrays))


def _add_piece(
    store: Store, harvest: Harvest, mean: NDArray[np.float64] | None, piece: Window
) -> _Tile:
    tile = store.tile_of(piece)
    counts, fresh = store.counts(tile), harvest.read(piece)
    part = counts[piece.within(tile)]

    variance, rows = np.zeros(len(counts)), 0
    if mean is not None:  # The old and the new are two estimates of one density.
        rows = min(piece.height, max(8, TILE // store.reduction))
        old, new = len(next(store.ledger.within(piece)).rounds), len(harvest.rounds)
        a, b = (
            estimate[:, :rows] / float(rounds * store.recipe.weight_per_round)
            for estimate, rounds in [(part, old), (fresh, new)]
        )
        variance = squared_noise(a, b, mean) / (1 / old + 1 / new) * rows * piece.width

    part += fresh
    if (part < fresh).any():
        raise VkbrotError(f"A count of {store.path} would pass 2^64. The film is as it was.")
    _, chunk_height, chunk_width = store.layouts["counts"].chunk
    for layer, plane in enumerate(counts):
        if plane.shape != (chunk_height, chunk_width):
            plane = np.pad(plane, [(0, chunk_height - tile.height), (0, chunk_width - tile.width)])
        name = f"counts/c.{layer}.{tile.top // TILE}.{tile.left // TILE}"
        store.journal.write(name, chunks.encode(plane))
    overview = np.asarray(block_sums(counts, store.reduction), np.uint64)
    return _Tile(list(map(sha256, counts)), overview, variance, rows * piece.width)
