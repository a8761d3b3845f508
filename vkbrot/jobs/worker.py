"""What a cluster's workers run. Each worker process has one device."""

import os
import signal
import time
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import DeviceError, DeviceLostError
from vkbrot.film import chunks
from vkbrot.gpu.adapter import choose
from vkbrot.gpu.device import Device
from vkbrot.progress import in_parallel
from vkbrot.scene.recipe import RECIPE_VERSION, Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.adaptive import make_plan
from vkbrot.trace.canvas import room_on
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.launch import complete_tuning
from vkbrot.trace.plan import Plan
from vkbrot.trace.selfcheck import counts_correctly
from vkbrot.tune import store

TILES_PER_PARCEL = 16

_using_the_device = Lock()
_open: list[Device] = []


class Credentials(NamedTuple):
    device: str
    memory: int
    has_float64: bool


class Receipt(NamedTuple):
    tracing_seconds: float
    packing_seconds: float
    bytes: int
    tuning: dict[str, int]


def _device(wish: int | None = None) -> Device:
    if not _open:
        wishes = [wish] if wish is not None else os.environ.get("VKBROT_DEVICE", "").split(",")[:1]
        _open.append(Device(choose([name for name in wishes if name != ""])[0]))
    return _open[0]


def leave_interrupts_to_the_client() -> None:
    """A terminal sends Ctrl-C to local workers too, but their tasks must drain."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def enlist(recipe_version: int, wish: int | None) -> Credentials:
    """Raises unless this worker would give the client's counts."""
    if recipe_version != RECIPE_VERSION:
        raise DeviceError(f"it has recipe {RECIPE_VERSION}, and the client has {recipe_version}")
    with _using_the_device:
        device = _device(wish)
        if not counts_correctly(device):
            raise DeviceError(f"{device.adapter.name} fails the digest check")
        return Credentials(device.adapter.name, room_on(device.adapter), device.adapter.has_float64)


def plan(recipe: Recipe) -> Plan:
    with _using_the_device:
        return make_plan(_device(), recipe)


def trace(
    recipe: Recipe,
    plan: Plan,
    window: Window,
    rounds: NDArray[np.int64],
    tuning: dict[str, int],
    use_cache: bool,
) -> list[Any]:
    """A Receipt, and then the window's pieces, compressed, in parcels."""
    with _using_the_device:
        device = _device()
        cached = store.load(device.adapter, store.kind_of(recipe)) if use_cache else None
        tuning = complete_tuning(device.adapter, (cached or {}) | tuning)
        started = time.perf_counter()
        try:
            with Exposure(device, recipe, plan, window, tuning) as exposure:
                exposure.add(rounds.tolist())
                exposure.settle()
                traced = time.perf_counter()
                pieces = in_parallel(
                    lambda piece: chunks.encode(exposure.read(piece)), window.pieces()
                )
                packed = [data for _, data in pieces]
        except DeviceLostError:
            _open.pop().close()
            _device(device.adapter.index)  # For Dask's next try.
            raise
    receipt = Receipt(traced - started, time.perf_counter() - traced, sum(map(len, packed)), tuning)
    starts = range(0, len(packed), TILES_PER_PARCEL)
    return [receipt, *(packed[start : start + TILES_PER_PARCEL] for start in starts)]
