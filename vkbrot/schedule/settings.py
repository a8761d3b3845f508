"""How a render is carried out. Nothing here changes the counts of a whole film."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from vkbrot.errors import InputError, quoted
from vkbrot.files import user_path
from vkbrot.film.rounds import MAX_SHARDS
from vkbrot.progress import Progress, silent
from vkbrot.scene import units
from vkbrot.scene.model import Scene
from vkbrot.tune.choice import TuningRequest
from vkbrot.tune.results import TuningResult, TuningSource, read_folder, read_result

T = TypeVar("T")


class Options(TypedDict, total=False):
    """The keyword arguments of `render` and `run`. Each means what its flag means."""

    device: str | int | Sequence[str | int] | None
    tuning: TuningSource | None
    tune: bool | None
    memory: str | int | None
    checkpoint: str | float | None
    shard: str | None
    frames: str | int | None
    cluster: str | None
    force: bool
    drop_films: bool
    progress: Progress


@dataclass(frozen=True)
class Settings:
    devices: tuple[str | int, ...] = ()
    tuning: TuningResult | None = None
    tuning_folder: tuple[TuningResult, ...] = ()
    tune: bool | None = None
    memory: int | None = None
    checkpoint: float | None = None
    shard: tuple[int, int] = (1, 1)
    frames: range | None = None
    cluster: str | None = None
    force: bool = False
    drop_films: bool = False
    progress: Progress = field(default=silent, repr=False)

    @classmethod
    def read(cls, options: Options) -> "Settings":
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
        if options.get("cluster") and not all(map(find_spec, ("distributed", "cryptography"))):
            raise InputError("--cluster needs an extra. Install vkbrot[cluster].")
        tuning = options.get("tuning")
        folder = _folder_named_by(tuning)
        return cls(
            devices=device_wishes(options.get("device")),
            tuning=None if tuning is None or folder else read_result(tuning, "--tuning"),
            tuning_folder=read_folder(folder) if folder else (),
            tune=options.get("tune"),
            memory=read_option("memory", units.size_in_bytes, options.get("memory")),
            checkpoint=read_option("checkpoint", units.duration, options.get("checkpoint")),
            shard=read_option("shard", _read_shard, options.get("shard")) or (1, 1),
            frames=read_option("frames", _read_frames, options.get("frames")),
            cluster=options.get("cluster"),
            force=options.get("force", False),
            drop_films=options.get("drop_films", False),
            progress=options.get("progress", silent),
        )

    def tuning_request(self, scene: Scene) -> TuningRequest:
        drops_the_scenes = self.tuning and not self.tuning.tuning  # As `--tuning default` does.
        pinned = {} if drops_the_scenes else scene.tuning
        return TuningRequest(pinned, self.tuning, self.tuning_folder, self.tune, scene.tune)


def _folder_named_by(tuning: TuningSource | None) -> Path | None:
    if not isinstance(tuning, str | PathLike) or tuning in ("", "default"):
        return None
    with suppress(OSError):  # A long list of values is too long for a name.
        return user_path(tuning) if user_path(tuning).is_dir() else None
    return None


def device_wishes(device: str | int | Sequence[str | int] | None) -> tuple[str | int, ...]:
    return (device,) if isinstance(device, str | int) else tuple(device or ())


def read_option(name: str, reader: Callable[[Any], T], value: object) -> T | None:
    try:
        return None if value is None else reader(value)
    except ValueError as error:
        raise InputError(f"--{name}: {error}") from None


def _read_frames(value: object) -> range:
    ends = re.fullmatch(r"\s*(\d{1,9})(?:\s*(?:[-\u2013]|\.\.)\s*(\d{1,9}))?\s*", str(value))
    if not (ends and (frames := range(int(ends[1]), int(ends[2] or ends[1]) + 1))):
        raise ValueError(
            f"{quoted(value)} is not FIRST-LAST, such as 100-199. The first frame is 0."
        )
    return frames


def _read_shard(value: object) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*(?:/|of)\s*(\d{1,9})\s*", str(value))
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]) <= MAX_SHARDS:
        raise ValueError(
            f"{quoted(value)} is not I/N, such as 2/3, with I from 1 and N to {MAX_SHARDS}."
        )
    return int(parts[1]), int(parts[2])
