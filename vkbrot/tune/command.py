"""`vkbrot tune` from start to end: for each device and scene a search, its picture and a report."""

import io
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from PIL import Image

from vkbrot.develop import outputs
from vkbrot.drafts import clear_leftovers
from vkbrot.errors import DeviceLostError, Interrupted
from vkbrot.files import exclusive, move_aside, require_writable
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.gpu.adapter import Adapter
from vkbrot.progress import Progress, log, silent
from vkbrot.replacing import Replacer
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.scene.recipe import MAX_ROUNDS
from vkbrot.schedule.protocol import BATCH_SECONDS, GivenUpError, WorkItem
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.schedule.writer import FilmWriter
from vkbrot.stopping import Stop, StoppedError, orderly_stop
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.windows import split_into_windows
from vkbrot.tune import cache, report
from vkbrot.tune.choice import TuningRequest
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.studies import StudyOptions
from vkbrot.tune.tuned import Tuned
from vkbrot.tune.tuner import Brief, Tuner

_DEFAULT_SECONDS = 60.0
_LOSSES_THAT_END_THE_RUN = 6
_TOO_FEW_TRIALS, _ENOUGH_TRIALS = 10, 50
_FILES = ("best.yaml", "best.png", "trials.csv", "report.html")
_STANDARD_SCENES: list[dict[str, Any]] = [
    {"size": 2048},
    {"size": 6000},
    {"size": 2048, "layers": [{"escape": [100, 100_000]}]},
]


@dataclass(frozen=True)
class TuneOptions:
    start: dict[str, int]
    study: StudyOptions
    progress: Progress


def tune_devices(
    adapters: Sequence[Adapter],
    scene: Scene | None,
    changes: Mapping[str, Any],
    folder: Path | None,
    options: TuneOptions,
) -> list[Tuned]:
    """Each device gets the whole time. The first result goes in the folder, the others under it."""
    if folder:
        require_writable(folder / "best.yaml")
    results: list[Tuned] = []
    with orderly_stop() as stop:
        for adapter in adapters:
            started = time.perf_counter()
            scenes = [x.changed(changes) for x in ([scene] if scene else _standard(adapter))]
            keys = scenes[0].tune
            seconds = keys.time or (math.inf if keys.trials else _DEFAULT_SECONDS)
            for number, each in enumerate(scenes):
                left = (started + seconds - time.perf_counter()) / (len(scenes) - number)
                name = f"device-{adapter.index}-{kind_of(each.to_recipe())}"
                target = folder / name if folder and results else folder
                study = options.study
                if study.name and results:
                    study = replace(study, name=f"{study.name}-{name}")
                tuning = _Tuning(adapter, each, target, replace(options, study=study), stop)
                results.append(tuning.run(max(left, 0.1)))
    return results


def _standard(adapter: Adapter) -> list[Scene]:
    """A CPU is too slow to try more than one kind in a minute."""
    trees = [{"size": 512}] if adapter.is_cpu else _STANDARD_SCENES
    return [
        Scene.read(tree | {"samples": "5000/px"}, "tune").named("a standard scene")
        for tree in trees
    ]


