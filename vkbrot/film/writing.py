"""The changes that can be made to a film. Each is one commit, under its `exclusive` lock."""

import functools
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import BusyError, VkbrotError
from vkbrot.files import real_path, sync
from vkbrot.film import chunks
from vkbrot.film.journal import Journal
from vkbrot.film.noise import block_sums, squared_noise
from vkbrot.film.partial import Counts, Partial
from vkbrot.film.placing import new_film
from vkbrot.film.stored import StoredFilm, checksum_of, sha256
from vkbrot.parallel import CORES, in_parallel
from vkbrot.progress import Progress, silent
from vkbrot.record.reading import FILM_RECORD
from vkbrot.replacing import Conflict
from vkbrot.scene.window import TILE, Window

# Saving mostly waits for the disk and not for the GIL, so it uses more threads than there are
# cores. This limits their memory.
_MOST_PLANES_AT_ONCE = 160


class _Tile(NamedTuple):
    hashes: list[bytes]
    overview: Counts | None  # If the partial has none.
    variance: NDArray[np.float64]  # Multiplied by `pixels`, the number that it was measured on.
    pixels: int


def save(
    film: StoredFilm,
    partial: Partial,
    plan: NDArray[np.uint32] | None = None,
    conflict: Conflict | None = None,
    progress: Progress = silent,
) -> StoredFilm:
    """Makes a checkpoint. The first one starts the film, and displaces what is in the way."""
    with explaining(film):
        if film.is_saved:
            return add(film, partial, plan, progress)
        with new_film(film.path, conflict) as draft:
            saved = add(film.changed(path=draft), partial, plan, progress)
    return saved.changed(path=film.path)


def save_scene(film: StoredFilm) -> None:
    """Saves a film's new budget, colours or tone."""
    with explaining(film), film.journal.change():
        _commit(film)


def copy(film: StoredFilm, blank: StoredFilm, conflict: Conflict | None) -> StoredFilm:
    """Puts a film's counts in a new one. Chunks never change in place, so both may link to them."""
    copied = film.changed(path=blank.path, scene=blank.scene, origin=blank.origin)
    with explaining(blank), new_film(blank.path, conflict) as draft:
        for array in film.layouts:
            (draft / array).mkdir(parents=True)
        for name in film.file_names():
            _link(film.journal.locate(name), draft / name)
        if StoredFilm.open(film.path).checks != film.checks:
            raise BusyError(f"A render changed {film.path} while it was being read.")
        for array in film.layouts:
            sync(draft / array)
        drafted = copied.changed(path=draft)
        with drafted.journal.change():
            _commit(drafted)
    return copied


def pack(film: StoredFilm) -> dict[str, bytes]:
    """Reads a film's files, by name, for `unpack` on another machine."""
    return {name: (film.path / name).read_bytes() for name in (FILM_RECORD, *film.file_names())}


def unpack(files: dict[str, bytes], blank: StoredFilm, conflict: Conflict | None) -> StoredFilm:
    with (
        explaining(blank),
        new_film(blank.path, conflict) as draft,
        (journal := Journal(draft)).change(blank.layouts),
    ):
        for name in files.keys() - {FILM_RECORD}:
            journal.write(name, files[name])
        journal.commit(files[FILM_RECORD])
    return StoredFilm.open(blank.path)


def _link(source: Path, target: Path) -> None:
    try:
        os.link(real_path(source), target)
    except OSError:  # It is on another disk, or this one has no links.
        shutil.copyfile(source, target)
        sync(target)


@contextmanager
def explaining(film: StoredFilm) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        state = "Its last checkpoint is intact." if film.is_saved else "Nothing was replaced."
        raise VkbrotError(
            f"{film.path} could not be saved: {error.strerror or error}. {state} Make room, or "
            "fix the cause, and run the same command again."
        ) from None


