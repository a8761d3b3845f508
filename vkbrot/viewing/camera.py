"""Traces a view into memory in steps: first a coarse picture, and then ever better ones."""

import math
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Planes
from vkbrot.errors import DeviceError
from vkbrot.film.noise import squared_noise
from vkbrot.film.rounds import Rounds
from vkbrot.parallel import in_order
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.schedule.protocol import GivenUpError, WorkItem
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.trace.plan import Branching, Plan
from vkbrot.tune.choice import TuningRequest
from vkbrot.viewing.exposure import Exposure, LiveFilm
from vkbrot.viewing.layout import Layout, Screen

CLEAN_NOISE = 0.02
# A picture that is not clean is left once it has the scene's budget and the first of these times.
_LEAST_SECONDS, _MOST_SECONDS = 3.0, 60.0
_GROWTH = 4  # Of the pixels and of the time, from step to step.
_LONGEST_STEP = 3.0
_MOST_ROUNDS_IN_A_STEP = 4096
_PIXELS_FOR_NOISE = 2**17
_SUBMISSION_SECONDS = 0.006  # Short, since a change waits for those that a GPU has in hand.
_SHORT_ORBIT = 30
_LEAST_SPAN_WITH_NO_PLAN = 0.05  # Down to here, a plan takes longer than it saves a first picture.
_SHORT_CHAIN, _MOST_DRAWS_FOR_SHORT_CHAINS = 16, 32  # Its moves, and a factor on the draws.


class _FirstStep(NamedTuple):
    pixels: int
    pixels_of_a_zoom: int  # Its plan takes longer than its tracing.
    seconds: float


_ON_A_GPU, _ON_A_CPU = _FirstStep(416 * 234, 320 * 180, 0.008), _FirstStep(224 * 126, 96 * 54, 0.1)


