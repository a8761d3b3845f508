"""Times candidates on a real device, and holds each to the default tuning's counts."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from vkbrot.errors import DeviceError, DeviceLostError, InputError
from vkbrot.film.store import sha256
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Device, Owner
from vkbrot.progress import in_parallel
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import Tuning
from vkbrot.trace.canvas import room_on, split_into_windows
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.launch import complete_tuning
from vkbrot.trace.rig import MOST_ROUNDS_AT_ONCE
from vkbrot.trace.workload import BATCH_SECONDS, Portion, Workload
from vkbrot.tune.meter import Candidate, RejectedError
from vkbrot.tune.race import FINALISTS


class DeviceMeter(Owner):
    def __init__(
        self, adapter: Adapter, scene: Scene, seconds: float, portion: Portion | None
    ) -> None:
        """A run takes about `seconds`, unless an earlier study has fixed the `portion`."""
        super().__init__()
        self.default: Tuning = complete_tuning(adapter, {})
        self._adapter, self._recipe = adapter, Recipe.of(scene)
        self._window = split_into_windows(self._recipe, room_on(adapter) // (FINALISTS + 2))[0]
        self._most_rounds = min(scene.rounds or MOST_ROUNDS_AT_ONCE, MOST_ROUNDS_AT_ONCE)
        self._is_lost = False
        self.checksum: int | None = None
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self._open_device()
            if portion:
                self.workload.take(portion)
            else:
                self.workload.fit(self.default, seconds, BATCH_SECONDS, self._most_rounds)
            self._open_default()
            self.time_default()
            started = self.now()
            self.digest = digest_of(self._reference)
            self.digest_seconds = self.now() - started
            on_failure.pop_all()

    def _open_device(self) -> None:
        device = self._owned.enter_context(Device(self._adapter))
        self.workload = Workload(device, self._recipe, self._window)

    def _open_default(self) -> None:
        self._reference = self._owned.enter_context(self.workload.open(self.default))

    def _recover(self) -> None:
        if self._is_lost:
            portion, self._is_lost = self.workload.portion, False
            self.close()
            self._open_device()
            self.workload.take(portion)
            self._open_default()

    def now(self) -> float:
        return time.perf_counter()

    def time_default(self) -> float:
        self._recover()
        seconds = self.workload.run_as_in_a_batch(self._reference)
        if self.checksum is None:
            self.checksum = self._reference.checksum()
        return seconds

    def enlarge(self, seconds: float) -> None:
        rounds, share = self.workload.portion
        work = rounds * share * max(1, seconds / max(self.time_default(), 1e-6))
        rounds = min(max(1, int(work)), self._most_rounds)
        self._reference.close()
        self.workload.take(Portion(rounds, min(work, 1.0)))
        self._open_default()
        self.checksum = None

    @contextmanager
    def open(self, tuning: Tuning) -> Iterator[Candidate]:
        self._recover()
        try:
            with self.workload.open(tuning) as exposure:
                yield _Candidate(self, exposure)
        except (DeviceError, InputError) as error:
            self._is_lost |= isinstance(error, DeviceLostError)
            raise RejectedError("failed", str(error)) from None


class _Candidate:
    def __init__(self, meter: DeviceMeter, exposure: Exposure) -> None:
        self._meter, self._exposure = meter, exposure
        self._is_checked = False

    def time(self) -> float:
        seconds = self._meter.workload.run_as_in_a_batch(self._exposure)
        if not self._is_checked and self._exposure.checksum() != self._meter.checksum:
            raise RejectedError("wrong", "its counts have another checksum")
        self._is_checked = True
        return seconds

    def prove(self) -> None:
        if digest_of(self._exposure) != self._meter.digest:
            raise RejectedError("wrong", "its counts have another digest")


def digest_of(exposure: Exposure) -> bytes:
    hashes = in_parallel(lambda piece: sha256(exposure.read(piece)), exposure.window.pieces())
    return hashlib.sha256(b"".join(value for _, value in hashes)).digest()
