"""Small fixed scenes with known counts, which tell whether a driver builds the kernels rightly.

The tests hold these digests to the NumPy reference.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.film.noise import block_sums
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import Context
from vkbrot.knobs import Tuning
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.config import KernelConfig
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.pilot import Pilot
from vkbrot.trace.plan import SPLITS_WEIGHT, Branching, CellPlan, Cells, Plan, grid
from vkbrot.trace.workload import Workload

ROUNDS = 2
PILOT_PASSES = 16
_MOST_SUBMISSIONS = 20_000  # A miscompiled kernel may never finish its orbits.

_LAYERS = [{"escape": 5000}, {"escape": [10, 200]}]
_SPLITTING = {
    "layers": [{"escape": [6, 150]}, {"trapped": 100}],
    "size": "25x20",
    "sampler": "splitting",
    "recipe": 3,
}
_PREVIOUS_AND_SECTORS = {
    "formula": "phoenix",
    "layers": [{"escape": [6, 150], "angle": [20, 200]}, {"trapped": 100, "angle": [130, 300]}],
}
_SCENES: dict[str, dict[str, Any]] = {
    "whole view": {"view": {"center": -0.5}, "layers": _LAYERS},
    "zoom": {
        "view": {"center": [-0.9, 0.3], "span": 0.5, "rotate": 25},
        "layers": _LAYERS,
        "sampler": "adaptive",
    },
    "trapped and projected": {
        "view": {"center": [-0.5, 0.1], "projection": {"zr_cr": 30}},
        "layers": [{"trapped": 300}, {"escape": 100}],
    },
    "splitting": _SPLITTING | {"view": {"center": [-0.1011, -0.9563], "span": 0.001, "rotate": 30}},
    "projected splitting": _SPLITTING
    | {"view": {"center": [-0.1, 0.6], "span": 0.03, "projection": {"zr_cr": -30, "zi_cr": 10}}},
    "phoenix in sectors": _PREVIOUS_AND_SECTORS | {"sampler": "uniform"},
    "splitting phoenix in sectors": _SPLITTING
    | _PREVIOUS_AND_SECTORS
    | {"view": {"center": [-1.25, 0.3], "span": 0.001}},
}
EXPECTED = {
    ("whole view", "single"): "a96b1af2c3fe88a8888b6dd2da5afeea",
    ("whole view", "double"): "c163e88165e569e75dd3a3966080d333",
    ("zoom", "single"): "45623a28b91d953bce954b198bc18f1d",
    ("zoom", "double"): "be6e27aa69acb09a03216c9baea5cdea",
    ("trapped and projected", "single"): "9eed97ac4597354cadc2bb294cf26f3b",
    ("trapped and projected", "double"): "53f58f04db9d0ed796803c712fc692b3",
    ("splitting", "single"): "7361cbeb1eb909fe4af0d6b471593ab8",
    ("splitting", "extended"): "4d7de8b119758f447e7ad385721aef54",
    ("projected splitting", "single"): "6b728293a06749cb8c4847d4836037ef",
    ("projected splitting", "extended"): "915d6b7d72cb7ff49a03dc151a7611a8",
    ("projected splitting", "double"): "2dd472233c8f31e12360929f7fe0794a",
    ("splitting", "double"): "f1516d8f08d273a601b59a792d712b8b",
    ("phoenix in sectors", "single"): "2fc59f96833b1f06417de5b04015f91e",
    ("phoenix in sectors", "double"): "1cf8842641f896d57b2e75ae3e0d5efc",
    ("splitting phoenix in sectors", "single"): "78b73da9887a359902bdbbcd458aacd7",
    ("splitting phoenix in sectors", "extended"): "5956b4577014c399367b82ff15e47a84",
    ("splitting phoenix in sectors", "double"): "5956b4577014c399367b82ff15e47a84",
}


class _WrongError(Exception):
    pass


class Check(NamedTuple):
    """A fixed scene, and those ways of tracing it that take other code in the kernels."""

    scene_name: str
    precision: str
    counter_bits: int = 32
    has_plot_blocks: bool = False
    is_paged: bool = False

    @property
    def scene(self) -> Scene:
        tree = {"size": "97x80", "precision": self.precision} | _SCENES[self.scene_name]
        return Scene.read(tree, "the device check")

    def passes(
        self, adapter: Adapter, tuning: Tuning, check_in: Callable[[], None] = lambda: None
    ) -> bool:
        submissions = count()

        def count_and_check_in() -> None:
            check_in()
            if next(submissions) > _MOST_SUBMISSIONS:
                raise _WrongError

        own = {"counter_bits": self.counter_bits, "zoom_stride": 8 * self.has_plot_blocks}
        with (
            suppress(_WrongError),
            Context(replace(adapter, max_allocation=1) if self.is_paged else adapter) as context,
            context.stream.checking_in(count_and_check_in),
        ):
            found = _results(context, self.scene.to_recipe(), own | dict(tuning))
            return digest_of(*found) == EXPECTED[self.scene_name, self.precision]
        return False


def checks_for(recipe: Recipe, config: KernelConfig) -> list[Check]:
    """Lists the checks that run the same code as this job will."""
    names = [{"uniform": "whole view", "adaptive": "zoom"}.get(recipe.sampler, "splitting")]
    if recipe.sampler == "splitting" and any(recipe.projection):
        names = ["projected splitting"]
    if recipe.sampler == "uniform" and recipe.is_narrow:
        names.append("zoom")
    if recipe.sampler != "splitting" and (recipe.has_trapped_layer or any(recipe.projection)):
        names.append("trapped and projected")
    if recipe.formula.has_previous or recipe.has_sectors:
        splits = recipe.sampler == "splitting"
        names.append("splitting phoenix in sectors" if splits else "phoenix in sectors")
    counters, has_plot_blocks = config.counters, bool(config.knobs.zoom_stride)
    return [
        Check(name, recipe.precision, counters.bits, has_plot_blocks, counters.is_paged)
        for name in names
    ]


def all_checks(adapter: Adapter) -> list[Check]:
    checks = [Check(*key, has_plot_blocks=key[0] == "zoom") for key in EXPECTED]
    checks += [Check("whole view", "single", 4), Check("whole view", "single", 8, is_paged=True)]
    return [check for check in checks if adapter.has_float64 or check.precision != "double"]


def counts_correctly(adapter: Adapter) -> bool:
    """Runs every check. On Metal it tries the rewritten arithmetic, and then the original."""
    if all(check.passes(adapter, {}) for check in all_checks(adapter)):
        return True
    return adapter.rewrites_for_metal and counts_correctly(
        replace(adapter, rewrites_for_metal=False)
    )


def plan_for(recipe: Recipe) -> Plan:
    if recipe.sampler == "splitting":
        moves = [16 if level.is_fan else 4 for level in recipe.levels]
        return Branching(20_000, tuple(moves))
    cells = grid(recipe, 7)
    if recipe.lattice_points > 1:
        cells[::4, 1] |= SPLITS_WEIGHT
    return CellPlan(cells)


def cells_for_the_pilot(recipe: Recipe) -> Cells:
    return grid(recipe, 6)[::5]


def digest_of(*arrays: NDArray[Any]) -> str:
    return hashlib.sha256(b"".join(x.astype("<f8").tobytes() for x in arrays)).hexdigest()[:32]


def _results(context: Context, recipe: Recipe, tuning: Tuning) -> Iterator[NDArray[np.number]]:
    """Yields the counts, after a carry and a second histogram, and then the pilot's findings."""
    with Workload(context, recipe, plan_for(recipe)) as workload:
        first, canvas = workload.histogram, workload.samples.canvas
        with (
            workload.tracer(tuning) as tracer,
            Histogram(context, canvas, workload.program.schedule) as second,
        ):
            for number in range(ROUNDS):
                tracer.trace([number], first)
                first.forget_headroom()
            tracer.drain()
            second.absorb(first)
            yield (counts := second.read(recipe.picture))
            if not np.array_equal(second.read(recipe.picture, 4), block_sums(counts, 4)):
                raise _WrongError
    if recipe.sampler == "adaptive":
        with Pilot(context.stream, recipe) as pilot:
            yield pilot.findings(cells_for_the_pilot(recipe), PILOT_PASSES)
