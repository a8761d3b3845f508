"""What is already in the place of a job's files: work to go on with, or something in the way."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from vkbrot.errors import InputError
from vkbrot.files import CHEAP_SECONDS, move_aside, real_path
from vkbrot.film.journal import Journal
from vkbrot.film.placing import Obstacle
from vkbrot.film.stored import StoredFilm
from vkbrot.progress import log
from vkbrot.record.reading import read_record
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output

BETTER_RECIPE = "With recipe: 2, a zoom this deep is much quieter."


def in_recipe_1(scene: Scene) -> Scene | None:
    """What the first release made of a scene that names no recipe, if that is something else."""
    if "recipe" not in scene.model_fields_set and scene.to_recipe().version > 1:
        with suppress(InputError):  # It asks for what recipe 1 lacks.
            return scene.changed({"recipe": 1})
    return None


def in_the_recipe_of_its_film(scene: Scene, path: Path) -> Scene:
    """A newer recipe must not strand the work in a film of an older one."""
    if older := in_recipe_1(scene):
        with suppress(InputError):
            if not StoredFilm.open(path).recipe.differences(older.to_recipe()):
                log.warning("%s is of recipe 1, and goes on in it. %s", path, BETTER_RECIPE)
                return older
    return scene


def film_to_go_on_with(
    scene: Scene, path: Path, inputs: Collection[Path], *, force: bool
) -> tuple[StoredFilm, Obstacle]:
    """It is blank unless the film there holds some of the scene's counts, and no others.

    `inputs` are the real paths of all that the run's scenes were read from.
    """
    blank = StoredFilm.blank(path, scene)
    if Journal(path).is_blank():
        return blank, Obstacle()
    try:
        film = StoredFilm.open(path)
        if force:
            film.verify()
    except InputError as error:
        if not force:
            raise InputError(f"{error} With --force, it is moved aside.") from None
        return blank, Obstacle("could not be read")

    keys = film.recipe.differences(blank.recipe)
    if scene.rounds and film.ledger.end > scene.rounds:
        keys.append("samples")
    if not keys:
        return film, Obstacle()

    what = f"held other counts (it differs in {', '.join(keys)})"
    if real_path(path) in inputs:
        return blank, Obstacle(f"is an input, {what}")
    if film.holds_other_files():
        return blank, Obstacle(f"holds files that are not a film's, {what}")
    is_this_scenes = film.origin == blank.origin
    return blank, Obstacle(what, force or (is_this_scenes and film.seconds <= CHEAP_SECONDS))


def protect_default_outputs(outputs: Iterable[Output], inputs: Collection[Path]) -> None:
    """No one asked for these paths to be overwritten, so only vkbrot's own pictures are."""
    for path in (output.path for output in outputs if output.path.exists()):
        if real_path(path) in inputs:
            log.warning("%s is an input, and is now %s.", path, move_aside(real_path(path)))
        elif not _is_vkbrots(path):
            log.warning("%s is not vkbrot's, and is now %s.", path, move_aside(real_path(path)))


def _is_vkbrots(path: Path) -> bool:
    if path.suffix == ".mp4":  # It has no record, but the frames that it was made of lie beside it.
        return path.with_suffix(".frames").is_dir()
    with suppress(InputError):
        return bool(read_record(path))
    return False
