"""Why a film, a picture or a video is not what a scene asks for: the keys in which they differ."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from vkbrot.develop import image_hash
from vkbrot.develop.inspection import Inspection
from vkbrot.develop.outputs import file_keys_of
from vkbrot.errors import InputError
from vkbrot.film.mean import counted_part
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import Animation, Still
from vkbrot.scene.levels import Levels
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.schedule.budget import is_finished


def other_counts(film: StoredFilm, scene: Scene) -> list[str]:
    """Lists the keys that keep a film from ever growing into the scene's."""
    keys = film.recipe.differences(scene.to_recipe())
    return [*keys, "samples"] if scene.rounds and film.ledger.end > scene.rounds else keys


def film_mismatches(film: StoredFilm, scene: Scene, shard: tuple[int, int] = (1, 1)) -> list[str]:
    """Lists the keys in which a film is not what the scene asks. Colours and tone do not count."""
    if (keys := other_counts(film, scene)) or is_finished(scene, film, shard):
        return keys
    return ["time" if scene.time else "noise" if scene.noise else "samples"]


def picture_mismatches(
    found: Inspection, job: Still, output: Output | None, film: StoredFilm | None = None
) -> list[str]:
    """Lists the keys in which a picture is not what the job asks.

    Given the job's finished `film`, the picture must have exactly its counts.

    Without it, any counts that meet the budget will do. Without `output`, so will any form of file.
    """
    try:
        of_the_counts, of_the_look = _scene_mismatches(found, _with_its_gamma(found, job))
    except InputError:
        return ["scene"]
    record = found.record
    if blur := _blur_mismatches(record, job):
        of_the_counts = of_the_counts or blur
    elif not film:
        of_the_counts += _budget_mismatches(found, job.scene)
    elif not of_the_counts or record["samples"] != film.samples:
        held = record["digest"], record["samples"], record["complete"]
        of_the_counts += (
            [] if held == (film.digest, film.samples, film.is_complete) else ["samples"]
        )
    if not output:
        return of_the_counts + of_the_look
    if output.format == "npy":
        return of_the_counts
    form = {"--grid": record.get("grid", False), "--preview": record.get("reduction", 1) != 1}
    of_the_form = _unequal({"--grid": job.grid, "--preview": False}, form)
    return of_the_counts + of_the_look + of_the_form + _file_mismatches(record, output)


def video_record(job: Animation, video: Output, frames: Sequence[Inspection]) -> dict[str, Any]:
    """Describes what a video is made of. `work` is its tracing time, as a Conflict takes it."""
    assert job.scene.animate
    pictures = [[x.record.get(key) for key in (image_hash.KEY, "digest", "scene")] for x in frames]
    return {
        "fps": job.scene.animate.fps,
        "frames": hashlib.sha256(json.dumps(pictures).encode()).hexdigest(),
        "file": file_keys_of(video),
        "work": {} if job.is_preview else {x.record["digest"]: x.seconds for x in frames},
    }


def video_mismatches(
    found: Inspection, job: Animation, video: Output, frames: Sequence[Inspection]
) -> list[str]:
    wanted, names = video_record(job, video, frames), {"fps": "animate.fps", "frames": "its frames"}
    keys = [name for key, name in names.items() if found.record.get(key) != wanted[key]]
    return keys + _file_mismatches(found.record, video)


def _scene_mismatches(found: Inspection, scene: Scene) -> tuple[list[str], list[str]]:
    """Returns the keys of the recipe that differ, and those of the look."""
    is_the_same = found.record["scene"] | {"samples": 0} == scene.resolved(1) | {"samples": 0}
    if is_the_same and scene.tone.levels != "steady":
        return [], []  # Which saves reading the scene.
    of_the_look = _unequal(_look_of(scene), _look_of(found.scene))
    # Only a render settles the values of steady levels.
    if scene.tone.levels == "steady" and isinstance(found.scene.tone.levels, Levels):
        of_the_look = [key for key in of_the_look if not key.startswith("tone.levels")]
    elif scene.tone.levels == "steady":
        of_the_look.append("tone.levels")
    return scene.to_recipe().differences(found.scene.to_recipe()), of_the_look


def _blur_mismatches(record: dict[str, Any], job: Still) -> list[str]:
    held = [still["scene"] for still in record.get("stills", ())]
    if len(held) != len(job.stills):
        return ["animate.shutter"]
    keys = {
        key
        for x, still in zip(held, job.stills, strict=True)
        for key in _unequal(counted_part(still), x)
    }
    if keys == {"samples"}:
        return ["samples"] if job.scene.rounds else []
    return ["animate.shutter"] if keys else []


def _with_its_gamma(found: Inspection, job: Still) -> Scene:
    """Returns the job's scene, with `gamma: auto` replaced by the value that the picture used."""
    if not job.scene.has_auto_gamma:
        return job.scene
    levels = found.record.get("levels")
    gamma = levels.get("gamma") if isinstance(levels, dict) else None
    if job.is_frame and not gamma:  # Only a render settles an animation's.
        gamma = found.scene.tone.gamma
    return job.scene.with_gamma(gamma if isinstance(gamma, float) else None)


def _budget_mismatches(found: Inspection, scene: Scene) -> list[str]:
    record = found.record
    if scene.time and (found.note("time") or found.note("seconds") or 0) < scene.time:
        return ["time"]
    if scene.noise and (record["noise"] or 1) > scene.noise:
        return ["noise"]
    if "stills" in record:  # Their own samples have been compared.
        return []
    asked = scene.rounds and scene.rounds * scene.to_recipe().samples_per_round
    return [] if record["complete"] and asked in (None, record["samples"]) else ["samples"]


def _file_mismatches(record: dict[str, Any], output: Output) -> list[str]:
    held = record["file"] if isinstance(record.get("file"), dict) else {}
    return [f"output.{key}" for key in _unequal(file_keys_of(output), held)]


def _look_of(scene: Scene) -> dict[str, Any]:
    resolved = scene.resolved(1)
    look = {"dpi": scene.dpi} | {f"tone.{key}": value for key, value in resolved["tone"].items()}
    for index, layer in enumerate(scene.layers):
        own = {"color": scene.color_of(index), "gain": layer.gain}
        own |= {f"tone.{key}": x for key, x in resolved["layers"][index].get("tone", {}).items()}
        look |= {f"layers[{index}].{key}": value for key, value in own.items()}
    return look


def _unequal(wanted: dict[str, Any], held: dict[str, Any]) -> list[str]:
    return [key for key in wanted | held if wanted.get(key, ...) != held.get(key, ...)]
