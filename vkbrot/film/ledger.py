"""Which rounds each part of a film holds."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from vkbrot.film.rounds import Rounds
from vkbrot.scene.window import Window


@dataclass(frozen=True)
class Region:
    window: Window
    rounds: Rounds
    variance: tuple[float, ...] = ()  # By layer, the squared noise of one round, if it is known.


@dataclass(frozen=True)
class Ledger:
    """Regions that cover the picture, and do not overlap."""

    regions: tuple[Region, ...]

    def within(self, window: Window) -> Iterator[Region]:
        for region in self.regions:
            if part := region.window.overlap(window):
                yield replace(region, window=part)

    def missing(self, window: Window, wanted: Rounds) -> list[Region]:
        """Lists the parts of a window that lack wanted rounds, each with those rounds."""
        parts = [Region(part.window, wanted - part.rounds) for part in self.within(window)]
        if len({part.rounds for part in parts}) == 1:
            parts = [Region(window, parts[0].rounds)]
        return [part for part in parts if part.rounds]

    def with_added(self, window: Window, rounds: Rounds, variance: Sequence[float]) -> "Ledger":
        regions = []
        for region in self.regions:
            if not (part := region.window.overlap(window)):
                regions.append(region)
                continue
            regions += [replace(region, window=rest) for rest in region.window.around(part)]
            # Stratified samples are noisier in small numbers, so the noise of a few rounds says
            # little about that of many.
            is_telling = len(rounds) >= len(region.rounds) / 2 or not region.variance
            known = tuple(variance) if variance and is_telling else region.variance
            regions.append(Region(part, region.rounds | rounds, known))
        return Ledger(tuple(regions))._simplified()

    def _simplified(self) -> "Ledger":
        if len({region.rounds for region in self.regions}) > 1:
            return self
        width = max(region.window.right for region in self.regions)
        height = max(region.window.bottom for region in self.regions)
        rounds = self.regions[0].rounds
        variance = tuple(value * len(rounds) for value in self._squared_noise())
        return Ledger((Region(Window(0, 0, width, height), rounds, variance),))

    @property
    def area(self) -> int:
        return sum(region.window.area for region in self.regions)

    @property
    def end(self) -> int:
        """Returns one more than the highest round held anywhere."""
        return max(region.rounds.end for region in self.regions)

    @property
    def mean_rounds(self) -> float:
        return sum(len(region.rounds) * region.window.area for region in self.regions) / self.area

    @property
    def noise(self) -> float | None:
        """Returns the noisiest layer's relative standard deviation, or None while one is empty."""
        squares = self._squared_noise()
        return math.sqrt(max(squares)) if squares and min(squares) > 0 else None

    def _squared_noise(self) -> list[float]:
        if not all(region.variance and region.rounds for region in self.regions):
            return []
        shares = [
            [value * region.window.area / len(region.rounds) for value in region.variance]
            for region in self.regions
        ]
        return [sum(layer) / self.area for layer in zip(*shares, strict=True)]

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"window": x.window._asdict(), "rounds": x.rounds.runs(), "variance": x.variance}
            for x in self.regions
        ]

    @classmethod
    def from_json(cls, entries: Any, picture: Window, layers: int) -> "Ledger":
        """Raises ValueError, TypeError or LookupError if the entries make no sense."""
        regions = tuple(
            Region(Window(**x["window"]), Rounds.from_runs(x["rounds"]), tuple(x["variance"]))
            for x in entries
        )
        for window, variance in ((region.window, region.variance) for region in regions):
            is_inside = all(type(side) is int for side in window) and picture.overlap(window)
            if is_inside != window or len(variance) not in (0, layers):
                raise ValueError("a window does not fit the picture")
            if not all(0 <= value < 1e300 for value in variance):
                raise ValueError("a variance is out of range")
        if cls(regions).area != picture.area:
            raise ValueError("the windows do not cover the picture")
        return cls(regions)
