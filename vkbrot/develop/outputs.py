"""Develops a film once into any number of files, and tells whether a file is up to date."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from vkbrot.develop import profiles
from vkbrot.develop.developer import Developer, TileRow
from vkbrot.develop.formats import npy
from vkbrot.develop.formats.checks import check_output
from vkbrot.develop.formats.picture import Picture
from vkbrot.develop.grid import with_grid
from vkbrot.drafts import replacing
from vkbrot.errors import InputError, VkbrotError
from vkbrot.film.store import Store
from vkbrot.parallel import broadcast
from vkbrot.progress import Progress, log, silent
from vkbrot.record import reading
from vkbrot.scene.look import Output

_MODULES = {"png": "png", "tif": "tiff", "jpg": "jpeg", "exr": "exr", "dzi": "dzi"}


def _writer_of(output: Output) -> ModuleType:
    """Imported only now, with the library that it needs."""
    return import_module(f"vkbrot.develop.formats.{_MODULES[output.format]}")


def develop(
    film: Store,
    outputs: Sequence[Output],
    *,
    preview: bool = False,
    grid: bool = False,
    notes: Mapping[str, Any] | None = None,
    may_be_incomplete: bool = False,
    progress: Progress = silent,
) -> Developer:
    """Writes the outputs with the tone of the film's scene. `notes` go into their records."""
    for output in outputs:
        if output.format in ("film", "mp4"):
            raise InputError(f"{output.path}: only `vkbrot render` writes a .{output.format}.")
        check_output(output, *(film.overview.shape[:0:-1] if preview else film.scene.pixels))
    if outputs and not film.is_complete and not may_be_incomplete:
        fraction = film.ledger.mean_rounds / (film.scene.rounds or 1)
        log.warning("%s is incomplete: it holds %.0f%% of its samples.", film.path, 100 * fraction)
    for output in outputs:
        if output.format == "npy":
            npy.write(film, output.path, progress)
    developer = Developer(film, preview=preview)
    summary = film.summary() | {"reduction": developer.reduction, "grid": grid, **(notes or {})}
    _, _, width, height = developer.picture
    pictures = [
        Picture(x, width, height, film.scene.dpi / developer.reduction, _record(summary, x))
        for x in outputs
        if x.format != "npy"
    ]

    def tile_rows() -> Iterator[TileRow]:
        are_linear = [picture.output.format == "exr" for picture in pictures]
        with closing(
            developer.tile_rows(srgb=not all(are_linear), light=any(are_linear))
        ) as developed:
            for tile_row in (
                with_grid(developed, film.recipe, developer.reduction) if grid else developed
            ):
                progress("Developing", tile_row.top, height)
                yield tile_row

    if pictures:
        broadcast(tile_rows(), [partial(_write, picture) for picture in pictures])
        progress("Developing", height, height)
    return developer


def _write(picture: Picture, tile_rows: Iterator[TileRow]) -> None:
    output = picture.output
    rows = (tile_row.light if output.format == "exr" else tile_row.srgb for tile_row in tile_rows)
    try:
        with replacing(output.path) as draft:
            _writer_of(output).write(draft, picture, rows)
    except OSError as error:
        if error.strerror:
            raise
        cause = str(error.args[0]).rstrip(".")  # A library's own words.
        raise VkbrotError(
            f"{output.path} could not be written: {cause}. Is the disk full?"
        ) from None


def as_preview(output: Output) -> Output:
    """A fault that would stop the picture itself is better found now."""
    profiles.check(output)
    stem = output.path.stem.removesuffix(".preview")
    return Output(path=output.path.with_name(f"{stem}.preview.png"), depth=8)


def record_of(output: Output) -> dict[str, Any] | None:
    """That of the file, if it is a whole picture of vkbrot's. Only some formats can tell."""
    with suppress(InputError, OSError):
        if output.format != "film" and reading.holds_a_scene(output.path):
            record = reading.read_record(output.path)
            return record if is_whole(output) else None
    return None


def is_whole(output: Output) -> bool:
    """Whether a picture with a record has its end."""
    return bool(_writer_of(output).is_whole(output.path))


def is_current(output: Output, summary: dict[str, Any], found: dict[str, Any] | None) -> bool:
    """Whether a file with the record `found` is already what developing would write."""
    return found is not None and all(
        found.get(key) == value for key, value in _record(summary, output).items()
    )


def _record(summary: dict[str, Any], output: Output) -> dict[str, Any]:
    profile = output.profile and hashlib.sha256(output.profile.read_bytes()).hexdigest()
    return summary | {"file": {"depth": output.bits, "quality": output.quality, "profile": profile}}
