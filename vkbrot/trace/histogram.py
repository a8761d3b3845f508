"""A window's counters on a device. spirv/histogram.glsl says what their words mean."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.errors import DeviceError
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.context import Context
from vkbrot.gpu.device import Owner, Pipeline
from vkbrot.gpu.memory import Buffer, Uniforms
from vkbrot.gpu.stream import MAX_GROUPS, Commands
from vkbrot.scene.window import TILE, Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.kernels import fact, kernel
from vkbrot.trace.schedule import Schedule

BYTES_PER_COUNTER = 9  # Two words, and a field of up to a byte.
HEADROOM = 2**32 - 2 ** fact("LOW_BITS")  # What a low word can take after a carry.

_MAX_PAGE_BYTES = 2**32 - 2**20  # So that no offset in a page needs more than 32 bits.
_PAGES = 64  # Rounding the rows of a page down to a power of two may double this.
_TALLEST_STRIP = 8
_CHECKSUM_ROWS = 512
_CARRY_THREADS = 2**20
_COUNTERS_AT_ONCE_PER_CORE = 2**20  # So that no submission takes long.


class Pages(NamedTuple):
    """How a histogram's rows are divided among buffers, where one would be too large."""

    number: int
    rows: int  # In each. A power of two if there are several.

    @classmethod
    def of(cls, adapter: Adapter, extent: Window, planes: int) -> "Pages":
        rows = -(-extent.height // _TALLEST_STRIP) * _TALLEST_STRIP
        row_bytes = extent.width * planes * BYTES_PER_COUNTER
        most_rows = min(adapter.max_allocation, _MAX_PAGE_BYTES) // row_bytes
        if rows <= most_rows:
            return cls(1, rows)
        wanted = max(min(most_rows, rows // _PAGES), _TALLEST_STRIP)  # The last one wastes little.
        page_rows = 1 << (wanted.bit_length() - 1)
        return cls(-(-rows // page_rows), page_rows)


@dataclass(frozen=True)
class CounterFormat:
    bits: int
    strip_bits: int
    is_paged: bool

    @property
    def constants(self) -> dict[str, int]:
        return {"COUNTER_BITS": self.bits, "STRIP_BITS": self.strip_bits, "PAGED": self.is_paged}


class Histogram(Owner):
    """A window's counters. One thread writes, through the context's stream; then any may read."""

    def __init__(self, context: Context, canvas: Canvas, schedule: Schedule) -> None:
        super().__init__()
        self.context, self._canvas, self._schedule = context, canvas, schedule
        self._extent = extent = canvas.extent
        self._pages = pages = Pages.of(context.device.adapter, extent, schedule.planes)
        self._counters_in_a_page = pages.rows * extent.width * schedule.planes
        self._counters_at_once = _COUNTERS_AT_ONCE_PER_CORE * context.adapter.cores
        self._headroom = 0
        self.is_empty = True
        self.format = CounterFormat(32, 0, pages.number > 1)
        module = kernel("carry")
        if pages.number > module.length_of("Histogram", "pages"):
            raise DeviceError("This window needs too many buffers. Lower --memory.")

        with ExitStack() as owned:
            size = self._counters_in_a_page * BYTES_PER_COUNTER
            self.buffers = [
                owned.enter_context(context.buffers.lend(size)) for _ in range(pages.number)
            ]
            block = {
                "pitch": extent.width,
                "plane_size": pages.rows * extent.width,
                "page_row_bits": pages.rows.bit_length() - 1,
                "pages": list(map(self._addresses, self.buffers)),
            }
            data = module.pack("Histogram", block)
            self.uniforms = owned.enter_context(Uniforms(context.device, 1, len(data)))
            try:
                with context.stream.submission() as commands:
                    commands.write(self.uniforms, data)
                self.clear()
            finally:
                context.stream.abandon()
            self._owned = owned.pop_all()

    def _addresses(self, page: Buffer) -> dict[str, int]:
        words = 4 * self._counters_in_a_page
        low = page.address
        return {"low": low, "high": low + words, "fields": low + 2 * words}

    def _pipeline(self, name: str) -> Pipeline:
        constants = self.format.constants | {"WORKGROUP_SIZE": 128}
        return self.context.device.pipeline(kernel(name), constants)

    # Writing.

    def clear(self) -> None:
        for page in self.buffers:
            for start in range(0, page.size, step := 4 * self._counters_at_once):
                with self.context.stream.submission() as commands:
                    commands.clear(page, start, min(step, page.size - start))
        self.context.stream.finish()
        self._headroom, self.is_empty = HEADROOM, True

    def begin_adding(self, counter_format: CounterFormat) -> None:
        """Sets the counters' format. Only an empty histogram can change it."""
        if not self.is_empty and counter_format != self.format:
            raise ValueError(f"the histogram holds counts as {self.format}")
        self.format, self.is_empty = counter_format, False
        for name in ("carry", "absorb", "read_back"):
            self._pipeline(name)  # So that it is built by the time that it is needed.

    def forget_headroom(self) -> None:
        """Call this after adds that check for wraps: they may leave a low word at any value."""
        self._headroom = 0

    def ensure_headroom(self, commands: Commands, amount: int) -> None:
        """Sees to it that this much can be added to any counter without a check."""
        if amount > self._headroom:
            counters, carry = self._counters_in_a_page, self._pipeline("carry")
            commands.bind(self.uniforms)
            for page in range(self._pages.number):
                commands.spread(carry, min(counters, _CARRY_THREADS), page=page, counters=counters)
            self._headroom = HEADROOM
        self._headroom -= amount

    def absorb(self, other: "Histogram") -> None:
        """Moves the counts of another histogram of the same window into this one."""
        self.begin_adding(CounterFormat(32, 0, self.format.is_paged))
        stream, absorbing = self.context.stream, other._pipeline("absorb")
        counters_in_a_row = self._extent.width * self._schedule.planes
        rows_at_once = max(1, min(self._counters_at_once // counters_in_a_row, MAX_GROUPS))
        with stream.checking_in(lambda: None):  # Stopped half way, neither would hold whole rounds.
            for page, buffer in enumerate(self.buffers):
                words, top = self._addresses(buffer), page * self._pages.rows
                bottom = min(top + self._pages.rows, self._extent.height)
                for row in range(top, bottom, rows_at_once):
                    with stream.submission() as commands:
                        commands.bind(other.uniforms)
                        for plane in range(self._schedule.planes):
                            commands.spread(
                                absorbing,
                                self._extent.width,
                                min(rows_at_once, bottom - row),
                                low=words["low"],
                                high=words["high"],
                                plane=plane,
                                first_row=row,
                            )
            other.clear()
        self.forget_headroom()

    # Reading.

    def read(
        self, window: Window, side: int = 1, into: NDArray[Any] | None = None
    ) -> NDArray[np.uint64]:
        """Returns the counts in a part of the window, by layer, row and column.

        They are summed over squares of this `side`, a power of two, on which the part must start.
        They may go `into` the top left corner of an array.
        """
        layers = len(self._schedule.planes_of_layers)
        if into is None:
            into = np.empty(
                (layers, -(-window.height // side), -(-window.width // side)), np.uint64
            )
        with self.context.side_stream() as stream:
            for piece in window.pieces(TILE * side):
                top, left = (piece.top - window.top) // side, (piece.left - window.left) // side
                height, width = -(-piece.height // side), -(-piece.width // side)
                staging = stream.staging(size := 8 * layers * height * width)
                with stream.submission() as commands:
                    self.record_reading(commands, staging.address, piece, side)
                stream.finish()
                counts = staging.bytes[:size].view(np.uint64).reshape(layers, height, width)
                into[:, top : top + height, left : left + width] = counts
        return into

    def record_reading(
        self, commands: Commands, address: int, window: Window, side: int = 1
    ) -> None:
        """Records commands that write what `read` would return to an address on the device."""
        canvas, planes_of_layers = self._canvas, self._schedule.planes_of_layers
        mirror_layers = canvas.recipe.mirror_layers or range(len(planes_of_layers))
        squares = -(-window.height // side) * -(-window.width // side)
        commands.bind(self.uniforms)
        commands.spread(
            self._pipeline("read_back"),
            squares,
            len(planes_of_layers),
            counts=address,
            corner=canvas.from_center(window),
            origin=(self._extent.left, self._extent.top),
            size=(window.width, window.height),
            side=side,
            planes=planes_of_layers,
            image_planes=[planes_of_layers[layer] for layer in mirror_layers],
            is_transposed=canvas.is_transposed,
            is_folded=canvas.recipe.is_folded,
            has_middle_row=canvas.recipe.is_folded and canvas.has_middle_row,
        )

    def checksum(self) -> int:
        """Sums all counts on the device, weighted by position. An empty histogram gives 0."""
        stream, extent, summing = self.context.stream, self._extent, self._pipeline("checksum")
        with stream.submission() as commands:
            commands.clear(self._sums)
        for row in range(0, extent.height, _CHECKSUM_ROWS):
            rows = {"first_row": row, "end_row": min(row + _CHECKSUM_ROWS, extent.height)}
            with stream.submission() as commands:
                commands.bind(self.uniforms)
                for plane in range(self._schedule.planes):
                    sums = self._sums.address
                    commands.spread(summing, extent.width, sums=sums, plane=plane, **rows)
        return int(stream.download(self._sums, 8).view(np.uint64)[0])

    @cached_property
    def _sums(self) -> Buffer:
        return self._owned.enter_context(Buffer(self.context.device, 8))
