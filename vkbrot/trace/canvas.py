"""How a window of the picture lies in the device's memory.

The canvas is the picture with im along its columns' direction, so transposed in the seated view,
and folded if the picture is its own mirror image. Its coordinates run from the picture's centre.
"""

import hashlib
import struct
from dataclasses import dataclass
from typing import Any

from vkbrot.errors import InputError
from vkbrot.gpu.adapter import Adapter
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import TILE, Window
from vkbrot.trace.route import Route, plan_route

BYTES_PER_COUNTER = 9  # Two words, and a field of up to a byte.
MAX_PAGES = 256
_OTHER_BUFFERS = 2**29


@dataclass(frozen=True)
class Canvas:
    recipe: Recipe
    window: Window

    @property
    def is_transposed(self) -> bool:
        return self.recipe.rotate % 180 == 90

    def _turned(self, pair: tuple[Any, Any]) -> tuple[Any, Any]:
        return pair[::-1] if self.is_transposed else pair

    def from_center(self, window: Window) -> tuple[int, int]:
        return window.left - self.recipe.width // 2, window.top - self.recipe.height // 2

    @property
    def extent(self) -> Window:
        """The columns and rows of the canvas that the window shows."""
        left, top = self._turned(self.from_center(self.window))
        width, height = self._turned((self.window.width, self.window.height))
        if self.recipe.is_folded:
            is_even = self._turned((self.recipe.width, self.recipe.height))[1] % 2 == 0
            ends = [row if row >= 0 else -row - is_even for row in (top, top + height - 1)]
            top = 0 if top < 0 < top + height else min(ends)
            height = max(ends) + 1 - top
        return Window(left, top, width, height)

    def frame(self, route: Route) -> dict[str, Any]:
        """The members of the kernels' Frame block that do not depend on buffers."""
        recipe, extent = self.recipe, self.extent
        to_column, to_row = self._turned(recipe.axes)
        shown_re, shown_im = recipe.shown
        reach, slack = 0.501 * recipe.pixel * recipe.pixel, 2 * recipe.pixel
        return {
            "shown_re": shown_re,
            "shown_im": shown_im,
            "center": recipe.center,
            "to_column": to_column,
            "to_row": to_row,
            "bias": self._turned((recipe.width % 2 / 2, recipe.height % 2 / 2)),
            "low": (extent.left, extent.top),
            "high": (extent.right, extent.bottom),
            "origin": (extent.left, extent.top),
            "start": recipe.start,
            "view_reach": [
                (abs(right) * recipe.width + abs(down) * recipe.height) * reach + slack
                for right, down in zip(*recipe.axes, strict=True)
            ],
            "bailout_squared": recipe.bailout * recipe.bailout,
            "key": struct.unpack_from("<2I", hashlib.sha256(str(recipe.seed).encode()).digest()),
            "finest_depth": recipe.finest_depth,
            "first_point": route.first_point,
            "first_plot_leg": route.first_plot_leg,
            "trapped_leg": route.trapped_leg,
            "legs": [leg._asdict() for leg in route.legs],
        }


def memory_for(recipe: Recipe, window: Window) -> int:
    """The bytes of device memory that a window's counts take."""
    return Canvas(recipe, window).extent.area * plan_route(recipe.layers).planes * BYTES_PER_COUNTER


def split_into_windows(recipe: Recipe, memory: int) -> list[Window]:
    """As few windows as fit the memory. They keep the two halves of a fold together if they can."""
    canvas = Canvas(recipe, Window(0, 0, recipe.width, recipe.height))
    counters = memory // (plan_route(recipe.layers).planes * BYTES_PER_COUNTER)
    if canvas.extent.area > counters * 10_000:
        raise InputError(
            f"{memory} bytes of memory would take over 10000 windows. Raise --memory to at least "
            f"{max(1, -(-memory_for(recipe, canvas.window) // 10**10))}MB."
        )
    columns, rows = canvas._turned((recipe.width, recipe.height))
    across = _cuts(columns, max(1, counters // canvas.extent.height))
    down = _cuts(rows, rows if counters >= canvas.extent.height else counters)
    return [
        Window(*canvas._turned((left, top)), *canvas._turned((width, height)))
        for left, width in across
        for top, height in down
    ]


def _cuts(length: int, most: int) -> list[tuple[int, int]]:
    """Starts and lengths of near-equal parts, in whole tiles if that takes no more of them."""
    parts = -(-length // most)
    size = -(-length // parts)
    if (in_tiles := -(-size // TILE) * TILE) <= most:
        size = in_tiles
    return [(start, min(size, length - start)) for start in range(0, length, size)]


def room_on(adapter: Adapter) -> int:
    """The bytes of a device's memory that counts may take. A CPU's is the host's too."""
    free = adapter.free_memory()
    return max(int(free * 0.75) if adapter.is_cpu else int(free * 0.95) - _OTHER_BUFFERS, 2**24)
