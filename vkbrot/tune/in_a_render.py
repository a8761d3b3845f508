"""A long render tunes itself between two batches: when it does, and how long it may take."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from vkbrot.errors import DeviceLostError
from vkbrot.progress import log
from vkbrot.trace.accumulator import Accumulator
from vkbrot.tune.choice import TuningChooser, TuningRequest
from vkbrot.tune.deadline import Deadline, OutOfTimeError
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.stopwatch import Stopwatch
from vkbrot.tune.tuned import Tuned

if TYPE_CHECKING:
    from vkbrot.tune.tuner import Tuner

LONG_RENDER_SECONDS = 60.0
_FRACTION_OF_THE_RENDER = 0.1
_MOST_SECONDS = 60.0
_LEAST_SECONDS_WHEN_ASKED = 10.0
_MOST_TRIES = 2  # A lost device ends a try, and a render survives only a few losses in a row.


class SelfTuning:
    """Tunes one device for one job."""

    def __init__(
        self,
        chooser: TuningChooser,
        request: TuningRequest,
        batch_seconds: float,
        clock: Callable[[], float] = time.perf_counter,
        new_stopwatch: Callable[..., Stopwatch] = Stopwatch,
    ) -> None:
        self._chooser, self._request, self._batch_seconds = chooser, request, batch_seconds
        self._clock, self._new_stopwatch = clock, new_stopwatch
        self._deadline: Deadline | None = None
        self._tuner: Tuner | None = None
        is_allowed = request.uses_cache if request.tunes is None else request.tunes
        self._tries_left = _MOST_TRIES if is_allowed else 0

    def tune_if_due(self, accumulator: Accumulator, seconds_ahead: float) -> None:
        """Call this before each batch.

        `seconds_ahead` is the render's time left, or 0 if unknown.
        """
        recipe = accumulator.samples.program.recipe
        is_wanted = seconds_ahead > LONG_RENDER_SECONDS and self._chooser.cached(recipe) is None
        is_due = self._deadline or is_wanted or (self._request.tunes and seconds_ahead)
        # With memory for one histogram only, the rounds are not secure until the next checkpoint.
        if not (self._tries_left and is_due and accumulator.secure()):
            return
        if not self._deadline:
            self._deadline = Deadline(self._seconds_for(seconds_ahead), self._clock)
            message = "Tuning for %s scenes first, for up to %.0f s. --no-tune turns that off."
            log.info(message, kind_of(recipe), self._deadline.seconds)
        tries_left, self._tries_left = self._tries_left - 1, 0
        try:
            with suppress(OutOfTimeError):
                self._tune(accumulator, self._deadline)
        except DeviceLostError:
            self._tries_left = tries_left
            raise
        if not (tuner := self._tuner) or not tuner.race:
            log.info("The render had too little time to tune itself. `vkbrot tune` can do it.")
            return
        log.info("The render has tuned itself: %s", Tuned.of(tuner).verdict)
        tuner.update_cache()
        accumulator.retune(tuner.race.winner().tuning)

    def _seconds_for(self, seconds_ahead: float) -> float:
        given, share = self._request.search.time, _FRACTION_OF_THE_RENDER * seconds_ahead
        if self._request.tunes:
            return given or min(max(share, _LEAST_SECONDS_WHEN_ASKED), _MOST_SECONDS)
        return min(share, given or _MOST_SECONDS)

    def _tune(self, accumulator: Accumulator, deadline: Deadline) -> None:
        from vkbrot.tune.tuner import Tuner, TunerOptions

        request = self._request
        with accumulator.scratch_histogram() as histogram:
            stopwatch = self._new_stopwatch(
                accumulator.samples,
                histogram,
                request.pinned,
                tuning_seconds=deadline.seconds,
                batch_seconds=self._batch_seconds,
                check_in=(lambda: None) if request.tunes else deadline.enforce,
            )
            options = TunerOptions(request.search, accumulator.config.tuning)
            tuner = self._tuner = self._tuner or Tuner(stopwatch, self._chooser, deadline, options)
            tuner.stopwatch = stopwatch
            if not tuner.race:
                tuner.race_the_defaults()
                if not request.tunes:  # A faster tuning shortens the render, and so its share.
                    deadline.seconds /= 1 + Tuned.of(tuner).gain
            if request.tunes or tuner.search or tuner.has_time_to_search():
                tuner.search_and_race()
