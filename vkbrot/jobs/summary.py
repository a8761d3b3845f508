"""What a run leaves beside its pictures: entries in manifests, and a batch's contact sheet."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from vkbrot.develop.developer import Developer
from vkbrot.develop.sheet import ContactSheet, marks_on, pictures_on, side_for, thumbnail_of
from vkbrot.errors import VkbrotError
from vkbrot.files import move_aside, real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import Job
from vkbrot.jobs.manifest import SUFFIX, Entry, Manifest, entries_in, entry_for, files_of
from vkbrot.jobs.result import Result
from vkbrot.progress import log
from vkbrot.record.embedding import VIPS_LOADERS
from vkbrot.scene.loading import Fault


class Summary:
    """A batch has a manifest of its own. Any run also updates those that already list its jobs."""

    def __init__(self, batch: Sequence[Job | Fault]) -> None:
        jobs = [job for job in batch if isinstance(job, Job)]
        folders = list(dict.fromkeys(job.film.parent for job in jobs)) or [Path("out")]
        found = (path for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}")))
        paths = {real_path(path): path for path in found if entries_in(path) is not None}
        self._own: Manifest | None = None
        if len(batch) > 1:
            name = os.path.commonprefix([x.origin.name for x in batch]).rpartition("-")[0]  # noqa: RUF071
            own = folders[0] / f"{name or 'batch'}{SUFFIX}"
            if not paths.pop(real_path(own), None):
                for path in filter(Path.exists, (own, _sheet_of(own))):
                    log.warning("%s is not a batch's, and is now %s.", path, move_aside(path))
            self._own = Manifest(own)
            self._own.expect({_key_of(self._own, each): each.origin for each in batch})
        self._others = list(map(Manifest, paths.values()))
        self._thumbnails: dict[str, Image.Image] = {}  # By what `_mark_of` gives.
        self.thumbnail_side = side_for(len(batch)) if self._own else 0

    def add(
        self,
        job: Job | Fault,
        result: Result,
        scene: dict[str, Any] | None = None,
        thumbnail: Image.Image | None = None,
    ) -> None:
        """`scene` is the resolved one, where there is one."""
        listing = [x for x in self._others if x.lists(_key_of(x, job), job.origin)]
        if manifests := [*filter(None, [self._own]), *listing]:
            scene = scene or (job.scene.given() if isinstance(job, Job) else None)
            entry = entry_for(job.origin, result, scene)
            for manifest in manifests:
                manifest.record(_key_of(manifest, job), entry)
            if thumbnail:
                self._thumbnails[_mark_of(entry)] = thumbnail

    def close(self) -> None:
        for manifest in filter(None, [self._own, *self._others]):
            manifest.flush()

    def write_sheets(self) -> None:
        for manifest in filter(None, [self._own, *self._others]):
            if manifest is self._own or manifest.has_changed:
                self._write_sheet(list(manifest.entries.values()), manifest.path)
        if self._own:
            log.info("The batch is in %s and %s.", self._own.path, _sheet_of(self._own.path))

    def _write_sheet(self, entries: list[Entry], manifest: Path) -> None:
        """The pictures of earlier runs come from the earlier sheet, which is quickest."""
        path, marks = _sheet_of(manifest), list(map(_mark_of, entries))
        if marks_on(path) == marks:
            return
        sheet, known = ContactSheet(len(entries)), pictures_on(path) | self._thumbnails
        for place, (entry, mark) in enumerate(zip(entries, marks, strict=True)):
            if entry.get("error"):
                sheet.caption(place, f"failed: {entry['name']}", "#ff6060")
                continue
            sheet.caption(place, entry["name"])
            if picture := known.get(mark) or _thumbnail_of(entry, manifest.parent, sheet.side):
                sheet.paste(place, picture)
        sheet.save(path, overwrites=True, marks=marks)


def _key_of(manifest: Manifest, job: Job | Fault) -> str:
    return manifest.key_of(job) if isinstance(job, Job) else str(job.origin)


def _sheet_of(manifest: Path) -> Path:
    return manifest.with_name(manifest.name.removesuffix(SUFFIX) + ".contact.png")


def _mark_of(entry: Entry) -> str:
    """It changes with the job's picture."""
    content = next(iter(entry.get("sha256", {}).values()), None) or entry["digest"] or ""
    return f"{entry['name']} {'failed' if entry.get('error') else content[:16]}"


def _thumbnail_of(entry: Entry, folder: Path, side: int) -> Image.Image | None:
    pictures, film = files_of(entry, folder)
    with suppress(VkbrotError):
        if film:
            return Image.fromarray(Developer(StoredFilm.open(film)).thumbnail(side))
    return next((thumbnail_of(x, side) for x in pictures if x.suffix.lower() in VIPS_LOADERS), None)