class Camera:
    """Traces views for the viewfinder. One thread at a time may expose, and any may give up."""

    def __init__(self, worker: DeviceWorker) -> None:
        self._worker, self.adapter = worker, worker.adapter
        if not self.adapter.is_cpu:
            worker.submission_seconds = _SUBMISSION_SECONDS
        self._first_step = _ON_A_CPU if self.adapter.is_cpu else _ON_A_GPU
        self._samples_per_second: dict[str, float] = {}  # By sampler, as last seen.
        self._branchings: dict[int, tuple[Recipe, Branching]] = {}  # By the recipe's version.

    def expose(self, scene: Scene, screen: Screen, before: Exposure | None = None) -> Exposure:
        """Takes one step on from `before`. Raises GivenUpError if it is given up."""
        started, step = time.perf_counter(), before.step + 1 if before else 0
        if step == 1:
            self._build_ahead(scene, screen)
        whole, layout = self._later(scene, screen, before) if before else self._first(scene, screen)
        recipe = whole.to_recipe()
        kept = before if before and before.recipe == recipe else None
        plan = kept.plan if kept else self._plan(recipe)
        if isinstance(plan, Branching) and not (before or self.adapter.is_cpu):
            plan = _with_short_chains(plan)
        held = kept.rounds if kept else 0
        rounds = held + self._rounds_for(recipe, step)
        densities, noise = self._trace(whole, plan, range(held, rounds)), math.inf
        if kept:
            share = np.float32(1 - held / rounds)
            noise = _noise_of(kept.densities, densities, float(share))
            densities = kept.densities + share * (densities - kept.densities)
        taken = time.perf_counter() - started
        seconds = taken + (before.seconds if before else 0)
        to_start = kept.seconds_to_start if kept else taken
        has_budget = rounds * recipe.samples_per_round >= _budget_of(scene)
        is_enough = noise <= CLEAN_NOISE or (has_budget and seconds >= _LEAST_SECONDS)
        is_last = (is_enough and layout == Layout.of(scene, screen)) or seconds >= _MOST_SECONDS
        return Exposure(layout, whole, plan, rounds, densities, step, seconds, to_start, is_last)

    def give_up(self) -> None:
        self._worker.give_up()

    def close(self) -> None:
        self._worker.close()

    def _first(self, scene: Scene, screen: Screen) -> tuple[Scene, Layout]:
        """Returns the scene to trace first. Any sampler and precision give the same densities."""
        recipe, step = scene.to_recipe(), self._first_step
        pixels = step.pixels if recipe.sampler == "uniform" else step.pixels_of_a_zoom
        layout = Layout.of(scene, screen, pixels)
        keys: dict[str, object] = {}
        if recipe.sampler == "adaptive" and recipe.span >= _LEAST_SPAN_WITH_NO_PLAN:
            keys["sampler"] = "uniform"
        if recipe.shortest_orbit <= _SHORT_ORBIT and not any(recipe.projection):
            keys["recipe"] = 2  # Its pilot is far shorter.
        if recipe.precision == "extended" and self.adapter.has_float64:
            keys["precision"] = "double"  # So few samples wait for their longest chain of orbits.
        return layout.whole_scene(scene.model_copy(update=keys)), layout

    def _later(self, scene: Scene, screen: Screen, before: Exposure) -> tuple[Scene, Layout]:
        """Returns the scene to trace next: larger than before, unless that would take too long."""
        full, pixels = Layout.of(scene, screen), _GROWTH * before.layout.area
        layout = full if full.area < 1.5 * pixels else Layout.of(scene, screen, pixels)
        is_too_slow = _GROWTH * before.seconds_to_start > max(before.seconds, _LONGEST_STEP)
        if before.step and (is_too_slow or layout == before.layout):
            return before.scene, before.layout
        return layout.whole_scene(scene).with_a_sampler(self._worker.choose_sampler), layout

    def _build_ahead(self, scene: Scene, screen: Screen) -> None:
        """A pan, a turn or a zoom may need other kernels. A CPU has time only for the first."""
        (re, im), span, rotate = scene.view.center, scene.view.span, scene.view.rotate
        moves = [(span, rotate), (span, rotate + 1), (span / 4, rotate), (span / 30, rotate)]
        for span, rotate in moves[: 1 if self.adapter.is_cpu else None]:
            keys = {"center": (re, im + span / 9), "span": span, "rotate": rotate}
            near = scene.model_copy(update={"view": scene.view.model_copy(update=keys)})
            recipe = self._first(near, screen)[0].to_recipe()
            with suppress(DeviceError):  # It may be too deep for this device.
                self._worker.build_ahead(recipe, TuningRequest(scene.tuning))

    def _plan(self, recipe: Recipe) -> Plan:
        """A branching changes only the noise, so that of a view nearby saves a pilot."""
        if recipe.sampler == "splitting" and (known := self._branchings.get(recipe.version)):
            other, branching = known
            if _branches_alike(recipe, other):
                draws = branching.draws * recipe.samples_per_round // other.samples_per_round
                return branching._replace(draws=max(1, draws))
        if isinstance(plan := self._worker.plan(recipe), Branching):
            self._branchings[recipe.version] = recipe, plan
        return plan

    def _rounds_for(self, recipe: Recipe, step: int) -> int:
        seconds = min(self._first_step.seconds * _GROWTH ** min(step, 10), _LONGEST_STEP)
        samples = seconds * self._samples_per_second.get(recipe.sampler, 0)
        return min(max(1, round(samples / recipe.samples_per_round)), _MOST_ROUNDS_IN_A_STEP)

    def _trace(self, scene: Scene, plan: Plan, rounds: range) -> Planes:
        recipe, tuning = scene.to_recipe(), TuningRequest(scene.tuning)
        self._worker.trace(WorkItem(recipe, plan, recipe.picture, Rounds.of(rounds), tuning))
        if not (counts := self._worker.collect()):
            raise GivenUpError
        densities = np.empty((len(recipe.layers), recipe.height, recipe.width), np.float32)
        samples = len(rounds) * recipe.samples_per_round
        weight = len(rounds) * float(LiveFilm.of(scene, densities, samples, plan).weight_per_round)

        def fill(piece: Window) -> None:
            np.divide(counts.read(piece), weight, out=densities[piece.within(recipe.picture)])

        try:
            list(in_order(fill, list(recipe.picture.pieces())))
        finally:
            counts.release()
        self._samples_per_second[recipe.sampler] = samples / max(counts.seconds, 1e-4)
        return densities


def _branches_alike(a: Recipe, b: Recipe) -> bool:
    def all_else(recipe: Recipe) -> object:
        return recipe.formula, recipe.layers, recipe.projection, len(recipe.levels)

    moved = math.dist(a.center, b.center) + abs(a.span - b.span)
    return moved < b.span / 2 and all_else(a) == all_else(b)


def _with_short_chains(plan: Branching) -> Branching:
    """Trades moves for draws, since a GPU has room for those and waits for its longest chain."""
    moves, factor = list(plan.moves), 1.0
    for level in reversed(range(len(moves))):
        cut = min(moves[level] / _SHORT_CHAIN, _MOST_DRAWS_FOR_SHORT_CHAINS / factor)
        if cut > 1:
            moves[level], factor = round(moves[level] / cut), factor * cut
    return Branching(round(plan.draws * factor), tuple(moves))


def _budget_of(scene: Scene) -> float:
    return (scene.rounds or math.inf) * scene.to_recipe().samples_per_round


def _noise_of(old: Planes, new: Planes, share: float) -> float:
    """Returns the noisiest layer's, in a mean of the two of which the new one has this share."""
    if not old.any():
        return math.inf  # Its light may be too rare to have shown yet.
    stride = math.ceil(math.sqrt(old[0].size / _PIXELS_FOR_NOISE))
    a, b = (x[:, ::stride, ::stride].astype(float) for x in (old, new))
    squares: NDArray[np.float64] = squared_noise(a, b, (a + b).mean(axis=(1, 2)) / 2)
    return math.sqrt(squares.max() * share * (1 - share))
