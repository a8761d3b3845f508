"""The plan of a job: what is there, what is still to do, and what is in the way.

`render` carries a plan out, `check` prices it and `verify` prints its mismatches. Making one reads
files, and never writes.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from vkbrot.develop.inspection import MISSING, Inspection, Inspector
from vkbrot.errors import InputError, VkbrotError
from vkbrot.files import real_path
from vkbrot.film.journal import Journal
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs import mismatches
from vkbrot.jobs.conflicts import Conflicts
from vkbrot.jobs.dropping import was_dropped
from vkbrot.jobs.film_index import FilmIndex
from vkbrot.jobs.job import Animation, FilmUse, Job, Still
from vkbrot.parallel import in_order
from vkbrot.record.reading import read_record
from vkbrot.replacing import Conflict
from vkbrot.scene.model import Scene
from vkbrot.schedule.budget import is_within_budget, with_its_budget

Mismatches = dict[Path, str]  # Why each file is not up to date. It follows the path in a message.


@dataclass(frozen=True)
class StillPlan:
    job: Still  # As it was begun, if it was.
    # The film to go on with, which is blank if there is none yet. With None, nothing is left to do.
    film: StoredFilm | None
    mismatches: Mismatches = field(default_factory=dict)
    conflicts: dict[Path, Conflict] = field(default_factory=dict)
    is_in_an_older_recipe: bool = False

    @property
    def needs_counts(self) -> bool:
        return self.job.film in self.mismatches


@dataclass(frozen=True)
class AnimationPlan:
    job: Animation
    frames: dict[int, StillPlan]  # By number. Those of which no file is there have no plan yet.
    surplus: list[Conflict]

    @property
    def to_do(self) -> list[int]:
        done = {number for number, frame in self.frames.items() if not frame.mismatches}
        return [number for number in self.job.wanted if number not in done]

    @property
    def lacks_its_grain(self) -> bool:
        """Tells whether this is a dive with frames to make whose samples are not known yet."""
        begun = self.frames
        lacking = (n not in begun or begun[n].job.lacks_its_samples for n in self.to_do)
        return self.job.is_a_dive and any(lacking)

    @property
    def conflicts(self) -> dict[Path, Conflict]:
        of_frames = (x for frame in self.frames.values() for x in frame.conflicts.values())
        return {conflict.path: conflict for conflict in (*of_frames, *self.surplus)}


class Planner:
    """Makes the plans of one command, on any number of threads."""

    def __init__(
        self, scenes: Iterable[Scene], *, force: bool = False, shard: tuple[int, int] = (1, 1)
    ) -> None:
        self._force, self._shard = force, shard
        scenes = list(scenes)
        self.inputs = {real_path(path) for scene in scenes for path in scene.origin.files}
        self.inspector, self.index = Inspector(), FilmIndex()
        self.conflicts = Conflicts(
            self.inputs, self.index, self.inspector, is_lone_job=len(scenes) == 1
        )

    def plan(self, job: Job) -> StillPlan | AnimationPlan:
        return self.still(job) if isinstance(job, Still) else self.animation(job)

    def still(self, asked: Still) -> StillPlan:
        job = asked if self._force else as_it_was_begun(asked, asked.paths())
        is_older = job.scene.recipe < asked.scene.recipe
        if _can_do_without_its_film(job) and not self.stale_pictures(job, None):
            return StillPlan(job, None, is_in_an_older_recipe=is_older)
        film, lacking, displaced = self._film_of(job)
        if lacking:
            stale = self.stale_pictures(job, None, is_traced_again=True)
        else:
            stale = self.stale_pictures(job, with_its_budget(film, job.scene))
        is_whole_and_kept = job.keeps_its_film and self._shard == (1, 1)
        samples = (job.scene.rounds or 0) * job.recipe.samples_per_round if is_whole_and_kept else 0
        conflicts = [*filter(None, [displaced]), *self.conflicts_at(stale, job, samples)]
        stale = {job.film: lacking} | stale if lacking else stale
        return StillPlan(job, film, stale, {x.path: x for x in conflicts}, is_older)

    def animation(self, job: Animation) -> AnimationPlan:
        patterns = job.patterns
        begun = [n for n in job.wanted if any(job.numbered(x, n).exists() for x in patterns)]
        frames = in_order(partial(self._frame, job), begun)
        surplus = list(self.conflicts.of_surplus_frames(job))
        return AnimationPlan(job, dict(zip(begun, frames, strict=True)), surplus)

    def _frame(self, job: Animation, number: int) -> StillPlan:
        plan = self.still(job.frame(number))
        frame = job.with_its_grain(number, plan.job) if plan.mismatches else plan.job
        return plan if frame is plan.job else self.still(frame)

    def conflicts_at(
        self, pictures: Iterable[Path], job: Still, samples_to_come: int = 0
    ) -> list[Conflict]:
        found = (self.inspector.inspect(path) for path in pictures if path.is_file())
        return [self.conflicts.of_picture(each, job, samples_to_come) for each in found]

    def stale_pictures(
        self, job: Still, film: StoredFilm | None, *, is_traced_again: bool = False
    ) -> Mismatches:
        """Returns the pictures to make again, and why. `film` is the finished film, if any."""
        stale: Mismatches = {}
        for output in job.outputs:
            if (found := self.inspector.inspect(output.path)).fault:
                stale[output.path] = found.fault
            elif keys := mismatches.picture_mismatches(found, job, output, film):
                stale[output.path] = differs_in(keys)
            elif is_traced_again and not job.scene.rounds:  # It will not come to the same samples.
                stale[output.path] = "was made from a film that is now missing"
        return stale

    def video_frames(self, job: Animation) -> list[Inspection]:
        """Inspects the frames of the job's videos, and raises if one is missing or damaged."""
        paths = (job.numbered(job.video_frames, x) for x in job.numbers if job.videos)
        frames = list(map(self.inspector.inspect, paths))
        if bad := next((frame for frame in frames if frame.fault), None):
            raise VkbrotError(f"{bad.path} {bad.fault}, so no video is made. Run it again.")
        return frames

    def stale_videos(self, job: Animation) -> Mismatches:
        frames, stale = self.video_frames(job), Mismatches()
        for video in job.videos:
            if (found := self.inspector.inspect(video.path)).fault:
                stale[video.path] = found.fault
            elif keys := mismatches.video_mismatches(found, job, video, frames):
                stale[video.path] = differs_in(keys)
        return stale

    def films_to_copy(self, plan: StillPlan) -> Iterator[StoredFilm]:
        """Returns the films with all of the own film's rounds, and more that the job wants."""
        own, scene = plan.film, plan.job.scene
        if self._force or not (own and plan.needs_counts):
            return iter(())

        def suits(film: StoredFilm) -> bool:
            lacks_some = any(film.ledger.missing(x.window, x.rounds) for x in own.ledger.regions)
            adds_some = film.ledger.mean_rounds > own.ledger.mean_rounds
            return adds_some and not lacks_some and is_within_budget(film, scene, self._shard)

        return self.index.films(scene, [own.path.parent], suits)

    def _film_of(self, job: Still) -> tuple[StoredFilm, str | None, Conflict | None]:
        """Gives the film to go on with, why that is not finished, and what a new one displaces."""
        blank = StoredFilm.blank(job.film, job.scene)
        if Journal(job.film).is_blank():
            return blank, MISSING, None
        try:
            film = StoredFilm.open(job.film)
            if self._force:
                film.verify()
        except InputError as error:
            if not self._force:
                raise InputError(f"{error} With --force, it is moved aside.") from None
            return blank, "is damaged", Conflict(job.film, "could not be read")
        self.index.add(film)
        if not (keys := mismatches.film_mismatches(film, job.scene, self._shard)):
            return film, None, None
        other_keys = mismatches.other_counts(film, job.scene)
        conflict = self.conflicts.of_film(film, job, other_keys)
        return blank if other_keys else film, differs_in(keys), conflict


