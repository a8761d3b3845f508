"""How a render is carried out. Nothing here changes the counts of a whole film."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypedDict, TypeVar

from vkbrot.errors import InputError, quoted
from vkbrot.files import user_path
from vkbrot.film.rounds import MAX_SHARDS
from vkbrot.progress import Progress, silent
from vkbrot.scene import document, units
from vkbrot.scene.fields import Section
from vkbrot.scene.model import Scene
from vkbrot.scene.tuning import TuningField

T = TypeVar("T")


class Options(TypedDict, total=False):
    """The keyword arguments of `render` and `run`. Each means what its flag means."""

    device: str | int | Sequence[str | int] | None
    tuning: str | PathLike[str] | Mapping[str, int] | None
    memory: str | int | None
    checkpoint: str | float | None
    shard: str | None
    cluster: str | None
    force: bool
    progress: Progress


@dataclass(frozen=True)
class Settings:
    devices: tuple[str | int, ...] = ()
    tuning: dict[str, int] | None = None  # None takes what `vkbrot tune` has cached.
    memory: int | None = None
    checkpoint: float | None = None
    shard: tuple[int, int] = (1, 1)
    cluster: str | None = None
    force: bool = False
    progress: Progress = field(default=silent, repr=False)

    @classmethod
    def read(cls, options: Options) -> "Settings":
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(f"unexpected keyword arguments: {', '.join(sorted(unknown))}")
        return cls(
            devices=device_wishes(options.get("device")),
            tuning=_read_tuning(options.get("tuning")),
            memory=read_option("memory", units.size_in_bytes, options.get("memory")),
            checkpoint=read_option("checkpoint", units.duration, options.get("checkpoint")),
            shard=read_option("shard", _read_shard, options.get("shard")) or (1, 1),
            cluster=options.get("cluster"),
            force=options.get("force", False),
            progress=options.get("progress", silent),
        )

    def fixed_tuning(self, scene: Scene) -> dict[str, int]:
        """The values that come before any cached ones. `--tuning default` drops the scene's too."""
        return {} if self.tuning == {} else scene.tuning | (self.tuning or {})


def device_wishes(device: str | int | Sequence[str | int] | None) -> tuple[str | int, ...]:
    return (device,) if isinstance(device, str | int) else tuple(device or ())


def read_option(name: str, reader: Callable[[Any], T], value: object) -> T | None:
    try:
        return None if value is None else reader(value)
    except ValueError as error:
        raise InputError(f"--{name}: {error}") from None


def _read_shard(value: object) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*(?:/|of)\s*(\d{1,9})\s*", str(value))
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]) <= MAX_SHARDS:
        raise ValueError(
            f"{quoted(value)} is not I/N, such as 2/3, with I from 1 and N to {MAX_SHARDS}."
        )
    return int(parts[1]), int(parts[2])


class _Fixed(Section):
    tuning: TuningField


def _read_tuning(value: str | PathLike[str] | Mapping[str, int] | None) -> dict[str, int] | None:
    if value is None:
        return None
    tree: Any
    if isinstance(value, Mapping):
        tree = dict(value)
    elif value == "default":
        tree = {}
    elif "=" in str(value) and not str(value).lower().endswith((".yaml", ".yml", ".json")):
        pairs = (pair.partition("=") for pair in str(value).split(",") if pair.strip())
        tree = {document.canonical(key): number for key, _, number in pairs}
    else:
        tree = next(filter(None, document.read(user_path(value))), {})
    return _Fixed.read({"tuning": tree}, "--tuning").tuning
