"""An animation's steady levels and its automatic gamma, settled beforehand from small probes.

The probes depend on neither the number of frames nor the device. Their films are kept, so a second
run or another tone traces none of them again.
"""

from dataclasses import replace
from statistics import median_low

import numpy as np

from vkbrot.develop.levels import levels_of
from vkbrot.develop.negative import Negative
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import Animation, Still, film_name
from vkbrot.jobs.runner import Runner
from vkbrot.progress import of_job
from vkbrot.scene.level_track import LevelTrack
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene
from vkbrot.scene.tone import PLAIN_GAMMA

_PROBES = 17
_PROBES_FOR_A_GAMMA = 5
_SIDE = 128
_SAMPLES = {"uniform": "300/px", "adaptive": "100/px", "splitting": "50/px"}


def with_steady_levels(job: Animation, runner: Runner) -> Animation:
    """Returns the job with the levels and the gamma for its frames, if it asks for either."""
    if not (probes := level_probes(job)):
        return job
    measured, lit = list[Levels](), []
    for done, (_, probe) in enumerate(zip(runner.make(probes), probes, strict=True), 1):
        film = StoredFilm.open(probe.film)
        measured.append(levels_of(Negative(film), probe.scene))
        lit.append(film.overview.any(axis=(1, 2)))
        of_job(job.scene.name, runner.progress)("Settling the levels", done, len(probes))
    gammas = [x.gamma for x, layers in zip(measured, lit, strict=True) if x.gamma and layers.any()]
    job = replace(job, gamma=median_low(gammas or [PLAIN_GAMMA]))
    if job.scene.tone.levels != "steady":
        return job
    loops = bool(job.scene.animate and job.scene.animate.loop)
    return replace(job, levels=LevelTrack(measured, np.array(lit), loops=loops))


def level_probes(job: Animation) -> list[Still]:
    """Returns none if the job asks for neither steady levels nor an automatic gamma."""
    is_steady, levels = job.scene.tone.levels == "steady", job.scene.tone.levels
    lacks_a_gamma = job.scene.has_auto_gamma and not (isinstance(levels, Levels) and levels.gamma)
    count = _PROBES if is_steady else _PROBES_FOR_A_GAMMA if lacks_a_gamma else 0
    scenes = [_probe_of(job.timeline.at(moment)) for moment in np.linspace(0, 1, count).tolist()]
    return [Still(scene, job.workplace / "probes" / film_name(scene)) for scene in scenes]


def _probe_of(frame: Scene) -> Scene:
    scale = min(1, _SIDE / min(frame.trim), 4 * _SIDE / max(frame.trim))
    changes: dict[str, object] = {
        "size": [max(1, round(side * scale)) for side in frame.trim],
        "bleed": 0,
        "tone.denoise": 1,
    }
    sampler = frame.to_recipe().sampler
    # So small an adaptive picture may have a count in only a few pixels, which tell no level.
    splitting = {"sampler": "auto", "recipe": 3, "precision": "auto"}
    if sampler != "uniform" and frame.changed(splitting).needs_a_pilot:
        sampler = "splitting"
        changes |= splitting | {"sampler": sampler}
    return frame.changed(changes | {"samples": _SAMPLES[sampler]})
