"""Prices the plans of jobs: their time, memory and disk. Nothing is written."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from statistics import fmean
from typing import Any, TypeVar

from vkbrot.errors import DeviceError, InputError
from vkbrot.film.stored import StoredFilm
from vkbrot.gpu.adapter import Adapter, choose
from vkbrot.jobs.disk import bytes_for, new_bytes
from vkbrot.jobs.estimates import Estimator
from vkbrot.jobs.grain import grain_probes
from vkbrot.jobs.job import Job, Still
from vkbrot.jobs.plan import AnimationPlan, Planner, StillPlan
from vkbrot.jobs.preflight import good_jobs
from vkbrot.jobs.steady import level_probes
from vkbrot.parallel import THREADS
from vkbrot.progress import log
from vkbrot.scene.grain_track import GrainTrack
from vkbrot.scene.loading import Fault
from vkbrot.scene.model import Scene
from vkbrot.scene.spreading import spread
from vkbrot.schedule.budget import is_finished, rounds_of_shard
from vkbrot.schedule.settings import Settings
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.program import require_precision
from vkbrot.trace.windows import memory_for, split_into_windows

T = TypeVar("T")

# The host's part, as measured on A0 posters and on small batches.
_THREAD_SECONDS_PER_COUNT = 1.5e-7
_SECONDS_PER_JOB = 0.1
_SECONDS_TO_START = 1.0
_FRAMES_TRIED = 5


def forecasts(batch: Sequence[Job | Fault], settings: Settings) -> Iterator[dict[str, Any]]:
    """Yields each job's forecast.

    With no device, a time that needs one is None, and so is `windows` unless there is a memory
    limit.
    """
    jobs = good_jobs(batch)
    added = dict(zip(map(id, jobs), new_bytes(jobs), strict=True))
    with ExitStack() as owned:
        forecaster = _Forecaster(jobs, settings, owned)
        for done, each in enumerate(batch):
            settings.progress("Checking", done, len(batch))
            facts = {"name": each.origin.name, "source": each.origin.source, "error": None}
            try:
                if isinstance(each, Fault):
                    raise InputError(each.error)
                found = forecaster.forecast(each)
                yield facts | found | {"new_disk": added[id(each)] * found["pending"]}
            except (InputError, DeviceError) as error:
                yield facts | {"error": str(error), "pending": False, "estimated_seconds": None}
        settings.progress("Checking", len(batch), len(batch))


class _Forecaster:
    def __init__(self, jobs: Sequence[Job], settings: Settings, owned: ExitStack) -> None:
        self._settings, scenes = settings, (job.scene for job in jobs)
        self._planner = Planner(scenes, force=settings.force, shard=settings.shard)
        self._traced: dict[object, float] = {}  # By recipe, the rounds of earlier jobs.
        self._adapters: list[Adapter] = []
        self._start_seconds = _SECONDS_TO_START
        try:
            self._adapters = choose(settings.devices)
        except DeviceError as error:
            log.info("The times are unknown: %s", error)
        self._estimators = [owned.enter_context(Estimator(x, settings)) for x in self._adapters]

    def forecast(self, job: Job) -> dict[str, Any]:
        plan = self._planner.plan(job)
        if isinstance(plan, AnimationPlan):
            shown = self._frames_to_try(plan)
            seconds = self._animation_seconds(plan, shown)
        else:
            if (chosen := self._with_a_sampler(plan.job)) is not plan.job:
                plan = self._planner.still(chosen)
            shown, seconds = [plan.job], self._still_seconds(plan)
        recipe = max((x.recipe for x in shown), key=lambda x: memory_for(x, x.picture))
        samples = [(x.scene.rounds or 0) * x.recipe.samples_per_round for x in shown]
        limits = [memory.for_counts(recipe) for memory in self._memories]
        limits += [self._settings.memory] if self._settings.memory else []
        if seconds:
            seconds, self._start_seconds = seconds + self._start_seconds, 0.0
        return {
            "pixels": [recipe.width, recipe.height],
            "frames": 1 if isinstance(job, Still) else len(job.numbers),
            "samples": sum(samples) // len(samples) or None,
            "precision": _all_of(x.recipe.precision for x in shown),
            "sampler": _all_of(
                "auto" if x.scene.needs_a_pilot else x.recipe.sampler for x in shown
            ),
            "memory": memory_for(recipe, recipe.picture),
            "disk": bytes_for(job),
            "windows": len(split_into_windows(recipe, min(limits))) if limits else None,
            "pending": bool(seconds),
            "estimated_seconds": None if math.isnan(seconds) else round(seconds, 2),
        }

    @cached_property
    def _memories(self) -> list[DeviceMemory]:
        return list(map(DeviceMemory.of, self._adapters))

    def _with_a_sampler(self, job: Still) -> Still:
        if not (self._estimators and job.scene.needs_a_pilot):
            return job
        return job.with_scene(self._estimators[0].with_a_sampler(job.scene))

    def _frames_to_try(self, plan: AnimationPlan) -> list[Still]:
        """Returns a few frames, with the samples that they would take."""
        job, numbers = plan.job, spread(plan.job.numbers, _FRAMES_TRIED)
        begun = {n: plan.frames[n].job if n in plan.frames else job.frame(n) for n in numbers}
        frames = {number: self._with_a_sampler(frame) for number, frame in begun.items()}
        if self._estimators and plan.lacks_its_grain:
            grains = {number: self._estimators[0].grain(x.scene) for number, x in frames.items()}
            job = replace(job, grain=GrainTrack(grains, job.scene.asked_samples))
        return [job.with_its_grain(number, frame) for number, frame in frames.items()]

    # These give 0 if there is nothing to do, and NaN if they would need a device to tell.

    def _still_seconds(self, plan: StillPlan) -> float:
        job, scene = plan.job, plan.job.scene
        if plan.film and plan.film.is_saved:
            plan.film.check(self._settings.progress)
        if not (plan.film and plan.needs_counts):
            return _host_seconds(scene) if plan.mismatches else 0.0
        film = next(self._planner.films_to_copy(plan), plan.film)
        key = job.recipe if scene.rounds else job.counts
        planned = None if self._settings.force else self._traced.get(key)
        self._traced[key] = max(planned or 0, scene.rounds or 0)
        if is_finished(scene, film, self._settings.shard) or planned == (scene.rounds or 0):
            return _host_seconds(scene)
        earlier = planned if planned and planned < (scene.rounds or 0) else 0
        return _host_seconds(scene) + self._tracing_seconds(scene, film, earlier)

    def _animation_seconds(self, plan: AnimationPlan, frames: Sequence[Still]) -> float:
        job, to_do = plan.job, plan.to_do
        if not to_do and job.part and self._planner.animation(replace(job, part=None)).to_do:
            return 0.0
        if not to_do:
            videos = len(self._planner.stale_videos(job))
            encoding = _host_seconds(job.scene) * len(job.numbers) * videos
            return encoding + (_SECONDS_PER_JOB if plan.surplus else 0)
        tried = len(frames)
        scenes = [scene for frame in frames for scene in frame.stills or [frame.scene]]
        traces = sum(n not in plan.frames or plan.frames[n].needs_counts for n in to_do)
        if tried > 1 and len({scene.to_recipe() for scene in scenes}) == 1:
            traces = min(1, traces)  # The frames share one film.
        seconds = [
            self._tracing_seconds(x, StoredFilm.blank(job.home, x)) for x in scenes if traces
        ]
        host_seconds = len(to_do) * len(scenes) * _host_seconds(job.scene)
        return (host_seconds + traces * sum(seconds)) / tried + self._probing_seconds(plan)

    def _probing_seconds(self, plan: AnimationPlan) -> float:
        """Prices the small renders that settle the levels and the grain, from a few of each."""
        job = plan.job

        def seconds_of(probe: Scene) -> float:
            blank = StoredFilm.blank(job.home, probe)
            return _host_seconds(probe) + self._tracing_seconds(probe, blank)

        def seconds_of_the_grain(number: int) -> float:
            frame = self._with_a_sampler(job.frame(number))
            return sum(map(seconds_of, grain_probes(frame.scene)))

        missing = {x.film: x.scene for x in level_probes(job) if not x.film.exists()}
        seconds = _sum_from_a_few(seconds_of, list(missing.values()))
        if plan.lacks_its_grain:
            seconds += _sum_from_a_few(seconds_of_the_grain, job.spread_numbers)
        return seconds

    def _tracing_seconds(
        self, scene: Scene, film: StoredFilm, rounds_from_others: float = 0
    ) -> float:
        for adapter in self._adapters:
            require_precision(adapter, film.recipe)
        if not self._estimators:
            return math.nan
        held = max(film.ledger.mean_rounds, rounds_from_others)
        per_round = film.recipe.samples_per_round
        if scene.time:  # A picture needs one round, however long that takes.
            seconds_for = partial(self._estimators[0].tracing_seconds, scene)
            least = seconds_for(max(0, 1 - held) * per_round)
            return max(least, scene.time - film.seconds + seconds_for(0))
        if scene.rounds:
            wanted = float(len(rounds_of_shard(scene.rounds, self._settings.shard)))
        elif scene.noise and film.ledger.noise:
            wanted = held * (film.ledger.noise / scene.noise) ** 2
        else:
            wanted = max(2, self._estimators[0].samples_for_noise(scene) / per_round)
        samples = max(0, wanted - held) * per_round
        return 1 / sum(1 / each.tracing_seconds(scene, samples) for each in self._estimators)


def _sum_from_a_few(seconds_of: Callable[[T], float], items: Sequence[T]) -> float:
    return len(items) * fmean(map(seconds_of, spread(items, _FRAMES_TRIED))) if items else 0.0


def _all_of(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _host_seconds(scene: Scene) -> float:
    """Estimates the time to save and develop a scene."""
    counts = math.prod(scene.pixels) * len(scene.layers)
    return _SECONDS_PER_JOB + counts * _THREAD_SECONDS_PER_COUNT / THREADS
