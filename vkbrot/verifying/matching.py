"""Whether a film or a picture is that of one of some scenes."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vkbrot.develop.outputs import file_keys_of
from vkbrot.errors import InputError
from vkbrot.files import real_path
from vkbrot.jobs.existing import in_recipe_1
from vkbrot.jobs.job import Job
from vkbrot.scene.loading import Fault
from vkbrot.scene.model import Scene
from vkbrot.scene.output import Output
from vkbrot.verifying.files import Whole

_UNSET = object()

_Candidate = tuple[Scene, Output | None]  # With the output that names the file, if one does.


class Expected:
    """A file is held to the job that writes its path, or with none, to the nearest of them."""

    def __init__(self, scenes: Sequence[Scene], faults: Sequence[Fault]) -> None:
        self.jobs, self.faults = list(map(Job.of, scenes)), faults
        stills = [each for job in self.jobs for each in (job.frames if job.stills else [job])]
        self._anywhere: list[_Candidate] = [(job.scene, None) for job in stills]
        self._by_path: dict[Path, list[_Candidate]] = {}
        for job in stills:
            for path, output in (job.film, None), *((x.path, x) for x in job.outputs):
                self._by_path.setdefault(real_path(path), []).append((job.scene, output))

    def require(self, path: Path, found: Whole) -> None:
        misses = []
        for scene, output in self._by_path.get(real_path(path), self._anywhere):
            for version in filter(None, [scene, in_recipe_1(scene)]):
                if not (keys := _differences(version, found) + _file_differences(output, found)):
                    return
                misses.append((len(keys), keys, scene))
        _, keys, nearest = min(misses, key=lambda miss: miss[0])
        raise InputError(f"{path} is not of {nearest.origin}: it differs in {', '.join(keys)}.")


def _file_differences(output: Output | None, found: Whole) -> list[str]:
    if not output or not isinstance(held := found.record.get("file"), dict):
        return []
    wanted = file_keys_of(output)
    return [f"output.{key}" for key in wanted | held if wanted.get(key) != held.get(key)]


def _differences(scene: Scene, found: Whole) -> list[str]:
    """Colours and tone do not make a film, so they count only for a picture."""
    keys = scene.to_recipe().differences(found.scene.to_recipe())
    asked = scene.rounds and scene.rounds * scene.to_recipe().samples_per_round
    if not found.record["complete"] or asked not in (None, found.record["samples"]):
        keys.append("samples")
    if scene.noise and (found.record.get("noise") or 1) > scene.noise:
        keys.append("noise")
    if not found.film:
        wanted, held = (dict(_look_of(each)) for each in (scene, found.scene))
        is_steady = scene.tone.levels == "steady"  # The values come from probes.
        for key in wanted | held:
            is_settled = is_steady and key.startswith("tone.levels")
            if wanted.get(key, _UNSET) != held.get(key, _UNSET) and not is_settled:
                keys.append(key)
    return keys


def _look_of(scene: Scene) -> Iterator[tuple[str, Any]]:
    resolved = scene.resolved(1)
    yield "dpi", scene.dpi
    yield from _flattened(resolved["tone"], "tone")
    for index, layer in enumerate(scene.layers):
        yield f"layers[{index}].color", scene.color_of(index)
        yield f"layers[{index}].gain", layer.gain
        yield from _flattened(resolved["layers"][index].get("tone", {}), f"layers[{index}].tone")


def _flattened(tone: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    return ((f"{prefix}.{key}", value) for key, value in tone.items())
