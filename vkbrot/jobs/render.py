"""Brings one film up to its scene: finds it done, takes counts from another, or traces them."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from vkbrot.errors import VkbrotError
from vkbrot.files import exclusive, real_path
from vkbrot.film import writing
from vkbrot.film.placing import Obstacle
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.darkness import warn_if_dark
from vkbrot.jobs.existing import film_to_go_on_with
from vkbrot.jobs.shelf import Shelf
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.schedule.budget import next_target
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.tracing import Rendered, trace_into


def render_film(
    scene: Scene,
    path: Path,
    scheduler: Scheduler,
    inputs: Collection[Path],
    shelf: Shelf | None = None,
) -> Rendered:
    settings = scheduler.settings
    with exclusive(path):
        film, obstacle = film_to_go_on_with(scene, path, inputs, force=settings.force)
        copied = None
        if shelf and not is_finished(scene, film, settings.shard):
            if film.is_saved:
                is_its_own = real_path(path) not in inputs and not film.holds_other_files()
                obstacle = Obstacle("held only some of these counts", is_its_own)
            copied = _copy_of(shelf.films_for(scene, film), scene, path, obstacle, scheduler)
        if is_finished(scene, film := copied or film, settings.shard):
            if not copied:
                film.check(scheduler.stop.cancelling(settings.progress))
            rendered = Rendered(with_its_budget(film, scene))
            if rendered.film is not film:
                writing.save_scene(rendered.film)
        else:
            rendered = trace_into(film, obstacle, scene, scheduler)
    if shelf:
        shelf.add(rendered.film)
    warn_if_dark(rendered.film)
    return rendered


def is_finished(scene: Scene, film: StoredFilm, shard: tuple[int, int]) -> bool:
    return film.is_saved and not next_target(scene, film).missing_from(film, shard)


def with_its_budget(film: StoredFilm, scene: Scene) -> StoredFilm:
    """A finished film under the scene's colours and tone. If it has them, it is the same object."""
    rounds = next_target(scene, film).required_rounds
    if scene.resolved(rounds) == film.scene.resolved(film.scene.rounds or 1):
        return film
    return film.with_scene(scene.with_rounds(rounds))


def _copy_of(
    films: list[StoredFilm], scene: Scene, path: Path, obstacle: Obstacle, scheduler: Scheduler
) -> StoredFilm | None:
    """Of the first that is whole, and that no render changes meanwhile."""
    progress = scheduler.stop.cancelling(scheduler.settings.progress)
    for film in films:
        with suppress(VkbrotError):
            (film.verify if scheduler.settings.force else film.check)(progress)
            _ = film.digest, film.overview, film.plan  # Each is checked as it is read.
            blank = StoredFilm.blank(path, scene.with_rounds(scene.rounds or film.ledger.end))
            copied = writing.copy(film, blank, obstacle)
            log.info("%s takes its counts from %s.", path, film.path)
            return copied
    return None
