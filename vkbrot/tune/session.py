"""`vkbrot tune` from start to end: a study, a race and a report for each kind of scene."""

import hashlib
import math
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

from vkbrot.errors import DeviceError, InputError, Interrupted
from vkbrot.files import cache_folder, require_writable
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Device
from vkbrot.progress import Progress, log
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import KNOBS
from vkbrot.trace.launch import exceeded_limit, idle_knobs
from vkbrot.trace.selfcheck import counts_correctly
from vkbrot.trace.workload import BATCH_SECONDS, Portion
from vkbrot.tune import report, store
from vkbrot.tune.device_meter import DeviceMeter
from vkbrot.tune.outcome import Evidence, Tuned
from vkbrot.tune.race import FINALISTS, REHEARSAL_RUNS, finalists, race, rehearse
from vkbrot.tune.search import Search, Space

_DEFAULT_SECONDS = 60.0
_LONGEST_RUN_SECONDS = 0.15
_RACE_SHARE, _REHEARSAL_SHARE, _PICTURE_SHARE = 0.15, 0.14, 0.04
_STANDARD_SCENES: list[dict[str, Any]] = [
    {"size": 2048, "samples": "1e12"},
    {"size": 8192, "samples": "1e12"},
    {"size": 2048, "samples": "1e12", "layers": [{"escape": [100, 100_000]}]},
]


def tune_devices(
    adapters: Sequence[Adapter],
    scene: Scene | None,
    changes: Mapping[str, Any],
    folder: Path | None,
    progress: Progress,
) -> list[Tuned]:
    """Each device gets the whole time. The first result goes in the folder, the others under it."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    if folder:
        require_writable(folder / "best.yaml")
    results: list[Tuned] = []
    for adapter in adapters:
        started = time.perf_counter()
        scenes = [each.changed(changes) for each in ([scene] if scene else _standard(adapter))]
        seconds = scenes[0].tune.time or (math.inf if scenes[0].tune.trials else _DEFAULT_SECONDS)
        with Device(adapter) as device:
            if not counts_correctly(device):
                raise DeviceError(f"{adapter.name} gives wrong counts, so it is not tuned.")
        for number, each in enumerate(scenes):
            left = (started + seconds - time.perf_counter()) / (len(scenes) - number)
            name = f"device-{adapter.index}-{store.kind_of(Recipe.of(each))}"
            target = folder / name if folder and results else folder
            try:
                results.append(_tune(adapter, each, max(left, 0.1), target, progress))
            except KeyboardInterrupt:
                raise Interrupted("Stopped. The trials are kept; run it again to go on.") from None
    return results


def _standard(adapter: Adapter) -> list[Scene]:
    """A CPU is too slow to try more than one kind in a minute."""
    trees = [{"size": 1024}] if adapter.is_cpu else _STANDARD_SCENES
    return [Scene.read(tree, "tune").named("a standard scene") for tree in trees]


def space_of(adapter: Adapter, scene: Scene) -> Space:
    """The scene's `tune.space`, or every knob of use, less what it fixes or the device lacks."""
    idle = idle_knobs(Recipe.of(scene))
    space = scene.tune.space or {name: KNOBS[name].choices for name in KNOBS if name not in idle}
    space = space | {name: (value,) for name, value in scene.tuning.items()}
    allowed = {
        name: tuple(value for value in choices if not exceeded_limit(adapter, name, value))
        for name, choices in space.items()
    }
    if empty := next((name for name, choices in allowed.items() if not choices), None):
        raise InputError(f"tune.space.{empty}: every value is above the limit of {adapter.name}.")
    return allowed


def _open_study(adapter: Adapter, scene: Scene, space: Space) -> optuna.Study:
    key = store.identity(adapter), Recipe.of(scene), scene.rounds, space, scene.tune.seed
    name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    path = cache_folder() / "studies" / f"{name}.log"
    for _ in range(2):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            journal = JournalFileBackend(str(path), JournalFileOpenLock(str(path), grace_period=3))
            storage = JournalStorage(journal)
            return optuna.create_study(storage=storage, study_name=name, load_if_exists=True)
        except OSError as error:
            log.warning("The study cannot be kept for later: %s", error)
            break
        except (ValueError, LookupError, TypeError, AssertionError):
            log.warning("The study in %s is damaged, so it starts again.", path)
            path.unlink()
    return optuna.create_study()


def _tune(
    adapter: Adapter, scene: Scene, seconds: float, folder: Path | None, progress: Progress
) -> Tuned:
    started, kind = time.perf_counter(), store.kind_of(Recipe.of(scene))
    space = space_of(adapter, scene)
    study = _open_study(adapter, scene, space)
    portion = Portion(*study.user_attrs["portion"]) if "portion" in study.user_attrs else None
    picture_seconds = min(_PICTURE_SHARE * seconds, 2.0)
    rehearsal = min(_REHEARSAL_SHARE * seconds, REHEARSAL_RUNS * BATCH_SECONDS)
    deadline = started + seconds - rehearsal - 2 * picture_seconds * bool(folder)
    most_trials = scene.tune.trials or math.inf

    with DeviceMeter(adapter, scene, min(seconds / 200, _LONGEST_RUN_SECONDS), portion) as meter:
        study.set_user_attr("portion", list(meter.workload.portion))
        search = Search(study, space, meter, scene.tune.seed)
        if search.trials:
            log.info("Going on from the %d trials of an earlier run.", len(search.trials))

        def tell() -> None:
            done = max((meter.now() - started) / seconds, len(search.trials) / most_trials)
            progress(f"Tuning for {kind} scenes", min(done, 0.99), 1)

        reserved = min(_RACE_SHARE * seconds, 15) + FINALISTS * meter.digest_seconds
        search.run(deadline - reserved, most_trials, tell)
        runners = finalists(search.trials, meter.default)
        samples, default = meter.workload.samples, dict(meter.default)
        if winner := race(runners, meter, deadline):
            winner = rehearse(winner, meter, rehearsal / REHEARSAL_RUNS)
        tuning = winner.trial.tuning if winner else default
        store.save(adapter, kind, tuning)
        rejected = [trial for trial in search.trials if not trial.cost]
        for trial in rejected:
            log.warning("Trial %d is rejected (%s): %s", trial.number, trial.status, trial.reason)
        tuned = Tuned(
            device=adapter.name,
            kind=kind,
            tuning=tuning,
            gain=winner.gain if winner else 0.0,
            interval=winner.interval if winner else None,
            real_gain=winner.real_gain if winner else None,
            trials=len(search.trials),
            rejected=len(rejected) + sum(bool(runner.rejection) for runner in runners),
            report=folder and folder / "report.html",
        )
    if folder:
        png = report.picture(adapter, scene, tuning, picture_seconds)
        evidence = Evidence(
            scene.name, adapter.driver, default, space, search.trials, runners, samples, png
        )
        report.write(folder, tuned, evidence)
    progress(f"Tuning for {kind} scenes", 1, 1)
    return tuned
