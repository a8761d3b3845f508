"""What became of one job."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from vkbrot.jobs.job import Job
from vkbrot.schedule.tracing import Rendered


@dataclass(frozen=True)
class Result:
    name: str
    outputs: tuple[Path, ...] = ()
    film: Path | None = None
    digest: str | None = None
    samples: int = 0
    traced: int = 0  # The samples that this run traced,
    seconds: float = 0.0  # and the time that it spent tracing.
    device: str | None = None  # None if nothing was rendered.
    tuning: dict[str, int] | None = None  # The first device's.
    noise: float | None = None
    complete: bool = False
    error: str | None = None
    driver: str | None = None

    def as_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self), default=str))
        return plain

    @classmethod
    def of(cls, job: Job, rendered: Rendered) -> "Result":
        film = rendered.film
        return cls(
            name=job.scene.name,
            outputs=tuple(output.path for output in job.outputs),
            film=film.path,
            digest=film.digest,
            samples=film.samples,
            traced=rendered.samples,
            seconds=rendered.seconds,
            device=", ".join(rendered.devices) or None,
            driver=", ".join(dict.fromkeys(rendered.drivers)) or None,
            tuning=rendered.tunings[0] if rendered.tunings else None,
            noise=film.ledger.noise,
            complete=film.is_complete,
        )

    @classmethod
    def of_pictures(cls, job: Job, record: dict[str, Any]) -> "Result":
        """A still that has no film, by the record in its pictures."""
        facts = {key: record[key] for key in ("digest", "samples", "noise", "complete")}
        return cls(job.scene.name, tuple(output.path for output in job.outputs), **facts)

    @classmethod
    def of_animation(cls, job: Job, frames: Sequence["Result"]) -> "Result":
        """`frames` are those that this run made."""
        asked = (x for frame in job.frames for x in job.without_video_frames(frame.outputs))
        return replace(
            next((frame for frame in frames if frame.traced), cls("")),
            name=job.scene.name,
            outputs=tuple(output.path for output in (*job.outputs, *asked)),
            film=None,
            digest=None,
            samples=sum(frame.samples for frame in frames),
            traced=sum(frame.traced for frame in frames),
            seconds=sum(frame.seconds for frame in frames),
            complete=True,
        )
