"""Measures the grain of a few frames of a dive, from which all of them get their samples.

Each is traced briefly with two fixed seeds, so the result depends on no device.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from vkbrot.errors import Interrupted
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import Animation, Still
from vkbrot.jobs.runner import Runner
from vkbrot.progress import of_job
from vkbrot.scene.grain_track import Grain, GrainTrack
from vkbrot.scene.model import Scene
from vkbrot.stopping import StoppedError
from vkbrot.trace.grain import grain_of
from vkbrot.trace.samplers import stored_plan

_PART_OF_THE_BUDGET = 8  # A probe has one in this many of a frame's rounds.


def with_even_grain(job: Animation, runner: Runner) -> Animation:
    scenes, grains = _frames_to_measure(job, runner.with_a_sampler), dict[int, Grain]()
    for done, (number, scene) in enumerate(scenes.items()):
        of_job(job.scene.name, runner.progress)("Measuring the grain", done, len(scenes))
        grains[number] = _measure(scene, runner)
    of_job(job.scene.name, runner.progress)("Measuring the grain", len(scenes), len(scenes))
    return replace(job, grain=GrainTrack(grains, job.scene.asked_samples))


def _frames_to_measure(
    job: Animation, with_a_sampler: Callable[[Scene], Scene]
) -> dict[int, Scene]:
    """Returns some frames spread evenly, and those on either side of each change of sampler."""
    scenes = {n: with_a_sampler(job.timeline.frame(n)) for n in job.spread_numbers}
    while gaps := [
        (a + b) // 2
        for a, b in pairwise(sorted(scenes))
        if b > a + 1 and scenes[a].to_recipe().sampler != scenes[b].to_recipe().sampler
    ]:
        scenes |= {number: with_a_sampler(job.timeline.frame(number)) for number in gaps}
    return scenes


def grain_probes(frame: Scene) -> list[Scene]:
    rounds = max(1, (frame.rounds or 1) // _PART_OF_THE_BUDGET)
    changes = {"samples": rounds * frame.to_recipe().samples_per_round, "tone": None}
    return [frame.changed(changes | {"seed": seed}) for seed in (0, 1)]


def _measure(frame: Scene, runner: Runner) -> Grain:
    recipe, scenes = frame.to_recipe(), grain_probes(frame)
    with tempfile.TemporaryDirectory(prefix="vkbrot-") as folder:
        probes = [Still(scene, Path(folder, f"{scene.seed}.film")) for scene in scenes]
        try:
            list(runner.make(probes))
        except Interrupted:  # It would name a film that is about to go.
            raise StoppedError from None
        first, second = (StoredFilm.open(probe.film) for probe in probes)
        plan = None if first.plan is None else stored_plan(recipe, first.plan)
        pair = np.array([first.overview, second.overview], float)
        return grain_of(recipe, plan, pair, scenes[0].rounds or 1)
