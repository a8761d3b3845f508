"""Tunes one device for one scene: a search proposes tunings, and a race proves the winner."""

import math
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace

from vkbrot.errors import DeviceError, DeviceLostError
from vkbrot.knobs import Tuning
from vkbrot.progress import log
from vkbrot.scene.tuning import SearchSettings
from vkbrot.trace.defaults import default_tuning
from vkbrot.tune.choice import TuningChooser
from vkbrot.tune.deadline import Deadline
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.proposals import Proposals
from vkbrot.tune.race import FEWEST_LAPS, Entrant, Race
from vkbrot.tune.results import labels_for
from vkbrot.tune.search import Search, TrialOutcome
from vkbrot.tune.stopwatch import Stopwatch
from vkbrot.tune.studies import StudyOptions, open_study
from vkbrot.tune.trials import Trials

ENOUGH_TRIALS = 30  # With fewer, a search that finds nothing does not show that there is no gain.
_CACHED = "the cached tuning"
# A slice's cells lie far apart, so their adds meet less often than those of a whole batch.
_MISJUDGED_ON_SLICES = ("cells_at_once", "merge_adds")
_LOSSES_THAT_END_THE_SEARCH = 3  # Of the device.


@dataclass(frozen=True)
class TunerOptions:
    search: SearchSettings = field(default_factory=SearchSettings)
    start: Tuning = field(default_factory=dict)
    study: StudyOptions = field(default_factory=StudyOptions)
    progress: Callable[[float], None] = lambda fraction: None


