"""Brings one film up to its scene: starts it, resumes it, extends it, or finds it done."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vkbrot.errors import DeviceLostError, InputError, Interrupted
from vkbrot.film import writing
from vkbrot.film.journal import Journal, exclusive
from vkbrot.film.rounds import Rounds
from vkbrot.film.store import Store
from vkbrot.jobs.budget import next_goal
from vkbrot.jobs.crew import Crew, Order
from vkbrot.jobs.settings import Settings
from vkbrot.jobs.stopping import Stop, orderly_stop
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.units import show_count
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import split_into_windows
from vkbrot.trace.plan import Plan, uniform_plan

_WORTH_KEEPING = 10**10  # Samples.
_RETRIES = 3


class Traced(NamedTuple):
    film: Store
    samples: int = 0  # Those that this run traced,
    seconds: float = 0.0  # and how long that took.
    devices: tuple[str, ...] = ()
    tunings: tuple[dict[str, int], ...] = ()


def render_film(
    scene: Scene,
    path: Path,
    settings: Settings,
    hire: Callable[[], Crew],
    twin: Store | None = None,
) -> Traced:
    """`twin` is another film with the very counts that are wanted. Only tracing hires a crew."""
    with exclusive(path):
        film, obstacle = _inspect(scene, path, settings.force)
        start = film.ledger.mean_rounds, film.seconds
        film = _aimed(scene, film)
        if not film.ledger.missing(film.picture, _wanted(film, settings)) and film.checks:
            writing.save_scene(film)
            return Traced(film)
        if twin and not film.checks:
            obstacle()
            writing.save_scene(film := _aimed(scene, writing.copy(twin, path)))
            return Traced(film)

        (crew := hire()).prepare(scene)
        if film.checks:
            film.verify()
        with orderly_stop() as stop:
            film = _Shoot(scene, film, settings, crew, stop).run(obstacle)
        samples = round((film.ledger.mean_rounds - start[0]) * film.recipe.samples_per_round)
        if stop.is_asked:
            raise Interrupted(_farewell(film))
        return Traced(
            film, samples, film.seconds - start[1], tuple(crew.names), tuple(crew.tunings)
        )


def _inspect(scene: Scene, path: Path, force: bool) -> tuple[Store, Callable[[], None]]:
    """The film to go on with, and what must be done to free its place."""
    blank = Store.blank(path, scene)
    if Journal(path).is_blank():
        return blank, lambda: None
    try:
        film = Store.open(path)
        if force:
            film.verify()
    except InputError as error:
        if not force:
            raise InputError(f"{error} With --force, it is moved aside.") from None
        return blank, lambda: log.warning("%s is now %s.", path, writing.move_aside(path))
    keys = film.recipe.differences(Recipe.of(scene))
    if scene.rounds and film.ledger.end > scene.rounds:
        keys.append("samples")
    return (blank, partial(_displace, film, keys, force)) if keys else (film, lambda: None)


def _displace(film: Store, keys: list[str], force: bool) -> None:
    what = f"{film.path} held other counts (it differs in {', '.join(keys)})"
    if force or film.ledger.end * film.recipe.samples_per_round < _WORTH_KEEPING:
        writing.discard(film.path)
        log.info("%s, and is replaced.", what)
    else:
        log.warning("%s, and is now %s.", what, writing.move_aside(film.path))


def _aimed(scene: Scene, film: Store) -> Store:
    """The film under the resolved scene that it should come up to next."""
    resolved = Scene.read(scene.resolved(next_goal(scene, film)), scene.name)
    return writing.with_scene(film, resolved.named(scene.name))


def _wanted(film: Store, settings: Settings) -> Rounds:
    index, count = settings.shard
    return Rounds.of(np.arange(index - 1, film.scene.rounds or 1, count))


def _farewell(film: Store) -> str:
    if not film.checks:
        return "Stopped before the first round."
    held = film.ledger.mean_rounds * film.recipe.samples_per_round
    return (
        f"Stopped. {film.path} is saved with {show_count(held)} samples. Run the same command to "
        f"go on, or see what there is with: vkbrot develop {film.path} -o picture.png"
    )


class _Shoot:
    """The tracing of one film by one crew."""

    def __init__(
        self, scene: Scene, film: Store, settings: Settings, crew: Crew, stop: Stop
    ) -> None:
        self._scene, self._film, self._settings = scene, film, settings
        self._crew, self._stop = crew, stop
        memory = crew.memory()
        self._windows = split_into_windows(film.recipe, min(settings.memory or memory, memory))
        if len(self._windows) > 1:
            log.info("The picture takes %d windows.", len(self._windows))
        if film.recipe.sampler == "uniform":
            self._plan, self._leaves = uniform_plan(film.recipe), None
        else:
            self._leaves = crew.plan(film.recipe).leaves if film.plan is None else film.plan
            self._plan = Plan(self._leaves)

    def run(self, free_the_place: Callable[[], None]) -> Store:
        """Whatever is in the film's place stays there until there are counts to save."""
        self._free_the_place, losses = free_the_place, 0
        while not self._stop.is_asked and self._work_left():
            try:
                self._fill()
            except DeviceLostError as error:
                if (losses := losses + 1) > _RETRIES:
                    raise
                log.warning("%s Going on from the last checkpoint.", error)
                self._crew.recover()
            if not self._stop.is_asked:
                self._film = _aimed(self._scene, self._film)
        if not self._film.checks and not self._stop.is_asked:  # A shard with no rounds of its own.
            self._add(writing.Harvest(Window(0, 0, 1, 1), Rounds(), self._film.counts, 0.0))
        return self._film

    def _work_left(self) -> float:
        """In rounds of the whole picture."""
        film = self._film
        parts = film.ledger.missing(film.picture, _wanted(film, self._settings))
        return sum(len(part.rounds) * part.window.area for part in parts) / film.picture.area

    def _fill(self) -> None:
        wanted = _wanted(self._film, self._settings)
        for window in self._windows:
            for part in self._film.ledger.missing(window, wanted):
                if self._stop.is_asked:
                    return
                share = part.window.area / self._film.picture.area
                tell = partial(self._tell, len(wanted) - self._work_left(), share, len(wanted))
                order = Order(
                    self._film.recipe, self._plan, part.window, part.rounds, self._stop, tell
                )
                with closing(self._crew.trace(order)) as harvests:
                    for harvest in harvests:
                        self._add(harvest)

    def _add(self, harvest: writing.Harvest) -> None:
        if not self._film.checks:
            self._free_the_place()
        self._film = writing.add(self._film, harvest, self._leaves, self._settings.progress)

    def _tell(self, before: float, share: float, total: int, rounds: int) -> None:
        samples = self._film.recipe.samples_per_round
        self._settings.progress("Tracing", (before + share * rounds) * samples, total * samples)
