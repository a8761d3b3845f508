"""`vkbrot explore` from start to end."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.errors import InputError, Interrupted, VkbrotError
from vkbrot.exploring import details, picks
from vkbrot.exploring.choosing import chosen
from vkbrot.exploring.families import inventions
from vkbrot.exploring.idea import Idea, Tried
from vkbrot.exploring.sketching import Sketcher, Trace
from vkbrot.exploring.styles import with_looks
from vkbrot.exploring.trying import tried
from vkbrot.exploring.variations import variations
from vkbrot.files import require_writable
from vkbrot.gpu.adapter import Adapter, choose
from vkbrot.progress import Progress, log
from vkbrot.scene.animation import Timeline
from vkbrot.scene.model import Scene
from vkbrot.schedule.local import LocalExecutor
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.settings import Settings
from vkbrot.stopping import Stop, orderly_stop

MOST_PICKS, MOST_TRIES = 100, 100_000


class Effort(NamedTuple):
    tries: int  # The default number of tries.
    tries_of_details: int  # The default with --details, whose tries are slower.
    side: int  # The size of the picks' pictures, in pixels.
    samples: str


_ON_A_GPU, _ON_A_CPU = Effort(500, 120, 1024, "2000/px"), Effort(96, 24, 324, "150/px")
_IN_A_HURRY = Effort(0, 0, 160, "150/px")


@dataclass(frozen=True)
class Request:
    scene: Scene | None = None
    count: int = 12
    tries: int | None = None
    seed: int | None = None
    details: bool = False


def starting_point(scene: Scene) -> Scene:
    """Gives an animation's first frame. Fixed levels go, since they would suit no other picture."""
    still = Timeline(scene).frame(0) if scene.animate else scene
    return still.changed({"tone.levels": None})


def explore(request: Request, folder: Path, settings: Settings) -> list[dict[str, Any]]:
    _require_sense(request)
    require_writable(folder / "01.yaml")
    adapter = choose(settings.devices)[0]
    effort = _ON_A_CPU if adapter.is_cpu else _ON_A_GPU
    usual = effort.tries_of_details if request.details else effort.tries
    request = replace(
        request,
        tries=request.tries or max(usual, 2 * request.count),
        seed=secrets.randbelow(10**6) if request.seed is None else request.seed,
    )
    log.info("Exploring with --seed %d --tries %d.", request.seed, request.tries)
    tries, was_stopped = list[Tried](), False
    try:
        with orderly_stop() as stop:
            try_out(request, adapter, tries, stop, settings.progress)
    except KeyboardInterrupt:
        effort, was_stopped = _IN_A_HURRY if adapter.is_cpu else effort, True
    best = best_of(request, tries)
    found = _written(best, folder, effort, settings) if best else []
    if was_stopped:
        kept = f"The best of them are in {folder}." if found else "None was worth keeping."
        raise Interrupted(f"Stopped after {len(tries)} tries. {kept}")
    if not found:
        raise VkbrotError(f"None of the {len(tries)} tries was worth a picture. Give more --tries.")
    if len(found) < request.count:
        log.info("The other tries were poor, or too like these. For more picks, raise --tries.")
    return found


def try_out(
    request: Request, adapter: Adapter, tries: list[Tried], stop: Stop, progress: Progress
) -> None:
    """Adds to `tries` in an order that depends on the request alone, until there is a stop."""
    assert request.tries

    def try_a_run(run: list[Idea], trace: Trace) -> list[Tried]:
        return [tried(idea, trace) for idea in run if not stop.is_asked]

    with Sketcher(adapter) as sketcher:
        for runs in _waves(request, tries):
            with closing(sketcher.map(try_a_run, _first(request.tries - len(tries), runs))) as made:
                for each in chain.from_iterable(made):
                    tries.append(each)
                    progress("Trying", len(tries), request.tries)
                    if stop.is_asked or len(tries) == request.tries:
                        return


def best_of(request: Request, tries: list[Tried]) -> list[Tried]:
    """Picks the best tries. If a scene was given, it is the first try, and no pick may match it."""
    if request.scene:
        return chosen(tries[1:], request.count, known=[x for x in tries[:1] if x.picture.size])
    best = chosen(tries, request.count)
    trees = with_looks([x.idea.tree for x in best], request.seed or 0)
    return [x.with_tree(tree) for x, tree in zip(best, trees, strict=True)]


def _waves(request: Request, tries: list[Tried]) -> Iterator[Iterable[list[Idea]]]:
    """Yields groups of runs. Each is made only once those before it have been tried."""
    scene, seed = request.scene, request.seed or 0
    if not scene:
        yield inventions(seed)
    elif not request.details:
        yield chain([[details.the_whole(scene)]], variations(scene, seed))
    else:
        yield [[details.the_whole(scene)]]
        yield from iter(lambda: details.closer_looks(scene, tries), [])


def _first(count: int, runs: Iterable[list[Idea]]) -> Iterator[list[Idea]]:
    for run in runs:
        yield run[:count]
        if (count := count - len(run)) <= 0:
            return


def _written(
    best: list[Tried], folder: Path, effort: Effort, settings: Settings
) -> list[dict[str, Any]]:
    scenes = picks.write_scenes(best, folder)
    quiet = Settings(devices=settings.devices, tune=False)
    with orderly_stop() as stop, Scheduler(quiet, stop, LocalExecutor.start) as scheduler:
        pictures = picks.write_pictures(
            scenes, effort.side, effort.samples, scheduler, settings.progress
        )
    picks.write_sheet(best, pictures, effort.side)
    rows = zip(scenes, pictures, best, strict=True)
    return [{"scene": scene, "picture": picture, "score": x.score} for scene, picture, x in rows]


def _require_sense(request: Request) -> None:
    if request.details and not request.scene:
        raise InputError("--details needs a scene, such as: vkbrot explore moth --details")
    for name, most in ("count", MOST_PICKS), ("tries", MOST_TRIES):
        if (value := getattr(request, name)) is not None and not 1 <= value <= most:
            raise InputError(f"--{name}: {value} is out of range. Write 1 to {most}.")