def add(
    film: StoredFilm, partial: Partial, plan: NDArray[np.uint32] | None, progress: Progress
) -> StoredFilm:
    """Adds counts in place. The first ones need the plan, if the film stores one."""
    parts = list(film.ledger.within(partial.window))
    if any(part.rounds & partial.rounds for part in parts):
        raise VkbrotError(f"{film.path} already holds some of these rounds. Nothing was added.")
    held = {len(part.rounds) for part in parts}
    can_measure_noise = len(held) == 1 and min(held) > 0
    mean = None
    if can_measure_noise:
        mean = film.overview_density().mean(axis=(1, 2), dtype=np.float64)
    hashes, side = film.hashes.copy(), film.reduction
    overview = film.overview.copy() if partial.overview is None else partial.overview
    variance, pixels = np.zeros(film.shape[0]), 0

    threads = max(2, min(2 * CORES, _MOST_PLANES_AT_ONCE // film.shape[0]))

    with film.journal.change(film.layouts):
        work = functools.partial(_add_piece, film, partial, mean)
        for piece, tile in in_parallel(work, partial.window.pieces(), progress, "Saving", threads):
            row, column = piece.top // TILE, piece.left // TILE
            hashes[:, row, column] = [np.frombuffer(value, np.uint8) for value in tile.hashes]
            if tile.overview is not None:
                _, height, width = tile.overview.shape
                top, left = row * TILE // side, column * TILE // side
                overview[:, top : top + height, left : left + width] = tile.overview
            variance, pixels = variance + tile.variance, pixels + tile.pixels

        needs_plan = "plan" in film.layouts and not film.is_saved
        small: dict[str, NDArray[np.integer]] = {"hashes/c.0.0.0.0": hashes}
        small |= {f"overview/c.{n}.0.0": layer for n, layer in enumerate(overview)}
        small |= {"plan/c.0.0": plan} if plan is not None and needs_plan else {}
        checks = film.checks | _write_small(film, small)
        for name, layout in () if film.is_saved else film.layouts.items():
            film.journal.write(f"{name}/zarr.json", chunks.array_metadata(*layout))
        known = (variance / pixels).tolist() if pixels else []
        after = film.changed(
            ledger=film.ledger.with_added(partial.window, partial.rounds, known),
            seconds=film.seconds + partial.seconds,
            checks=checks,
        )
        vars(after).update(hashes=hashes, overview=overview)  # So that they need not be read.
        vars(after).update(plan=plan if needs_plan else film.plan)
        _commit(after)
    return after


def _commit(film: StoredFilm) -> None:
    record = film.summary() | {
        "seconds": film.seconds,
        "weight_per_round": film.weight_per_round,
        "windows": film.ledger.as_json(),
        "sha256": film.checks,
        "origin": film.origin,
    }
    record["checksum"] = checksum_of(record)
    film.journal.commit(chunks.group_metadata({"vkbrot": record}))


def _write_small(film: StoredFilm, arrays: dict[str, NDArray[np.integer]]) -> dict[str, str]:
    def write(name: str) -> str:
        film.journal.write(name, chunks.encode(arrays[name]))
        return sha256(arrays[name]).hex()

    return dict(in_parallel(write, arrays))


def _add_piece(
    film: StoredFilm, partial: Partial, mean: NDArray[np.float64] | None, piece: Window
) -> _Tile:
    tile, fresh = film.tile_of(piece), partial.read(piece)
    variance, rows = np.zeros(len(fresh)), 0
    if piece == tile and not film.is_written(tile):
        counts = fresh
    else:
        counts = film.counts(tile)
        part = counts[piece.within(tile)]
        if mean is not None:  # The old and the new are two estimates of one density.
            rows = min(piece.height, max(8, TILE // film.reduction))
            old, new = len(next(film.ledger.within(piece)).rounds), len(partial.rounds)
            a, b = (
                estimate[:, :rows] / float(rounds * film.weight_per_round)
                for estimate, rounds in [(part, old), (fresh, new)]
            )
            variance = squared_noise(a, b, mean) / (1 / old + 1 / new) * rows * piece.width
        part += fresh
        if (part < fresh).any():
            raise VkbrotError(f"A count of {film.path} would pass 2^64. The film is as it was.")

    _, chunk_height, chunk_width = film.layouts["counts"].chunk
    padding = (0, chunk_height - tile.height), (0, chunk_width - tile.width)
    for name, plane in zip(film.chunk_names(tile), counts, strict=True):
        is_whole = plane.shape == (chunk_height, chunk_width)
        film.journal.write(name, chunks.encode(plane if is_whole else np.pad(plane, padding)))
    overview = None
    if partial.overview is None:
        overview = np.asarray(block_sums(counts, film.reduction), np.uint64)
    return _Tile(list(map(sha256, counts)), overview, variance, rows * piece.width)
