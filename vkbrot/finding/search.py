"""`vkbrot find` from start to end."""

import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from vkbrot.develop.developer import Developer
from vkbrot.develop.sheet import ContactSheet
from vkbrot.drafts import write_text
from vkbrot.errors import DeviceError, InputError
from vkbrot.files import require_writable
from vkbrot.film.stored import StoredFilm
from vkbrot.finding.copies import copies_in
from vkbrot.finding.scenes import Found
from vkbrot.gpu.adapter import choose
from vkbrot.jobs.job import Still
from vkbrot.jobs.runner import Runner
from vkbrot.progress import Progress, log
from vkbrot.scene.model import Scene
from vkbrot.schedule.local import LocalExecutor
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.settings import Settings
from vkbrot.stopping import orderly_stop

MOST_COPIES = 100
_SMALLEST_PICTURE = 256
_PERIODS_IN_A_THUMBNAIL = 120  # Longer orbits take long to settle down.


def find_copies(
    scene: Scene, count: int, folder: Path | None, progress: Progress
) -> list[dict[str, Any]]:
    _require_searchable(scene, count)
    if folder:
        require_writable(folder / "copies.contact.png")
    recipe = scene.to_recipe()
    candidates = (Found.of(copy, scene) for copy in copies_in(recipe))
    # Searching a scene that `find` wrote is meant to go deeper, so that scene's own copy is left
    # out.
    candidates = (x for x in candidates if (x.center, x.span) != (recipe.center, recipe.span))
    found = list(islice((x for x in candidates if x.largest_size >= _SMALLEST_PICTURE), count))
    if not found:
        log.warning("No small copy was found in this view. Move it to the set's edge, or widen it.")
    precision = _precision_here() if folder else {}
    paths = [folder and _write_scene(x, x.tree(scene) | precision, folder) for x in found]
    if folder and found:
        try:
            _write_sheet(found, scene, folder / "copies.contact.png", progress)
        except DeviceError as error:
            log.warning("There is no contact sheet. %s", error)
    return [x._asdict() | {"scene": path} for x, path in zip(found, paths, strict=True)]


def _require_searchable(scene: Scene, count: int) -> None:
    formula, classic = scene.to_recipe().formula, Scene.read({}, "").to_recipe().formula
    if (formula.step, formula.start) != (classic.step, classic.start):
        raise InputError(
            f"{scene.name}: `find` knows only the copies of z^2 + c, from a start of 0. For "
            "the best parts of any other, use `vkbrot explore SCENE --details`."
        )
    if any(scene.to_recipe().projection):
        raise InputError(f"{scene.name}: `find` needs a view with no projection.")
    if not 1 <= count <= MOST_COPIES:
        raise InputError(f"--count: {count} is out of range. Write 1 to {MOST_COPIES}.")


def _precision_here() -> dict[str, str]:
    """Asks for extended precision on a device without float64, which the copy would else need."""
    with suppress(DeviceError):
        if not choose()[0].has_float64:
            return {"precision": "extended"}
    return {}


def _write_scene(found: Found, tree: dict[str, Any], folder: Path) -> Path:
    """Writes a copy's scene. A file that is already there may have been edited, so it stays."""
    text = (
        f"# A copy of period {found.period}, for up to {found.largest_size} pixels.\n"
        + yaml.safe_dump(tree, sort_keys=False, default_flow_style=None)
    )
    if not (path := folder / f"{found.name}.yaml").exists():
        write_text(path, text)
    elif path.read_bytes() != text.encode():
        log.warning("%s is there already, with other values, and is left as it is.", path)
    return path


def _write_sheet(found: list[Found], around: Scene, path: Path, progress: Progress) -> None:
    adapter, sheet = choose()[0], ContactSheet(len(found))
    changes = {
        "size": sheet.side // (2 if adapter.is_cpu else 1),
        "time": 1.5 if adapter.is_cpu else 0.2,
        "bleed": 0,
        "tone.denoise": 0.6,
    } | _precision_here()
    with (
        tempfile.TemporaryDirectory(prefix="vkbrot-") as scratch,
        orderly_stop() as stop,
        Scheduler(Settings.read({"tune": False}), stop, LocalExecutor.start) as scheduler,
    ):
        scenes = [Scene.read(x.tree(around, _PERIODS_IN_A_THUMBNAIL), x.name) for x in found]
        jobs = [Still(x.changed(changes), Path(scratch, f"{n}.film")) for n, x in enumerate(scenes)]
        for place, _ in enumerate(Runner(jobs, scheduler).make(jobs)):
            progress("Contact sheet", place + 1, len(found))
            film, each = StoredFilm.open(jobs[place].film), found[place]
            sheet.paste(place, Image.fromarray(Developer(film).thumbnail(sheet.side)))
            sheet.caption(place, f"{each.name}, span {each.span:.2g}")
    sheet.save(path)
    log.info("Wrote %s.", path)
