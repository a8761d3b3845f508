"""What a tuning found."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vkbrot.tune.race import Runner
from vkbrot.tune.search import Space, Trial


@dataclass(frozen=True)
class Tuned:
    device: str
    kind: str
    tuning: dict[str, int]
    gain: float  # In speed over the default: 0.1 is 10%. It is 0 if the default is kept.
    interval: tuple[float, float] | None
    real_gain: float | None  # The same on a real batch, from too few runs for an interval.
    trials: int
    rejected: int
    report: Path | None

    @property
    def verdict(self) -> str:
        trials = f"{self.trials} trials" + f", {self.rejected} rejected" * bool(self.rejected)
        if not self.interval:
            return f"no gain, keeping the default ({trials})."
        interval = "95% interval {:.1%} to {:.1%}".format(*self.interval)
        return (
            f"{self.real_gain:.1%} faster than the default on a real batch, "
            f"and {self.gain:.1%} in the race's short runs ({interval}; {trials})."
        )

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"report": self.report and str(self.report)}


@dataclass(frozen=True)
class Evidence:
    """How it was found, for the report."""

    scene: str
    driver: str
    default: dict[str, int]
    space: Space
    trials: list[Trial]
    runners: list[Runner]
    samples: int
    png: bytes = field(repr=False)