class _Tuning:
    def __init__(
        self, adapter: Adapter, scene: Scene, folder: Path | None, options: TuneOptions, stop: Stop
    ) -> None:
        self._adapter, self._folder, self._options, self._stop = adapter, folder, options, stop
        self._scene = scene.changed({"animate": None})
        self._recipe = scene.to_recipe()
        self._writer: FilmWriter | None = None
        self._tuner: Tuner | None = None
        self._uncollected = Rounds()

    def run(self, seconds: float) -> Tuned:
        # Saving, developing and the charts come after the race.
        finishing = (1.5 + self._recipe.picture.area / 3e7) * bool(self._folder)
        self._deadline = time.perf_counter() + max(seconds - finishing, seconds / 2)
        memory = DeviceMemory.of(self._adapter)
        with ExitStack() as owned:
            self._worker = owned.enter_context(closing(DeviceWorker(self._adapter, memory)))
            if self._folder:
                self._writer = self._open_the_film(self._folder, owned)
            self._worker.is_given_up = lambda: self._stop.is_asked
            with suppress(GivenUpError):
                self._search(memory.for_counts(self._recipe))
            self._worker.is_given_up = lambda: self._stop.is_overdue
            if self._tuner:
                self._tuner.close()
            self._collect()
            film = self._writer.finish() if self._writer else None
        if not self._tuner:
            raise StoppedError
        tuned = Tuned.of(self._tuner)
        if self._folder:
            tuned = self._write_files(self._folder, tuned, self._tuner, film)
        if self._stop.is_asked:
            see = f" See {tuned.report}." if tuned.report else ""
            raise Interrupted(f"Stopped. The trials are kept; run it again to go on.{see}")
        self._options.progress(f"Tuning for {tuned.kind} scenes", 1, 1)
        if self._tuner.ran_out_of_time and tuned.trials < _TOO_FEW_TRIALS:
            log.warning(
                "Too few trials fitted in the time. For about %d, run it again with --time %dm.",
                *(_ENOUGH_TRIALS, math.ceil(self._tuner.seconds_for(_ENOUGH_TRIALS) / 60)),
            )
        return tuned

    def _open_the_film(self, folder: Path, owned: ExitStack) -> FilmWriter:
        path = folder / "best.film"
        clear_leftovers([path])
        owned.enter_context(exclusive(path))
        film = StoredFilm.open(path) if path.exists() else StoredFilm.blank(path, self._scene)
        return owned.enter_context(FilmWriter(film, None, silent))

    def _search(self, memory: int) -> None:
        window = split_into_windows(self._recipe, memory // 2)[0]
        plan = self._worker.plan(self._recipe)
        if self._writer:
            self._writer.plan = plan.as_stored
        wish = TuningRequest(self._scene.tuning)
        self._item = self._worker.checked(WorkItem(self._recipe, plan, window, Rounds(), wish))
        losses = 0
        while not self._stop.is_asked:
            try:
                if self._tuner and self._tuner.is_finished:
                    self._finish(self._tuner)
                    return
                self._step()
            except DeviceLostError:
                self._uncollected, losses = Rounds(), losses + 1
                if losses > _LOSSES_THAT_END_THE_RUN:
                    raise
            except KeyboardInterrupt:  # From the caller's own `progress`.
                self._stop.ask()

    def _step(self) -> None:
        with self._worker.accumulating(self._item) as accumulator:
            tuner = self._tuner = self._tuner or Tuner(accumulator, self._brief())
            wanted = tuner.batch_rounds
            rounds = self._missing().numbers()[:wanted].tolist() if wanted else []
            is_a_batch = bool(wanted) and len(rounds) == wanted
            tuner.step(accumulator, rounds if is_a_batch else None)
            if is_a_batch:
                self._uncollected |= Rounds.of(rounds)
        self._options.progress(
            f"Tuning for {tuner.labels['kind']} scenes", min(tuner.progress, 0.99), 1
        )

    def _brief(self) -> Brief:
        return Brief(
            seconds=max(self._deadline - time.perf_counter(), 0.05),
            batch_seconds=BATCH_SECONDS,
            keys=self._scene.tune,
            pinned=self._item.tuning.pinned,
            start=self._options.start,
            cached=cache.load(self._adapter, kind_of(self._recipe)),
            study=self._options.study,
        )

    def _missing(self) -> Rounds:
        """Never more than the scene asks for. With no film to keep them, none."""
        if not self._writer:
            return Rounds()
        film, scene = self._writer.expected, self._scene
        held = max(film.ledger.end, self._uncollected.end)
        has_had_its_time = scene.time and film.seconds >= scene.time
        end = scene.rounds or (held if has_had_its_time else min(held + 2**12, MAX_ROUNDS))
        parts = film.ledger.missing(self._item.window, Rounds.first(end))
        is_even = len(parts) == 1 and parts[0].window == self._item.window
        return parts[0].rounds - self._uncollected if is_even else Rounds()

    def _finish(self, tuner: Tuner) -> None:
        """The winner traces what is left of a short scene, or one round of a slow one."""
        with self._worker.accumulating(self._item) as accumulator:
            cache.save(self._adapter, tuner.labels["kind"], tuner.tuning_to_cache())
            missing = self._missing().numbers().tolist()
            is_short = len(missing) <= (tuner.batch_rounds or 0)
            is_blank = (
                self._writer and not self._writer.expected.ledger.end and not self._uncollected
            )
            if rounds := missing if is_short else missing[:1] if is_blank else []:
                accumulator.retune(tuner.best_config)
                accumulator.trace(rounds)

    def _collect(self) -> None:
        if self._writer and (partial := self._worker.collect()):
            self._writer.add(partial, self._scene, self._scene.rounds or 1)

    def _write_files(
        self, folder: Path, tuned: Tuned, tuner: Tuner, film: StoredFilm | None
    ) -> Tuned:
        _protect_foreign_files(folder)
        png = None
        if film and film.is_saved:
            developer = outputs.develop(
                film, [Output(path=folder / "best.png")], Replacer(), may_be_incomplete=True
            )
            Image.fromarray(developer.thumbnail(900)).save(
                file := io.BytesIO(), "PNG", compress_level=1
            )
            png, tuned = file.getvalue(), replace(tuned, digest=film.digest)
        best = folder / "best.yaml" if tuner.is_finished else None
        tuned = replace(tuned, best=best, report=folder / "report.html")
        report.write(folder, tuned, tuner, self._scene.name, png)
        return tuned


def _protect_foreign_files(folder: Path) -> None:
    """They are an earlier tuning's only if its report is there."""
    page = folder / "report.html"
    if page.is_file() and f"<title>{report.TITLE}".encode() in page.read_bytes():
        return
    for path in (folder / name for name in _FILES if (folder / name).exists()):
        log.warning("%s is not a tuning's, and is now %s.", path, move_aside(path))
