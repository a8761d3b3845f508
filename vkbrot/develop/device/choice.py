"""Chooses where a film is developed. The host stands in for a device that fails."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from threading import Lock
from typing import TypeVar

from vkbrot.develop.blocks import Block
from vkbrot.develop.color import Planes
from vkbrot.develop.device.check import develops_correctly
from vkbrot.develop.device.engine import DeviceEngine
from vkbrot.develop.engine import HOST, Engine, Target, Treatment
from vkbrot.develop.negative import Negative
from vkbrot.develop.surroundings import Surroundings
from vkbrot.develop.tone import ToneMap
from vkbrot.errors import DeviceError
from vkbrot.film.held import HeldFilm
from vkbrot.film.stored import StoredFilm
from vkbrot.gpu.adapter import Adapter, choose
from vkbrot.gpu.context import Context, has_an_idle_context, keep_context, take_context
from vkbrot.gpu.instance import has_started
from vkbrot.progress import log

T = TypeVar("T")

# The host develops this many counts in the time that Vulkan takes to start, and a device to open.
_COUNTS_WORTH_STARTING, _COUNTS_WORTH_OPENING = 2**24, 2**21
_USES_CPU_DEVICES = False  # NumPy is faster than they are.


def is_for_developing(adapter: Adapter) -> bool:
    return _USES_CPU_DEVICES or not adapter.is_cpu


class Engines:
    """Gives the engines for one command's films, to any number of threads."""

    def __init__(self, wishes: Sequence[str | int] = ()) -> None:
        self._wishes, self._lock = wishes, Lock()
        self._counts = 0
        self._own: Context | None = None
        self._has_tried_to_open = False
        self._is_sound: dict[Context, bool] = {}

    def close(self) -> None:
        if self._own:
            (keep_context if self._is_sound.get(self._own) else Context.close)(self._own)

    def engine_for(self, film: StoredFilm, *, preview: bool = False, pictures: int = 1) -> Engine:
        held = film if isinstance(film, HeldFilm) else None
        counts = pictures * prod(film.layouts["overview" if preview else "counts"].shape)
        with self._lock:
            context = held.histogram.context if held else self._opened(counts)
            if not (context and is_for_developing(context.adapter)):
                return HOST
            try:
                if context not in self._is_sound:
                    self._is_sound[context] = True
                    if not develops_correctly(context):
                        raise DeviceError("It fails the driver check. A newer driver may fix that.")
                if self._is_sound[context]:
                    return _WithFallback(DeviceEngine(context, held), context, self)
            except DeviceError as error:
                self.give_up(context, error)
            return HOST

    def give_up(self, context: Context, error: DeviceError) -> None:
        was_sound, self._is_sound[context] = self._is_sound[context], False
        if was_sound:
            name = context.adapter.name
            log.warning("%s cannot develop pictures, so the CPU does. %s", name, error)

    def is_sound(self, context: Context) -> bool:
        return self._is_sound[context]

    def _opened(self, counts: int) -> Context | None:
        """Opens a device once the command has enough to develop, or if one is at hand."""
        self._counts += counts
        least = _COUNTS_WORTH_OPENING if has_started() else _COUNTS_WORTH_STARTING
        is_worth_it = self._counts >= least or has_an_idle_context()
        if is_worth_it and not self._has_tried_to_open:
            self._has_tried_to_open = True
            with suppress(DeviceError):  # Developing needs no Vulkan.
                if is_for_developing(adapter := choose(self._wishes)[0]):
                    self._own = take_context(adapter)
        return self._own


class _WithFallback(Engine):
    def __init__(self, engine: DeviceEngine, context: Context, engines: Engines) -> None:
        self._engine, self._context, self._engines = engine, context, engines

    @property
    def holds_the_counts(self) -> bool:
        return self._engine.holds_the_counts

    def denoised_meter(self, negative: Negative, strengths: Sequence[float]) -> Planes:
        return self._by_either(lambda engine: engine.denoised_meter(negative, strengths))

    def surroundings(self, negative: Negative, tone_map: ToneMap) -> Surroundings:
        return self._by_either(lambda engine: engine.surroundings(negative, tone_map))

    def develop(self, block: Block, treatment: Treatment, targets: Sequence[Target]) -> None:
        self._by_either(lambda engine: engine.develop(block, treatment, targets))

    def _by_either(self, step: Callable[[Engine], T]) -> T:
        try:
            if self._engines.is_sound(self._context):
                return step(self._engine)
        except DeviceError as error:
            self._engines.give_up(self._context, error)
        return step(HOST)
