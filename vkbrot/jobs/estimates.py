"""How long scenes take to trace on a device, from short trials of them or of their like."""

import math
import time
from collections import Counter
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Owner
from vkbrot.scene.grain_track import Grain
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.schedule.settings import Settings
from vkbrot.trace.grain import grain_of
from vkbrot.trace.measuring import run_for
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.rarity import choose_sampler
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.windows import memory_for
from vkbrot.trace.workload import Workload
from vkbrot.tune.choice import TuningChooser

_TRIAL_SECONDS = 0.4
# After this long, a scene has its own trial only if it is of a new sort, or it and its like
# would take longer than the second figure.
_FREE_SECONDS, _SECONDS_WORTH_A_TRIAL = 2.0, 10.0
# A CPU plans and classifies slowly, so it tries a picture of at most this many pixels.
_PIXELS_ON_A_CPU = {"uniform": 2**20, "adaptive": 2**14, "splitting": 2**16}
_PIXELS_FOR_NOISE = 2**14


class Rate(NamedTuple):
    samples_per_second: float
    seconds_per_cell: float  # For planning and classifying.
    seconds_to_drain: float


class Estimator(Owner):
    def __init__(self, adapter: Adapter, settings: Settings) -> None:
        super().__init__()
        self._adapter, self._settings = adapter, settings
        self._tunings = TuningChooser(adapter, "Timing")
        self._by_likeness: dict[object, Rate] = {}
        self._by_sort: dict[object, Rate] = {}
        self._guessed = Counter[object]()  # Seconds, by likeness.
        self._grains: dict[object, Grain] = {}  # Each for one pixel.
        self._samplers: dict[Recipe, str] = {}
        self._seconds_measuring = 0.0

    def tracing_seconds(self, scene: Scene, samples: float) -> float:
        recipe = scene.to_recipe()
        likeness, sort = _likeness_of(recipe), _sort_of(recipe)
        rate = self._by_likeness.get(likeness)
        if not rate and (rate := self._by_sort.get(sort)):
            self._guessed[likeness] += math.ceil(samples / rate.samples_per_second)
            if self._seconds_measuring < _FREE_SECONDS:
                rate = None
            if self._guessed[likeness] > _SECONDS_WORTH_A_TRIAL:
                rate = None
        if not rate:
            started = time.monotonic()
            rate = self._by_likeness[likeness] = self._by_sort[sort] = self._measure(scene)
            self._seconds_measuring += time.monotonic() - started
        fixed = rate.seconds_per_cell * _cells_of(recipe) + rate.seconds_to_drain
        return fixed + samples / rate.samples_per_second

    def with_a_sampler(self, scene: Scene) -> Scene:
        return scene.with_a_sampler(self._sampler_for)

    def _sampler_for(self, recipe: Recipe) -> str:
        if recipe not in self._samplers:
            self._samplers[recipe] = choose_sampler(self._context, self._context.stream, recipe)
        return self._samplers[recipe]

    def samples_for_noise(self, scene: Scene) -> float:
        """Estimates the samples needed, given that noise falls as their square root."""
        assert scene.noise
        return self.grain(scene).of_pixels / scene.noise**2

    def grain(self, scene: Scene) -> Grain:
        """Measures the grain by tracing a small copy with two seeds."""
        whole = scene.to_recipe()
        if (likeness := _likeness_of(whole)) not in self._grains:
            recipe, context = _shrunk(scene, _PIXELS_FOR_NOISE), self._context
            plan = make_plan(context, context.stream, recipe)
            with Workload(context, recipe, plan) as workload:
                rounds, pair = run_for(workload, {}, _TRIAL_SECONDS).rounds, []
                for seed in 0, 1:
                    workload.run(range(rounds), {}, seed)
                    pair.append(workload.histogram.read(recipe.picture))
            grain = grain_of(recipe, plan, np.array(pair, float), rounds)
            self._grains[likeness] = grain._replace(of_pixels=grain.of_pixels / recipe.picture.area)
        of_pixels = (grain := self._grains[likeness]).of_pixels * whole.picture.area
        return grain._replace(samples_per_round=whole.samples_per_round, of_pixels=of_pixels)

    @cached_property
    def _context(self) -> Context:
        return self._owned.enter_context(Context(self._adapter))

    def _measure(self, scene: Scene) -> Rate:
        whole, adapter = scene.to_recipe(), self._adapter
        room = DeviceMemory.of(adapter, self._settings.memory).for_counts(whole)
        pixels = whole.picture.area * min(1, room / 2 / memory_for(whole, whole.picture))
        if adapter.is_cpu:
            pixels = min(pixels, _PIXELS_ON_A_CPU[whole.sampler])
        recipe = _shrunk(scene, pixels)
        tuning = self._tunings.choose(whole, self._settings.tuning_request(scene))
        started = time.perf_counter()
        with self._workload(recipe) as workload:
            preparing = time.perf_counter() - started
            run = run_for(workload, tuning, _TRIAL_SECONDS)
        rate = run.rounds / run.cells.of * recipe.samples_per_round / (run.seconds - run.waiting)
        return Rate(rate, preparing / _cells_of(recipe), run.waiting)

    def _workload(self, recipe: Recipe) -> Workload:
        context = self._context
        return Workload(context, recipe, make_plan(context, context.stream, recipe))


def _cells_of(recipe: Recipe) -> int:
    """Counts the cells to plan. Splitting has none, and plans any size in about the same time."""
    return 1 if recipe.sampler == "splitting" else recipe.cells


def _shrunk(scene: Scene, pixels: float) -> Recipe:
    recipe = scene.to_recipe()
    if (scale := math.sqrt(pixels / recipe.picture.area)) >= 1:
        return recipe
    size = [max(1, round(side * scale)) for side in scene.trim]
    settled = {"precision": recipe.precision, "sampler": recipe.sampler, "samples": 1}
    return scene.changed({"size": size, "bleed": 0, **settled}).to_recipe()


def _likeness_of(recipe: Recipe) -> object:
    """Returns a key that is equal for recipes that trace at about the same rate."""
    place = None if recipe.sampler == "uniform" else recipe.center
    octaves = round(math.log2(recipe.span)), round(math.log2(recipe.picture.area) / 2)
    return _sort_of(recipe), recipe.formula, recipe.layers, place, octaves


def _sort_of(recipe: Recipe) -> object:
    """Classifies a recipe coarsely. Speeds in different classes may differ greatly."""
    depth = round(math.log10(recipe.longest_orbit) / 2)
    traits = recipe.has_trapped_layer, recipe.formula.is_classic, any(recipe.projection)
    return recipe.sampler, recipe.precision, depth, traits
