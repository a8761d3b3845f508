"""A job is a scene with the files that it writes: a still, or an animation of stills."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from vkbrot.develop.levels import in_use
from vkbrot.errors import InputError
from vkbrot.jobs.preview import previewed, previewed_output
from vkbrot.record.reading import holds_a_scene
from vkbrot.scene.animation import Timeline
from vkbrot.scene.grain_track import GrainTrack
from vkbrot.scene.level_track import LevelTrack
from vkbrot.scene.model import Scene
from vkbrot.scene.origin import Origin
from vkbrot.scene.output import Output
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.shutter import sharing_the_budget, stills_of
from vkbrot.scene.spreading import spread

_SPREAD_FRAMES = 17


class FilmUse(Enum):
    """What becomes of a still's film once its pictures are done."""

    NEEDED = auto()  # It was asked for, or an output cannot say what it shows.
    KEPT = auto()  # The default. It stays, but is not traced again if --drop-films has removed it.
    KEPT_IF_SLOW = auto()  # It is a frame's.
    DROPPED = auto()


@dataclass(frozen=True)
class Still:
    """One film and its pictures. A frame of an animation is one too."""

    scene: Scene
    film: Path
    outputs: tuple[Output, ...] = ()
    film_use: FilmUse = FilmUse.NEEDED
    is_preview: bool = False
    grid: bool = False
    is_frame: bool = False
    # Those of a frame with motion blur. Their films lie beside its own, which is never written.
    stills: tuple[Scene, ...] = ()
    # A dive's frame takes the samples that its grain needs. This is its budget, and whether
    # its scene has those samples yet.
    asked_samples: int | None = None
    has_its_samples: bool = False

    def with_scene(self, scene: Scene) -> "Still":
        """Returns the job with another recipe, sampler or budget, and the same files."""
        return replace(self, scene=scene, stills=sharing_the_budget(self.stills, scene))

    def with_samples(self, samples: float) -> "Still":
        per_round = self.recipe.samples_per_round
        scene = self.scene.changed({"samples": max(1, round(samples / per_round)) * per_round})
        return replace(self.with_scene(scene), has_its_samples=True)

    @property
    def lacks_its_samples(self) -> bool:
        return bool(self.asked_samples) and not self.has_its_samples

    @property
    def origin(self) -> Origin:
        return self.scene.origin

    @property
    def recipe(self) -> Recipe:
        return self.scene.to_recipe()

    @property
    def counts(self) -> object:
        """Returns a key that is equal for jobs that one trace can serve."""
        return self.recipe, self.scene.rounds, self.scene.time, self.scene.noise

    @property
    def keeps_its_film(self) -> bool:
        return self.film_use in (FilmUse.NEEDED, FilmUse.KEPT)

    @property
    def home(self) -> Path:
        return self.film

    def paths(self) -> Iterator[Path]:
        yield self.film
        yield from (output.path for output in self.outputs)

    def moved(self, move: Callable[[Path], Path]) -> "Still":
        return replace(self, film=move(self.film), outputs=_moved(self.outputs, move))


