"""What the scheduler and its workers say to each other, on one machine or on a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.plan import Plan
from vkbrot.trace.tracer import Underway
from vkbrot.tune.choice import TuningRequest

BATCH_SECONDS = 2.0  # More passes at once are more coherent, but a stop waits for one batch.


@dataclass(frozen=True)
class WorkItem:
    recipe: Recipe
    plan: Plan
    window: Window
    rounds: Rounds
    tuning: TuningRequest
    seconds_ahead: float = 0.0  # How much longer the job should take, or 0 if that is unknown.
    shared_tuning: dict[str, int] | None = None  # What a worker with the same GPU has learned.


class Report(NamedTuple):
    """What a worker says of one batch. The counts stay with it until they are collected."""

    seconds: float
    tuning: dict[str, int]  # As the kernels got it.
    wants_checkpoint: bool  # Giving up the next batch would lose this one too.
    learned_tuning: dict[str, int] | None  # For this kind of scene, now or before.


class GivenUpError(Exception):
    """The work was ended half way, at the scheduler's wish."""


class Worker(Protocol):
    """One device. After a WorkerError it has lost its counts, but it may be used again."""

    @property
    def name(self) -> str: ...

    @property
    def driver(self) -> str: ...

    @property
    def memory(self) -> DeviceMemory: ...

    def choose_sampler(self, recipe: Recipe) -> str:
        """Takes a zoom's recipe for splitting. Like `plan`, any thread may call it."""

    def plan(self, recipe: Recipe) -> Plan:
        """Makes the sampler's plan. Any thread may call this, even while another traces."""

    def trace(self, item: WorkItem) -> Report: ...

    @property
    def underway(self) -> Underway:
        """Tells how far `trace` has come. Any thread may ask, and it never waits."""

    def collect(self) -> Partial | None:
        """Hands over the counts of all whole rounds since the last call."""

    def give_up(self) -> None:
        """Makes the calls that are running on other threads end soon."""


class Executor(Protocol):
    """Where the workers are."""

    @property
    def checkpoint_seconds(self) -> tuple[float, float]:
        """Returns the time to a new film's first checkpoint, and the least time between two."""

    def workers(self, recipe: Recipe) -> list[Worker]:
        """Lists the workers that can trace a recipe now. Raises DeviceError if there is none."""

    def total(self, partials: Sequence[Partial]) -> Partial:
        """Sums partials that the workers have traced side by side, and takes ownership of them."""

    def close(self) -> None: ...
