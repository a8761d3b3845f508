"""What a job will take, told before it starts."""

from contextlib import suppress
from typing import Any

from vkbrot.errors import DeviceError
from vkbrot.gpu.adapter import choose
from vkbrot.jobs.disk import bytes_for
from vkbrot.jobs.job import Job
from vkbrot.jobs.settings import Settings
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.windows import memory_for, split_into_windows


def forecast(job: Job, settings: Settings) -> dict[str, Any]:
    """`windows` is None if there is neither a device nor a memory limit to go by."""
    recipe, rounds = job.scene.to_recipe(), job.scene.rounds
    limits = [settings.memory] if settings.memory else []
    with suppress(DeviceError):
        limits += [DeviceMemory.of(x).for_counts(recipe) for x in choose(settings.devices)]
    return {
        "name": job.scene.name,
        "pixels": [recipe.width, recipe.height],
        "frames": job.frame_count or 1,
        "samples": rounds and rounds * recipe.samples_per_round,
        "precision": recipe.precision,
        "sampler": recipe.sampler,
        "memory": memory_for(recipe, recipe.picture),
        "disk": bytes_for(job),
        "windows": len(split_into_windows(recipe, min(limits))) if limits else None,
    }
