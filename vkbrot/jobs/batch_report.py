"""What a command leaves beside its pictures: entries in manifests, and a batch's contact sheet."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from vkbrot.develop.developer import Developer
from vkbrot.develop.sheet import (
    ContactSheet,
    caption_for,
    labels_on,
    pictures_on,
    side_for,
    thumbnail_of,
)
from vkbrot.errors import VkbrotError
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import Job
from vkbrot.jobs.manifest import SUFFIX, Entry, Manifest, entries_in, entry_for, listed_files
from vkbrot.jobs.preflight import good_jobs
from vkbrot.jobs.result import Outcome
from vkbrot.progress import log
from vkbrot.record.embedding import VIPS_LOADERS
from vkbrot.replacing import is_empty, move_aside
from vkbrot.scene.loading import Fault


class BatchReport:
    """A batch has a manifest of its own. Any run also updates those that already list its jobs.

    `scene_folders` are the folders that the command was given in place of scenes.
    """

    def __init__(self, batch: Sequence[Job | Fault], scene_folders: Sequence[Path]) -> None:
        folders = list(dict.fromkeys(job.home.parent for job in good_jobs(batch))) or [Path("out")]
        found = (path for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}")))
        paths = {real_path(path): path for path in found if entries_in(path) is not None}
        self._manifests = list(map(Manifest, paths.values()))
        self._own = self._choose(batch, folders[0], scene_folders) if len(batch) > 1 else None
        if self._own:
            self._own.folders = (
                sorted(map(self._own.relative, scene_folders)) or self._own.folders or []
            )
            self._own.expect({_key_of(self._own, each): each.origin for each in batch})
        self._thumbnails: dict[str, Image.Image] = {}  # By what `_label_of` gives.
        self.thumbnail_side = side_for(len(batch)) if self._own else 0

    def _choose(
        self, batch: Sequence[Job | Fault], folder: Path, scene_folders: Sequence[Path]
    ) -> Manifest:
        """Picks the batch's manifest. A folder keeps its own as scenes come and go."""
        name = os.path.commonprefix([x.origin.name for x in batch]).rpartition("-")[0]  # noqa: RUF071
        path = folder / f"{name or 'batch'}{SUFFIX}"
        named = [x for x in self._manifests if real_path(x.path) == real_path(path)]
        for manifest in [*named, *self._manifests] if scene_folders else ():
            if manifest.folders == sorted(map(manifest.relative, scene_folders)):
                return manifest
            if manifest.folders is None and any(_lists(manifest, job) for job in batch):
                return manifest
        if not named:
            if path.exists() and not is_empty(path):
                move_aside(path, "is not a batch's manifest")
            self._manifests.insert(0, Manifest(path))
        return named[0] if named else self._manifests[0]

    def add(self, job: Job | Fault, outcome: Outcome) -> None:
        if manifests := [x for x in self._manifests if x is self._own or _lists(x, job)]:
            scene = outcome.scene or (None if isinstance(job, Fault) else job.scene.given())
            entry = entry_for(job.origin, outcome.result, scene)
            for manifest in manifests:
                manifest.record(_key_of(manifest, job), entry)
            if outcome.thumbnail:
                self._thumbnails[_label_of(entry)] = outcome.thumbnail

    def close(self) -> None:
        for manifest in self._manifests:
            manifest.flush()

    def write_sheets(self) -> None:
        for manifest in self._manifests:
            if manifest is self._own or manifest.has_changed:
                self._write_sheet(list(manifest.entries.values()), manifest.path)
        if self._own:
            log.info("The batch is in %s and %s.", self._own.path, _sheet_of(self._own.path))

    def _write_sheet(self, entries: list[Entry], manifest: Path) -> None:
        """Writes the contact sheet. Earlier runs' pictures are copied from the old sheet."""
        path, labels = _sheet_of(manifest), list(map(_label_of, entries))
        if labels_on(path) == labels:
            return
        sheet, known = ContactSheet(len(entries)), pictures_on(path) | self._thumbnails
        is_one_file = len({entry.get("source") for entry in entries}) == 1
        for place, (entry, label) in enumerate(zip(entries, labels, strict=True)):
            caption = _caption_of(entry, with_its_file=not is_one_file)
            if entry.get("error"):
                sheet.caption(place, f"failed: {caption}", "#ff6060")
                continue
            sheet.caption(place, caption)
            if picture := known.get(label) or _thumbnail_of(entry, manifest.parent, sheet.side):
                sheet.paste(place, picture)
        sheet.save(path, labels)


def _key_of(manifest: Manifest, job: Job | Fault) -> str:
    return str(job.origin) if isinstance(job, Fault) else manifest.key_of(job)


def _lists(manifest: Manifest, job: Job | Fault) -> bool:
    return manifest.lists(_key_of(manifest, job), job.origin)


def _sheet_of(manifest: Path) -> Path:
    return manifest.with_name(manifest.name.removesuffix(SUFFIX) + ".contact.png")


def _caption_of(entry: Entry, *, with_its_file: bool) -> str:
    if not (swept := entry.get("swept")):
        return str(entry["name"])
    file = f"{Path(entry['source']).stem}: " if with_its_file and entry["source"] else ""
    return file + caption_for(swept)


def _label_of(entry: Entry) -> str:
    """Returns a text that changes with the job's picture."""
    content = next(iter(entry.get("sha256", {}).values()), None) or entry["digest"] or ""
    return f"{entry['name']} {'failed' if entry.get('error') else content[:16]}"


def _thumbnail_of(entry: Entry, folder: Path, side: int) -> Image.Image | None:
    pictures, film = listed_files(entry, folder)
    with suppress(VkbrotError):
        if film:
            return Image.fromarray(Developer(StoredFilm.open(film)).thumbnail(side))
    return next((thumbnail_of(x, side) for x in pictures if x.suffix.lower() in VIPS_LOADERS), None)
