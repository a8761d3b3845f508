"""Who traces: the shape that this machine's devices and a cluster have in common."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Protocol

from vkbrot.film.rounds import Rounds
from vkbrot.film.writing import Harvest
from vkbrot.jobs.stopping import Stop
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.plan import Plan


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    plan: Plan
    window: Window
    rounds: Rounds
    stop: Stop
    on_rounds: Callable[[int], None]  # Told, now and then, how many of the rounds are traced.


class Crew(Protocol):
    names: list[str]
    tunings: list[dict[str, int]]  # For the scene last prepared.

    def prepare(self, scene: Scene) -> None:
        """Gets ready for a scene, or says why it cannot be traced."""

    def memory(self) -> int:
        """The bytes that the counts of one window may take."""

    def plan(self, recipe: Recipe) -> Plan: ...

    def trace(self, order: Order) -> Generator[Harvest, None, None]:
        """Yields each of the rounds once, unless asked to stop. A harvest lasts until the next."""

    def recover(self) -> None:
        """Gets ready to go on after a DeviceLostError."""

    def close(self) -> None: ...
