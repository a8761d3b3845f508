"""Whether a film or a picture holds what its own record says."""

from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.develop import image_hash, outputs
from vkbrot.errors import InputError
from vkbrot.film.stored import StoredFilm
from vkbrot.progress import Progress
from vkbrot.record import reading
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output


class Whole(NamedTuple):
    """A file that has passed."""

    record: dict[str, Any]
    scene: Scene
    film: StoredFilm | None = None
    unchecked: str | None = None


def require_whole(path: Path, progress: Progress) -> Whole:
    if path.is_dir() or path.suffix.lower() == ".film":
        return _whole_film(path, progress)
    if not reading.holds_a_scene(path):
        raise InputError(f"{path} is not a film, or a .png, .tif, .jpg, .pdf or .exr picture.")
    record, output = reading.read_record(path), Output(path=path)
    if not outputs.is_whole(output):
        raise InputError(f"{path} is cut short. Render or develop it again.")
    if outputs.is_altered(output, record):
        raise InputError(f"{path}: its pixels are not those that were written. Develop it again.")
    whole = Whole(record, Scene.read(record["scene"], str(path)))
    if image_hash.KEY in record:
        return whole
    try:
        image_hash.hash_of(path, output.format, image_hash.BLANK)
    except (OSError, ValueError):
        raise InputError(f"{path} cannot be decoded. Develop it again.") from None
    return whole._replace(
        unchecked="its pixels: it records no hash of them, as the first release wrote none"
    )


def _whole_film(path: Path, progress: Progress) -> Whole:
    (film := StoredFilm.open(path)).verify(progress)
    record = reading.read_record(path)
    if missing := next(
        (x for x in film.file_names() if not film.journal.locate(x).is_file()), None
    ):
        raise InputError(f"{path}: {missing} is missing. Restore it from a copy.")
    for key, value in ("digest", film.digest), ("weight_per_round", film.weight_per_round):
        if record.get(key) != value:
            raise InputError(f"{path}: its manifest is damaged: its {key} is not its counts'.")
    return Whole(record, film.scene, film)
