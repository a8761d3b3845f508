"""Asks a study for candidates, tells it their timings, and knows the leader. It has no device."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import optuna
from optuna.samplers import RandomSampler
from optuna.trial import TrialState

from vkbrot.knobs import KNOBS, Tuning
from vkbrot.tune.sampler import KernelwiseSampler
from vkbrot.tune.space import Space

_SMALL_SPACE = 64  # Up to this many points are simply all tried.
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}


class TrialOutcome(NamedTuple):
    status: str  # "complete", "pruned", "wrong" or "failed".
    # For each kernel, its time as a fraction of what the default takes for both. A pruned trial
    # has only lower bounds.
    costs: Mapping[str, float] = {}
    samples_per_second: float | None = None
    timings: tuple[float, ...] = ()
    reason: str = ""

    @property
    def cost(self) -> float | None:
        return sum(self.costs.values()) or None


class Trial(NamedTuple):
    number: int
    knobs: dict[str, int]  # Those of the space.
    outcome: TrialOutcome


class _OnePoint(RandomSampler):
    """Gives a chosen point. A study's own queue would do, but SQLite can hand its trial to two."""

    def __init__(self, point: Mapping[str, int]) -> None:
        super().__init__()
        self._point = point

    def sample_independent(
        self, study: optuna.Study, trial: object, param_name: str, param_distribution: object
    ) -> int:
        return self._point[param_name]


class Search:
    def __init__(
        self, study: optuna.Study, space: Space, start: Tuning, sampler: str, seed: int
    ) -> None:
        self.study, self.space = study, space
        self.trials = self._read_trials()
        self._sampler_and_seed = sampler, seed
        self._sampler: KernelwiseSampler | None = None
        self._in_flight: dict[int, dict[str, int]] = {}
        self._start = {
            knob: min(choices, key=lambda choice: abs(choice - start[knob]))
            for knob, choices in space.items()
        }

    @property
    def asked(self) -> int:
        """Counts the trials so far.

        Call it only on the thread that asks and tells, since another can miss a trial as it is
        told.
        """
        return len(self.trials) + len(self._in_flight)

    def ask(self) -> optuna.Trial | None:
        """Returns the next trial, or None if a small space is used up."""
        point = next(self._points_to_try_first(), None)
        if not point and self._is_small:
            return None
        self.study.sampler = _OnePoint(point) if point else self._sampler or RandomSampler()
        trial = self.study.ask()
        if not self._sampler:  # Its number makes the seed differ from that of any other run.
            name, seed = self._sampler_and_seed
            self._sampler = KernelwiseSampler(self.space, name, seed + 2 * trial.number)
            self.study.sampler = self.study.sampler if point else self._sampler
        for knob, choices in self.space.items():
            trial.suggest_categorical(knob, choices)
        self._in_flight[trial.number] = trial.params
        return trial

    def tell(self, trial: optuna.Trial, outcome: TrialOutcome) -> None:
        for key, value in outcome._asdict().items():
            trial.set_user_attr(key, value)
        if outcome.status == "pruned" and outcome.samples_per_second:
            trial.report(outcome.samples_per_second, step=0)
        rate = outcome.samples_per_second if outcome.status == "complete" else None
        self.study.tell(trial, rate, _STATES.get(outcome.status, TrialState.FAIL))
        del self._in_flight[trial.number]
        self.trials = self._read_trials()

    def withdraw_the_untried(self) -> None:
        for number in self._in_flight:
            self.study.tell(number, state=TrialState.FAIL)
        self._in_flight.clear()

    def best_costs(self) -> dict[str, float]:
        """Returns each kernel's lowest cost so far."""
        complete = [x.outcome.costs for x in self.trials if x.outcome.status == "complete"]
        return (
            {kernel: min(x[kernel] for x in complete) for kernel in complete[0]} if complete else {}
        )

    def leader(self) -> dict[str, int] | None:
        """Combines the best two-pass knobs with the best direct ones that had the same counters."""
        complete = [trial for trial in self.trials if trial.outcome.status == "complete"]
        if not complete:
            return None
        best = min(complete, key=lambda trial: trial.outcome.costs["two-pass"]).knobs
        alike = [x for x in complete if x.knobs.get("counter_bits") == best.get("counter_bits")]
        direct = min(alike, key=lambda trial: trial.outcome.costs["direct"]).knobs
        return best | {knob: x for knob, x in direct.items() if KNOBS[knob].kernel == "direct"}

    @property
    def _is_small(self) -> bool:
        return math.prod(map(len, self.space.values())) <= _SMALL_SPACE

    def _points_to_try_first(self) -> Iterator[dict[str, int]]:
        tried = [*(trial.knobs for trial in self.trials), *self._in_flight.values()]
        everything = itertools.product(*self.space.values()) if self._is_small else ()
        points = (dict(zip(self.space, values, strict=True)) for values in everything)
        return (x for x in itertools.chain([self._start], points) if x not in tried)

    def _read_trials(self) -> list[Trial]:
        return [
            Trial(
                x.number,
                x.params,
                TrialOutcome(**{key: x.user_attrs[key] for key in TrialOutcome._fields}),
            )
            for x in self.study.get_trials(deepcopy=False)
            if x.state.is_finished() and "status" in x.user_attrs
        ]
