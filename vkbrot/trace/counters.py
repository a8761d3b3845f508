"""A window's counters on the device, and how they are read."""

from contextlib import ExitStack
from itertools import product
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import DeviceError
from vkbrot.gpu.device import Buffer, Owner, Pipeline
from vkbrot.gpu.stream import Commands, Stream
from vkbrot.scene.window import TILE, Window
from vkbrot.trace.canvas import BYTES_PER_COUNTER, MAX_PAGES, Canvas
from vkbrot.trace.kernels import kernel
from vkbrot.trace.route import Route

_MAX_PAGE_BYTES = 2**32 - 2**20  # So that no offset in a page needs more than 32 bits.
_PAGES = 64  # Rounding the rows of a page down to a power of two may double this.
_STRIP = 8  # Rows are allocated in whole strips.
_CHECKSUM_ROWS = 512
_CARRY_THREADS = 2**20
MOST_ROOM = 2**32 - 2**28  # What a low word can take after a carry.


class Counters(Owner):
    def __init__(
        self, stream: Stream, canvas: Canvas, route: Route, constants: dict[str, int]
    ) -> None:
        super().__init__()
        self._stream, self._canvas, self._route = stream, canvas, route
        self._reading = Lock()
        self._room = 0
        device, extent = stream.device, canvas.extent
        rows = -(-extent.height // _STRIP) * _STRIP
        row_bytes = extent.width * route.planes * BYTES_PER_COUNTER
        most_rows = min(device.adapter.max_allocation, _MAX_PAGE_BYTES) // row_bytes
        self.is_paged = rows > most_rows
        # Pages are small, so that the last one wastes little.
        self._page_row_bits = max(min(most_rows, rows // _PAGES), _STRIP).bit_length() - 1
        page_rows = 1 << self._page_row_bits if self.is_paged else rows
        self._plane_size = page_rows * extent.width
        if (pages := -(-rows // page_rows)) > MAX_PAGES:
            raise DeviceError("This window needs too many buffers. Lower --memory.")

        constants = {name: constants[name] for name in ("FOLDED", "NARROW_VIEW", "COUNTER_BITS")}
        self._constants = constants | {"PAGED": self.is_paged, "WORKGROUP_SIZE": 128}
        with ExitStack() as owned:
            tile_bytes = 8 * len(route.planes_of_layers) * min(TILE * TILE, canvas.window.area)
            self._tile = owned.enter_context(Buffer(device, tile_bytes, shared=True))
            self._sums = owned.enter_context(Buffer(device, 8))
            self._pages = [
                owned.enter_context(Buffer(device, page_rows * row_bytes)) for _ in range(pages)
            ]
            self._owned = owned.pop_all()

    def _pipeline(self, name: str) -> Pipeline:
        module = kernel(name, self._canvas.recipe.precision)
        return self._stream.device.pipeline(module, self._constants)

    def frame(self) -> dict[str, Any]:
        """The members of the kernels' Frame block that say where the counters are."""
        words = 4 * self._plane_size * self._route.planes
        return {
            "pitch": self._canvas.extent.width,
            "plane_size": self._plane_size,
            "page_row_bits": self._page_row_bits,
            "pages": [
                {
                    "low": page.address,
                    "high": page.address + words,
                    "fields": page.address + 2 * words,
                }
                for page in self._pages
            ],
        }

    def forget_room(self) -> None:
        """Call this after adds that check for wraps: they may leave a low word at any value."""
        self._room = 0

    def make_room(self, commands: Commands, amount: int) -> None:
        """Sees to it that this much can be added to any counter without a check."""
        if amount > self._room:
            counters = self._plane_size * self._route.planes
            for page in range(len(self._pages)):
                threads = min(counters, _CARRY_THREADS)
                commands.spread(self._pipeline("carry"), threads, page=page, counters=counters)
            self._room = MOST_ROOM
        self._room -= amount

    def clear(self) -> None:
        for page in self._pages:
            with self._stream.submission() as commands:
                commands.clear(page)

    def read(self, window: Window) -> NDArray[np.uint64]:
        """The counts in a part of the window, by layer, row and column. Threads may share this."""
        layers = len(self._route.planes_of_layers)
        counts = np.empty((layers, window.height, window.width), np.uint64)
        for piece in window.pieces():
            with self._reading:
                with self._stream.submission() as commands:
                    self._gather(commands, piece)
                self._stream.finish()
                words = self._tile.bytes.view(np.uint64)[: layers * piece.area]
                counts[piece.within(window)] = words.reshape(layers, piece.height, piece.width)
        return counts

    def checksum(self) -> int:
        """A position-weighted sum of all counts, made on the device."""
        stream, extent = self._stream, self._canvas.extent
        summing = self._pipeline("checksum")
        with self._stream.submission() as commands:
            commands.clear(self._sums)
        for plane, row in product(
            range(self._route.planes), range(0, extent.height, _CHECKSUM_ROWS)
        ):
            rows = {"first_row": row, "end_row": min(row + _CHECKSUM_ROWS, extent.height)}
            with stream.submission() as commands:
                commands.spread(summing, extent.width, sums=self._sums.address, plane=plane, **rows)
        return int(stream.download(self._sums, 8).view(np.uint64)[0])

    def _gather(self, commands: Commands, piece: Window) -> None:
        for layer, planes in enumerate(self._route.planes_of_layers):
            commands.spread(
                self._pipeline("harvest"),
                piece.area,
                counts=self._tile.address + 8 * layer * piece.area,
                corner=self._canvas.from_center(piece),
                size=(piece.width, piece.height),
                planes=planes,
                transposed=self._canvas.is_transposed,
            )
