"""A scene with the files that it will write, checked before any work."""

import hashlib
import math
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vkbrot.develop import formats
from vkbrot.develop.outputs import as_preview
from vkbrot.errors import InputError
from vkbrot.files import nearest_existing, real_path, require_writable
from vkbrot.jobs.settings import Settings
from vkbrot.scene import animation
from vkbrot.scene.look import Output
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.units import show_bytes

_PREVIEW_SIDE = 1000
_PREVIEW_SAMPLES = 2 * 10**8  # A scene that asks for more is previewed for a time instead.
_PREVIEW_SECONDS = 2
_BYTES_PER_PIXEL = {"png": 5, "tif": 5, "jpg": 0.5, "dzi": 0.7, "exr": 10, "mp4": 0}


@dataclass(frozen=True)
class Job:
    scene: Scene
    film: Path  # For an animation, a folder of frames and of films that are not kept.
    outputs: tuple[Output, ...]  # For an animation, the videos alone.
    frames: tuple["Job", ...] = ()
    grid: bool = False
    is_frame: bool = field(default=False, repr=False)

    @property
    def counts(self) -> object:
        """Equal for jobs that can share one trace."""
        return Recipe.of(self.scene), self.scene.rounds, self.scene.time, self.scene.noise

    def film_bytes(self) -> int:
        """An estimate: the noise in a count is what cannot be compressed."""
        recipe = Recipe.of(self.scene)
        samples = (self.scene.rounds or 1000) * recipe.samples_per_round
        bits = 2 + math.log2(1 + samples * recipe.pixel**2 / 8) * 0.8
        bits += 20 * (recipe.sampler == "adaptive")
        return int(recipe.width * recipe.height * len(recipe.layers) * bits / 8)

    def picture_bytes(self) -> int:
        sizes = _BYTES_PER_PIXEL | {"npy": 8 * len(self.scene.layers)}
        per_pixel = sum(sizes[x.format] for x in self.outputs if not x.path.exists())
        return int(per_pixel * math.prod(self.scene.pixels)) + sum(
            x.picture_bytes() for x in self.frames
        )

    def scratch_bytes(self) -> int:
        """A second generation of the film during a checkpoint, or raw pixels while developing."""
        raws = {12 if x.format == "exr" else 6 for x in self.outputs if x.format != "npy"}
        return max(self.film_bytes(), sum(raws) * math.prod(self.scene.pixels))


def plan_jobs(
    scenes: Sequence[Scene], settings: Settings, *, preview: bool = False, grid: bool = False
) -> list[Job]:
    jobs = [_plan(scene, preview or grid, grid) for scene in scenes]
    if (preview or grid) and settings.shard != (1, 1):
        raise InputError("A preview is whole and quick, so it takes no --shard.")
    for job in jobs:
        require_shardable(job.scene, settings)
        require_writable(job.film)
        for output in (*job.outputs, *(x for frame in job.frames[:1] for x in frame.outputs)):
            formats.check(output, *job.scene.pixels)
    _require_distinct_paths(jobs)
    require_disk(jobs)
    return jobs


def require_shardable(scene: Scene, settings: Settings) -> None:
    if settings.shard != (1, 1) and (scene.rounds is None or scene.animate):
        raise InputError(
            f"{scene.name}: --shard needs one picture with a number of `samples`: shards could "
            "not agree on a `time` or a `noise`, and an animation keeps no films to merge."
        )


def _plan(scene: Scene, preview: bool, grid: bool) -> Job:
    default = Output(path=Path("out", f"{scene.name}.{'mp4' if scene.animate else 'png'}"))
    outputs = scene.output or (default,)
    if preview:
        scene, outputs = _previewed(scene), (_previewed_output(outputs[0], scene),)
    if scene.animate:
        return _plan_animation(scene, outputs)
    if video := next((output for output in outputs if output.format == "mp4"), None):
        raise InputError(f"{video.path}: a video needs a scene with `animate`.")
    films = [output.path for output in outputs if output.format == "film"]
    if len(films) > 1:
        raise InputError(f"{scene.name}: a render makes one film, not {len(films)}.")
    pictures = tuple(output for output in outputs if output.format != "film")
    return Job(
        scene, films[0] if films else outputs[0].path.with_suffix(".film"), pictures, grid=grid
    )


