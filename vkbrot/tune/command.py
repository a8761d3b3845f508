"""`vkbrot tune` from start to end: for each device and scene a search, a picture and a report."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from vkbrot.errors import DeviceLostError, Interrupted, VkbrotError
from vkbrot.files import require_writable
from vkbrot.film.stored import StoredFilm
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import Context
from vkbrot.knobs import Tuning
from vkbrot.progress import Progress, log, of_job
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.stopping import StoppedError, orderly_stop
from vkbrot.trace.config import resolve
from vkbrot.trace.driver_checks import DriverChecks
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.program import Program
from vkbrot.trace.rarity import choose_sampler
from vkbrot.trace.samplers import make_plan
from vkbrot.trace.windows import split_into_windows
from vkbrot.trace.workload import Workload
from vkbrot.tune import report
from vkbrot.tune.choice import TuningChooser
from vkbrot.tune.deadline import Deadline
from vkbrot.tune.kinds import kind_of
from vkbrot.tune.stopwatch import Stopwatch
from vkbrot.tune.studies import StudyOptions
from vkbrot.tune.tuned import Tuned
from vkbrot.tune.tuner import ENOUGH_TRIALS, Tuner, TunerOptions

_DEFAULT_SECONDS = 60.0
_PICTURE_SECONDS = 1.0  # Of tracing, for best.png.
_MOST_LOSSES = 6  # Of the device.
_STANDARD_SCENES: list[dict[str, Any]] = [
    {"size": 2048},
    {"size": 6000},
    {"size": 2048, "layers": [{"escape": [100, 100_000]}]},
]


@dataclass(frozen=True)
class TuneOptions:
    start: Tuning
    study: StudyOptions
    progress: Progress
    batch_seconds: float  # Of a render.
    render: Callable[[Scene, Adapter, Tuning], object]  # Makes a scene's film and its outputs.


def tune_devices(
    adapters: Sequence[Adapter],
    wanted: Sequence[Scene],
    changes: Mapping[str, Any],
    folder: Path | None,
    options: TuneOptions,
) -> list[Tuned]:
    """Tunes each device for each kind. The first result goes in the folder, the others under it.

    A time among the changes is shared by the kinds, as is the time for the standard scenes.
    Otherwise each kind has its scene's. Each device gets the whole time.
    """
    if folder:
        require_writable(folder / "best.yaml")
    results: list[Tuned] = []
    for adapter in adapters:
        given = wanted or _standard_scenes(adapter)
        stills = [each.changed({**changes, "animate": None}) for each in given]
        scenes = [each.with_a_sampler(partial(_choose_sampler, adapter)) for each in stills]
        scenes = _first_of_each_kind(scenes)
        shared = Deadline(_seconds_for(scenes[0])) if "tune.time" in changes or not wanted else None
        for number, each in enumerate(scenes):
            name, study = f"device-{adapter.index}-{kind_of(each.to_recipe())}", options.study
            if study.name and results:
                study = replace(study, name=f"{study.name}-{name}")
            target = folder / name if folder and results else folder
            seconds = (
                max(shared.left / (len(scenes) - number), 0.1) if shared else _seconds_for(each)
            )
            results.append(_tune(adapter, each, seconds, target, replace(options, study=study)))
    return results


def _choose_sampler(adapter: Adapter, recipe: Recipe) -> str:
    with Context(adapter) as context:
        return choose_sampler(context, context.stream, recipe)


def _first_of_each_kind(scenes: Sequence[Scene]) -> list[Scene]:
    firsts: dict[str, Scene] = {}
    for scene in scenes:
        firsts.setdefault(kind_of(scene.to_recipe()), scene)
    if len(scenes) > len(firsts):
        kinds = ", ".join(f"{kind} (tuned on {x.name})" for kind, x in firsts.items())
        log.info("The %d scenes are of these kinds: %s.", len(scenes), kinds)
    return list(firsts.values())


def _seconds_for(scene: Scene) -> float:
    return scene.tune.time or (math.inf if scene.tune.trials else _DEFAULT_SECONDS)


def _standard_scenes(adapter: Adapter) -> list[Scene]:
    """Returns the scenes to tune by default. A CPU is too slow for more than one in a minute."""
    trees = [{"size": 512}] if adapter.is_cpu else _STANDARD_SCENES
    return [
        Scene.read(tree | {"samples": "5000/px"}, "tune").named("a standard scene")
        for tree in trees
    ]


def _tune(
    adapter: Adapter, scene: Scene, seconds: float, folder: Path | None, options: TuneOptions
) -> Tuned:
    if folder:  # The picture and the charts come after the race.
        finishing = _PICTURE_SECONDS + 1.5 + math.prod(scene.pixels) / 3e7
        seconds = max(seconds - finishing, seconds / 2)
    tuner = _search(adapter, scene, Deadline(seconds), options)
    tuner.update_cache()
    tuned = Tuned.of(tuner)
    if folder:
        tuned = _write_files(folder, tuned, tuner, scene, options)
    if not tuner.race:
        see = f" See {tuned.report}." if tuned.report else ""
        raise Interrupted(f"Stopped. The trials are kept; run it again to go on.{see}")
    if tuner.ran_out_of_time and tuned.trials < ENOUGH_TRIALS:
        minutes = math.ceil((seconds + ENOUGH_TRIALS * tuner.seconds_per_trial) / 60)
        message = "Few trials of %s fitted in the time. For about %d more, run it with --time %dm."
        log.warning(message, scene.name, ENOUGH_TRIALS, minutes)
    return tuned


def _search(adapter: Adapter, scene: Scene, deadline: Deadline, options: TuneOptions) -> Tuner:
    """Returns a tuner with no race if it was stopped. A device that is lost is opened again."""
    stage, tuner = f"Tuning for {kind_of(scene.to_recipe())} scenes", None
    progress = of_job(scene.name, options.progress)
    tuner_options = TunerOptions(
        scene.tune, options.start, options.study, lambda x: progress(stage, min(x, 0.99), 1)
    )
    try:
        with orderly_stop() as stop:

            def check_in() -> None:
                if stop.is_asked:
                    raise StoppedError

            for losses in range(_MOST_LOSSES + 1):
                with (
                    suppress(*([DeviceLostError] if losses < _MOST_LOSSES else [])),
                    _open_stopwatch(adapter, scene, deadline, options, check_in) as stopwatch,
                ):
                    tuner = tuner or Tuner(
                        stopwatch, TuningChooser(adapter), deadline, tuner_options
                    )
                    tuner.stopwatch = stopwatch
                    tuner.search_and_race()
                    progress(stage, 1, 1)
                    break
    except KeyboardInterrupt:
        if not tuner or tuner.race:
            raise
    assert tuner
    return tuner


@contextmanager
def _open_stopwatch(
    adapter: Adapter,
    scene: Scene,
    deadline: Deadline,
    options: TuneOptions,
    check_in: Callable[[], None],
) -> Iterator[Stopwatch]:
    """Opens the device, checks its driver, and prepares the window that a render begins with."""
    recipe, checks = scene.to_recipe(), DriverChecks(adapter)
    window = split_into_windows(recipe, DeviceMemory.of(adapter).for_counts(recipe))[0]
    with Context(adapter) as context, context.stream.checking_in(check_in):
        config = resolve(Program(context.device, recipe), window, scene.tuning)
        checks.require(recipe, config, check_in)
        context.device.rewrites_for_metal = checks.rewrites_for_metal
        pinned = scene.tuning | ({"subgroups": 0} if checks.needs_the_plain_kernel else {})
        with Workload(context, recipe, make_plan(context, context.stream, recipe), window) as work:
            seconds = max(deadline.left, 0.05)
            try:
                yield Stopwatch(
                    work.samples, work.histogram, pinned, seconds, options.batch_seconds
                )
            finally:
                context.stream.abandon()


def _write_files(
    folder: Path, tuned: Tuned, tuner: Tuner, scene: Scene, options: TuneOptions
) -> Tuned:
    tuned, film = replace(tuned, report=folder / "report.html"), None
    try:
        if tuned.samples_per_second:
            report.write_best(path := folder / "best.yaml", tuned, tuner)
            short = _short_render(scene, folder, tuned.samples_per_second)
            options.render(short, tuner.stopwatch.adapter, tuned.tuning)
            film = StoredFilm.open(folder / "best.film")
            tuned = replace(tuned, best=path, digest=film.digest)
    finally:
        report.write(folder, tuned, tuner, scene.name, film)
    return tuned


def _short_render(scene: Scene, folder: Path, samples_per_second: float) -> Scene:
    """Returns the scene of best.png. A film that a render has added to keeps all its rounds."""
    recipe = scene.to_recipe()
    rounds = max(1, round(_PICTURE_SECONDS * samples_per_second / recipe.samples_per_round))
    rounds = min(rounds, scene.rounds or rounds)
    with suppress(VkbrotError, OSError):
        if (film := StoredFilm.open(folder / "best.film")).recipe == recipe:
            rounds = max(rounds, film.ledger.end)
    return scene.with_rounds(rounds).changed({"output": str(folder / "best.png")})
