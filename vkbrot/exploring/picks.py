"""Writes the picks into a folder: a scene and a picture for each, and their contact sheet."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from vkbrot.develop.sheet import ContactSheet
from vkbrot.drafts import write_text
from vkbrot.exploring.idea import Tree, Tried
from vkbrot.exploring.tidy import scene_text
from vkbrot.files import exclusive
from vkbrot.jobs.job import FilmUse, Still
from vkbrot.jobs.runner import Runner
from vkbrot.progress import Progress, log
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.schedule.scheduler import Scheduler

_LARGEST_TILE = 512


def write_scenes(picks: Sequence[Tried], folder: Path) -> list[Path]:
    """Writes the scenes, numbered after all in the folder. One already there keeps its number."""
    with exclusive(folder / "explore"):
        numbers = (re.match(r"\d{1,9}(?=[-.])", path.name) for path in folder.iterdir())
        last = max((int(number[0]) for number in numbers if number), default=0)
        there = {x.read_bytes(): x for x in sorted(folder.glob("[0-9]*.yaml")) if x.is_file()}
        paths = []
        for text in (scene_text(pick.idea.tree) for pick in picks):
            if not (path := there.get(text.encode())):
                last += 1
                write_text(path := folder / f"{last:02}.yaml", text)
            paths.append(path)
    return paths


def write_pictures(
    paths: Sequence[Path], side: int, samples: str, scheduler: Scheduler, progress: Progress
) -> list[Path]:
    """Renders a picture beside each scene, with `side` pixels on its longer side."""
    with tempfile.TemporaryDirectory(prefix="vkbrot-") as scratch:
        jobs = []
        for path in paths:
            scene = Scene.load(path)
            size = [max(1, round(x * side / max(scene.trim))) for x in scene.trim]
            scene = scene.changed({"size": size, "bleed": 0, "samples": samples})
            output = Output(path=path.with_suffix(".png"), depth=8)
            jobs.append(
                Still(scene, Path(scratch, f"{path.stem}.film"), (output,), FilmUse.DROPPED)
            )
        for done, _ in enumerate(Runner(jobs, scheduler).make(jobs), 1):
            progress("Pictures", done, len(jobs))
    return [job.outputs[0].path for job in jobs]


def write_sheet(picks: Sequence[Tried], pictures: Sequence[Path], side: int) -> None:
    sheet = ContactSheet(len(picks), min(side, _LARGEST_TILE))
    captions = _captions_of([pick.idea.tree for pick in picks])
    for place, (caption, path) in enumerate(zip(captions, pictures, strict=True)):
        with Image.open(path) as picture:
            sheet.paste(place, picture)
        sheet.caption(place, f"{path.stem}   {caption}")
    stems = sorted((x.stem for x in pictures), key=lambda stem: (len(stem), stem))
    sheet.save(path := pictures[0].with_name(f"sheet-{stems[0]}-{stems[-1]}.contact.png"))
    log.info("The sheet is %s.", path)


def _captions_of(trees: Sequence[Tree]) -> list[str]:
    """Captions the picks with their formulas, or with their views if all share one formula."""
    if len(set(formulas := list(map(_formula_of, trees)))) > 1:
        return formulas
    return ["span {span} at {center}".format_map(tree["view"]) for tree in trees]


def _formula_of(tree: Tree) -> str:
    values: dict[str, Any] = tree.get("parameters", {}) | tree["view"].get("projection", {})
    return ",  ".join([tree.get("formula", "z^2 + c"), *(f"{k} = {x}" for k, x in values.items())])
