"""The public functions."""

import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from vkbrot.api.arguments import PathName, Sources, as_paths, as_scenes, as_sources
from vkbrot.api.film import Film
from vkbrot.develop.inspection import Inspector
from vkbrot.develop.levels import in_use, levels_in, levels_of, with_levels_read
from vkbrot.develop.negative import Negative
from vkbrot.drafts import clear_leftovers
from vkbrot.errors import InputError, Interrupted
from vkbrot.files import user_path
from vkbrot.film import merge as merging
from vkbrot.film.stored import StoredFilm
from vkbrot.gpu.adapter import adapters, choose
from vkbrot.jobs.batch import Batch
from vkbrot.jobs.batch_report import BatchReport
from vkbrot.jobs.job import Job, Still
from vkbrot.jobs.preflight import checked, good_jobs, jobs_of, read_scenes, require_no_fault
from vkbrot.jobs.result import Result
from vkbrot.jobs.runner import Runner
from vkbrot.progress import Progress, log, silent
from vkbrot.record import reading
from vkbrot.scene.loading import Fault
from vkbrot.scene.model import Scene
from vkbrot.schedule.local import LocalExecutor
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.settings import Options, Settings, device_wishes
from vkbrot.stopping import orderly_stop
from vkbrot.trace.selfcheck import counts_correctly
from vkbrot.tune.results import TuningSource, read_result
from vkbrot.verifying.files import is_meant_as_a_film, readable_picture

if TYPE_CHECKING:
    from vkbrot.tune.tuned import Tuned


def render(scene: Scene, film: PathName | None = None, **options: Unpack[Options]) -> Film:
    """Traces a scene, and writes no picture. With no path, the film lasts as long as the object."""
    settings, (scene,) = Settings.read(options), with_levels_read(as_scenes(scene))
    if film and Path(film).suffix.lower() != ".film":
        raise InputError(f"{film}: a film's name must end in .film. Film.develop writes pictures.")
    if scene.animate:
        raise InputError(f"{scene.name} is an animation, so it has no single film. Use vkbrot.run.")
    scratch = None if film else tempfile.mkdtemp(prefix="vkbrot-")
    path = user_path(film) if film else Path(scratch or "", "scene.film")
    try:
        require_no_fault(checked([job := Still(scene, path)], settings))
        with _runner_for([job], settings) as runner:
            list(runner.make([job]))
        stored = StoredFilm.open(path)
        result = Film(stored.with_scene(stored.scene.named(scene.name)))
    except BaseException as error:
        # An Interrupted error names the film to resume from, so that film must stay.
        if scratch and not isinstance(error, Interrupted):
            shutil.rmtree(scratch, ignore_errors=True)
        raise
    if scratch:
        weakref.finalize(result, shutil.rmtree, scratch, ignore_errors=True)
    return result


def run(
    scenes: Sources,
    *,
    changes: Mapping[str, Any] | None = None,
    keep_going: bool = False,
    preview: bool = False,
    grid: bool = False,
    on_result: Callable[[Result], None] = lambda result: None,
    **options: Unpack[Options],
) -> list[Result]:
    """Does what `vkbrot render` does: checks every scene, then makes their films and outputs.

    With `keep_going`, a bad scene is a result with an error, and the others are rendered.
    """
    settings, sources = Settings.read(options), as_sources(scenes)
    read = read_scenes(sources, changes or {})
    batch = checked(jobs_of(read, settings, preview=preview, grid=grid), settings)
    if not keep_going:
        require_no_fault(batch)
    folders = [x for x in as_paths(x for x in sources if isinstance(x, str)) if _holds_scenes(x)]
    with _runner_for(good_jobs(batch), settings) as runner:
        report = BatchReport(batch, folders)
        return Batch(batch, runner, report, on_result, keep_going=keep_going).run()


