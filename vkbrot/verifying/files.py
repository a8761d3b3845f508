"""Whether a film or a picture holds what its own record says."""

from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.develop import image_hash, inspection
from vkbrot.develop.inspection import Inspection, Inspector
from vkbrot.errors import InputError
from vkbrot.film.stored import StoredFilm
from vkbrot.progress import Progress
from vkbrot.record import reading
from vkbrot.scene.output import Output


class Whole(NamedTuple):
    """A file that has passed."""

    record: dict[str, Any]
    content: StoredFilm | Inspection
    unchecked: str | None = None


def is_meant_as_a_film(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".film"


def require_whole(path: Path, inspector: Inspector, progress: Progress) -> Whole:
    if is_meant_as_a_film(path):
        return _whole_film(path, progress)
    if (found := readable_picture(path, inspector)).fault:
        raise InputError(f"{path}: its pixels are not those that were written. Develop it again.")
    _ = found.scene  # Reading the scene validates it.
    if image_hash.KEY in found.record:
        return Whole(found.record, found)
    try:
        image_hash.hash_of(path, Output(path=path).format, image_hash.BLANK)
    except (OSError, ValueError):
        raise InputError(f"{path} cannot be decoded. Develop it again.") from None
    unchecked = "its pixels: pictures from vkbrot 0.1 record no hash of them"
    return Whole(found.record, found, unchecked)


def readable_picture(path: Path, inspector: Inspector) -> Inspection:
    """Refuses all but a picture of vkbrot's. The only fault left in it is that it was altered."""
    if not reading.holds_a_scene(path):
        raise InputError(f"{path} is not a film, or a .png, .tif, .jpg, .pdf or .exr picture.")
    if (found := inspector.inspect(path)).fault not in (None, inspection.ALTERED):
        reading.read_record(path)  # This gives a better error, if the record is at fault.
        raise InputError(f"{path} {found.fault}. Render or develop it again.")
    return found


def _whole_film(path: Path, progress: Progress) -> Whole:
    (film := StoredFilm.open(path)).verify(progress)
    record = reading.read_record(path)
    for key, value in ("digest", film.digest), ("weight_per_round", film.weight_per_round):
        if record.get(key) != value:
            raise InputError(f"{path}: its record is damaged: its {key} does not match its counts.")
    return Whole(record, film)
