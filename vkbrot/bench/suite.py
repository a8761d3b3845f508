"""`vkbrot bench` from start to end."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vkbrot.bench import report, scenes
from vkbrot.bench.ablation import STEPS, WIDTHS, ablation
from vkbrot.bench.ceilings import ceilings
from vkbrot.bench.precisions import PRECISIONS, precisions
from vkbrot.bench.whole_jobs import JOBS, whole_jobs
from vkbrot.errors import InputError
from vkbrot.files import require_writable
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import Context
from vkbrot.progress import Progress
from vkbrot.replacing import write_report
from vkbrot.scene import units
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.windows import memory_for
from vkbrot.tune import cache

_NEBULA = (10000, 1000, 100)
_SCENES = [(1, (20,)), (1, (1000,)), (1, (10000,)), (1, _NEBULA), (4, (1000,)), (4, _NEBULA)]
_MEASUREMENTS = 60  # Each measurement's length is a multiple of the whole time divided by this.
_CEILINGS = 5
_ROWS = _CEILINGS + len(_SCENES) + len(WIDTHS) + len(STEPS) + len(PRECISIONS) + len(JOBS)


def run_suite(
    adapter: Adapter, time: str | float, page: Path | None, progress: Progress
) -> list[dict[str, Any]]:
    try:
        seconds = units.duration(time) / _MEASUREMENTS
    except ValueError as error:
        raise InputError(f"--time: {error}") from None
    if page:
        require_writable(page)
    rows: list[dict[str, Any]] = []
    for row in _measurements(adapter, seconds):
        rows.append(row | {"device": adapter.name})
        progress("Measuring", len(rows), _ROWS)
    if page:
        write_report(page, report.page(rows))
    return rows


def _measurements(adapter: Adapter, seconds: float) -> Iterator[dict[str, Any]]:
    best: dict[str, float] = {}
    side, rates = 128 if adapter.is_cpu else 4096, {}
    with Context(adapter) as context:
        for row in ceilings(context, seconds / 4):
            best.setdefault(row["unit"], row["per_second"])
            yield {"section": "ceiling"} | row
        for factor, escapes in _SCENES:
            recipe = _whole_view(factor * side, escapes)
            if _fits(adapter, recipe):
                row = scenes.measure(context, recipe, _tuning(adapter, recipe), seconds)
                rates[factor, escapes] = row["samples_per_second"]
                yield {
                    "section": "scene",
                    "name": _name(recipe),
                    **row,
                    "share_of_step_ceiling": row["steps_per_second"] / best["steps"],
                    "share_of_add_ceiling": row["points_per_second"] / best["adds"],
                }
        recipe = _whole_view(2 * side, _NEBULA)
        recipe = recipe if _fits(adapter, recipe) else _whole_view(side // 2, _NEBULA)
        for row in ablation(context, recipe, _tuning(adapter, recipe), seconds / 2):
            yield row | {"scene": _name(recipe)}
        yield from precisions(context, seconds)
    yield from whole_jobs(adapter, rates.get((1, _NEBULA), 0) * seconds * _MEASUREMENTS)


def _whole_view(side: int, escapes: tuple[int, ...]) -> Recipe:
    view, layers = {"center": 0, "span": 4, "rotate": 0}, [{"escape": n} for n in escapes]
    return Scene.read({"size": side, "view": view, "layers": layers}, "bench").to_recipe()


def _name(recipe: Recipe) -> str:
    escapes = "/".join(str(layer.points[1]) for layer in reversed(recipe.layers))
    return f"{recipe.width}x{recipe.height}, escape {escapes}"


def _fits(adapter: Adapter, recipe: Recipe) -> bool:
    return memory_for(recipe, recipe.picture) < DeviceMemory.of(adapter).for_counts(recipe)


def _tuning(adapter: Adapter, recipe: Recipe) -> dict[str, int]:
    return cache.load(adapter, cache.kind_for(adapter, recipe)) or {}
