"""What a thread needs to compute on a device, from one job to the next."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from queue import LifoQueue
from threading import Lock
from typing import Any, TypeVar

from vkbrot.errors import DeviceError
from vkbrot.gpu.adapter import Adapter, choose
from vkbrot.gpu.device import Device, Owner
from vkbrot.gpu.memory import BufferPool
from vkbrot.gpu.stream import Stream
from vkbrot.parallel import THREADS

Owned = TypeVar("Owned", bound=Owner)


class Context(Owner):
    """An open device, with one main stream, a pool of buffers, and streams for other threads."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter = adapter
        self._shared: dict[object, Any] = {}
        self._sharing = Lock()
        # The places for side streams. Each is filled when it is first needed.
        self._side_streams: LifoQueue[Stream | None] = LifoQueue()
        for _ in range(THREADS):
            self._side_streams.put(None)
        with ExitStack() as owned:
            self.device = owned.enter_context(Device(adapter))
            self.buffers = owned.enter_context(BufferPool(self.device))
            self.stream = owned.enter_context(Stream(self.device))
            self._owned = owned.pop_all()

    def shared(self, make: Callable[["Context"], Owned]) -> Owned:
        """Returns the one object of a class that all users of this context share."""
        with self._sharing:
            if make not in self._shared:
                self._shared[make] = self._owned.enter_context(make(self))
            shared: Owned = self._shared[make]
            return shared

    @contextmanager
    def side_stream(self) -> Iterator[Stream]:
        """Lends a stream that no other thread is using."""
        stream = self._side_streams.get()
        try:
            stream = stream or self._owned.enter_context(Stream(self.device))
            yield stream
        finally:
            if stream:
                stream.abandon()
            self._side_streams.put(stream)


# Opening a device and building its pipelines takes longer than a small job. So a device that no one
# is using stays open, with none of its histograms, until the process ends.
_idle: dict[int, Context] = {}  # By the adapter's index.
_opening = Lock()


def take_context(adapter: Adapter) -> Context:
    """Returns a context that is the caller's own, to close or to pass to `keep_context`."""
    with _opening:
        context = _idle.pop(adapter.index, None)
        if context and context.adapter is adapter:
            return context
        if context:
            context.close()
        return Context(adapter)


def has_an_idle_context() -> bool:
    return bool(_idle)


def keep_context(context: Context) -> None:
    context.stream.abandon()
    context.buffers.free_the_spare()
    if _idle.setdefault(context.adapter.index, context) is not context:
        context.close()


def open_ahead(wishes: Sequence[str | int]) -> None:
    """Opens the devices that a render will want. Any error comes again when it needs them."""
    with suppress(DeviceError), _opening:
        for adapter in choose(wishes):
            _idle[adapter.index] = _idle.get(adapter.index) or Context(adapter)