def as_it_was_begun(job: Still, paths: Iterable[Path]) -> Still:
    """A job goes on with the film or the picture in its place, in all that its scene leaves open.

    That is the recipe, so that a newer one strands no work; and what only a device could settle: a
    zoom's sampler, and the samples of a dive's frame.
    """
    if not (job.lacks_its_samples or job.scene.needs_a_pilot or _may_be_older(job.scene)):
        return job
    for path in filter(Path.exists, paths):
        with suppress(InputError):  # It is damaged, or the scene asks for what its recipe lacks.
            found = Inspection(path, None, read_record(path))
            begun = _with_the_choices_of(found.scene, job)
            if begun.recipe.differences(found.scene.to_recipe()):
                continue
            job, samples = begun, found.note("frame_samples")
            if (
                job.lacks_its_samples
                and samples
                and found.note("asked_samples") == job.asked_samples
            ):
                job = job.with_samples(samples)
            if not job.lacks_its_samples:
                break
    return job


def _may_be_older(scene: Scene) -> bool:
    return not scene.gives("recipe") and (scene.needs_a_pilot or scene.to_recipe().version > 1)


def _with_the_choices_of(held: Scene, job: Still) -> Still:
    scene = job.scene
    if held.recipe < scene.recipe and _may_be_older(scene):
        return replace(job.with_scene(scene.changed({"recipe": held.recipe})), asked_samples=None)
    if held.recipe == scene.recipe and scene.needs_a_pilot:
        return job.with_scene(scene.with_sampler(held.sampler))
    return job


def differs_in(keys: Sequence[str]) -> str:
    return f"differs in {', '.join(keys)}"


def _can_do_without_its_film(job: Still) -> bool:
    if job.film_use is FilmUse.KEPT_IF_SLOW:
        return True
    if job.film_use is FilmUse.NEEDED or job.film.exists():
        return False
    return job.film_use is FilmUse.DROPPED or was_dropped(job.film)
