"""One device's tuning for one scene, from the first trial to the end of the race.

It works in steps, between which the accumulator holds only whole rounds. A step that is given a
batch traces it as it goes. One that is given none throws its counts away.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import optuna

from vkbrot.errors import DeviceError, DeviceLostError, InputError
from vkbrot.gpu.device import Pipeline
from vkbrot.progress import log
from vkbrot.scene.tuning import SearchSettings
from vkbrot.trace.accumulator import Accumulator
from vkbrot.trace.batch import ALL_CELLS, Slice
from vkbrot.trace.config import KernelConfig, resolve
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.proposals import Proposals
from vkbrot.tune.race import FEWEST_LAPS, Race, Runner
from vkbrot.tune.results import labels_for
from vkbrot.tune.search import Search, TrialOutcome
from vkbrot.tune.sizes import Sizes
from vkbrot.tune.space import space_of
from vkbrot.tune.stopwatch import Stopwatch
from vkbrot.tune.studies import StudyOptions, open_study
from vkbrot.tune.trials import Slices, Trials

_CACHED = "the cached tuning"
# Candidates are built ahead, but not on a CPU, where that would disturb the timing.
_MOST_CANDIDATES_AHEAD, _SECONDS_AHEAD = 4, 0.6
# A slice's cells lie far apart, so their adds meet less often than those of a whole batch.
_MISJUDGED_ON_SLICES = ("cells_at_once", "merge_adds")
_LOSSES_THAT_END_THE_SEARCH = 3  # Of the device.


@dataclass(frozen=True)
class Brief:
    """What a tuner is asked to do."""

    seconds: float  # In all.
    batch_seconds: float  # Of a real render.
    keys: SearchSettings
    pinned: dict[str, int] = field(default_factory=dict)
    start: dict[str, int] = field(default_factory=dict)
    cached: dict[str, int] | None = None
    study: StudyOptions = field(default_factory=StudyOptions)
    seconds_on_worse: float = math.inf  # Of the time in all, on what is slower than the start.


class Tuner:
    def __init__(self, accumulator: Accumulator, brief: Brief) -> None:
        self._brief, self._started = brief, time.perf_counter()
        samples = accumulator.samples
        self.recipe, adapter = samples.program.recipe, samples.context.adapter
        default = resolve(samples.program, samples.canvas.window, brief.pinned)
        self.default = default.tuning
        space = space_of(samples, default, brief.keys.space, brief.pinned)
        # The first trial, and the values of the knobs outside the space.
        self.base = resolve(
            samples.program, samples.canvas.window, brief.start | brief.pinned
        ).tuning
        self.labels = labels_for(adapter, kind_of(self.recipe))

        width, height = self.recipe.width, self.recipe.height
        title = f"{adapter.name}, {self.labels['kind']} {width}x{height}"
        attributes = self.labels | {
            "scene": self.recipe.fingerprint(),
            "space": space,
            "other knobs": {knob: x for knob, x in self.base.items() if knob not in space},
        }
        study = open_study(brief.study, title, attributes)
        self.search = Search(study, space, self.base, brief.study.sampler, brief.keys.seed)
        if earlier := self.search.trials:
            log.info("Going on from the %d trials of an earlier run.", len(earlier))
        # Kept here, because the search hears of a trial later, on another thread.
        self._first_outcome = earlier[0].outcome if earlier else None
        self.race: Race | None = None
        self._seconds_on_worse = self._lap_seconds = 0.0
        self._losses = 0
        self.ran_out_of_time = False
        self._accumulator: Accumulator | None = None
        self._attach(accumulator)
        fitting = round(_SECONDS_AHEAD / self._stopwatch.sizes.trial_seconds)
        self._ahead = 0 if adapter.is_cpu else min(fitting, _MOST_CANDIDATES_AHEAD)
        self._proposals = Proposals(self.search, brief.keys.trials or math.inf, self._ahead)

    def close(self) -> None:
        self._proposals.close()

    def _attach(self, accumulator: Accumulator) -> None:
        """After a lost device there is a new accumulator, and the default is timed anew."""
        if accumulator is not self._accumulator:
            brief = self._brief
            self._stopwatch = Stopwatch(
                accumulator, self.default, brief.seconds, brief.batch_seconds
            )
            self.trials = Trials(self._stopwatch, self.recipe.samples_per_round)
            self._accumulator = accumulator

    @property
    def batch_rounds(self) -> int | None:
        """What a step wants to be given. None if a round is too slow, or none can be checked."""
        sizes = self._stopwatch.sizes
        return sizes.rounds if sizes.race_slices == 1 and self._stopwatch.can_check else None

    @property
    def progress(self) -> float:
        by_trials = len(self.search.trials) / (self._brief.keys.trials or math.inf)
        return min(1, max(by_trials, 1 - self._seconds_left / self._brief.seconds))

    @property
    def _seconds_left(self) -> float:
        return min(self._brief.seconds, 1e9) - (time.perf_counter() - self._started)

    @property
    def is_finished(self) -> bool:
        if not self.race:
            return False
        is_out_of_time = self.race.laps >= FEWEST_LAPS and self._seconds_left < self._lap_seconds
        return self.race.is_decided or is_out_of_time

    def seconds_for(self, trials: int) -> float:
        """About what a tuning with so many would take."""
        return self._brief.seconds + trials * self._sizes_as_timed.checked_trial_seconds

    def step(self, accumulator: Accumulator, rounds: Sequence[int] | None) -> None:
        started = time.perf_counter()
        self._attach(accumulator)
        try:
            if self.race:
                self._run_lap(self.race, accumulator, rounds)
            else:
                self._run_trials(accumulator, Slices(accumulator, self._stopwatch, rounds), rounds)
        except DeviceLostError:
            self._losses += 1
            self._proposals.wait()  # So that nothing is being built on it when it is closed.
            raise
        except BaseException:
            accumulator.drop_unsecured()
            raise
        if rounds is not None:
            accumulator.credit(rounds, time.perf_counter() - started)

    # The search.

    def _run_trials(
        self, accumulator: Accumulator, slices: Slices, rounds: Sequence[int] | None
    ) -> None:
        try:
            while slices.are_left:
                if self.race or self.trials.needs_the_default(slices):
                    self.trials.run_default(slices)
                else:
                    self._run_trial(slices)
                if rounds is None:
                    return
        except DeviceLostError:
            raise
        except BaseException:
            self._make_the_rounds_whole(accumulator, slices, rounds)
            raise

    def _make_the_rounds_whole(
        self, accumulator: Accumulator, slices: Slices, rounds: Sequence[int] | None
    ) -> None:
        """Some slices are among the secured counts, which must not be lost for their sake."""
        if rounds is None or slices.next.number == 0:
            return
        try:
            with accumulator.samples.context.stream.checking_in(lambda: None):
                while slices.are_left:
                    self.trials.run_default(slices)
            accumulator.credit(rounds, self._stopwatch.sizes.batch_seconds)
        except BaseException:
            accumulator.drop_secured()
            raise

    def _run_trial(self, slices: Slices) -> None:
        started = time.perf_counter()
        if not (trial := self._proposals.next(self._build, may_ask=self._may_ask)):
            self._start_the_race()
            return
        try:
            outcome = self.trials.run(self.base | trial.params, slices, self.search.best_costs())
        except DeviceLostError as error:
            self._tell(trial, TrialOutcome("failed", reason=str(error)))
            raise
        first = self._first_outcome.cost if self._first_outcome else None
        self._tell(trial, outcome)
        if outcome.reason:
            log.warning(
                "Trial %d is rejected (%s): %s", trial.number, outcome.status, outcome.reason
            )
        if outcome.status != "complete" or (outcome.cost or 1) >= (first or 1):
            self._seconds_on_worse += time.perf_counter() - started

    def _tell(self, trial: optuna.Trial, outcome: TrialOutcome) -> None:
        self._first_outcome = self._first_outcome or outcome
        self._proposals.tell(trial, outcome)

    def _build(self, knobs: dict[str, int]) -> tuple[Pipeline, ...]:
        try:
            return self._stopwatch.build(self.base | knobs)
        except (InputError, RuntimeError):  # Its trial will meet the fault again, if it is its own.
            return ()

    @property
    def _may_ask(self) -> bool:
        needed = self._seconds_to_finish
        allowance = self._brief.seconds_on_worse - self._seconds_on_worse
        has_time = min(self._seconds_left, allowance) > needed or not self._first_outcome
        return has_time and self._losses < _LOSSES_THAT_END_THE_SEARCH

    @property
    def _seconds_to_finish(self) -> float:
        """The trials in flight, and then the race."""
        sizes, runners = self._sizes_as_timed, 3 + bool(self._brief.cached)
        in_flight = (1 + self._ahead) * sizes.checked_trial_seconds
        return in_flight + 1.15 * FEWEST_LAPS * runners * sizes.lap_seconds

    @property
    def _sizes_as_timed(self) -> Sizes:
        """They were foretold from small runs, which can miss the longest orbits."""
        sizes = self._stopwatch.sizes
        timed = self.trials.batch_seconds - sizes.overhead_seconds
        return sizes._replace(batch_seconds=max(sizes.batch_seconds, timed))

    # The race.

    def _start_the_race(self) -> None:
        self._proposals.wait()
        self.ran_out_of_time = self._seconds_left <= self._seconds_to_finish
        leader, cached = self.search.leader(), self._brief.cached
        tunings = {
            "the default": self.default,
            _CACHED: None if cached is None else cached | self._brief.pinned,
        }
        if not self._stopwatch.can_check:
            log.warning("A whole batch of this scene has no counts, so no tuning can be checked.")
        elif leader is not None:
            doubted = {knob: self.default[knob] for knob in _MISJUDGED_ON_SLICES if knob in leader}
            tunings["the search's best"] = self.base | leader
            tunings[f"the same, with the default's {' and '.join(doubted)}"] = (
                self.base | leader | doubted
            )
        resolved = {name: self._stopwatch.config(x) for name, x in tunings.items() if x is not None}
        runners = [Runner(name, config.tuning) for name, config in resolved.items()]
        sizes = self._stopwatch.sizes
        self.race = Race(runners, waiting=sizes.overhead_seconds / sizes.lap_seconds)

    def _run_lap(self, race: Race, accumulator: Accumulator, rounds: Sequence[int] | None) -> None:
        """All trace the same rounds. In the first lap each must give the default's digest."""
        started, stopwatch = time.perf_counter(), self._stopwatch
        batch = rounds or range(stopwatch.sizes.rounds)
        cells = ALL_CELLS if rounds else Slice(0, stopwatch.sizes.race_slices)
        samples = len(batch) * self.recipe.samples_per_round / cells.of
        rates: list[tuple[Runner, float]] = []
        digests = {}
        for runner in (order := race.order()):
            try:
                if not race.laps:
                    stopwatch.warm_up(runner.tuning)
                timing = stopwatch.time(runner.tuning, batch, cells)
            except DeviceError as error:
                if runner is race.default:
                    raise
                runner.rejection = f"failed: {error}"
                if isinstance(error, DeviceLostError):
                    raise
                continue
            if not race.laps:
                digests[runner.name] = stopwatch.digest()
                if digests[runner.name] != digests[race.default.name]:
                    runner.rejection = "wrong: its counts have another digest"
            rates.append((runner, samples / max(timing.total, 1e-9)))
        if rounds is not None:
            if order[-1].rejection:
                stopwatch.time(self.default, batch, cells)
            accumulator.keep_working_counts()
        for runner, rate in rates:
            runner.rates.append(rate)
        self._lap_seconds = time.perf_counter() - started

    @property
    def best(self) -> dict[str, int]:
        return self.race.winner().tuning if self.race else self.default

    @property
    def best_config(self) -> KernelConfig:
        return self._stopwatch.config(self.best)

    def tuning_to_cache(self) -> dict[str, int]:
        """Only what the race has won, so that the rest follows each scene of the kind."""
        race, cached, pinned = self.race, self._brief.cached, self._brief.pinned
        if race and race.winner() is not race.default:
            return {knob: x for knob, x in self.best.items() if x != self.default[knob]}
        runners = race.runners if race and not pinned else []
        has_lost = race and any(x.name == _CACHED and race.is_surely_slower(x) for x in runners)
        return {} if cached is None or has_lost else cached
