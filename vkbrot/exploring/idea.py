"""A scene that may be worth a picture, before and after it has been tried."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tree = dict[str, Any]


@dataclass(frozen=True)
class Idea:
    tree: Tree  # The scene as a person would write it.
    kind: str  # A sheet should have some of each kind,
    family: str  # and few of one family.
    # Keys that apply only to the sketch. If they include `view`, the scene's own view is fitted to
    # what the sketch shows.
    for_the_sketch: Tree = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Tried:
    idea: Idea  # With its view in numbers.
    score: float  # 0 if it is not worth showing.
    picture: NDArray[np.float64]  # Small and grey, to compare it with others.

    def with_tree(self, tree: Tree) -> "Tried":
        return replace(self, idea=replace(self.idea, tree=tree))
