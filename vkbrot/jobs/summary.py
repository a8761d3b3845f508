"""What a batch leaves beside its pictures: a manifest and a contact sheet."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from vkbrot.develop.developer import Developer
from vkbrot.drafts import replacing, write_text
from vkbrot.files import move_aside
from vkbrot.film.store import Store
from vkbrot.jobs.job import Job
from vkbrot.jobs.result import Result
from vkbrot.progress import log

_SHEET_SIDE = 4096
_LARGEST_THUMBNAIL = 256
_CAPTION = 20


class Summary:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._places = {id(job): index for index, job in enumerate(jobs)}
        self._scenes: dict[int, dict[str, Any]] = {}
        self._columns = math.isqrt(len(jobs) - 1) + 1
        self._side = min(_LARGEST_THUMBNAIL, _SHEET_SIDE // self._columns)
        rows = -(-len(jobs) // self._columns)
        size = self._columns * self._side, rows * (self._side + _CAPTION)
        self._sheet = Image.new("RGB", size, "#181818")

    def add(self, job: Job, film: Store, developer: Developer) -> None:
        self._scenes[id(job)] = film.summary()["scene"]
        self._paste(job, Image.fromarray(developer.thumbnail(self._side - 4)))

    def add_picture(self, job: Job, path: Path) -> None:
        if path.suffix.lower() != ".exr":
            with Image.open(path) as picture:
                picture.thumbnail((self._side - 4,) * 2)
                self._paste(job, picture.convert("RGB"))

    def write(self, results: Sequence[Result]) -> None:
        names = [job.scene.name for job in self._jobs]
        name = os.path.commonprefix(names).rpartition("-")[0] or "batch"  # noqa: RUF071
        folder = self._jobs[0].film.parent
        manifest, sheet = folder / f"{name}.manifest.json", folder / f"{name}.contact.png"
        for path in () if _is_a_manifest(manifest) else filter(Path.exists, (manifest, sheet)):
            log.warning("%s is not a batch's, and is now %s.", path, move_aside(path))
        entries = []
        for job, result in zip(self._jobs, results, strict=True):
            entries.append(
                result.as_json() | {"scene": self._scenes.get(id(job), job.scene.given())}
            )
            self._caption(job, result)
        write_text(manifest, json.dumps({"jobs": entries}, indent=1))
        with replacing(sheet) as draft:
            self._sheet.save(draft, "PNG", compress_level=1)
        log.info("Wrote %s and %s.", manifest, sheet)

    def _corner(self, job: Job) -> tuple[int, int]:
        row, column = divmod(self._places[id(job)], self._columns)
        return column * self._side, row * (self._side + _CAPTION)

    def _paste(self, job: Job, picture: Image.Image) -> None:
        left, top = self._corner(job)
        margins = (self._side - picture.width) // 2, (self._side - picture.height) // 2
        self._sheet.paste(picture, (left + margins[0], top + margins[1]))

    def _caption(self, job: Job, result: Result) -> None:
        left, top = self._corner(job)
        text = ("failed: " if result.error else "") + result.name
        color = "#ff6060" if result.error else "#d0d0d0"
        place, font = (left + 4, top + self._side + 2), ImageFont.load_default(12)
        ImageDraw.Draw(self._sheet).text(place, text[-self._side // 7 :], color, font)


def _is_a_manifest(path: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return all("digest" in entry for entry in json.loads(path.read_bytes())["jobs"])
    return False
