"""What a tuning found."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vkbrot.tune.tuner import Tuner


@dataclass(frozen=True)
class Tuned:
    device: str
    kind: str
    tuning: dict[str, int]
    gain: float  # In speed over the default: 0.1 is 10%. It is 0 if the default is kept.
    interval: tuple[float, float] | None
    trials: int
    rejected: int
    report: Path | None
    driver: str
    samples_per_second: float | None  # On real batches. None if the search was stopped.
    default_samples_per_second: float | None
    study: str
    best: Path | None = None
    digest: str | None = None

    @classmethod
    def of(cls, tuner: "Tuner") -> "Tuned":
        race, trials = tuner.race, tuner.search.trials if tuner.search else []
        winner = race.winner() if race else None
        has_won = race and winner is not race.default
        faulty = sum(bool(trial.outcome.reason) for trial in trials)
        return cls(
            device=tuner.labels["device"],
            kind=tuner.labels["kind"],
            tuning=winner.tuning if winner else tuner.stopwatch.default,
            gain=race.gain(winner) if race and winner else 0.0,
            interval=race.interval(winner) if race and winner and has_won else None,
            trials=len(trials),
            rejected=faulty + (len(race.entrants) - len(race.fit) if race else 0),
            report=None,
            driver=tuner.labels["driver"],
            samples_per_second=winner.rate if winner else None,
            default_samples_per_second=race.default.rate if race else None,
            study=tuner.search.study.study_name if tuner.search else "",
        )

    @property
    def verdict(self) -> str:
        trials = f"{self.trials} trial{'s' * (self.trials != 1)}"
        if not self.study:
            trials = "no search"
        if self.rejected:
            trials += f", {self.rejected} rejected"
        if self.samples_per_second is None:
            return f"stopped before a winner was proved ({trials})."
        if not self.interval:
            return f"no gain, keeping the default ({trials})."
        interval = "95% interval {:.1%} to {:.1%}".format(*self.interval)
        return f"{self.gain:.1%} faster than the default on real batches ({interval}; {trials})."

    def as_json(self) -> dict[str, Any]:
        paths = {"report": self.report and str(self.report), "best": self.best and str(self.best)}
        return vars(self) | paths | {"verdict": self.verdict}
