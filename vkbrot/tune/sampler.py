"""An Optuna sampler that lets each kernel's knobs learn from that kernel's own time.

A trial times the direct and the two-pass kernel apart. So one sampler is run for each, on a private
copy of the study that has only its knobs and its time. There a knob's values are numbered, since
samplers do much better with ordered values than with categories.

TPE alone can hold on to a poor value for hundreds of trials, once all its good trials have it. So
every second trial is a neighbour of the leader: the same, with one knob moved by one step.
"""

import math
from collections.abc import Callable
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from vkbrot.errors import InputError, quoted, suggest
from vkbrot.knobs import KNOBS
from vkbrot.tune.space import Space

SAMPLERS: dict[str, Callable[[int], BaseSampler]] = {
    "tpe": lambda seed: optuna.samplers.TPESampler(seed=seed, n_startup_trials=8),
    "random": lambda seed: optuna.samplers.RandomSampler(seed=seed),
    "nsgaii": lambda seed: optuna.samplers.NSGAIISampler(seed=seed, population_size=12),
    "gp": lambda seed: optuna.samplers.GPSampler(seed=seed),
    "qmc": lambda seed: optuna.samplers.QMCSampler(seed=seed, scramble=True),
    "cmaes": lambda seed: optuna.samplers.CmaEsSampler(seed=seed),
}
_NEEDS = {"gp": ("scipy", "torch"), "qmc": ("scipy",), "cmaes": ("cmaes",)}
_COST_OF_A_FAULT = 10.0
_CLEARLY_SLOWER = 1.5  # Times the leader's cost.
_TRIALS_BEFORE_NEIGHBOURS = 16


def sampler_named(text: str) -> str:
    from importlib.util import find_spec

    name = text.lower().replace("-", "").replace("_", "").removesuffix("sampler")
    if name not in SAMPLERS:
        raise InputError(f"--sampler: {quoted(text)} is not known. {suggest(name, SAMPLERS)}")
    if missing := [module for module in _NEEDS.get(name, ()) if not find_spec(module)]:
        raise InputError(f"--sampler {name} needs more: pip install {' '.join(missing)}")
    return name


class KernelwiseSampler(BaseSampler):
    def __init__(self, space: Space, name: str, seed: int) -> None:
        self._space, self._tries_neighbours = space, name == "tpe"
        self._learnt: set[int] = set()
        self._asked: dict[int, dict[str, optuna.Trial]] = {}
        self._last_steps: dict[tuple[str, int], int] = {}  # The trial that each led to.
        kernels = sorted({KNOBS[knob].kernel for knob in space})
        self._studies = {
            kernel: optuna.create_study(sampler=SAMPLERS[name]((seed + number) % 2**32))
            for number, kernel in enumerate(kernels)
        }

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return distributions_of(self._space)

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        for earlier in study.get_trials(deepcopy=False):  # Other machines' too.
            if earlier.state.is_finished() and earlier.number not in self._learnt:
                self._learn(earlier)
        asked = {kernel: self._ask(kernel) for kernel in self._studies}
        self._asked[trial.number] = asked
        return {
            knob: self._space[knob][index]
            for x in asked.values()
            for knob, index in x.params.items()
        }

    def sample_independent(
        self,
        study: optuna.Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        raise KeyError(f"{param_name} is not in the space")

    def _ask(self, kernel: str) -> optuna.Trial:
        study, knobs = self._studies[kernel], self._numbered(kernel)
        number = len(study.get_trials(deepcopy=False))
        is_its_turn = number >= _TRIALS_BEFORE_NEIGHBOURS and number % 2 == 0
        if self._tries_neighbours and is_its_turn and (steps := self._untried_steps(study)):
            step = min(steps, key=lambda x: self._last_steps.get(x, 0))  # They take turns.
            self._last_steps[step] = number
            study.enqueue_trial(study.best_params | dict([step]))
        return study.ask(knobs)

    def _untried_steps(self, study: optuna.Study) -> list[tuple[str, int]]:
        """Lists the leader's untried neighbours, each as a knob and the index of its new value."""
        if not _has_a_leader(study):
            return []
        leader, tried = study.best_params, [x.params for x in study.get_trials(deepcopy=False)]
        return [
            (knob, beside)
            for knob, index in leader.items()
            for beside in (index - 1, index + 1)
            if 0 <= beside < len(self._space[knob]) and leader | {knob: beside} not in tried
        ]

    def _numbered(self, kernel: str) -> dict[str, BaseDistribution]:
        return {
            knob: IntDistribution(0, len(choices) - 1)
            for knob, choices in self._space.items()
            if KNOBS[knob].kernel == kernel
        }

    def _learn(self, trial: FrozenTrial) -> None:
        self._learnt.add(trial.number)
        asked = self._asked.pop(trial.number, {})
        for kernel, study in self._studies.items():
            cost = _cost_to_learn(trial, kernel, study)
            if kernel in asked:
                state = TrialState.COMPLETE if cost else TrialState.FAIL
                study.tell(asked[kernel], math.log(cost) if cost else None, state)
            elif cost:
                knobs = self._numbered(kernel)
                indices = {knob: self._space[knob].index(trial.params[knob]) for knob in knobs}
                study.add_trial(
                    optuna.create_trial(params=indices, distributions=knobs, value=math.log(cost))
                )


def _cost_to_learn(trial: FrozenTrial, kernel: str, study: optuna.Study) -> float | None:
    """A trial that was cut short has only lower bounds. They can prove a kernel slow, not fast."""
    status = trial.user_attrs.get("status")
    if status in ("wrong", "failed"):
        return _COST_OF_A_FAULT
    cost: float | None = trial.user_attrs.get("costs", {}).get(kernel)
    if status != "pruned" or not cost:
        return cost
    is_slow = _has_a_leader(study) and cost > _CLEARLY_SLOWER * math.exp(study.best_value)
    return cost if is_slow else None


def _has_a_leader(study: optuna.Study) -> bool:
    return bool(study.get_trials(deepcopy=False, states=[TrialState.COMPLETE]))


def distributions_of(space: Space) -> dict[str, BaseDistribution]:
    return {knob: CategoricalDistribution(choices) for knob, choices in space.items()}
