"""What `--scene` asks of the files that are verified: that its jobs' plans find no mismatch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from vkbrot.develop.inspection import UNSTAMPED, Inspection
from vkbrot.errors import InputError
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs import manifest
from vkbrot.jobs.job import FilmUse, Job, Still, job_of
from vkbrot.jobs.mismatches import film_mismatches, picture_mismatches
from vkbrot.jobs.plan import Planner, as_it_was_begun, differs_in
from vkbrot.scene.loading import Fault
from vkbrot.scene.model import Scene


class Expected:
    """A file is held to the job that writes its path, or with none, to the nearest of them."""

    def __init__(
        self, scenes: Sequence[Scene], faults: Sequence[Fault], manifests: Sequence[Path]
    ) -> None:
        self._faults, self._planner = faults, Planner(())
        self.inspector = self._planner.inspector
        self._entries = [
            (x, path.parent) for path in manifests for x in manifest.entries_in(path) or ()
        ]
        self._has_manifests = bool(manifests)
        self._listed: list[Job] = []
        self._unlisted: list[Job] = []
        self._with_other_outputs: list[Job] = []
        for job in map(job_of, scenes):
            self._sort(job)
        self._mismatches: dict[int, dict[Path, tuple[Path, str]]] = {}  # By job and real path.

    def require(self, path: Path, found: Inspection | StoredFilm) -> None:
        if job := self._writers.get(real := real_path(path)):
            if mismatch := self._mismatches_of(job).get(real):
                raise InputError(_message(path, job, mismatch[1]))
        elif isinstance(found, Inspection) and "frames" in found.record:
            self._require_of_a_video(path)
        else:
            pairs = ((_keys_of(path, found, still), still) for still in self._stills)
            keys, nearest = min(pairs, key=lambda pair: len(pair[0]))
            if keys:
                raise InputError(_message(path, nearest, differs_in(keys)))

    def _require_of_a_video(self, path: Path) -> None:
        """Checks a video that was rendered with -o, by planning the scenes with that -o again."""
        moving = (x.scene.changed({"output": str(path)}) for x in self._jobs if x.scene.animate)
        reasons = [(job, self._plan_mismatches(job).get(path)) for job in map(job_of, moving)]
        if not reasons:
            raise InputError(_message(path, self._jobs[0], differs_in(["animate"])))
        if all(reason for _, reason in reasons):
            raise InputError(_message(path, reasons[0][0], str(reasons[0][1])))

    def failures(self, told: set[Path]) -> Iterator[tuple[Path, str]]:
        """Yields what is wrong beyond the files that were `told` of, which are real paths.

        That is each bad scene, and with manifests, all that a render of the scenes would still do.
        """
        errors = {entry.get("error") for entry, _ in self._entries}
        for fault in (fault for fault in self._faults if fault.error not in errors):
            yield Path(fault.origin.source or ""), fault.error
        for job in self._unlisted if self._has_manifests else ():
            yield job.home, f"{job.origin} is not in the manifest. Render it."
        for job in self._listed:
            with suppress(InputError):  # Its film is damaged, which has already been reported.
                for real, (path, reason) in self._mismatches_of(job).items():
                    if real not in told:
                        yield path, _message(path, job, reason)

    def _sort(self, job: Job) -> None:
        """Pairs a job with its manifest entry, which finds its files if they were moved."""
        entries = [(x, folder) for x, folder in self._entries if x["name"] == job.scene.name]
        homes = [(manifest.home_of(x, folder), x) for x, folder in entries if not x.get("error")]
        if not entries:
            self._unlisted.append(job)
        elif homes:
            home, entry = max(homes, key=lambda x: real_path(x[0]) == real_path(job.home))
            moved = job.moved(lambda x: _beside(home, os.path.relpath(x, job.home.parent)))
            names = {Path(output).name for output in entry.get("outputs", ())}
            is_named = any(output.is_named for output in job.scene.outputs)
            is_as_listed = is_named or names & {path.name for path in moved.paths()}
            if is_as_listed and moved.home.name == home.name:
                self._listed.append(moved)
            else:  # It was rendered with -o.
                self._with_other_outputs.append(job)
        else:
            self._with_other_outputs.append(job)

    @cached_property
    def _jobs(self) -> list[Job]:
        return [*self._listed, *self._unlisted, *self._with_other_outputs]

    @cached_property
    def _writers(self) -> dict[Path, Job]:
        return {real_path(path): job for job in reversed(self._jobs) for path in _files_of(job)}

    @cached_property
    def _stills(self) -> list[Still]:
        frames = ([x] if isinstance(x, Still) else map(x.frame, x.numbers) for x in self._jobs)
        return [still for each in frames for still in each]

    def _mismatches_of(self, job: Job) -> dict[Path, tuple[Path, str]]:
        if id(job) not in self._mismatches:
            found = self._plan_mismatches(job).items()
            self._mismatches[id(job)] = {real_path(path): (path, why) for path, why in found}
        return self._mismatches[id(job)]

    def _plan_mismatches(self, job: Job) -> dict[Path, str]:
        if isinstance(job, Still):
            found = self._planner.still(job).mismatches
        else:
            plan, found = self._planner.animation(job), {}
            for number in plan.to_do:
                frame = plan.frames.get(number) or self._planner.still(job.frame(number))
                found |= frame.mismatches
                if frame.job.film_use is FilmUse.KEPT_IF_SLOW:
                    found.pop(frame.job.film, None)
            if not any(job.pictures_of(number)[0].path in found for number in plan.to_do):
                found |= self._planner.stale_videos(job)
            else:
                found |= {video.path: differs_in(["its frames"]) for video in job.videos}
            found |= {x.path: "is past the last frame" for x in plan.surplus}
        # Another machine has none of this one's stamps, so there only a manifest can vouch.
        return {path: reason for path, reason in found.items() if reason != UNSTAMPED}


def _keys_of(path: Path, found: Inspection | StoredFilm, still: Still) -> list[str]:
    still = as_it_was_begun(still, [path])
    if isinstance(found, StoredFilm):
        return film_mismatches(found, still.scene)
    if "scene" not in found.record:  # It has no stamp.
        return []
    keys = picture_mismatches(found, still, None)
    # Version 0.1 did not record the seconds.
    return [key for key in keys if key != "time" or found.note("seconds")]


def _files_of(job: Job) -> Iterator[Path]:
    yield from job.paths()
    if not isinstance(job, Still):
        yield from (job.numbered(x, number) for x in job.patterns for number in job.numbers)


def _beside(path: Path, relative: str) -> Path:
    return Path(os.path.normpath(path.parent / relative))


def _message(path: Path, job: Job, reason: str) -> str:
    return f"{path} is not up to date with {job.origin}: it {reason}."
