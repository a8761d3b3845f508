"""A long render tunes itself: when it starts to, how much it may spend, and what it keeps."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from vkbrot.progress import log
from vkbrot.trace.accumulator import Accumulator
from vkbrot.tune.choice import TuningChooser, TuningRequest
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.tuned import Tuned

if TYPE_CHECKING:
    from vkbrot.tune.tuner import Tuner

LONG_RENDER_SECONDS = 60.0
_FRACTION_ON_WORSE = 0.1
_FRACTION_IN_ALL = 0.2  # Even good candidates delay the winner.
_MOST_SECONDS = 60.0
_LEAST_SECONDS_WHEN_ASKED = 10.0


class SelfTuning:
    """For one job on one device."""

    def __init__(self, chooser: TuningChooser, wish: TuningRequest, batch_seconds: float) -> None:
        self._chooser, self._wish, self._batch_seconds = chooser, wish, batch_seconds
        self._tuner: Tuner | None = None
        self._is_over = wish.tunes is False or not (wish.tunes or wish.uses_cache)

    @property
    def is_searching(self) -> bool:
        return self._tuner is not None

    @property
    def wanted_rounds(self) -> int | None:
        return self._tuner.batch_rounds if self._tuner else None

    def trace(self, accumulator: Accumulator, rounds: Sequence[int], seconds_ahead: float) -> float:
        """Traces a batch, and gives its seconds. The render is to last `seconds_ahead` more."""
        if not self._tuner and not self._is_over and seconds_ahead:
            self._start_if_worth_it(accumulator, seconds_ahead)
        tuner = self._tuner if accumulator.has_room_for_two else None  # Windows differ in size.
        if not tuner or len(rounds) != tuner.batch_rounds:
            return accumulator.trace(rounds)
        started = time.perf_counter()
        tuner.step(accumulator, rounds)
        if tuner.is_finished:
            self._conclude(tuner, accumulator)
        return time.perf_counter() - started

    def close(self) -> None:
        if self._tuner:
            self._tuner.close()
        self._tuner = None

    def _start_if_worth_it(self, accumulator: Accumulator, seconds_ahead: float) -> None:
        wish, recipe = self._wish, accumulator.samples.program.recipe
        is_long, cached = seconds_ahead > LONG_RENDER_SECONDS, self._chooser.cached(recipe)
        if not wish.tunes and (cached is not None or not is_long):
            return
        self._is_over = True
        if not accumulator.has_room_for_two:
            log.info("The render does not tune itself: there is no memory for a second histogram.")
            return
        from vkbrot.tune.tuner import Brief, Tuner

        seconds = wish.search.time or min(_FRACTION_IN_ALL * seconds_ahead, _MOST_SECONDS)
        on_worse = _FRACTION_ON_WORSE * seconds_ahead
        if not is_long:
            seconds = on_worse = wish.search.time or _LEAST_SECONDS_WHEN_ASKED
        log.info(
            "Tuning for %s scenes as the render goes, for up to %.0f s. --no-tune turns that off.",
            *(kind_of(recipe), seconds),
        )
        start, batch = accumulator.config.tuning, min(self._batch_seconds, on_worse / 12)
        brief = Brief(
            seconds, batch, wish.search, wish.pinned, start, cached, seconds_on_worse=on_worse
        )
        tuner = self._tuner = Tuner(accumulator, brief)
        # Too short a render has too few batches for the trials, and some scenes have none.
        if not is_long or not tuner.batch_rounds:
            while not tuner.is_finished:
                tuner.step(accumulator, None)
            self._conclude(tuner, accumulator)

    def _conclude(self, tuner: "Tuner", accumulator: Accumulator) -> None:
        self.close()
        log.info("The render has tuned itself: %s", Tuned.of(tuner).verdict)
        self._chooser.remember(tuner.recipe, tuner.tuning_to_cache())
        accumulator.retune(tuner.best_config)
