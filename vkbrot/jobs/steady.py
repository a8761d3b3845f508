"""`tone.levels: steady`: an animation's levels, settled beforehand from small probes of it.

The probes depend on neither the number of frames nor the device. Their films are kept, so a second
run or another tone traces none of them again.
"""

from dataclasses import replace

import numpy as np

from vkbrot.develop.levels import levels_of
from vkbrot.develop.negative import Negative
from vkbrot.jobs.job import Job, film_name
from vkbrot.jobs.render import render_film
from vkbrot.scene.animation import Timeline
from vkbrot.scene.level_track import LevelTrack
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene
from vkbrot.schedule.scheduler import Scheduler

_PROBES = 17
_SIDE = 128
_SAMPLES = {"uniform": "300/px", "adaptive": "100/px", "splitting": "50/px"}


def steadied(job: Job, scheduler: Scheduler) -> Job:
    """The job, with frames that each carry their own levels, if it asks for steady ones."""
    if not (job.scene.animate and job.scene.tone.levels == "steady"):
        return job
    timeline, measured = Timeline(job.scene), list[Levels]()
    lit = []
    for number, moment in enumerate(np.linspace(0, 1, _PROBES).tolist()):
        scheduler.settings.progress("Settling the levels", number, _PROBES)
        probe = _probe_of(timeline.at(moment))
        film = render_film(probe, job.film / "probes" / film_name(probe), scheduler, ()).film
        measured.append(levels_of(Negative(film), probe))
        lit.append(film.overview.any(axis=(1, 2)))
    return replace(job, levels=LevelTrack(measured, np.array(lit)))


def _probe_of(frame: Scene) -> Scene:
    scale = min(1, _SIDE / min(frame.trim), 4 * _SIDE / max(frame.trim))
    changes: dict[str, object] = {
        "size": [max(1, round(side * scale)) for side in frame.trim],
        "bleed": 0,
        "tone.denoise": 1,
    }
    recipe = frame.to_recipe()
    sampler = recipe.sampler
    # So small an adaptive picture may have a count in only a few pixels, which tell no level.
    if sampler == "adaptive" and not any(recipe.projection):
        sampler = "splitting"
        changes |= {"sampler": sampler, "recipe": 2, "precision": "auto"}
    return frame.changed(changes | {"samples": _SAMPLES[sampler]})
