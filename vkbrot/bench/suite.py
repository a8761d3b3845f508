"""`vkbrot bench` from start to end."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.bench import report
from vkbrot.bench.ceilings import ceilings
from vkbrot.bench.ladder import RUNGS, WIDTHS, ladder
from vkbrot.errors import InputError
from vkbrot.files import require_writable, write_text
from vkbrot.film.noise import squared_noise
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Device
from vkbrot.progress import Progress
from vkbrot.scene import units
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import TILE, Window
from vkbrot.trace.canvas import memory_for, room_on
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.launch import Switches, complete_tuning
from vkbrot.trace.plan import uniform_plan
from vkbrot.trace.workload import Workload
from vkbrot.tune import store

_NEBULA = (10000, 1000, 100)
_SCENES = [(1, (20,)), (1, (1000,)), (1, (10000,)), (1, _NEBULA), (4, (1000,)), (4, _NEBULA)]
_CEILINGS = 5
_NOISE_PIXELS = 2**24  # Noise is measured on evenly spread strips that hold about this many.


def run_suite(
    adapter: Adapter, time: str | float, page: Path | None, progress: Progress
) -> list[dict[str, Any]]:
    try:
        seconds = units.duration(time) / 60  # For one measurement.
    except ValueError as error:
        raise InputError(f"--time: {error}") from None
    if page:
        require_writable(page)
    rows: list[dict[str, Any]] = []
    with Device(adapter) as device:
        for row in _measurements(device, seconds):
            rows.append(row | {"device": adapter.name})
            progress("Measuring", len(rows), _CEILINGS + len(_SCENES) + len(WIDTHS) + len(RUNGS))
    if page:
        write_text(page, report.page(rows))
    return rows


def _measurements(device: Device, seconds: float) -> Iterator[dict[str, Any]]:
    best: dict[str, float] = {}
    for row in ceilings(device, seconds / 4):
        best.setdefault(row["unit"], row["per_second"])
        yield {"section": "ceiling"} | row
    side = 128 if device.adapter.is_cpu else 4096
    for factor, escapes in _SCENES:
        recipe = _whole_view(factor * side, escapes)
        if _fits(device.adapter, recipe):
            row = _scene(device, recipe, seconds)
            yield (
                {"section": "scene", "name": _name(recipe)}
                | row
                | {
                    "share_of_step_ceiling": row["steps_per_second"] / best["steps"],
                    "share_of_add_ceiling": row["points_per_second"] / best["adds"],
                }
            )
    recipe = _whole_view(2 * side, _NEBULA)
    recipe = recipe if _fits(device.adapter, recipe) else _whole_view(side // 2, _NEBULA)
    for row in ladder(device, recipe, _tuning(device.adapter, recipe), seconds / 2):
        yield row | {"scene": _name(recipe)}


def _whole_view(side: int, escapes: tuple[int, ...]) -> Recipe:
    view, layers = {"center": 0, "span": 4, "rotate": 0}, [{"escape": n} for n in escapes]
    return Recipe.of(Scene.read({"size": side, "view": view, "layers": layers}, "bench"))


def _name(recipe: Recipe) -> str:
    escapes = "/".join(str(layer.points[1]) for layer in reversed(recipe.layers))
    return f"{recipe.width}x{recipe.height}, escape {escapes}"


def _fits(adapter: Adapter, recipe: Recipe) -> bool:
    return memory_for(recipe, Window(0, 0, recipe.width, recipe.height)) < room_on(adapter)


def _tuning(adapter: Adapter, recipe: Recipe) -> dict[str, int]:
    return store.load(adapter, store.kind_of(recipe)) or complete_tuning(adapter, {})


def _scene(device: Device, recipe: Recipe, seconds: float) -> dict[str, float]:
    """Two seeds give the noise of the first layer, and a metered round the work in a sample."""
    window, plan = Window(0, 0, recipe.width, recipe.height), uniform_plan(recipe)
    tuning = _tuning(device.adapter, recipe)
    workload = Workload(device, recipe, window)
    workload.fit(tuning, seconds, seconds)
    rounds, samples = workload.portion.rounds, recipe.samples_per_round

    with Exposure(device, recipe, plan, window, tuning, Switches(metered=True)) as exposure:
        exposure.add([0])
        exposure.settle()
        steps, points = exposure.meters
    times, densities = [], []
    for seed in (1, 2):
        with Exposure(device, replace(recipe, seed=seed), plan, window, tuning) as exposure:
            exposure.warm_up()
            times.append(workload.run(exposure))
            densities.append(_strips(exposure) / np.float32(rounds * samples))
    taken, mean = sum(times) / 2, np.array([2 * points / samples / window.area])
    return {
        "samples_per_second": rounds * samples / taken,
        "steps_per_second": rounds * steps / taken,
        "points_per_second": rounds * points / taken,
        "noise_seconds": float(squared_noise(densities[0], densities[1], mean)[0]) / 2 * taken,
    }


def _strips(exposure: Exposure) -> NDArray[np.float32]:
    window = exposure.window
    rows = min(window.height, TILE * min(_NOISE_PIXELS, window.area) // window.area)
    tops = range((min(TILE, window.height) - rows) // 2, window.height, TILE)
    strips = [exposure.read(Window(0, top, window.width, rows))[:1] for top in tops]
    return np.concatenate(strips, axis=1).astype(np.float32)
