"""The price of each optimization: the speed left as they are turned off, one after another."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from vkbrot.gpu.device import Device
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import Tuning
from vkbrot.scene.window import Window
from vkbrot.trace.launch import Switches
from vkbrot.trace.workload import Workload


@dataclass(frozen=True)
class _WithoutBulbs(Recipe):
    @property
    def has_bulbs(self) -> bool:
        return False


@dataclass(frozen=True)
class _WithoutMirror(_WithoutBulbs):
    @property
    def is_mirrored(self) -> bool:
        return False


class Rung(NamedTuple):
    name: str
    tuning: Tuning = {}  # noqa: RUF012
    switches: dict[str, bool] = {}  # noqa: RUF012
    recipe: type[Recipe] | None = None


RUNGS = [
    Rung("Everything on"),
    Rung("No summing before the add", {"cache_slots": 0, "merge_adds": 0}),
    Rung("No narrow counters", {"counter_bits": 32}),
    Rung("No specialization to the view", switches={"specialized": False}),
    Rung("No survey of cells", switches={"survey": False}),
    Rung("No refilling of lanes (divergence)", {"skim_quorum": 0, "walk_quorum": 0}),
    Rung("No locality: c at random", switches={"coherent": False}),
    Rung("No bands: an add for each layer", switches={"bands": False}),
    Rung("No cycle check, and a test at every step", {"steps_between_tests": 1}, {"cycles": False}),
    Rung("No bulb test", recipe=_WithoutBulbs),
    Rung("No mirror: the plain kernel", recipe=_WithoutMirror),
]
WIDTHS = (1, 2, 4)


def ladder(
    device: Device, recipe: Recipe, tuning: Tuning, seconds: float
) -> Iterator[dict[str, Any]]:
    for width in WIDTHS:
        rate = _rate(device, recipe, {**tuning, "vector_width": width}, Switches(), seconds)
        yield {"section": "width", "name": f"Vector width {width}", "samples_per_second": rate}
    switches = Switches()
    for rung in RUNGS:
        tuning, switches = {**tuning, **rung.tuning}, replace(switches, **rung.switches)
        recipe = rung.recipe(**vars(recipe)) if rung.recipe else recipe
        rate = _rate(device, recipe, tuning, switches, seconds)
        yield {"section": "ladder", "name": rung.name, "samples_per_second": rate}


def _rate(
    device: Device, recipe: Recipe, tuning: Tuning, switches: Switches, seconds: float
) -> float:
    workload = Workload(device, recipe, Window(0, 0, recipe.width, recipe.height), switches)
    workload.fit(tuning, seconds, seconds)
    with workload.open(tuning) as exposure:
        return workload.samples / workload.run(exposure)