class Tuner:
    """Runs a search and a race. After a DeviceLostError, set a new `stopwatch` and call again."""

    def __init__(
        self,
        stopwatch: Stopwatch,
        chooser: TuningChooser,
        deadline: Deadline,
        options: TunerOptions,
    ) -> None:
        self.stopwatch, self.chooser = stopwatch, chooser
        self._deadline, self._options = deadline, options
        self.labels = labels_for(stopwatch.adapter, kind_of(stopwatch.recipe))
        # The first trial, and the values of the knobs that the search leaves alone.
        self.start = stopwatch.resolved(options.start)
        self.search: Search | None = None
        self.race: Race | None = None  # The last that was finished.
        self.ran_out_of_time = False
        self._space = stopwatch.space(options.search.space)
        cached = chooser.cached(stopwatch.recipe)
        self._rivals: dict[str, Tuning] = {} if cached is None else {_CACHED: cached}
        self._device_losers: dict[str, str] = {}  # The entrants that lost it, with the errors.
        self._losses = 0
        self._has_raced_the_leader = False

    def race_the_defaults(self) -> None:
        """Races the start against a GPU's and a CPU's defaults. A search begins at the winner."""
        adapter = self.stopwatch.adapter
        other = replace(adapter, kind="discrete GPU" if adapter.is_cpu else "CPU")
        rivals = {
            "the start": self.start,
            f"the default of a {other.kind}": default_tuning(other, self.stopwatch.recipe),
        }
        # Most of the time is kept for the search.
        race = self._run_race(self._rivals | rivals, until=self._deadline.seconds / 3)
        self.start = race.winner().tuning
        self._rivals[race.winner().name] = self.start

    def has_time_to_search(self) -> bool:
        """Tells whether enough trials would fit, or all that the scene's `tune` allows."""
        points = math.prod(map(len, self._space.values()))
        wanted = min(ENOUGH_TRIALS, self._options.search.trials or math.inf, points)
        return self._deadline.left >= wanted * self.seconds_per_trial + self._seconds_to_finish

    @property
    def seconds_per_trial(self) -> float:
        building = self.stopwatch.build_seconds / (1 + self.stopwatch.candidates_ahead)
        return self.stopwatch.sizes.checked_trial_seconds + building

    def search_and_race(self) -> None:
        search = self.search = self.search or self._open_search()
        self._run_trials(search)
        self.ran_out_of_time = self._deadline.left <= self._seconds_to_finish
        rivals, default = dict(self._rivals), self.stopwatch.default
        if (leader := search.leader()) is not None:
            doubted = {knob: default[knob] for knob in _MISJUDGED_ON_SLICES if knob in leader}
            rivals["the search's best"] = self.start | leader
            rivals[f"the same, with the default's {' and '.join(doubted)}"] = (
                self.start | leader | doubted
            )
        self._run_race(rivals, until=self._deadline.seconds)
        self._has_raced_the_leader = self.stopwatch.can_check

    def update_cache(self) -> None:
        """Caches the knobs that the race has won, so that the others follow each scene."""
        if not (race := self.race):
            return
        recipe, default = self.stopwatch.recipe, race.default.tuning
        won = {knob: x for knob, x in race.winner().tuning.items() if x != default[knob]}
        has_lost = any(x.name == _CACHED and race.is_surely_slower(x) for x in race.entrants)
        if not won and _CACHED in self._rivals and (self.stopwatch.pinned or not has_lost):
            return
        trials = self.search.trials if self.search and self._has_raced_the_leader else []
        is_thorough = sum(not trial.outcome.reason for trial in trials) >= ENOUGH_TRIALS
        if won or is_thorough:
            self.chooser.remember(recipe, won)
        elif has_lost:
            self.chooser.forget(recipe)

    def _open_search(self) -> Search:
        recipe, options = self.stopwatch.recipe, self._options
        title = f"{self.labels['device']}, {self.labels['kind']} {recipe.width}x{recipe.height}"
        attributes = self.labels | {
            "scene": recipe.fingerprint(),
            "space": self._space,
            "other knobs": {knob: x for knob, x in self.start.items() if knob not in self._space},
        }
        study = open_study(options.study, title, attributes)
        search = Search(study, self._space, self.start, options.study.sampler, options.search.seed)
        if search.trials:
            log.info("Going on from the %d trials of an earlier run.", len(search.trials))
        return search

    def _run_trials(self, search: Search) -> None:
        trials, most = Trials(self.stopwatch), self._options.search.trials or math.inf
        # The search hears of a trial later, on another thread.
        has_a_trial = bool(search.trials)
        with closing(Proposals(search, most, self.stopwatch.candidates_ahead)) as proposals:
            while trial := proposals.next(
                lambda knobs: self.stopwatch.build(self.start | knobs),
                may_ask=self._may_go_on or not has_a_trial,
            ):
                try:
                    outcome = trials.run(self.start | trial.params, search.best_costs())
                except DeviceLostError as error:
                    self._losses += 1
                    proposals.tell(trial, TrialOutcome("failed", reason=str(error)))
                    raise
                proposals.tell(trial, outcome)
                has_a_trial = True
                if outcome.reason:
                    message = "Trial %d is rejected (%s): %s"
                    log.warning(message, trial.number, outcome.status, outcome.reason)
                by_time = self._deadline.elapsed / self._deadline.seconds
                self._options.progress(max(len(search.trials) / most, by_time))

    @property
    def _may_go_on(self) -> bool:
        has_time = self._deadline.left > self._seconds_to_finish
        return has_time and self._losses < _LOSSES_THAT_END_THE_SEARCH

    @property
    def _seconds_to_finish(self) -> float:
        """Returns the time for the trials in flight, and then for the race."""
        sizes, entrants = self.stopwatch.sizes, 3 + len(self._rivals)
        in_flight = (1 + self.stopwatch.candidates_ahead) * sizes.checked_trial_seconds
        return in_flight + 1.15 * FEWEST_LAPS * entrants * sizes.lap_seconds

    def _run_race(self, rivals: Mapping[str, Tuning], until: float) -> Race:
        """Runs laps until the race is decided, or the next would end after so many seconds."""
        stopwatch, sizes = self.stopwatch, self.stopwatch.sizes
        if not stopwatch.can_check:
            log.warning("A whole batch of this scene has no counts, so no tuning can be checked.")
            rivals = {}
        entrants = [
            Entrant(name, stopwatch.resolved(tuning), rejection=self._device_losers.get(name, ""))
            for name, tuning in ({"the default": stopwatch.default} | dict(rivals)).items()
        ]
        race = Race(entrants, waiting=sizes.overhead_seconds / sizes.lap_seconds)
        while not race.is_decided:
            before = self._deadline.elapsed
            self._run_lap(race)
            if race.laps >= FEWEST_LAPS and 2 * self._deadline.elapsed - before > until:
                break
        self.race = race
        return race

    def _run_lap(self, race: Race) -> None:
        """Has all entrants trace the same rounds. In the first lap, their digests must agree."""
        stopwatch, is_first, digests = self.stopwatch, not race.laps, {}
        for entrant in race.order():
            try:
                if is_first:
                    stopwatch.warm_up(entrant.tuning)
                entrant.rates.append(stopwatch.lap_rate(entrant.tuning))
            except DeviceError as error:
                if entrant is race.default:
                    raise
                entrant.rejection = f"failed: {error}"
                if isinstance(error, DeviceLostError):
                    self._device_losers[entrant.name] = entrant.rejection
                    raise
                continue
            if is_first:
                digests[entrant.name] = stopwatch.digest()
                if digests[entrant.name] != digests[race.default.name]:
                    entrant.rejection = "wrong: its counts have another digest"
