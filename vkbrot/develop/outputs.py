"""Develops a film once into any number of files, each with its record."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from PIL import Image

from vkbrot import stamps
from vkbrot.develop import image_hash, profiles
from vkbrot.develop.developer import Developer, TileRow
from vkbrot.develop.engine import HOST, Engine
from vkbrot.develop.finishing import depth_for, finished
from vkbrot.develop.formats import npy
from vkbrot.develop.formats.checks import check_output
from vkbrot.develop.formats.picture import Picture
from vkbrot.develop.grid import with_grid
from vkbrot.develop.negative import Negative
from vkbrot.develop.poster.layout import layout_of
from vkbrot.develop.poster.page import Page
from vkbrot.errors import InputError, VkbrotError
from vkbrot.files import file_sha256
from vkbrot.film.stored import StoredFilm
from vkbrot.parallel import broadcast
from vkbrot.progress import Progress, log, silent
from vkbrot.record import reading
from vkbrot.replacing import Replacer
from vkbrot.scene.caption import text_of
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.scene.window import Window

_MODULES = {"png": "png", "tif": "tiff", "jpg": "jpeg", "exr": "exr", "dzi": "dzi", "pdf": "pdf"}


def _writer_of(output: Output) -> ModuleType:
    """Imports a format's writer on first use, so its library loads only when needed."""
    return import_module(f"vkbrot.develop.formats.{_MODULES[output.format]}")


def develop(
    film: StoredFilm,
    outputs: Sequence[Output],
    replacer: Replacer,
    engine: Engine = HOST,
    *,
    preview: bool = False,
    grid: bool = False,
    notes: Mapping[str, Any] | None = None,
    may_be_incomplete: bool = False,
    negative: Negative | None = None,
    progress: Progress = silent,
) -> Developer:
    """Writes the outputs with the tone of the film's scene. `notes` go into their records."""
    require_developable(film, outputs, preview=preview)
    if outputs and not film.is_complete and not may_be_incomplete:
        fraction = film.ledger.mean_rounds / (film.scene.rounds or 1)
        log.warning("%s is incomplete: it holds %.0f%% of its samples.", film.path, 100 * fraction)
    developer = Developer(film, engine, preview=preview, negative=negative)
    facts = {
        "reduction": developer.reduction,
        "grid": grid,
        "preview": preview,
        "seconds": round(film.seconds, 3),
    }
    summary = film.summary(image_hash.BLANK) | facts | dict(notes or {})
    if film.scene.has_auto_gamma and any(output.format != "npy" for output in outputs):
        shown = film.scene.with_gamma(developer.levels.gamma)
        summary["scene"] = shown.resolved(shown.rounds or 1)
    by_region: dict[Window, list[Picture]] = {}
    for output in outputs:
        if output.format == "npy":
            with replacer.writing(output.path) as draft:
                npy.write(draft, output, film, progress)
                _ = film.digest  # No file takes its place before a held film is safe.
        else:
            picture = _picture_for(output, film, developer, summary)
            by_region.setdefault(picture.region, []).append(picture)

    def tile_rows(region: Window, depths: set[int]) -> Iterator[TileRow]:
        with closing(developer.tile_rows(region, depths)) as developed:
            for tile_row in (
                with_grid(developed, film.recipe, developer.reduction) if grid else developed
            ):
                progress("Developing", tile_row.top - region.top, region.height)
                yield tile_row

    for region, pictures in by_region.items():
        depths = [16 if grid else depth_for(picture) for picture in pictures]
        writers = [partial(_write, film, replacer, *x) for x in zip(pictures, depths, strict=True)]
        broadcast(tile_rows(region, set(depths)), writers)
        progress("Developing", region.height, region.height)
    for output in outputs:
        if not reading.holds_a_scene(output.path):
            stamps.stamp(output.path, _record(summary | {"digest": film.digest}, output))
    return developer