@dataclass(frozen=True)
class Animation:
    """Frames, and the videos that are made of them. A pattern is a path with {frame} in it."""

    scene: Scene
    home: Path  # A folder for the frames' films, and for a video's frames.
    videos: tuple[Output, ...]
    pictures: tuple[Output, ...]  # Patterns. With a video, the first is that of its frames.
    films: Path | None  # A pattern, if the frames' films were asked for.
    is_preview: bool = False
    grid: bool = False
    part: range | None = None  # The frames that --frames names.
    levels: LevelTrack | None = None  # Steady levels, once they are settled.
    gamma: float | None = None  # What `gamma: auto` comes to, likewise.
    grain: GrainTrack | None = None  # A dive's samplers and samples, likewise.

    @property
    def origin(self) -> Origin:
        return self.scene.origin

    @property
    def numbers(self) -> range:
        assert self.scene.animate
        return range(self.scene.animate.frames)

    @property
    def wanted(self) -> range:
        """Returns the numbers of the frames that this command makes."""
        return self.numbers[self.part.start : self.part.stop] if self.part else self.numbers

    @property
    def workplace(self) -> Path:
        """Returns the folder for new films. Parts that run at once must each have their own."""
        if self.wanted == self.numbers:
            return self.home
        return self.home / f"part-{self.wanted[0]}-{self.wanted[-1]}"

    def film_for(self, scene: Scene) -> Path:
        kept = self.home / film_name(scene)
        return kept if kept.exists() else self.workplace / kept.name

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.scene)

    @property
    def spread_numbers(self) -> list[int]:
        """Picks a few frame numbers, spread evenly from the first to the last."""
        return spread(self.numbers, _SPREAD_FRAMES)

    @cached_property
    def is_a_dive(self) -> bool:
        """Tells whether it zooms on a budget of samples, which would make its grain uneven."""
        if not self.scene.rounds or self.scene.sampler != "auto":
            return False
        frames = [self.timeline.frame(number) for number in self.spread_numbers]
        return len({x.to_recipe() for x in frames}) > 1 and any(x.needs_a_pilot for x in frames)

    def with_its_grain(self, number: int, frame: Still) -> Still:
        """Returns a dive's frame with its sampler and its samples, if it lacks them."""
        if not (self.grain and frame.lacks_its_samples):
            return frame
        sampler, samples = self.grain.at(number)
        if frame.scene.needs_a_pilot and sampler != "uniform":
            frame = frame.with_scene(frame.scene.with_sampler(sampler))
        is_measured = frame.recipe.sampler == sampler
        return frame.with_samples(samples if is_measured else frame.scene.asked_samples)

    def frame(self, number: int) -> Still:
        """Builds one frame. That takes a while, and an animation may have 100000 of them."""
        scene = self.timeline.frame(number).with_gamma(self.gamma)
        if self.levels:
            levels = in_use(self.levels.at(self.timeline.moment_of(number)), scene)
            scene = scene.changed({"tone.levels": levels})
        film = self.numbered(self.films, number) if self.films else self.film_for(scene)
        use = FilmUse.NEEDED if self.films else FilmUse.KEPT_IF_SLOW
        pictures = scene.captioned(self.pictures_of(number), self.scene.name)
        frame = Still(scene, film, pictures, use, self.is_preview, self.grid, is_frame=True)
        if self.is_a_dive:
            frame = replace(frame, asked_samples=scene.asked_samples)
        if stills := stills_of(self.timeline, number, scene):
            film = self.numbered(self.home / "{frame}.stills" / "mean.film", number)
            return replace(frame, film=film, stills=stills)
        return frame

    def pictures_of(self, number: int) -> tuple[Output, ...]:
        return _moved(self.pictures, lambda pattern: self.numbered(pattern, number))

    @property
    def patterns(self) -> list[Path]:
        return [*(picture.path for picture in self.pictures), *filter(None, [self.films])]

    @property
    def video_frames(self) -> Path:
        """Returns the path pattern of the frames that the videos are made from."""
        return self.pictures[0].path

    @property
    def named_pictures(self) -> tuple[Output, ...]:
        """Returns the frame patterns that the user asked for, without that of a video's frames."""
        return self.pictures[1:] if self.videos else self.pictures

    def numbered(self, pattern: Path, number: int) -> Path:
        digits = max(4, len(str(self.numbers[-1])))
        return Path(str(pattern).replace("{frame}", str(number).zfill(digits)))

    def paths(self) -> Iterator[Path]:
        """Yields a path in each place where it writes."""
        yield from (self.home, self.home / "0.film")
        yield from (video.path for video in self.videos)
        yield from (self.numbered(pattern, 0) for pattern in self.patterns)

    def moved(self, move: Callable[[Path], Path]) -> "Animation":
        videos, pictures = _moved(self.videos, move), _moved(self.pictures, move)
        films = self.films and move(self.films)
        return replace(self, home=move(self.home), videos=videos, pictures=pictures, films=films)


Job = Still | Animation


def job_of(
    scene: Scene, *, preview: bool = False, grid: bool = False, drops_film: bool = False
) -> Job:
    outputs = scene.outputs
    if preview:
        scene, outputs = previewed(scene), (previewed_output(outputs, scene),)
    films = [output.path for output in outputs if output.format == "film"]
    others = tuple(output for output in outputs if output.format != "film")
    job = _animation(scene, films, others) if scene.animate else _still(scene, films, others)
    if drops_film and isinstance(job, Still) and job.film_use is FilmUse.KEPT:
        job = replace(job, film_use=FilmUse.DROPPED)
    return replace(job, is_preview=preview, grid=grid)


def film_name(scene: Scene) -> str:
    """Returns a file name that is equal for scenes whose counts one film can hold."""
    return hashlib.sha256(repr(scene.to_recipe()).encode()).hexdigest()[:16] + ".film"


def _still(scene: Scene, films: list[Path], outputs: tuple[Output, ...]) -> Still:
    if video := next((output for output in outputs if output.is_video), None):
        raise InputError(f"{video.path}: a video needs a scene with `animate`.")
    if len(films) > 1:
        raise InputError(f"{scene.name}: a render makes one film, not {len(films)}.")
    film = films[0] if films else outputs[0].path.with_suffix(".film")
    is_needed = films or not all(holds_a_scene(output.path) for output in outputs)
    return Still(scene, film, outputs, FilmUse.NEEDED if is_needed else FilmUse.KEPT)


def _animation(scene: Scene, films: list[Path], outputs: tuple[Output, ...]) -> Animation:
    if unfit := next((x for x in outputs if x.format in ("npy", "dzi", "pdf")), None):
        raise InputError(
            f"{unfit.path}: an animation goes to a video, or to .png, .tif, .jpg or .exr."
        )
    if len(films) > 1 or not outputs:
        raise InputError(f"{films[0]}: an animation keeps one .film a frame, beside its pictures.")
    if films and scene.animate and scene.animate.shutter:
        raise InputError(
            f"{films[0]}: blurred frames have no film. Remove this output, or `shutter`."
        )
    home = Path(str(outputs[0].path).replace("{frame}", "all")).with_suffix(".frames")
    videos = tuple(output for output in outputs if output.is_video)
    pictures = _moved(tuple(output for output in outputs if not output.is_video), _as_pattern)
    if videos:
        depth = 16 if any(video.bits > 8 for video in videos) else 8
        pictures = (Output(path=home / "{frame}.png", depth=depth), *pictures)
    return Animation(scene, home, videos, pictures, _as_pattern(films[0]) if films else None)


def _as_pattern(path: Path) -> Path:
    return path if "{frame}" in str(path) else path.with_stem(f"{path.stem}-{{frame}}")


def _moved(outputs: tuple[Output, ...], move: Callable[[Path], Path]) -> tuple[Output, ...]:
    return tuple(output.model_copy(update={"path": move(output.path)}) for output in outputs)