def check(
    scenes: Sources,
    *,
    changes: Mapping[str, Any] | None = None,
    keep_going: bool = False,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """Validates scenes as `run` does, and tells each job's work, time, memory and disk."""
    from vkbrot.jobs.forecast import forecasts

    settings = Settings.read(options)
    batch = checked(jobs_of(read_scenes(as_sources(scenes), changes or {}), settings), settings)
    if not keep_going:
        require_no_fault(batch)
    return list(forecasts(batch, settings))


def verify(
    paths: PathName | Iterable[PathName],
    *,
    scene: Sources | None = None,
    changes: Mapping[str, Any] | None = None,
    retrace: bool = False,
    on_result: Callable[[dict[str, Any]], None] = lambda verdict: None,
    **options: Unpack[Options],
) -> list[dict[str, Any]]:
    """Checks that pictures, films and the files of manifests are what their records say."""
    from vkbrot.jobs.manifest import SUFFIX
    from vkbrot.verifying.expected import Expected
    from vkbrot.verifying.retracing import Retracer
    from vkbrot.verifying.verdicts import files_meant_by, verdicts

    settings, expected, found = replace(Settings.read(options), shard=(1, 1)), None, []
    files = list(files_meant_by(as_paths(paths)))
    if scene is not None:
        read = read_scenes(as_sources(scene), changes or {})
        if not (good := [each for each in read if isinstance(each, Scene)]):
            require_no_fault(read)
        faults = [each for each in read if isinstance(each, Fault)]
        manifests = [path for path in files if path.name.endswith(SUFFIX)]
        expected = Expected(with_levels_read(good), faults, manifests)
    with _runner_for([], settings) as runner:
        retracer = Retracer(runner.scheduler) if retrace else None
        for verdict in verdicts(files, expected, retracer, runner.progress):
            on_result(verdict)
            found.append(verdict)
    return found


def merge(
    films: PathName | Iterable[PathName], output: PathName, *, progress: Progress = silent
) -> Film:
    return Film(merging.merge(as_paths(films), user_path(output), progress))


def info(path: PathName) -> dict[str, Any]:
    """Returns the scene, digest and samples of a picture or a film.

    It checks all of a film's chunks.
    """
    source = user_path(path)
    if is_meant_as_a_film(source):
        (film := StoredFilm.open(source)).verify()
        levels = in_use(levels_of(Negative(film), film.scene), film.scene)
        return film.summary() | {"levels": levels.as_json()}
    if (found := readable_picture(source, Inspector())).fault:
        log.warning("%s %s, so it may not show its scene.", source, found.fault)
    scene, record = found.scene, found.record
    facts = {key: record.get(key) for key in ("format", "digest", "samples", "complete", "noise")}
    facts |= {"stills": record["stills"]} if "stills" in record else {}
    facts["output"] = record.get("file")
    recorded = levels_in(source)
    facts["levels"] = recorded and in_use(recorded, scene).as_json()
    return facts | {"scene": scene.resolved(scene.rounds or 1)}


def find(
    scene: Scene | None = None,
    *,
    count: int = 9,
    output: PathName | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Lists the small copies of the figure in a view, largest first.

    With `output`, it writes a scene for each and a contact sheet into that folder.
    """
    from vkbrot.finding.search import find_copies

    (scene,) = as_scenes(Scene.read({}, "the whole figure") if scene is None else scene)
    return find_copies(scene, count, user_path(output) if output else None, progress)


def explore(
    scene: Scene | None = None,
    *,
    details: bool = False,
    count: int = 12,
    tries: int | None = None,
    seed: int | None = None,
    output: PathName = "out/explore",
    device: str | int | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Tries new scenes, or a scene's variations or details, and writes the best into a folder."""
    from vkbrot.exploring import search

    scene = None if scene is None else search.starting_point(as_scenes(scene)[0])
    settings = Settings.read({"device": device, "progress": progress})
    request = search.Request(scene, count, tries, seed, details)
    return search.explore(request, user_path(output), settings)


def view(
    scene: Scene | PathName = "nebulabrot",
    *,
    changes: Mapping[str, Any] | None = None,
    output: PathName | None = None,
    port: int | None = None,
    browser: bool = True,
    device: str | int | None = None,
    on_start: Callable[[str], None] = print,
) -> None:
    """Serves a live viewfinder until Ctrl-C. `on_start` is given its address."""
    if not find_spec("aiohttp"):
        raise InputError("`view` needs an extra. Install vkbrot[view].")
    from vkbrot.viewing.command import serve

    changes = changes or {}
    loaded = scene.changed(changes) if isinstance(scene, Scene) else Scene.load(scene, changes)
    settings, path = Settings.read({"device": device}), user_path(output) if output else None
    serve(loaded, changes, path, port, settings, opens_a_browser=browser, on_start=on_start)


def devices(*, check: bool = False) -> list[dict[str, Any]]:
    """Lists the Vulkan devices. With `check`, it tests each one's counts and reports `correct`."""
    found = []
    for adapter in adapters():
        facts = {
            key: getattr(adapter, key) for key in ("index", "name", "kind", "driver", "memory")
        } | {"float64": adapter.has_float64, "usable": not adapter.problem}
        if check and not adapter.problem:
            facts["correct"] = counts_correctly(adapter)
        found.append(facts)
    return found


def autotune(
    scene: Sources | None = None,
    *,
    changes: Mapping[str, Any] | None = None,
    device: str | int | Sequence[str | int] | None = None,
    time: str | float | None = None,
    trials: int | None = None,
    output: PathName | None = None,
    storage: str | None = None,
    study: str | None = None,
    sampler: str = "tpe",
    start: TuningSource | None = None,
    fresh: bool = False,
    progress: Progress = silent,
) -> list["Tuned"]:
    """Finds each device's fastest tuning for each kind of scene, and caches it for `render`."""
    from vkbrot.schedule.protocol import BATCH_SECONDS
    from vkbrot.tune.command import TuneOptions, tune_devices
    from vkbrot.tune.sampler import sampler_named
    from vkbrot.tune.studies import StudyOptions

    default = ["nebulabrot"] if changes else []  # With no scene at all, it takes the standard ones.
    read = read_scenes(default if scene is None else as_sources(scene), changes or {})
    require_no_fault(read)
    scenes = with_levels_read([each for each in read if isinstance(each, Scene)])
    options = TuneOptions(
        start={} if start is None else read_result(start, "--start").tuning,
        study=StudyOptions(storage, study, sampler_named(sampler), fresh),
        progress=progress,
        batch_seconds=BATCH_SECONDS,
        render=lambda short, adapter, tuning: run(
            short, device=adapter.index, tuning=tuning, tune=False, progress=progress
        ),
    )
    limits = {"tune.time": time, "tune.trials": trials}
    given = {key: value for key, value in limits.items() if value is not None}
    folder = user_path(output) if output else None
    return tune_devices(choose(device_wishes(device)), scenes, given, folder, options)


def benchmark(
    *,
    device: str | int | None = None,
    time: str | float = 60,
    output: PathName | None = None,
    progress: Progress = silent,
) -> list[dict[str, Any]]:
    """Measures a device. `output` is a page to write, with the charts."""
    from vkbrot.bench.suite import run_suite

    page = user_path(output) if output else None
    return run_suite(choose(device_wishes(device))[0], time, page, progress)


@contextmanager
def _runner_for(jobs: Sequence[Job], settings: Settings) -> Iterator[Runner]:
    """Yields a runner that Ctrl-C stops cleanly. No device is opened until one is needed."""
    clear_leftovers(path for job in jobs for path in job.paths())
    with orderly_stop() as stop:
        if settings.cluster:
            from vkbrot.cluster.executor import ClusterExecutor
            from vkbrot.cluster.runner import ClusterRunner

            with Scheduler(settings, stop, ClusterExecutor) as scheduler:
                yield ClusterRunner(jobs, scheduler)
        else:
            with Scheduler(settings, stop, LocalExecutor.start) as scheduler:
                yield Runner(jobs, scheduler)


def _holds_scenes(path: Path) -> bool:
    return path.is_dir() and not reading.is_film(path)