def image_of(film: StoredFilm, output: Output, engine: Engine = HOST) -> Image.Image:
    """Returns the pixels that an 8-bit output would get, and writes nothing."""
    developer = Developer(film, engine)
    picture = _picture_for(output, film, developer, {})
    with closing(developer.tile_rows(picture.region, [depth := depth_for(picture)])) as developed:
        rows = finished((tile_row.pixels[depth] for tile_row in developed), picture)
        return Image.fromarray(np.vstack(list(map(picture.as_written, picture.strips(rows)))))


def require_developable(film: StoredFilm, outputs: Sequence[Output], *, preview: bool) -> None:
    for output in outputs:
        if output.format == "film" or output.is_video:
            raise InputError(f"{output.path}: only `vkbrot render` writes a .{output.format}.")
        check_output(output, film.scene, film.reduction if preview else 1)


def _picture_for(
    output: Output, film: StoredFilm, developer: Developer, summary: dict[str, Any]
) -> Picture:
    scene, whole = film.scene, developer.picture
    region, (width, height) = output.region_of(whole), output.pixels_of(whole, scene.dpi)
    dpi = output.dpi_of(whole, scene.dpi, developer.reduction)
    record = _record(summary, output) | {"levels": developer.levels.as_json()}
    if output.format == "dzi":  # It has no place where a blank could be filled in.
        record["digest"] = film.digest
    else:
        record[image_hash.KEY] = image_hash.BLANK
    trim, is_linear = (
        output.trim_of(whole, film.recipe.bleed // developer.reduction),
        output.format == "exr",
    )
    ground = developer.ground(linear=is_linear) if scene.tone.is_transparent else None
    layout = layout_of(output, scene, developer.reduction)
    page = layout and Page(layout, (width, height), developer.paper(linear=is_linear))
    return Picture(output, width, height, dpi, record, region, trim, ground, page)


def _write(
    film: StoredFilm, replacer: Replacer, picture: Picture, depth: int, tile_rows: Iterator[TileRow]
) -> None:
    output, rows = picture.output, (tile_row.pixels[depth] for tile_row in tile_rows)
    try:
        with replacer.writing(output.path) as draft:
            _writer_of(output).write(draft, picture, finished(rows, picture))
            if image_hash.KEY in picture.record:
                image_hash.fill_in(draft, output.format, picture.hashes, film.digest)
    except OSError as error:
        if error.strerror:
            raise
        cause = str(error.args[0]).rstrip(".")  # A library's own words.
        raise VkbrotError(
            f"{output.path} could not be written: {cause}. Is the disk full?"
        ) from None


def as_preview(output: Output, scene: Scene) -> Output:
    """Returns an output's preview. It raises now for a profile that would stop the picture."""
    profiles.check(output)
    if output.crop:
        log.warning("A preview ignores the crop. To see the crop, write a file with -o.")
    stem = output.path.stem.removesuffix(".preview")
    proof = output.model_dump(include={"profile", "intent", "proof"}) if output.proof else {}
    preview = Output(path=output.path.with_name(f"{stem}.preview.png"), depth=8, **proof)
    if layout := layout_of(output, scene):  # In proportion, since a preview is smaller.
        return preview.as_the_poster(output, layout.margin)
    return preview


def is_whole(output: Output) -> bool:
    """Tells whether a picture with a record was written to its end."""
    return bool(_writer_of(output).is_whole(output.path))


def _record(summary: dict[str, Any], output: Output) -> dict[str, Any]:
    return summary | {"file": file_keys_of(output)}


def file_keys_of(output: Output) -> dict[str, Any]:
    """Returns what a picture records of the output that asked for it."""
    # Keys that the first release lacked are left out at their defaults, so its files stay current.
    keys = output.model_dump(mode="json", exclude_defaults=True, exclude={"path"})
    keys |= {"depth": output.bits, "quality": output.quality, "profile": None}
    keys |= {key: file_sha256(path) for key, path in output.inputs.items()}
    if output.lines:
        keys["caption"] = {"typed": output.caption, "lines": list(map(text_of, output.lines))}
    return keys
