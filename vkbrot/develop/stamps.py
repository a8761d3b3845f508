"""What an output with no room for a record was made from: a video, an array or a pyramid.

Stamps are kept in the cache. Without its stamp, a file is only made again.
"""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from vkbrot.drafts import write_text
from vkbrot.files import cache_folder, real_path


def stamp(path: Path, made_from: object) -> None:
    with suppress(OSError):
        write_text(_place_for(path), _mark(path, made_from))


def is_stamped(path: Path, made_from: object) -> bool:
    with suppress(OSError):
        return _place_for(path).read_bytes() == _mark(path, made_from).encode()
    return False


def state_of(path: Path) -> tuple[int, int]:
    """It changes when the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _place_for(path: Path) -> Path:
    return cache_folder() / "stamps" / _hash(str(real_path(path)))


def _mark(path: Path, made_from: object) -> str:
    is_a_pyramid = path.suffix.lower() == ".dzi"
    tiles = sorted(path.with_name(f"{path.stem}_files").glob("*/*")) if is_a_pyramid else []
    return _hash([made_from, [state_of(each) for each in (path, *tiles)]])


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
