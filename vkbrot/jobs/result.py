"""What became of one job."""

import json
import socket
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from vkbrot.jobs.job import Animation, Still
from vkbrot.schedule.tracing import Traced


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
    wall_seconds: float = 0.0  # From the job's start to its last file.
    host: str = field(default_factory=socket.gethostname)  # The machine that ran the command.

    def as_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = json.loads(json.dumps(asdict(self), default=str))
        return plain


class Outcome(NamedTuple):
    """A result, with what a batch's manifest and contact sheet need beside it."""

    result: Result
    scene: dict[str, Any] | None = None  # Resolved.
    thumbnail: Image.Image | None = None


def outcome_of_still(job: Still, record: dict[str, Any], traced: Traced | None = None) -> Outcome:
    """Makes a still's outcome from its film's record, or from a picture's if it has no film."""
    facts = {key: record[key] for key in ("digest", "samples", "noise", "complete")}
    result = Result(job.scene.name, tuple(output.path for output in job.outputs), **facts)
    if traced:
        result = replace(
            result,
            film=job.film,
            traced=traced.samples,
            seconds=traced.seconds,
            device=", ".join(traced.devices) or None,
            driver=", ".join(dict.fromkeys(traced.drivers)) or None,
            tuning=traced.tunings[0] if traced.tunings else None,
        )
    return Outcome(result, record["scene"])


def result_of_animation(job: Animation, frames: Sequence[Result], *, is_whole: bool) -> Result:
    """Sums up the frames that this run made. Unless `is_whole`, it names frames, and no video."""
    numbers, videos = (job.numbers, job.videos) if is_whole else (job.wanted, ())
    patterns = job.named_pictures if is_whole else job.named_pictures or job.pictures
    pictures = (job.numbered(x.path, number) for number in numbers for x in patterns)
    return replace(
        next((frame for frame in frames if frame.traced), Result("")),
        name=job.scene.name,
        outputs=(*(video.path for video in videos), *pictures),
        film=None,
        digest=None,
        samples=sum(frame.samples for frame in frames),
        traced=sum(frame.traced for frame in frames),
        seconds=sum(frame.seconds for frame in frames),
        complete=is_whole,
    )
