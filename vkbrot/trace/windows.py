"""The memory that a picture's counts take, and its windows if that is too much."""

from vkbrot.errors import InputError
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import TILE, Window
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.histogram import BYTES_PER_COUNTER
from vkbrot.trace.schedule import make_schedule


def memory_for(recipe: Recipe, window: Window) -> int:
    """Returns the bytes of device memory that a window's counts take."""
    planes = make_schedule(recipe.layers).planes
    return Canvas(recipe, window).extent.area * planes * BYTES_PER_COUNTER


def split_into_windows(recipe: Recipe, memory: int) -> list[Window]:
    """Cuts the picture into the fewest windows that fit.

    It keeps mirrored halves together if it can.
    """
    canvas = Canvas(recipe, recipe.picture)
    counters = memory // (make_schedule(recipe.layers).planes * BYTES_PER_COUNTER)
    if canvas.extent.area > counters * 10_000:
        raise InputError(
            f"{memory} bytes of memory would take over 10000 windows. Raise --memory to at least "
            f"{max(1, -(-memory_for(recipe, canvas.window) // 10**10))}MB."
        )
    columns, rows = canvas.turned((recipe.width, recipe.height))
    across = _cuts(columns, max(1, counters // canvas.extent.height))
    down = _cuts(rows, rows if counters >= canvas.extent.height else counters)
    return [
        Window(*canvas.turned((left, top)), *canvas.turned((width, height)))
        for left, width in across
        for top, height in down
    ]


def _cuts(length: int, most: int) -> list[tuple[int, int]]:
    """Cuts a length into near-equal parts, in whole tiles if that takes no more of them."""
    parts = -(-length // most)
    size = -(-length // parts)
    if (in_tiles := -(-size // TILE) * TILE) <= most:
        size = in_tiles
    return [(start, min(size, length - start)) for start in range(0, length, size)]
