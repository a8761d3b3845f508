"""What a job will take, told before it starts."""

from contextlib import suppress
from typing import Any

from vkbrot.errors import DeviceError
from vkbrot.gpu.adapter import choose
from vkbrot.jobs.job import Job
from vkbrot.jobs.settings import Settings
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.canvas import memory_for, room_on, split_into_windows


def forecast(job: Job, settings: Settings) -> dict[str, Any]:
    """`windows` is None if there is neither a device nor a memory limit to go by."""
    recipe, rounds = Recipe.of(job.scene), job.scene.rounds
    limits = [settings.memory] if settings.memory else []
    with suppress(DeviceError):
        limits += map(room_on, choose(settings.devices))
    return {
        "name": job.scene.name,
        "pixels": [recipe.width, recipe.height],
        "frames": len(job.frames) or 1,
        "samples": rounds and rounds * recipe.samples_per_round,
        "precision": recipe.precision,
        "sampler": recipe.sampler,
        "memory": memory_for(recipe, Window(0, 0, recipe.width, recipe.height)),
        "disk": job.film_bytes() + job.scratch_bytes() + job.picture_bytes(),
        "windows": len(split_into_windows(recipe, min(limits))) if limits else None,
    }
