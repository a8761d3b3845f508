"""A worker: one device, with what it keeps from batch to batch and from job to job."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock
from typing import TypeVar

from vkbrot.errors import DeviceLostError
from vkbrot.film.partial import Partial
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import Context, keep_context, take_context
from vkbrot.gpu.device import Owner
from vkbrot.gpu.stream import SUBMISSION_SECONDS, Stream
from vkbrot.knobs import Tuning
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.schedule.protocol import BATCH_SECONDS, GivenUpError, Report, WorkItem
from vkbrot.semaphore import WeightedSemaphore
from vkbrot.trace.accumulator import Accumulator
from vkbrot.trace.config import resolve
from vkbrot.trace.driver_checks import DriverChecks
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.plan import Plan
from vkbrot.trace.program import Program
from vkbrot.trace.rarity import choose_sampler
from vkbrot.trace.samplers import make_plan, new_samples, start_building
from vkbrot.trace.samples import Samples, classify_pipeline
from vkbrot.trace.tracer import Underway
from vkbrot.tune.choice import TuningChooser, TuningRequest
from vkbrot.tune.in_a_render import SelfTuning

T = TypeVar("T")


class _OpenDevice(Owner):
    """All that is lost with a device."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.context = take_context(adapter)
        self.memory = WeightedSemaphore()
        self.accumulator: Accumulator | None = None
        self._samples: Samples | None = None
        self._accumulating_for: object = None
        self._sampling_for: object = None
        self.calls = WeightedSemaphore()  # One for each that is in progress.
        self._owned.callback(self.memory.wait_until_unused)  # Partials may still be read.
        self._owned.callback(self._drop_samples)
        self._owned.callback(self.calls.wait_until_unused)

    def accumulator_for(self, item: WorkItem, chooser: TuningChooser) -> Accumulator:
        purpose = item.recipe, item.window, item.tuning
        if not self.accumulator or purpose != self._accumulating_for:
            self.drop_accumulator()
            samples = self._samples_for(item)
            config = resolve(samples.program, item.window, chooser.choose(item.recipe, item.tuning))
            self.accumulator = Accumulator(samples, item.recipe.seed, config, self.memory)
            self._accumulating_for = purpose
        return self.accumulator

    def _samples_for(self, item: WorkItem) -> Samples:
        purpose = replace(item.recipe, seed=0), item.window
        if not self._samples or purpose != self._sampling_for:
            self._drop_samples()
            program = Program(self.context.device, item.recipe)
            self._samples = new_samples(self.context, program, item.plan, item.window)
            self._sampling_for = purpose
        return self._samples

    def drop_accumulator(self) -> None:
        if self.accumulator:
            self.accumulator.close()
        self.accumulator = None

    def _drop_samples(self) -> None:
        self.drop_accumulator()
        if self._samples:
            self._samples.close()
        self._samples = None


