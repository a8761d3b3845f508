"""Keeps a few candidates in flight, so the device never waits for Optuna or for the compiler."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import optuna

from vkbrot.gpu.device import Pipeline
from vkbrot.parallel import result_of
from vkbrot.tune.search import Search, TrialOutcome


class Proposal(NamedTuple):
    trial: optuna.Trial
    pipelines: tuple[Pipeline, ...]  # Held, so that they are still there for its turn.


class Proposals:
    """Asks the study for trials. All its work runs on one other thread, in the calls' order."""

    def __init__(self, search: Search, most_trials: float, ahead: int) -> None:
        self._search, self._most_trials, self._ahead = search, most_trials, ahead
        self._thread = ThreadPoolExecutor(1)
        self._asked: deque[Future[Proposal | None]] = deque()
        self._telling: Future[None] | None = None

    def next(
        self, build: Callable[[dict[str, int]], tuple[Pipeline, ...]], *, may_ask: bool
    ) -> optuna.Trial | None:
        while may_ask and len(self._asked) <= self._ahead:
            self._asked.append(self._thread.submit(self._ask, build))
        proposal = result_of(self._asked.popleft()) if self._asked else None
        return proposal.trial if proposal else None

    def tell(self, trial: optuna.Trial, outcome: TrialOutcome) -> None:
        if self._telling and self._telling.done():
            self._telling.result()
        self._telling = self._thread.submit(self._search.tell, trial, outcome)

    def close(self) -> None:
        for asking in self._asked:
            asking.cancel()
        self._asked.clear()
        self._thread.shutdown()
        self._search.withdraw_the_untried()
        if self._telling:
            self._telling.result()

    def _ask(self, build: Callable[[dict[str, int]], tuple[Pipeline, ...]]) -> Proposal | None:
        trial = self._search.ask() if self._search.asked < self._most_trials else None
        return Proposal(trial, build(trial.params)) if trial else None
