"""A scene with the files that it will write."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vkbrot.develop.levels import in_use
from vkbrot.errors import InputError
from vkbrot.jobs.preview import previewed, previewed_output
from vkbrot.scene.animation import Timeline
from vkbrot.scene.level_track import LevelTrack
from vkbrot.scene.model import Scene
from vkbrot.scene.origin import Origin
from vkbrot.scene.output import Output
from vkbrot.scene.recipe import Recipe

FILM_NAME = r"[0-9a-f]{16}\.film"  # What `film_name` gives.


@dataclass(frozen=True)
class Job:
    scene: Scene
    film: Path  # For an animation, a folder for its frames' films, and for a video's frames.
    outputs: tuple[Output, ...]  # For an animation, the videos alone.
    stills: tuple[Output, ...] = ()  # An animation's other outputs, each with {frame} in its path.
    grid: bool = False
    has_default_output: bool = False  # No one named it.
    kept_films: Path | None = None  # Where an animation was asked to keep its frames' films.
    levels: LevelTrack | None = None  # An animation's steady levels, once they are settled.

    @classmethod
    def of(cls, scene: Scene, *, preview: bool = False, grid: bool = False) -> "Job":
        default = Output(path=Path("out", f"{scene.name}.{'mp4' if scene.animate else 'png'}"))
        outputs, is_default = scene.output or (default,), preview or not scene.output
        if preview:
            scene, outputs = previewed(scene), (previewed_output(outputs, scene),)
        if scene.animate:
            return _animation(scene, outputs, is_default)
        if video := next((output for output in outputs if output.format == "mp4"), None):
            raise InputError(f"{video.path}: a video needs a scene with `animate`.")
        films = [output.path for output in outputs if output.format == "film"]
        if len(films) > 1:
            raise InputError(f"{scene.name}: a render makes one film, not {len(films)}.")
        film = films[0] if films else outputs[0].path.with_suffix(".film")
        pictures = tuple(output for output in outputs if output.format != "film")
        return cls(scene, film, pictures, grid=grid, has_default_output=is_default)

    @property
    def origin(self) -> Origin:
        return self.scene.origin

    @property
    def recipe(self) -> Recipe:
        return self.scene.to_recipe()

    @cached_property
    def counts(self) -> object:
        """Equal for jobs that one trace can serve."""
        return self.recipe, self.scene.rounds, self.scene.time, self.scene.noise

    @property
    def frame_count(self) -> int:
        return self.scene.animate.frames if self.scene.animate else 0

    @cached_property
    def frames(self) -> tuple["Job", ...]:
        """Slow for a long animation, so only a render asks for it."""
        timeline, frames = Timeline(self.scene), []
        films: dict[str, Path] = {}  # Frames with the same counts share the first one's.
        for number in range(self.frame_count):
            scene = timeline.frame(number)
            if self.levels:
                levels = in_use(self.levels.at(timeline.moment_of(number)), scene)
                scene = scene.changed({"tone.levels": levels})
            name = film_name(scene)
            film = self.numbered(self.kept_films, number) if self.kept_films else self.film / name
            frames.append(Job(scene, films.setdefault(name, film), self._stills_of(number)))
        return tuple(frames)

    def _stills_of(self, number: int) -> tuple[Output, ...]:
        return tuple(
            still.model_copy(update={"path": self.numbered(still.path, number)})
            for still in self.stills
        )

    @property
    def patterns(self) -> list[Path]:
        """The paths that have a file for each frame."""
        return [*(still.path for still in self.stills), *filter(None, [self.kept_films])]

    def without_video_frames(self, stills: tuple[Output, ...]) -> tuple[Output, ...]:
        """If there is a video, the first still is the frame for it, which no one asked for."""
        return stills[1:] if self.outputs else stills

    def numbered(self, pattern: Path, number: int) -> Path:
        digits = max(4, len(str(self.frame_count - 1)))
        return Path(str(pattern).replace("{frame}", str(number).zfill(digits)))

    def paths(self) -> Iterator[Path]:
        """Its film, and a path in each other place where it writes."""
        yield self.film
        yield from (output.path for output in self.outputs)
        yield from (self.numbered(pattern, 0) for pattern in self.patterns)
        if self.stills:
            yield self.film / "0.film"


def film_name(scene: Scene) -> str:
    """Equal for scenes whose counts one film can hold."""
    return hashlib.sha256(repr(scene.to_recipe()).encode()).hexdigest()[:16] + ".film"


def _animation(scene: Scene, outputs: tuple[Output, ...], is_default: bool) -> Job:
    if unfit := next((x for x in outputs if x.format in ("npy", "dzi", "pdf")), None):
        raise InputError(f"{unfit.path}: an animation goes to .mp4, .png, .tif, .jpg or .exr.")
    films = [_with_frame_number(output).path for output in outputs if output.format == "film"]
    outputs = tuple(output for output in outputs if output.format != "film")
    if len(films) > 1 or not outputs:
        raise InputError(f"{films[0]}: an animation keeps one .film a frame, beside its pictures.")
    folder = Path(str(outputs[0].path).replace("{frame}", "all")).with_suffix(".frames")
    videos = tuple(output for output in outputs if output.format == "mp4")
    stills = [Output(path=folder / "{frame}.png", depth=8)] if videos else []
    stills += [_with_frame_number(output) for output in outputs if output.format != "mp4"]
    kept = films[0] if films else None
    return Job(scene, folder, videos, tuple(stills), has_default_output=is_default, kept_films=kept)


def _with_frame_number(output: Output) -> Output:
    if "{frame}" in str(output.path):
        return output
    return output.model_copy(
        update={"path": output.path.with_stem(f"{output.path.stem}-{{frame}}")}
    )