class DeviceWorker:
    """The Worker that does the work. The device is opened at need, so also after it was lost."""

    def __init__(self, adapter: Adapter, memory: DeviceMemory) -> None:
        self.adapter, self.memory = adapter, memory
        self.name, self.driver = adapter.name, adapter.driver
        self.submission_seconds = SUBMISSION_SECONDS  # Giving up takes twice as long.
        self._chooser = TuningChooser(adapter)
        self._driver_checks = DriverChecks(adapter)
        self._checked_for: object = None
        self._device: _OpenDevice | None = None
        self._opening = Lock()
        self._times_given_up = 0
        self._self_tuning = SelfTuning(self._chooser, TuningRequest(), BATCH_SECONDS)
        self._self_tuning_for: object = None

    def check_driver(
        self, recipe: Recipe, window: Window | None = None, tuning: Tuning | None = None
    ) -> None:
        with self._using() as device:
            program = Program(device.context.device, recipe)
            config = resolve(program, window or Window(0, 0, 1, 1), tuning or {})
        self._driver_checks.require(recipe, config, self._new_check_in())

    def _checked(self, item: WorkItem) -> WorkItem:
        """Returns the work item with a tuning under which the driver passes its check."""
        if (purpose := (item.recipe, item.window, item.tuning)) != self._checked_for:
            tuning = self._chooser.choose(item.recipe, item.tuning)
            self.check_driver(item.recipe, item.window, tuning)
            self._checked_for = purpose
        if self._driver_checks.needs_the_plain_kernel:
            return replace(item, tuning=item.tuning.pinning({"subgroups": 0}))
        return item

    def choose_sampler(self, recipe: Recipe) -> str:
        return self._run_a_pilot(choose_sampler, recipe)

    def plan(self, recipe: Recipe) -> Plan:
        return self._run_a_pilot(make_plan, recipe)

    def _run_a_pilot(self, pilot: Callable[[Context, Stream, Recipe], T], recipe: Recipe) -> T:
        if recipe.sampler != "uniform":
            self.check_driver(recipe)
        with (
            self._using() as device,
            device.context.side_stream() as stream,
            stream.checking_in(self._new_check_in()),
        ):
            return pilot(device.context, stream, recipe)

    def build_ahead(self, recipe: Recipe, tuning: TuningRequest) -> None:
        """Has other threads build the kernels of a recipe that may be traced soon."""
        with self._using() as device:
            program = Program(device.context.device, recipe)
            config = resolve(program, recipe.picture, self._chooser.choose(recipe, tuning))
            start_building(program, config)
            if recipe.sampler != "splitting":
                classify_pipeline(program)

    def trace(self, item: WorkItem) -> Report:
        item = self._checked(item)
        if (purpose := (item.recipe, item.tuning)) != self._self_tuning_for:
            self._self_tuning = SelfTuning(self._chooser, item.tuning, BATCH_SECONDS)
            self._self_tuning_for = purpose
        rounds = item.rounds.numbers().tolist()
        with self._working() as device:
            device.memory.limit = self.memory.for_counts(item.recipe)
            accumulator = device.accumulator_for(item, self._chooser)
            if self.adopt(item.recipe, item.shared_tuning):
                self._retune(accumulator, item)
            self._self_tuning.tune_if_due(accumulator, item.seconds_ahead)
            seconds = accumulator.trace(rounds)
            is_slow = len(rounds) == 1 and seconds > 1.25 * BATCH_SECONDS
            return Report(
                seconds,
                accumulator.config.tuning,
                wants_checkpoint=is_slow and not accumulator.secure(),
                learned_tuning=self.learned(item.recipe) if item.tuning.uses_cache else None,
            )

    @property
    def underway(self) -> Underway:
        accumulator = (device := self._device) and device.accumulator
        return accumulator.underway if accumulator else Underway()

    def learned(self, recipe: Recipe) -> dict[str, int] | None:
        return self._chooser.cached(recipe)

    def adopt(self, recipe: Recipe, tuning: dict[str, int] | None) -> bool:
        """Takes another worker's tuning for this kind of scene. Tells whether it is news."""
        if tuning is None or tuning == self.learned(recipe):
            return False
        self._chooser.adopt(recipe, tuning)
        return True

    def _retune(self, accumulator: Accumulator, item: WorkItem) -> None:
        tuning = self._chooser.choose(item.recipe, item.tuning)
        config = resolve(accumulator.samples.program, item.window, tuning)
        self._driver_checks.require(item.recipe, config, self._new_check_in())
        if config.counters == accumulator.config.counters or accumulator.secure():
            accumulator.retune(tuning)

    def collect(self) -> Partial | None:
        while True:  # If its last orbits are given up, the second try has none to wait for.
            try:
                with self._working() as device:
                    return device.accumulator.hand_over() if device.accumulator else None
            except GivenUpError:
                continue
            except BaseException:
                if self._device:  # The scheduler takes the counts for lost, so they must be.
                    self._device.drop_accumulator()
                raise

    def give_up(self) -> None:
        self._times_given_up += 1

    def close(self) -> None:
        self._close(self._device, keep_context)

    def _close(self, device: _OpenDevice | None, let_go: Callable[[Context], None]) -> None:
        with self._opening:
            if not device or device is not self._device:
                return  # Another thread has seen to it.
            self._device = None
        device.close()
        let_go(device.context)

    def _new_check_in(self) -> Callable[[], None]:
        before = self._times_given_up

        def check_in() -> None:
            if self._times_given_up != before:
                raise GivenUpError

        return check_in

    @contextmanager
    def _using(self) -> Iterator[_OpenDevice]:
        with self._opening:
            device = self._device = self._device or _OpenDevice(self.adapter)
            device.context.device.rewrites_for_metal = self._driver_checks.rewrites_for_metal
            device.context.stream.submission_seconds = self.submission_seconds
            device.calls.try_acquire()
        try:
            try:
                yield device
            finally:
                device.calls.release()
        except DeviceLostError:
            self._close(device, Context.close)
            raise

    @contextmanager
    def _working(self) -> Iterator[_OpenDevice]:
        with self._using() as device, device.context.stream.checking_in(self._new_check_in()):
            try:
                yield device
            except BaseException:
                if device.accumulator:
                    device.accumulator.drop_unsecured()
                raise
