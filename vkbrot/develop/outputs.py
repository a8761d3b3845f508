"""Develops a film once, block by block on all cores, into any number of files."""

import hashlib
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop import formats
from vkbrot.develop.darkroom import Darkroom
from vkbrot.develop.grid import with_grid
from vkbrot.errors import InputError
from vkbrot.files import replacing
from vkbrot.film.store import Store
from vkbrot.progress import Progress, in_parallel, log, silent
from vkbrot.scene import stored
from vkbrot.scene.look import Output
from vkbrot.scene.window import Window


def develop(
    film: Store,
    outputs: Sequence[Output],
    *,
    preview: bool = False,
    grid: bool = False,
    progress: Progress = silent,
) -> None:
    """Writes the outputs with the colours and tone of the film's scene."""
    for output in outputs:
        if output.format in ("film", "mp4"):
            raise InputError(f"{output.path}: only `vkbrot render` writes a .{output.format}.")
        formats.check(output, *(film.overview.shape[:0:-1] if preview else film.scene.pixels))
    if outputs and not film.is_complete:
        share = film.ledger.mean_rounds / (film.scene.rounds or 1)
        log.warning("%s is incomplete: it holds %.0f%% of its samples.", film.path, 100 * share)
    for output in outputs:
        if output.format == "npy":
            _write_densities(film, output.path, progress)
    if pictures := [output for output in outputs if output.format != "npy"]:
        _write_pictures(film, Darkroom(film, preview=preview), pictures, grid, progress)


def as_preview(output: Output) -> Output:
    stem = output.path.stem.removesuffix(".preview")
    return Output(path=output.path.with_name(f"{stem}.preview.png"), depth=8)


def is_current(output: Output, summary: dict[str, Any]) -> bool:
    """Whether the file is already what developing would write. Only some formats can tell."""
    with suppress(InputError, OSError):
        if output.format != "film" and stored.holds_a_scene(output.path):
            found = stored.read_record(output.path)
            return all(found.get(key) == value for key, value in _record(summary, output).items())
    return False


def _record(summary: dict[str, Any], output: Output) -> dict[str, Any]:
    profile = output.profile and hashlib.sha256(output.profile.read_bytes()).hexdigest()
    return summary | {"file": {"depth": output.bits, "quality": output.quality, "profile": profile}}


def _write_pictures(
    film: Store, darkroom: Darkroom, outputs: list[Output], grid: bool, progress: Progress
) -> None:
    picture, kinds = darkroom.picture, sorted({output.format == "exr" for output in outputs})

    def expose(block: Window) -> list[NDArray[Any]]:
        light = darkroom.light(block)
        return [
            np.dstack(list(light)) if linear else darkroom.grade.picture(light) for linear in kinds
        ]

    # Beside the output, because the system's temporary folder is often small, or is memory.
    (folder := outputs[0].path.parent).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as scratch:
        paths = {linear: Path(scratch, f"{linear}.raw") for linear in kinds}
        with ExitStack() as open_files:
            files = [open_files.enter_context(path.open("wb", 0)) for path in paths.values()]
            for block, arrays in in_parallel(expose, picture.pieces(), progress, "Developing"):
                for file, pixels in zip(files, arrays, strict=True):
                    _write_block(file, 0, picture, block, pixels)
        if grid:
            pixels = np.fromfile(paths[False], np.uint16).reshape(picture.height, picture.width, 3)
            with_grid(pixels, film.recipe, darkroom.reduction).tofile(paths[False])
        summary = film.summary() | {"reduction": darkroom.reduction, "grid": grid}
        for output in outputs:
            path, dpi = paths[output.format == "exr"], film.scene.dpi / darkroom.reduction
            raw = formats.Raw(path, picture.width, picture.height, dpi, _record(summary, output))
            write = formats.write_exr if output.format == "exr" else formats.write_picture
            write(raw, output, progress)


def _write_densities(film: Store, path: Path, progress: Progress) -> None:
    with replacing(path) as draft, draft.open("wb", 0) as file:
        header = {"descr": np.dtype(np.float64).str, "fortran_order": False, "shape": film.shape}
        np.lib.format.write_array_header_1_0(file, header)
        start, blocks = file.tell(), film.picture.pieces()
        for block, density in in_parallel(film.density, blocks, progress, f"Writing {path.name}"):
            for layer, plane in enumerate(density):
                _write_block(
                    file, start + 8 * layer * film.picture.area, film.picture, block, plane
                )


def _write_block(
    file: IO[bytes], start: int, picture: Window, block: Window, pixels: NDArray[Any]
) -> None:
    pixel_bytes = pixels.nbytes // block.area
    for row, values in enumerate(pixels, block.top):
        file.seek(start + (row * picture.width + block.left) * pixel_bytes)
        data = values.data.cast("B")
        while data:
            data = data[file.write(data) :]
