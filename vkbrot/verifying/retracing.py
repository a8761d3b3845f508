"""Traces a file's scene again from nothing, in a scratch film, for its digest."""

import tempfile
from dataclasses import replace
from pathlib import Path

from vkbrot.errors import InputError, Interrupted
from vkbrot.film.ledger import Ledger
from vkbrot.film.mean import digest_of_stills
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.scene.model import Scene
from vkbrot.schedule.scheduler import Scheduler
from vkbrot.schedule.tracing import trace_into
from vkbrot.stopping import StoppedError
from vkbrot.verifying.files import Whole


class Retracer:
    """Traces scenes again. A film and its pictures share one trace."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._digests: dict[object, str] = {}

    def require_its_digest(self, path: Path, found: Whole) -> None:
        film = found.content if isinstance(found.content, StoredFilm) else None
        if not (film or found.record["complete"]):
            raise InputError(f"{path} was made from an incomplete film. Verify the film instead.")
        if stills := found.record.get("stills"):
            scenes = (Scene.read(still["scene"], str(path)) for still in stills)
            digest = digest_of_stills(self._digest_for(path, scene, None) for scene in scenes)
        else:
            digest = self._digest_for(path, found.content.scene, film)
        if digest != found.record["digest"]:
            raise InputError(
                f"{path}: traced again, its scene has the digest {digest}, and not "
                f"{found.record['digest']}. Try `vkbrot devices --check` where it was made."
            )

    def _digest_for(self, path: Path, scene: Scene, film: StoredFilm | None) -> str:
        everything = Rounds.first(scene.rounds or 1)
        blank = StoredFilm.blank(path, scene)
        # The rounds that the film lacks are marked as done, so only its own are traced again.
        if film:
            regions = film.ledger.regions
            lacking = (replace(x, rounds=everything - x.rounds, variance=()) for x in regions)
            blank = blank.changed(ledger=Ledger(tuple(lacking)))
        if (key := (blank.recipe, everything, blank.ledger)) not in self._digests:
            self._digests[key] = self._digest_of(blank)
        return self._digests[key]

    def _digest_of(self, blank: StoredFilm) -> str:
        with tempfile.TemporaryDirectory(prefix="vkbrot-") as folder:
            scratch = blank.changed(path=Path(folder, "retraced.film"))
            try:
                return trace_into(scratch, None, blank.scene, self._scheduler).film.digest
            except Interrupted:  # Its message would name a film that is about to be deleted.
                raise StoppedError from None
