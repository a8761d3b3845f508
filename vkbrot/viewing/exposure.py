"""What has been traced of a view. It is held in memory, and never saved."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.color import Planes
from vkbrot.develop.negative import Negative
from vkbrot.film.ledger import Ledger, Region
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.plan import Plan
from vkbrot.viewing.layout import Layout, Size


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveFilm(StoredFilm):
    """A film with densities and no counts, which is enough to be developed."""

    densities: Planes
    samples_traced: int
    cells: NDArray[np.uint32] | None

    @classmethod
    def of(cls, scene: Scene, densities: Planes, samples: int, plan: Plan) -> "LiveFilm":
        ledger = Ledger((Region(Window(0, 0, *scene.pixels), Rounds.first(1)),))
        cells = plan.as_stored
        return cls(Path(), scene, ledger, densities=densities, samples_traced=samples, cells=cells)

    @property
    def plan(self) -> NDArray[np.uint32] | None:
        return self.cells

    @property
    def samples(self) -> int:
        return self.samples_traced

    def overview_density(self) -> Planes:
        return self.densities

    def check_chunks(self, window: Window) -> None:
        """Does nothing, since a live film has no chunks."""


@dataclass(frozen=True, eq=False)
class Exposure:
    """All that has been traced of a view at one size."""

    layout: Layout
    scene: Scene  # As it is traced, with all that lies round the paper.
    plan: Plan
    rounds: int
    densities: Planes
    step: int  # The first is 0.
    seconds: float  # Of all the steps, at any size.
    seconds_to_start: float  # Of the first step at this size.
    is_last: bool
    # Its parts that have been developed, by their size and layout. Any other tone shares them.
    negatives: dict[tuple[Size, Layout], Negative] = field(default_factory=dict)

    @property
    def recipe(self) -> Recipe:
        return self.scene.to_recipe()

    @property
    def samples(self) -> int:
        return self.rounds * self.recipe.samples_per_round
