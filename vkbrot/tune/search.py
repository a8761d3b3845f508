"""The search. It never touches a device: a Meter does.

A minute buys some dozens of trials in a space of millions, from a default that is already good. So
most trials step one knob away from the best so far, and Optuna's TPE sampler proposes the rest.
"""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping
from statistics import median
from typing import NamedTuple

import optuna

from vkbrot.scene.tuning import Tuning
from vkbrot.tune.meter import Meter, RejectedError

Space = Mapping[str, tuple[int, ...]]

_TIMINGS = 3
_CLEAR_LOSS = 1.1  # A first timing this far behind the best is the only one.
_CLEAR_GAIN = 0.995  # What it takes to become the point that the steps start from.
_SMALL_SPACE = 64  # Up to this many points are simply all tried.
_STEPS_PER_PROPOSAL = 5
_DEFAULT_TIMINGS = 3


class Trial(NamedTuple):
    number: int
    tuning: dict[str, int]
    status: str  # "complete", "pruned", "wrong" or "failed".
    cost: float | None  # Its time, over the default's at that moment.
    timings: list[float]
    reason: str


def trials_of(study: optuna.Study) -> list[Trial]:
    finished = [trial for trial in study.get_trials(deepcopy=False) if trial.state.is_finished()]
    return [
        Trial(number, **trial.user_attrs["trial"])
        for number, trial in enumerate(x for x in finished if "trial" in x.user_attrs)
    ]


class Search:
    def __init__(self, study: optuna.Study, space: Space, meter: Meter, seed: int) -> None:
        self._study, self._space, self._meter = study, space, meter
        self._random = random.Random(seed)
        self._default_timings: list[float] = []
        self._start = {
            name: min(choices, key=lambda choice: abs(choice - meter.default[name]))
            for name, choices in space.items()
        }
        self.trials = trials_of(study)
        study.sampler = optuna.samplers.TPESampler(seed=seed + len(self.trials))

    def run(self, deadline: float, most_trials: float, on_trial: Callable[[], None]) -> None:
        size = math.prod(map(len, self._space.values()))
        began, first = self._meter.now(), len(self.trials)
        while len(self.trials) < most_trials:
            now, done = self._meter.now(), len(self.trials) - first
            if self.trials and now + (now - began) / max(done, 1) > deadline:
                return
            seen = [self._point(trial) for trial in self.trials]
            untried = (point for point in self._favoured(size) if point not in seen)
            if point := next(untried, None):
                indices = {name: self._space[name].index(value) for name, value in point.items()}
                self._study.enqueue_trial(indices)
            elif size <= _SMALL_SPACE:
                return
            self._try(self._study.ask())
            on_trial()

    def _point(self, trial: Trial) -> dict[str, int]:
        return {name: trial.tuning[name] for name in self._space}

    def _favoured(self, size: int) -> Iterator[dict[str, int]]:
        """Points to try before any that the sampler would propose."""
        yield self._start
        if size <= _SMALL_SPACE or (len(self.trials) + 1) % (_STEPS_PER_PROPOSAL + 1):
            yield from self._steps()
        if size <= _SMALL_SPACE:
            for values in itertools.product(*self._space.values()):
                yield dict(zip(self._space, values, strict=True))

    def _steps(self) -> Iterator[dict[str, int]]:
        """The best point with one knob changed: to new values first, and to losing ones last."""
        best, best_cost = self._start, math.inf
        gains: dict[tuple[str, int], float] = {}
        for trial in self.trials:
            point, cost = self._point(trial), trial.cost or math.inf
            if len(moved := [item for item in point.items() if item not in best.items()]) == 1:
                gains[moved[0]] = best_cost / cost
            if cost < _CLEAR_GAIN * best_cost:
                best, best_cost = point, cost
        # Noise may have led the best astray, so the start's neighbours stay within reach.
        moves = [
            (name, value)
            for name, choices in self._space.items()
            for index, value in enumerate(choices)
            if any(abs(index - choices.index(base[name])) == 1 for base in (best, self._start))
        ]
        self._random.shuffle(moves)
        for name, value in sorted(moves, key=lambda move: -gains.get(move, math.inf)):
            yield best | {name: value}

    def _try(self, asked: optuna.Trial) -> None:
        # As indices, because the sampler does much better with ordered values than with categories.
        tuning = dict(self._meter.default) | {
            name: choices[asked.suggest_int(name, 0, len(choices) - 1)]
            for name, choices in self._space.items()
        }
        try:
            status, cost, timings = self._measure(tuning)
            trial = Trial(len(self.trials), tuning, status, cost, timings, "")
        except RejectedError as error:
            trial = Trial(len(self.trials), tuning, error.kind, None, [], str(error))
        asked.set_user_attr("trial", dict(list(trial._asdict().items())[1:]))
        self._study.tell(asked, math.log(trial.cost or 10))
        self.trials.append(trial)

    def _measure(self, tuning: Tuning) -> tuple[str, float, list[float]]:
        self._default_timings.append(self._meter.time_default())  # Machines drift.
        best = min((trial.cost for trial in self.trials if trial.cost), default=1.0)
        with self._meter.open(tuning) as candidate:
            timings = [candidate.time()]
            if timings[0] / self._recent_default() > _CLEAR_LOSS * best:
                return "pruned", timings[0] / self._recent_default(), timings
            timings += [candidate.time() for _ in range(_TIMINGS - 1)]
        return "complete", median(timings) / self._recent_default(), timings

    def _recent_default(self) -> float:
        return median(self._default_timings[-_DEFAULT_TIMINGS:])
