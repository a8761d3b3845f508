"""Develops a film under one tone or several, and puts several side by side on a contact sheet."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from vkbrot.develop import outputs
from vkbrot.develop.engine import Engine
from vkbrot.develop.negative import Negative
from vkbrot.develop.sheet import ContactSheet, caption_for, thumbnail_of
from vkbrot.errors import InputError
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.progress import Progress
from vkbrot.replacing import Replacer
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output

_SIDE_ON_THE_SHEET = 512


def require_the_same_counts(film: StoredFilm, scene: Scene) -> None:
    keys = film.recipe.differences(scene.to_recipe())
    if keys := keys + ["samples"] * (scene.rounds != film.scene.rounds):
        raise InputError(f"Changing {', '.join(keys)} changes the counts. Use `vkbrot render`.")


def outputs_apart(scenes: Sequence[Scene], film_name: str) -> list[list[Output]]:
    """Returns each look's outputs. A path that several have gets the look's name."""
    uses = Counter(output.path for scene in scenes for output in scene.output)

    def own(output: Output, look: str) -> Output:
        path = output.path.with_stem(f"{output.path.stem}-{look}")
        return output.model_copy(update={"path": path}) if uses[output.path] > 1 else output

    if len(scenes) == 1:
        return [list(scenes[0].captioned(scenes[0].output, film_name))]
    apart = [
        [own(x, scene.name) for x in scene.captioned(scene.output, film_name)] for scene in scenes
    ]
    paths = Counter(real_path(output.path) for each in apart for output in each)
    if twice := next((path for path, count in paths.items() if count > 1), None):
        raise InputError(f"{twice} would be written twice. Give each look once, with its own name.")
    return apart


def develop_looks(
    film: StoredFilm,
    scenes: Sequence[Scene],
    wanted: Sequence[Sequence[Output]],
    replacer: Replacer,
    engine: Engine,
    *,
    preview: bool,
    grid: bool,
    progress: Progress,
) -> list[Path]:
    """Writes each scene's pictures, and gives the paths of all that was written."""
    films = [film.with_scene(scene) for scene in scenes]
    for each, files in zip(films, wanted, strict=True):
        require_the_same_counts(film, each.scene)
        outputs.require_developable(each, files, preview=preview)
    negative, sheet = Negative(film), ContactSheet(len(scenes), _SIDE_ON_THE_SHEET)
    for place, (each, files) in enumerate(zip(films, wanted, strict=True)):
        developer = outputs.develop(
            each,
            files,
            replacer,
            engine,
            preview=preview,
            grid=grid,
            may_be_incomplete=place > 0,  # One warning is enough.
            negative=negative,
            progress=progress,
        )
        if len(scenes) > 1:
            detail = thumbnail_of(files[0].path, sheet.side) if files[0].crop else None
            sheet.paste(place, detail or Image.fromarray(developer.thumbnail(sheet.side)))
            sheet.caption(place, caption_for(each.scene.origin.swept) or each.scene.name)
    written = [output.path for files in wanted for output in files]
    if len(scenes) > 1:
        written.append(written[0].with_name(f"{film.path.stem}.looks.contact.png"))
        sheet.save(written[-1])
    return written
