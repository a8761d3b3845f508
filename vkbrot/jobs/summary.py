"""What a batch leaves beside its pictures: a manifest and a contact sheet."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from vkbrot.develop.developer import Developer
from vkbrot.develop.sheet import ContactSheet
from vkbrot.drafts import write_text
from vkbrot.files import move_aside
from vkbrot.film.store import Store
from vkbrot.jobs.job import Job
from vkbrot.jobs.result import Result
from vkbrot.progress import log


class Summary:
    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = jobs
        self._places = {id(job): index for index, job in enumerate(jobs)}
        self._scenes: dict[int, dict[str, Any]] = {}
        self._sheet = ContactSheet(len(jobs))

    def add(self, job: Job, film: Store, developer: Developer) -> None:
        self._scenes[id(job)] = film.summary()["scene"]
        thumbnail = Image.fromarray(developer.thumbnail(self._sheet.side))
        self._sheet.paste(self._places[id(job)], thumbnail)

    def add_picture(self, job: Job, path: Path) -> None:
        if path.suffix.lower() != ".exr":
            with Image.open(path) as picture:
                self._sheet.paste(self._places[id(job)], picture)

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
        self._sheet.save(sheet, overwrites=True)
        log.info("Wrote %s and %s.", manifest, sheet)

    def _caption(self, job: Job, result: Result) -> None:
        if result.error:
            self._sheet.caption(self._places[id(job)], f"failed: {result.name}", "#ff6060")
        else:
            self._sheet.caption(self._places[id(job)], result.name)


def _is_a_manifest(path: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return all("digest" in entry for entry in json.loads(path.read_bytes())["jobs"])
    return False
