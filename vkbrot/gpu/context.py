"""What a thread needs to compute on a device, from one job to the next."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from queue import LifoQueue

from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Device, Owner
from vkbrot.gpu.memory import BufferPool
from vkbrot.gpu.stream import Stream
from vkbrot.parallel import THREADS


class Context(Owner):
    """An open device, with one main stream, a pool of buffers, and streams for other threads."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter = adapter
        # The places for side streams. Each is filled when it is first needed.
        self._side_streams: LifoQueue[Stream | None] = LifoQueue()
        for _ in range(THREADS):
            self._side_streams.put(None)
        with ExitStack() as owned:
            self.device = owned.enter_context(Device(adapter))
            self.buffers = owned.enter_context(BufferPool(self.device))
            self.stream = owned.enter_context(Stream(self.device))
            self._owned = owned.pop_all()

    @contextmanager
    def side_stream(self) -> Iterator[Stream]:
        """A stream that no other thread has for now."""
        stream = self._side_streams.get()
        try:
            stream = stream or self._owned.enter_context(Stream(self.device))
            yield stream
        finally:
            if stream:
                stream.abandon()
            self._side_streams.put(stream)
