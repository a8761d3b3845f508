"""Records for files that have no room for one, such as videos, arrays, pyramids and reports.

A stamp is kept in the user's cache, under the hash of the file's name and contents. So it follows
a file to another folder, and a file that has been changed has none. A damaged stamp counts as none.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from vkbrot.drafts import write_text
from vkbrot.files import cache_folder, file_sha256


def tiles_of(path: Path) -> Path | None:
    """Returns the folder of tiles that goes with a .dzi file, or None for any other file."""
    return path.with_name(f"{path.stem}_files") if path.suffix.lower() == ".dzi" else None


def files_of(path: Path) -> list[Path]:
    """Lists the file, and then its tiles if it is a pyramid."""
    tiles = tiles_of(path)
    return [path, *(sorted(filter(Path.is_file, tiles.rglob("*"))) if tiles else ())]


def content_hash(path: Path) -> str:
    """Returns a file's SHA-256. A pyramid's hash covers its tiles too."""
    index, *tiles = files_of(path)
    if not (folder := tiles_of(path)):
        return file_sha256(index)
    named = [(tile.relative_to(folder).as_posix(), file_sha256(tile)) for tile in tiles]
    return _hash([file_sha256(index), named])


def state_of(path: Path) -> object:
    """Returns a cheap value that changes when the file does, or None if there is no file."""
    with suppress(OSError):
        return [(x.st_size, x.st_mtime_ns, x.st_ctime_ns) for x in map(Path.stat, files_of(path))]
    return None


def stamp(path: Path, record: dict[str, Any]) -> None:
    with suppress(OSError):  # Without a cache, the file is only made again.
        write_text(_place_for(path), json.dumps([record, _hash(record)]))


def stamp_of(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError, TypeError, RecursionError):
        record, checksum = json.loads(_place_for(path).read_bytes())
        return dict(record) if checksum == _hash(record) else None
    return None


def _place_for(path: Path) -> Path:
    return cache_folder() / "stamps" / _hash([path.name, content_hash(path)])


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
