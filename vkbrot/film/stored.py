"""A film on disk, for reading. docs/films.md describes the format."""

import hashlib
import json
import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import InputError, VkbrotError
from vkbrot.film import chunks
from vkbrot.film.journal import Journal
from vkbrot.film.ledger import Ledger, Region
from vkbrot.film.partial import Counts
from vkbrot.film.rounds import Rounds
from vkbrot.parallel import in_order, in_parallel
from vkbrot.progress import Progress, silent
from vkbrot.record import reading
from vkbrot.record.migration import migrated
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import TILE, Window

T = TypeVar("T")

_OVERVIEW_SIDE = 2048


class Layout(NamedTuple):
    shape: tuple[int, ...]
    chunk: tuple[int, ...]
    dtype: str


def sha256(array: NDArray[Any]) -> bytes:
    return hashlib.sha256(chunks.little_endian(array).data).digest()


def digest_of(shape: tuple[int, ...], tile_hashes: bytes) -> str:
    return hashlib.sha256(struct.pack("<3Q", *shape) + tile_hashes).hexdigest()


def checksum_of(record: dict[str, Any]) -> str:
    """Hashes all the fields of a record except its checksum."""
    fields = {key: value for key, value in record.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True, eq=False)
class StoredFilm:
    """One state of a film. Adding to the film makes a new StoredFilm."""

    path: Path
    scene: Scene
    ledger: Ledger
    seconds: float = 0.0  # Spent tracing, by all runs together.
    checks: dict[str, str] = field(default_factory=dict)  # The SHA-256 of each small chunk.
    origin: str | None = None  # Identifies the scene that the film belongs to, if known.

    @classmethod
    def blank(cls, path: Path, scene: Scene) -> "StoredFilm":
        ledger = Ledger((Region(Window(0, 0, *scene.pixels), Rounds()),))
        return cls(path, scene, ledger, origin=scene.origin.hash)

    @classmethod
    def open(cls, path: Path) -> "StoredFilm":
        if Journal(path).is_blank() or not reading.is_film(path):
            raise InputError(
                f"{path}: there is no film here. `vkbrot render SCENE` keeps one beside its "
                "picture, by default as out/NAME.film."
            )
        record = reading.record_as_written(path)
        scene = Scene.read(migrated(record["scene"]), str(path)).named(path.stem, files=(path,))
        try:
            picture = Window(0, 0, *scene.pixels)
            ledger = Ledger.from_json(record["windows"], picture, len(scene.layers))
            seconds, checks = float(record["seconds"]), dict(record["sha256"])
            if not (checks and 0 <= seconds < 1e100):
                raise ValueError("it lacks its checksums or its time")
            film = cls(path, scene, ledger, seconds, checks, record.get("origin"))
            # Records from 0.1 have no checksum, but their redundant fields are checked below.
            if record.get("checksum", checksum_of(record)) != checksum_of(record):
                raise ValueError("it has been changed since it was written")
            if (record["samples"], record["complete"]) != (film.samples, film.is_complete):
                raise ValueError("its samples are not those of its rounds")
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            raise InputError(f"{path}: its record is damaged: {error}.") from None
        return film

    def with_scene(self, scene: Scene) -> "StoredFilm":
        """Returns an unsaved copy with the same counts and another budget, colours or tone."""
        return self.changed(scene=scene)

    def changed(self, **fields: Any) -> "StoredFilm":
        """Returns a changed copy. It reuses the small arrays already read, if they still apply."""
        copy = replace(self, **fields)
        if "checks" not in fields:
            kept = ("hashes", "overview", "plan")
            vars(copy).update({name: vars(self)[name] for name in kept if name in vars(self)})
        return copy

    @property
    def is_saved(self) -> bool:
        return bool(self.checks)

    @property
    def recipe(self) -> Recipe:
        return self.scene.to_recipe()

    @cached_property
    def picture(self) -> Window:
        return self.recipe.picture

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return len(self.scene.layers), self.picture.height, self.picture.width

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.path)

    @property
    def reduction(self) -> int:
        """Returns the side of the square that a pixel of the overview sums."""
        return 1 << (-(-max(self.shape[1:]) // _OVERVIEW_SIDE) - 1).bit_length()

    @cached_property
    def layouts(self) -> dict[str, Layout]:
        layers, height, width = self.shape
        small = -(-height // self.reduction), -(-width // self.reduction)
        hashes = layers, -(-height // TILE), -(-width // TILE), 32
        layouts = {
            "counts": Layout(self.shape, (1, min(height, TILE), min(width, TILE)), "<u8"),
            "overview": Layout((layers, *small), (1, *small), "<u8"),
            "hashes": Layout(hashes, hashes, "u1"),
        }
        if self.recipe.sampler == "adaptive":
            layouts["plan"] = Layout((self.recipe.cells, 2), (self.recipe.cells, 2), "<u4")
        elif self.recipe.sampler == "splitting":
            branching = 1, 1 + len(self.recipe.levels)
            layouts["plan"] = Layout(branching, branching, "<u4")
        return layouts

    @property
    def samples(self) -> int:
        """Returns the number of samples in the part of the picture that has the fewest."""
        rounds = min(len(region.rounds) for region in self.ledger.regions)
        return rounds * self.recipe.samples_per_round

    @property
    def is_mirrored(self) -> bool:
        """Tells whether each layer's right half mirrors its left. With sectors, it does not."""
        is_symmetric = self.recipe.is_folded and self.recipe.is_transposed
        return is_symmetric and not self.recipe.has_sectors and len(self.ledger.regions) == 1

    @property
    def is_complete(self) -> bool:
        return not self.ledger.missing(self.picture, Rounds.first(self.scene.rounds or 1))

    @cached_property
    def digest(self) -> str:
        hashes = self.hashes.copy()
        for tile in self.picture.pieces():
            if not self.is_written(tile):
                blank = np.frombuffer(sha256(np.zeros(tile.area, np.uint64)), np.uint8)
                hashes[:, tile.top // TILE, tile.left // TILE] = blank
        return digest_of(self.shape, hashes.tobytes())

    def summary(self, digest: str | None = None) -> dict[str, Any]:
        """Returns the record for a picture made from this film. `digest` overrides the film's."""
        return {
            "format": reading.FORMAT,
            "scene": self.scene.resolved(self.scene.rounds or 1),
            "digest": digest or self.digest,
            "samples": self.samples,
            "complete": self.is_complete,
            "noise": self.ledger.noise,
        }

    # Counts.

    @cached_property
    def hashes(self) -> NDArray[np.uint8]:
        """Returns each tile's SHA-256, or zeros for a tile that has not been traced."""
        return self._read_small("hashes", "c.0.0.0.0")

    @cached_property
    def overview(self) -> Counts:
        if not self.is_saved:
            return np.zeros(self.layouts["overview"].shape, np.uint64)
        overview: Counts = np.empty(self.layouts["overview"].shape, self.layouts["overview"].dtype)

        def read(layer: int) -> None:
            self._read_small("overview", f"c.{layer}.0.0", into=overview[layer : layer + 1])

        list((in_order if self.picture.area > TILE**2 else map)(read, range(len(overview))))
        return overview

    @cached_property
    def plan(self) -> NDArray[np.uint32] | None:
        return self._read_small("plan", "c.0.0") if self.checks and "plan" in self.layouts else None

    def tile_of(self, piece: Window) -> Window:
        corner = Window(piece.left // TILE * TILE, piece.top // TILE * TILE, TILE, TILE)
        return corner.overlap(self.picture) or piece

    def counts(self, window: Window) -> Counts:
        counts = np.empty((self.shape[0], window.height, window.width), np.uint64)
        self._fill(counts, window)
        return counts

    def density(self, window: Window, dtype: type = np.float64) -> NDArray[Any]:
        density: NDArray[Any] = np.empty((self.shape[0], window.height, window.width), dtype)
        self._fill(density, window)
        for part in self.ledger.within(window):
            density[part.window.within(window)] /= self._weight(part) or 1
        return density

    def _fill(self, array: NDArray[Any], window: Window) -> None:
        for piece in window.pieces():
            tile, target = self.tile_of(piece), array[piece.within(window)]
            if not self.is_written(tile):
                target[:] = 0
                continue
            for layer, name in enumerate(self.chunk_names(tile)):
                chunk = self._read(name, chunks.decode)[:, : tile.height, : tile.width]
                expected = self.hashes[layer, tile.top // TILE, tile.left // TILE]
                self._verify(name, chunk, expected.tobytes().hex())
                target[layer] = chunk[piece.within(tile)][0]

    def chunk_names(self, tile: Window) -> list[str]:
        row, column = tile.top // TILE, tile.left // TILE
        return [f"counts/c.{layer}.{row}.{column}" for layer in range(self.shape[0])]

    def file_names(self) -> list[str]:
        """Lists all the files of a saved film except its record."""
        names = [f"{array}/zarr.json" for array in self.layouts] + ["hashes/c.0.0.0.0"]
        names += [f"overview/c.{layer}.0.0" for layer in range(self.shape[0])]
        names += ["plan/c.0.0"] * ("plan" in self.layouts)
        tiles = filter(self.is_written, self.picture.pieces())
        return names + [name for tile in tiles for name in self.chunk_names(tile)]

    def overview_density(self) -> NDArray[np.float32]:
        """Returns the mean density in each square of the overview, over its traced pixels."""
        side, weights = self.reduction, np.zeros(self.overview.shape[1:], np.float32)
        for region in self.ledger.regions:
            window = region.window
            rows = np.bincount(np.arange(window.top, window.bottom) // side - window.top // side)
            columns = np.bincount(
                np.arange(window.left, window.right) // side - window.left // side
            )
            target = weights[window.top // side :, window.left // side :]
            by_row = (rows * self._weight(region)).astype(np.float32)
            target[: len(rows), : len(columns)] += np.outer(by_row, columns.astype(np.float32))
        np.maximum(weights, 1, out=weights)
        density = np.empty(self.overview.shape, np.float32)

        def fill(layer: int) -> None:
            np.divide(self.overview[layer], weights, out=density[layer], dtype=np.float32)

        list((in_order if weights.size > TILE**2 else map)(fill, range(len(density))))
        return density

    @property
    def lit_layers(self) -> NDArray[np.bool_]:
        """Tells which layers have any count. It tries a few rows first, which is usually enough."""
        return np.array([layer[::16].any() or layer.any() for layer in self.overview])

    def holds_other_files(self) -> bool:
        arrays = "|".join(self.layouts)
        ours = rf"({reading.FILM_PENDING}/?)?(({arrays})/?)?(zarr\.json.*|c(\.\d+)+)?"
        names = (path.relative_to(self.path).as_posix() for path in self.path.rglob("*"))
        return not all(re.fullmatch(ours, name) for name in names)

    def verify(self, progress: Progress = silent) -> None:
        """Reads every chunk, so that a missing, damaged or misplaced one is named."""
        self._check_the_small_files()
        for _counts in in_parallel(self.counts, self.picture.pieces(), progress, "Checking"):
            pass

    def check(self, progress: Progress = silent) -> None:
        """Checks all that `verify` does, but only the checksums of the counts."""
        self._check_the_small_files()
        list(in_parallel(self.check_chunks, self.picture.pieces(), progress, "Checking"))

    def _check_the_small_files(self) -> None:
        _ = self.overview, self.plan
        for name in (f"{array}/zarr.json" for array in self.layouts if self.checks):
            if not self.journal.locate(name).is_file():
                raise self._fault(name, "is missing")

    def check_chunks(self, window: Window) -> None:
        """Checks the chunks' checksums without unpacking them.

        It is much quicker than `verify`, and misses only a chunk that is in the wrong place.
        """
        for tile in filter(self.is_written, map(self.tile_of, window.pieces())):
            for name in self.chunk_names(tile):
                self._read(name, chunks.check)

    @property
    def weight_per_round(self) -> int:
        """Returns the number to divide one round's counts by to get a density."""
        if self.recipe.sampler != "splitting":
            return self.recipe.weight_per_round
        branching = [] if self.plan is None else self.plan.ravel().tolist()
        return self.recipe.images * math.prod(filter(None, branching))

    def _weight(self, region: Region) -> float:
        return float(len(region.rounds) * self.weight_per_round)

    def is_written(self, tile: Window) -> bool:
        return bool(self.hashes[0, tile.top // TILE, tile.left // TILE].any())

    def _read_small(self, array: str, key: str, into: Counts | None = None) -> NDArray[Any]:
        if not self.checks:
            return np.zeros(self.layouts[array].chunk, self.layouts[array].dtype)
        chunk = self._read(name := f"{array}/{key}", partial(chunks.decode, into=into))
        self._verify(name, chunk, self.checks.get(name))
        return chunk

    def _read(self, name: str, reader: Callable[[bytes, tuple[int, ...], str], T]) -> T:
        _, shape, dtype = self.layouts[name.split("/")[0]]
        path = self.journal.locate(name)
        if not path.is_file():
            raise self._fault(name, "is missing")
        try:
            with path.open("rb") as file:
                return reader(file.read(chunks.most_bytes(shape, dtype)), shape, dtype)
        except ValueError as error:
            raise self._fault(name, f"is damaged: {error}") from None

    def _verify(self, name: str, chunk: NDArray[Any], expected: str | None) -> None:
        if sha256(chunk).hex() != expected:
            raise self._fault(name, "does not hold what the record says")

    def _fault(self, name: str, what: str) -> VkbrotError:
        if StoredFilm.open(self.path).checks != self.checks:
            return VkbrotError(f"A render changed {self.path} while it was being read. Try again.")
        return InputError(
            f"{self.path}: the chunk {name} {what}. Restore it from a copy, or render the film "
            "again with --force."
        )
