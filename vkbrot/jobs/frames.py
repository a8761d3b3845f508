"""An animation's frames on disk: which are finished, and what is cleared away after them."""

import math
import re
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from vkbrot.develop import outputs, stamps
from vkbrot.drafts import discard
from vkbrot.errors import InputError
from vkbrot.files import CHEAP_SECONDS, move_aside, real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.existing import BETTER_RECIPE, in_recipe_1
from vkbrot.jobs.job import FILM_NAME, Job
from vkbrot.progress import log
from vkbrot.record.reading import read_record
from vkbrot.scene.output import Output


def notes_for(frame: Job, film: StoredFilm) -> dict[str, Any]:
    """What a frame records beside its scene, which has only the samples that its budget came to."""
    return {"frame": {"time": frame.scene.time, "seconds": film.seconds, "origin": film.origin}}


def stale_frames(job: Job, *, force: bool) -> list[Job]:
    """Those still to be made. One that is there in recipe 1 will do, unless it is forced."""
    stale = [
        x for x in job.frames if (job.kept_films and not x.film.exists()) or not is_developed(x)
    ]
    kept = set() if force else {id(frame) for frame in stale if _is_developed_in_recipe_1(frame)}
    if kept:
        log.warning("%d frames are of recipe 1, and stay. %s", len(kept), BETTER_RECIPE)
    return [frame for frame in stale if id(frame) not in kept]


def _is_developed_in_recipe_1(frame: Job) -> bool:
    older = in_recipe_1(frame.scene) if frame.outputs[0].path.exists() else None
    return older is not None and is_developed(replace(frame, scene=older))


def is_developed(frame: Job) -> bool:
    records = [outputs.record_of(output) for output in frame.outputs]
    if not (first := records[0]):
        return False
    scene = frame.scene.resolved(frame.scene.rounds or 1)
    with suppress(LookupError, TypeError):
        if frame.scene.time and first["frame"]["time"] < frame.scene.time:
            return False
        if frame.scene.noise and first["noise"] > frame.scene.noise:
            return False
        if frame.scene.rounds is None:
            scene["samples"] = first["scene"]["samples"]
        if frame.scene.tone.levels == "steady":  # In a dry run, no probe has settled them.
            scene["tone"]["levels"] = first["scene"]["tone"]["levels"]
        pairs = zip(frame.outputs, records, strict=True)
        return all(outputs.is_current(output, {"scene": scene}, found) for output, found in pairs)
    return False


def stale_videos(job: Job) -> list[Output]:
    """Ask this only once every frame is there."""
    return [x for x in job.outputs if not stamps.is_stamped(x.path, makings_of(x, job))]


def makings_of(video: Output, job: Job) -> object:
    assert job.scene.animate
    pictures = [stamps.state_of(frame.outputs[0].path) for frame in job.frames]
    return job.scene.animate.fps, video.quality, pictures


def protect_video_frames(job: Job, stale: Sequence[Job]) -> None:
    """No one named these files, and they are all that is left of their tracing."""
    filmless = (x for x in stale if job.outputs and not (job.kept_films and x.film.exists()))
    found = [x.outputs[0].path for x in filmless if x.outputs[0].path.exists()]
    if sum(map(_seconds_to_trace, found)) > CHEAP_SECONDS:
        (aside := job.film.with_suffix(".replaced.frames")).mkdir(exist_ok=True)
        log.warning(
            "%d frames of %s held other pictures, and are now in %s.", len(found), job.film, aside
        )
        for path in found:
            _move_into(aside, path)


def _seconds_to_trace(frame: Path) -> float:
    with suppress(InputError, LookupError, TypeError):
        return float(read_record(frame)["frame"]["seconds"])
    return math.inf


def drop_film(film: StoredFilm) -> None:
    """Unless it was slow, or has a name that the user gave it."""
    if film.seconds <= CHEAP_SECONDS and re.fullmatch(FILM_NAME, film.path.name):
        discard(real_path(film.path))


def tidy_up(job: Job) -> None:
    if kept := list(job.film.glob("*.film")):
        log.info(
            "%s keeps the films of %d frames that were slow to trace. They serve a new tone or "
            "more samples, and may be deleted.",
            *(job.film, len(kept)),
        )
    with suppress(OSError):
        job.film.rmdir()  # Only if it is empty.


def clear_surplus(job: Job, inputs: Collection[Path]) -> None:
    """Frames past the last, from when there were more, would end up in another program's video."""
    frames = {output.path for frame in job.frames for output in frame.outputs}
    for pattern in (still.path for still in job.stills):
        for path in _numbered_files(pattern):
            if path in frames or real_path(path) in inputs:
                continue
            with suppress(InputError):  # Then it is no picture of vkbrot's.
                notes = read_record(path).get("frame", {})
                is_its_own = notes.get("origin") == job.scene.origin.mark
                has_their_digits = len(str(path)) == len(str(job.numbered(pattern, 0)))
                if not ((is_its_own and has_their_digits) or _follows(path, pattern, frames)):
                    continue
                frames.add(path)
                if is_its_own and notes["seconds"] <= CHEAP_SECONDS:
                    path.unlink()
                else:
                    _set_aside_as_surplus(path, job.film.with_suffix(".surplus"))


def _numbered_files(pattern: Path) -> list[Path]:
    """Those that the pattern gives for some number, in order."""
    before, *after = str(pattern).split("{frame}")
    folder = Path(before + "0").parent
    expression = re.compile(r"\d{4,}".join(map(re.escape, [before, *after])))
    depth = len(pattern.relative_to(folder).parts)
    found = folder.glob("/".join("*" * depth))
    return sorted(path for path in found if expression.fullmatch(str(path)))


def _follows(path: Path, pattern: Path, frames: Collection[Path]) -> bool:
    """Whether its number is the next after that of one of the frames."""
    digits = re.findall(r"\d+", str(path)[str(pattern).index("{frame}") :])[0]
    return Path(str(pattern).replace("{frame}", str(int(digits) - 1).zfill(len(digits)))) in frames


def _set_aside_as_surplus(path: Path, folder: Path) -> None:
    if not folder.exists():
        log.warning("Frames past the last one are moved to %s.", folder)
    folder.mkdir(exist_ok=True)
    _move_into(folder, path)


def _move_into(folder: Path, path: Path) -> None:
    if (target := folder / path.name).exists():
        move_aside(target)
    shutil.move(path, target)
