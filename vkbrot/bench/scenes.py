"""The kernels' speed on whole views, and the noise that it buys."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.film.noise import squared_noise
from vkbrot.gpu.context import Context
from vkbrot.knobs import Tuning
from vkbrot.parallel import in_order
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import TILE, Window
from vkbrot.trace.measuring import run_for
from vkbrot.trace.plan import uniform_plan
from vkbrot.trace.program import Switches
from vkbrot.trace.tracer import CellTracer
from vkbrot.trace.workload import Workload

_NOISE_PIXELS = 2**24  # Noise is measured on evenly spread strips that hold about this many.


def measure(context: Context, recipe: Recipe, tuning: Tuning, seconds: float) -> dict[str, Any]:
    """Measures a scene. Two seeds give the first layer's noise, and a metered round its work."""
    plan, samples = uniform_plan(recipe), recipe.samples_per_round
    with Workload(context, recipe, plan, switches=Switches(meters_steps=True)) as workload:
        tracer = workload.run([0], tuning)
        assert isinstance(tracer, CellTracer)
        low, high = tracer.two_pass.status["steps"]
        # The first layer has all the points. The picture is folded, so each is in it twice.
        read = workload.histogram.read
        points = sum(in_order(lambda x: int(read(x)[0].sum()), recipe.picture.pieces())) // 2

    with Workload(context, recipe, plan) as workload:
        rounds = run_for(workload, tuning, seconds).rounds
        times, densities = [], []
        for seed in (1, 2):
            times.append(workload.run(range(rounds), tuning, seed).seconds)
            densities.append(_strips(workload) / np.float32(rounds * samples))
    taken, mean = sum(times) / 2, np.array([2 * points / samples / recipe.picture.area])
    return {
        "samples_per_second": rounds * samples / taken,
        "steps_per_second": rounds * ((high << 32) | low) / taken,
        "points_per_second": rounds * points / taken,
        "noise_seconds": float(squared_noise(densities[0], densities[1], mean)[0]) / 2 * taken,
    }


def _strips(workload: Workload) -> NDArray[np.float32]:
    window, read = workload.window, workload.histogram.read
    rows = min(window.height, TILE * min(_NOISE_PIXELS, window.area) // window.area)
    tops = range((min(TILE, window.height) - rows) // 2, window.height, TILE)
    strips = in_order(lambda top: read(Window(0, top, window.width, rows))[:1], tops)
    return np.concatenate(list(strips), axis=1).astype(np.float32)
