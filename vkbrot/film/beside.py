"""Finds the film that a picture was developed from."""

from contextlib import suppress
from pathlib import Path

from vkbrot.errors import InputError
from vkbrot.film.stored import StoredFilm
from vkbrot.progress import log
from vkbrot.record.reading import read_record
from vkbrot.scene.model import Scene
from vkbrot.scene.output import keys_of_a_print


def film_beside(picture: Path) -> StoredFilm:
    """Returns the film with the picture's colours and tone, which may not be those it stores."""
    record, namesake = read_record(picture), picture.with_suffix(".film")
    scene = Scene.read(record["scene"], str(picture))
    films = namesake, *sorted(picture.parent.glob("[!.]*.film"))
    path = next((x for x in films if _has_the_digest(x, record.get("digest"))), namesake)
    # The film of the same name may have another digest because it has since gained samples.
    if not path.exists() or (film := StoredFilm.open(path)).recipe != scene.to_recipe():
        raise InputError(
            f"{picture}: no film beside it has its counts. Name its film, or trace it again with "
            f"`vkbrot render {picture} -o NEW.film`."
        )
    if keys := keys_of_a_print(record.get("file")):
        message = "New pictures take the colours and the tone of %s, but not its %s."
        log.info(f"{message} Give those with --set output.KEY=VALUE.", picture, keys)
    scene = scene.with_rounds(film.scene.rounds or 1)
    return film.with_scene(scene.named(path.stem, [path, picture]))


def _has_the_digest(film: Path, digest: object) -> bool:
    with suppress(InputError):
        return bool(read_record(film).get("digest") == digest)
    return False
