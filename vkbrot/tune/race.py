"""The race that ends a search: the default and a few others take turns at the same batches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean

FEWEST_LAPS, MOST_LAPS = 2, 6
_WORTHWHILE_GAIN, _GAIN_BEYOND_DOUBT = 0.01, 0.1
_CONFIDENCE = 0.95


@dataclass
class Entrant:
    name: str
    tuning: dict[str, int]
    rates: list[float] = field(default_factory=list)  # In samples a second, by lap.
    rejection: str = ""

    @property
    def rate(self) -> float:
        return math.exp(fmean(map(math.log, self.rates)))


class Race:
    def __init__(self, entrants: Sequence[Entrant], waiting: float = 0) -> None:
        """The first entrant is the default. Of those with equal tunings, only the first runs.

        `waiting` is the fraction of a lap that goes to its last orbits. A render seldom waits for
        those, so a smaller gain than that may not be there in a render.
        """
        self._least_gain = min(max(_WORTHWHILE_GAIN, waiting), _GAIN_BEYOND_DOUBT)
        self.entrants = [
            entrant
            for index, entrant in enumerate(entrants)
            if all(entrant.tuning != other.tuning for other in entrants[:index])
        ]
        self.default = self.entrants[0]

    @property
    def laps(self) -> int:
        return min(len(entrant.rates) for entrant in self.fit)

    @property
    def fit(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if not entrant.rejection]

    def order(self) -> list[Entrant]:
        """Orders the next lap. It reverses each time, so that a drift in speed hits all alike."""
        return self.fit[:: -1 if self.laps % 2 else 1]

    def gain(self, entrant: Entrant) -> float:
        """Returns the gain in speed over the default: 0.1 is 10%."""
        return entrant.rate / self.default.rate - 1

    def interval(self, entrant: Entrant) -> tuple[float, float]:
        """Returns the gain's confidence interval.

        It uses the scatter within laps, since one lap's rounds can be harder for all entrants.
        """
        squares = 0.0
        for lap in range(self.laps):
            offsets = [math.log(x.rates[lap] / x.rate) for x in self.fit]
            squares += sum((offset - fmean(offsets)) ** 2 for offset in offsets)
        freedom = (len(self.fit) - 1) * (self.laps - 1)
        error = math.sqrt(squares / freedom * 2 / self.laps)
        margin = math.exp(student((1 + _CONFIDENCE) / 2, freedom) * error)
        return (1 + self.gain(entrant)) / margin - 1, (1 + self.gain(entrant)) * margin - 1

    def winner(self) -> Entrant:
        """Returns the default, unless another entrant is surely faster."""
        if self.laps < FEWEST_LAPS:
            return self.default
        best = max(self.fit, key=lambda entrant: entrant.rate)
        is_sure = best is not self.default and self.interval(best)[0] > 0
        return best if is_sure and self.gain(best) >= self._least_gain else self.default

    def is_surely_slower(self, entrant: Entrant) -> bool:
        """Tells whether an entrant was rejected, or is surely slower than the default."""
        return bool(entrant.rejection) or (
            self.laps >= FEWEST_LAPS and self.interval(entrant)[1] < 0
        )

    @property
    def is_decided(self) -> bool:
        """Tells whether more laps would hardly change the winner."""
        if len(self.fit) == 1:
            return self.laps > 0
        if self.laps < FEWEST_LAPS:
            return False
        hopes = [self.interval(entrant)[1] for entrant in self.fit[1:]]
        is_hopeless = max(hopes) < self._least_gain
        return self.laps >= MOST_LAPS or is_hopeless or self.winner() is not self.default


def student(probability: float, freedom: int) -> float:
    """Returns a quantile of Student's t within 1%. From 2 degrees up it uses Cornish-Fisher."""
    if freedom == 1:
        return math.tan(math.pi * (probability - 0.5))
    z = NormalDist().inv_cdf(probability)
    terms = [
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    ]
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))
