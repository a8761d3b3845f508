"""What would be lost with a film or a picture that is in a job's way. replacing.py has the rule."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from vkbrot.develop import image_hash
from vkbrot.develop.inspection import Inspection, Inspector
from vkbrot.errors import InputError
from vkbrot.files import real_path
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.film_index import FilmIndex
from vkbrot.jobs.job import Animation, Still
from vkbrot.record.reading import holds_a_scene
from vkbrot.replacing import Conflict

_SECONDS_NOT_WORTH_A_SEARCH = 0.1


class Conflicts:
    """Judges files that are in the way. `inputs` are the real paths that scenes came from."""

    def __init__(
        self, inputs: Collection[Path], index: FilmIndex, inspector: Inspector, *, is_lone_job: bool
    ) -> None:
        self._is_lone_job = is_lone_job
        self._inputs, self._index, self._inspector = inputs, index, inspector

    def of_film(self, film: StoredFilm, job: Still, other_keys: list[str]) -> Conflict:
        """Judges an old film. With no `other_keys`, it holds a part of the new counts."""
        differences = f"held other counts (it differs in {', '.join(other_keys)})"
        reason = differences if other_keys else "held only some of these counts"
        if self._is_input(film.path):
            return Conflict(film.path, f"is an input, {reason}")
        if film.holds_other_files():
            return Conflict(film.path, f"holds files that are not a film's, {reason}")
        if not other_keys:
            return Conflict(film.path, reason, {})
        # This command could not make another scene's film again, however quick that was.
        seconds = film.seconds if film.origin == job.origin.hash else math.inf
        try:
            digest = film.digest
        except InputError:
            return Conflict(film.path, f"is damaged, {reason}")
        pictures = (self._inspector.inspect(x.path).record for x in job.outputs if job.is_preview)
        is_a_preview = any(x.get("preview") and x["digest"] == digest for x in pictures)
        return Conflict(film.path, reason, {} if is_a_preview else {digest: seconds})

    def of_picture(self, found: Inspection, job: Still, samples_to_come: int = 0) -> Conflict:
        """Judges an old picture. The job's film will hold, and keep, `samples_to_come`."""
        reason, work = found.fault, None
        if self._is_input(found.path):
            reason = "is an input"
        elif not reason and holds_a_scene(found.path) and image_hash.KEY not in found.record:
            reason = "has no hash to show that it is unaltered"
        elif not reason:
            with suppress(InputError):  # Its scene is damaged.
                is_quick = self._is_quick_to_make_again(found, job, samples_to_come)
                work = {} if is_quick else {found.record["digest"]: found.seconds}
        return Conflict(found.path, reason or "was the only copy of its render", work, found.state)

    def of_video(self, found: Inspection, frames: list[Inspection]) -> Conflict:
        """Judges an old video. Only counts that the new frames lack would be lost with it."""
        if found.fault:
            return Conflict(found.path, found.fault, None, found.state)
        kept = {frame.record["digest"] for frame in frames}
        work = {key: x for key, x in found.record["work"].items() if key not in kept}
        return Conflict(found.path, "was made of other frames", work, found.state)

    def of_surplus_frames(self, job: Animation) -> Iterator[Conflict]:
        """Finds old frames past the last one, which would get into another tool's video."""
        first = job.frame(0)
        for pattern in (picture.path for picture in job.pictures):
            next_number = len(job.numbers)
            for number, path in _numbered_files(pattern):
                is_numbered_alike = len(str(path)) == len(str(job.numbered(pattern, 0)))
                if number in job.numbers or not is_numbered_alike or self._is_input(path):
                    continue
                found = self._inspector.inspect(path)
                is_its_own = found.note("origin") == job.origin.hash
                if is_its_own or (found.record and number == next_number):
                    next_number = number + 1
                    yield self.of_picture(found, first) if is_its_own else Conflict(path)

    def _is_input(self, path: Path) -> bool:
        return real_path(path) in self._inputs

    def _is_quick_to_make_again(self, found: Inspection, job: Still, samples_to_come: int) -> bool:
        """Tells whether the picture is a preview, or a sound film has or will have its counts."""
        scene, samples = found.scene, found.record["samples"]
        if found.record.get("preview"):
            return True
        if job.recipe == scene.to_recipe() and samples_to_come >= samples:
            return True
        if self._is_lone_job and not job.is_frame and found.seconds < _SECONDS_NOT_WORTH_A_SEARCH:
            return False  # It hardly counts against the limit, and checking a film takes longer.
        folders = found.path.parent, job.film.parent
        films = self._index.films(scene, folders, lambda film: film.samples >= samples)
        return any(map(self._index.is_whole, films))


def _numbered_files(pattern: Path) -> list[tuple[int, Path]]:
    """Lists the files that match a {frame} pattern, in order, each with its number."""
    before, *after = str(pattern).split("{frame}")
    folder = Path(before + "0").parent
    expression = re.compile(r"(\d{4,})".join(map(re.escape, [before, *after])))
    paths = folder.glob("/".join("*" * len(pattern.relative_to(folder).parts)))
    return sorted((int(x[1]), path) for path in paths if (x := expression.fullmatch(str(path))))
