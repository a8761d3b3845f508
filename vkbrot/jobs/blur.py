"""Makes frames with motion blur. Each of their stills is an ordinary job with a film."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from vkbrot.drafts import discard
from vkbrot.film.mean import MeanFilm
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.dropping import is_slow
from vkbrot.jobs.job import Still, film_name
from vkbrot.jobs.result import Result
from vkbrot.jobs.runner import Runner
from vkbrot.parallel import as_room_allows

_FRAMES_AT_ONCE = 3  # So that one is traced while others are developed.


def make_blurred(frames: Sequence[Still], runner: Runner) -> Iterator[Result]:
    tasks = (partial(_make, frame, runner) for frame in frames)
    return as_room_allows(tasks, lambda: _FRAMES_AT_ONCE)


def _make(frame: Still, runner: Runner) -> Result:
    folder, frame = frame.film.parent, frame.with_scene(runner.with_a_sampler(frame.scene))
    stills = [Still(scene, folder / film_name(scene)) for scene in frame.stills]
    results = [outcome.result for outcome in runner.make(stills)]
    mean = MeanFilm.of([StoredFilm.open(still.film) for still in stills], frame.scene)
    runner.develop(frame, mean)
    if not is_slow(mean):
        for film in (film for film in mean.films if not film.holds_other_files()):
            discard(film.path)
        with suppress(OSError):
            folder.rmdir()  # Only if it is empty.
    traced, seconds = sum(x.traced for x in results), sum(x.seconds for x in results)
    return replace(results[0], samples=mean.samples, traced=traced, seconds=seconds)
