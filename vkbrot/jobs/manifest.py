"""A batch's lasting record. docs/batches.md describes its entries."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from threading import RLock, Timer
from typing import Any

from vkbrot.drafts import write_text
from vkbrot.files import file_sha256, holding, real_path
from vkbrot.jobs.job import Job
from vkbrot.jobs.result import Result
from vkbrot.scene.origin import Origin
from vkbrot.stamps import content_hash, state_of, tiles_of
from vkbrot.version import __version__

Entry = dict[str, Any]

SUFFIX = ".manifest.json"
_OF_THE_TRACING = (
    "samples",
    "noise",
    "traced",
    "seconds",
    "device",
    "driver",
    "tuning",
    "wall_seconds",
    "host",
)
_OF_THE_RUN = "time", "version"
# A manifest of thousands of jobs is slow to write, so several quick ones may then share a write.
_FREE_SECONDS, _FRACTION_ON_WRITING = 2.0, 0.1


def entries_in(path: Path) -> list[Entry] | None:
    """Reads a manifest's entries, or returns None if the file is not a manifest."""
    entries: list[Entry] | None = _content_of(path).get("jobs")
    return entries


def _content_of(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        content = dict(json.loads(path.read_bytes()))
        if all(isinstance(x["name"], str) and "digest" in x for x in content["jobs"]):
            return content | {"jobs": list(content["jobs"])}
    return {}


def entry_for(origin: Origin, result: Result, scene: dict[str, Any] | None) -> Entry:
    """Makes a job's entry. Its paths are as the run had them, until a manifest takes it."""
    return (
        result.as_json()
        | {
            "time": datetime.now().astimezone().isoformat(timespec="seconds"),
            "version": __version__,
            "source": origin.source,
            "sha256": {path: file_sha256(path) for path in result.outputs},
            "tiles_sha256": {path: content_hash(path) for path in result.outputs if tiles_of(path)},
            "scene": scene,
        }
        | ({"swept": dict(origin.swept)} if origin.swept else {})
    )


def listed_files(entry: Entry, folder: Path) -> tuple[dict[Path, str | None], Path | None]:
    """Returns an entry's outputs with their hashes, and its film. The manifest is in `folder`."""
    if "key" not in entry:  # The first release has only the paths as its run had them.
        film = entry.get("film")
        return dict.fromkeys(map(Path, entry["outputs"])), film and Path(film)
    film = entry["film"] and home_of(entry, folder)
    return {folder / name: sha256 for name, sha256 in entry["sha256"].items()}, film


def home_of(entry: Entry, folder: Path) -> Path:
    """Returns the path of an entry's film, or of its frames. The manifest is in `folder`."""
    if "key" not in entry:
        return Path(entry.get("film") or "")
    return folder / str(entry["key"]).removeprefix(f"{entry['name']} at ")


class Manifest:
    """A manifest file. It keeps the entries of earlier runs, and of any running alongside."""

    def __init__(self, path: Path) -> None:
        self.path, self._folder = path, real_path(path.parent)
        self._lock = RLock()
        self._lines: dict[str, str] = {}  # Each entry as JSON, by its key.
        self._loose: dict[str, Entry] = {}  # Failures, and those that have no film to go by.
        self._writers: dict[str, str] = {}  # The key of the entry that lists each output.
        self._forgotten: set[str] = set()
        self._unwritten: dict[str, Entry] = {}
        self._order: dict[str, int] = {}
        self._state: object = None
        self._started, self._seconds_writing = time.monotonic(), 0.0
        self._timer: Timer | None = None
        self.has_changed = False
        # The folders of scenes that it is the batch of. Manifests of 0.1 do not say.
        self.folders: list[str] | None = None
        self._read()

    def key_of(self, job: Job) -> str:
        return f"{job.scene.name} at {self.relative(job.home)}"

    def lists(self, key: str, origin: Origin) -> bool:
        """Tells whether the manifest has this job, or a fault of its scene."""
        new = {"name": origin.name, "source": origin.source}
        with self._lock:
            faults = (x for x in self._loose.values() if "key" in x)
            return key in self._lines or any(_is_outdated_by(x, new) for x in faults)

    def expect(self, origins: dict[str, Origin]) -> None:
        """Takes a batch's jobs by key. New entries will stand in this order, whenever they end.

        A failure is forgotten once its file has gone from their folders, or has no such job.
        """
        self._order = {key: n for n, key in enumerate(dict.fromkeys([*self._lines, *origins]))}
        sources = {real_path(Path(x.source)) for x in origins.values() if x.source}
        folders = {source.parent for source in sources}
        for key, entry in list(self._loose.items()):
            if entry.get("error") and entry.get("source") and key not in origins:
                source = real_path(Path(entry["source"]))
                if source in sources or (source.parent in folders and not source.exists()):
                    self._forget(key)

    @property
    def entries(self) -> dict[str, Entry]:
        return {key: json.loads(line) for key, line in self._in_order()}

    def record(self, key: str, entry: Entry) -> None:
        entry = entry | {"key": key}
        for name in "sha256", "tiles_sha256":
            entry[name] = {self.relative(path): value for path, value in entry[name].items()}
        if not entry["tiles_sha256"]:
            del entry["tiles_sha256"]
        with self._lock:
            if self._take(key, entry):
                allowed = _FREE_SECONDS + _FRACTION_ON_WRITING * (time.monotonic() - self._started)
                if self._seconds_writing < allowed:
                    self.flush()
                elif not self._timer:
                    self._timer = Timer(_FREE_SECONDS, self.flush)
                    self._timer.start()

    def flush(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer, started = None, time.monotonic()
            if self._unwritten or self._forgotten:
                with _waiting_for(self._folder / f".{self.path.name}.lock"):
                    self._read()
                    lines = ",\n".join(line for _, line in self._in_order())
                    folders = f'"folders": {json.dumps(self.folders)}'
                    write_text(self.path, f'{{{folders}, "jobs": [\n{lines}\n]}}\n')
                    self._state, self._unwritten, self._forgotten = state_of(self.path), {}, set()
            self._seconds_writing += time.monotonic() - started

    def _take(self, key: str, entry: Entry) -> bool:
        """Adds an entry, and tells whether it is new. A job found done keeps its old entry."""
        old = json.loads(self._lines.get(key, "{}"))
        if old and not (entry["traced"] or entry["error"]):
            if old["digest"] == entry["digest"] and not old.get("error"):
                # What an older entry does not say of its tracing, this run cannot know.
                entry = {k: x for k, x in entry.items() if k in old or k not in _OF_THE_TRACING}
                entry |= {name: old[name] for name in _OF_THE_TRACING if name in old}
            if entry | {name: old.get(name) for name in _OF_THE_RUN} == old:
                return False
        outdated = {other for other, loose in self._loose.items() if _is_outdated_by(loose, entry)}
        overwritten = {self._writers.get(path, key) for path in entry["sha256"]}
        for other in {*outdated, *overwritten} - {key}:
            self._forget(other)
        self._unindex(key)
        self._forgotten.discard(key)
        self._lines[key], self._unwritten[key] = json.dumps(entry), entry
        self._writers |= dict.fromkeys(entry["sha256"], key)
        self.has_changed = True
        return True

    def _forget(self, key: str) -> None:
        self._unindex(key)
        self._lines.pop(key, None)
        self._unwritten.pop(key, None)
        self._forgotten.add(key)
        self.has_changed = True

    def _unindex(self, key: str) -> None:
        for path in json.loads(self._lines.get(key, "{}")).get("sha256", ()):
            self._writers.pop(path, None)
        self._loose.pop(key, None)

    def _read(self) -> None:
        if self.path.exists() and (state := state_of(self.path)) != self._state:
            content = _content_of(self.path)
            self.folders = content.get("folders") if self.folders is None else self.folders
            found = {x.get("key") or x["name"]: x for x in content.get("jobs", ())}
            found = {key: x for key, x in found.items() if key not in self._forgotten}
            self._state, self._lines = state, {key: json.dumps(x) for key, x in found.items()}
            self._loose = {key: x for key, x in found.items() if x.get("error") or "key" not in x}
            self._writers = {path: key for key, x in found.items() for path in x.get("sha256", ())}
            for key, entry in list(self._unwritten.items()):
                self._take(key, entry)

    def _in_order(self) -> list[tuple[str, str]]:
        return sorted(self._lines.items(), key=lambda x: self._order.get(x[0], len(self._order)))

    def relative(self, path: Path) -> str:
        """Makes a path relative to the manifest, so that the folder can be moved."""
        real = real_path(path.parent) / path.name
        is_on_its_drive = real.drive == self._folder.drive
        return Path(os.path.relpath(real, self._folder) if is_on_its_drive else real).as_posix()


def _is_outdated_by(old: Entry, new: Entry) -> bool:
    """Tells whether a new entry replaces an old one that has no matching key.

    An entry of version 0.1 has only its name to go by, and a bad scene's has its source too.
    """
    if "key" not in old:
        return bool(old["name"] == new["name"])
    if old.get("scene"):  # A job that failed as it ran has its key to go by.
        return False
    is_its_sweep = f"{new['name']}-".startswith(f"{old['name']}-")
    sources = (x["source"] and real_path(Path(x["source"])) for x in (old, new))
    return is_its_sweep and next(sources) == next(sources)


@contextmanager
def _waiting_for(lock_file: Path) -> Iterator[None]:
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with holding(lock_file) as is_mine:
            if is_mine:
                yield
                return
        time.sleep(0.01)