def _previewed(scene: Scene) -> Scene:
    is_slow = scene.animate or Recipe.of(scene).sampler == "adaptive"
    scale = min(1, _PREVIEW_SIDE / max(scene.pixels) / (2 if is_slow else 1))
    changes: dict[str, object] = {
        "size": [max(1, round(side * scale)) for side in scene.trim],
        "bleed": round(scene.bleed.pixels(scene.dpi) * scale),
    }
    if scene.animate:
        changes["samples"] = "50/px"
    elif (scene.rounds or math.inf) * Recipe.of(scene).samples_per_round > _PREVIEW_SAMPLES:
        changes["time"] = _PREVIEW_SECONDS
    return scene.changed(changes)


def _previewed_output(output: Output, scene: Scene) -> Output:
    preview = as_preview(output)
    is_video = scene.animate and output.format == "mp4"
    return Output(path=preview.path.with_suffix(".mp4")) if is_video else preview


def _plan_animation(scene: Scene, outputs: tuple[Output, ...]) -> Job:
    assert scene.animate
    if unfit := next((x for x in outputs if x.format in ("film", "npy", "dzi")), None):
        raise InputError(f"{unfit.path}: an animation goes to .mp4, .png, .tif, .jpg or .exr.")
    folder = Path(str(outputs[0].path).replace("{frame}", "all")).with_suffix(".frames")
    videos = tuple(output for output in outputs if output.format == "mp4")
    stills = [Output(path=folder / "{frame}.png", depth=8)] if videos else []
    stills += [output for output in outputs if output.format != "mp4"]
    frames = []
    for number, frame in enumerate(animation.frames(scene, scene.animate)):
        counts = hashlib.sha256(repr(Recipe.of(frame)).encode()).hexdigest()[:16]
        numbered = tuple(_numbered(output, number, scene.animate.frames) for output in stills)
        frames.append(Job(frame, folder / f"{counts}.film", numbered, is_frame=True))
    return Job(scene, folder, videos, tuple(frames))


def _numbered(output: Output, number: int, frames: int) -> Output:
    path = output.path
    if "{frame}" not in str(path):
        path = path.with_stem(f"{path.stem}-{{frame}}")
    label = str(number).zfill(max(4, len(str(frames - 1))))
    return output.model_copy(update={"path": Path(str(path).replace("{frame}", label))})


def _claims(job: Job) -> Iterator[tuple[Path, object]]:
    """Each path that a job writes, with what must be equal for another claim to be harmless."""
    yield job.film, object() if job.frames else job.counts
    for output in (*job.outputs, *(x for frame in job.frames for x in frame.outputs)):
        yield output.path, object()


def _require_distinct_paths(jobs: Sequence[Job]) -> None:
    claimed: dict[Path, tuple[Job, object]] = {}
    for job in jobs:
        for path, content in _claims(job):
            first, first_content = claimed.setdefault(real_path(path), (job, content))
            if first_content != content:
                raise InputError(
                    f"{path} would be written twice: by {first.scene.name} and by "
                    f"{job.scene.name}. Give each its own output, such as with {{name}} or a "
                    "swept key such as {seed} in the path."
                )


def require_disk(jobs: Sequence[Job]) -> None:
    by_disk: dict[int, list[Job]] = {}
    for job in jobs:
        by_disk.setdefault(nearest_existing(job.film).stat().st_dev, []).append(job)
    for together in by_disk.values():
        films = {job.counts: job.film_bytes() for job in together if not job.film.exists()}
        needed = sum(films.values()) + sum(job.picture_bytes() for job in together)
        needed += max(job.scratch_bytes() for job in together)
        folder = nearest_existing(together[0].film)
        if needed > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"This needs about {show_bytes(needed)} of disk in {folder}, which has "
                f"{show_bytes(free)} free. Make room, or choose an output on another disk."
            )
