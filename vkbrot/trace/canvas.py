"""How a window of the picture lies in the device's memory.

The canvas is the picture with im along its columns' direction, so transposed when `rotate` is 90
or 270, and folded if one half of the picture mirrors the other. Its coordinates run from the
picture's centre.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.schedule import Schedule
from vkbrot.trace.wedges import Wedges

T = TypeVar("T")


@dataclass(frozen=True)
class Canvas:
    recipe: Recipe
    window: Window

    @property
    def is_transposed(self) -> bool:
        return self.recipe.is_transposed

    def turned(self, pair: tuple[T, T]) -> tuple[T, T]:
        """Converts from the picture's x and y to the canvas's, or back."""
        return pair[::-1] if self.is_transposed else pair

    @property
    def has_middle_row(self) -> bool:
        return self.turned((self.recipe.width, self.recipe.height))[1] % 2 == 1

    def from_center(self, window: Window) -> tuple[int, int]:
        return window.left - self.recipe.width // 2, window.top - self.recipe.height // 2

    @property
    def extent(self) -> Window:
        """Returns the columns and rows of the canvas that the window shows."""
        left, top = self.turned(self.from_center(self.window))
        width, height = self.turned((self.window.width, self.window.height))
        if self.recipe.is_folded:
            ends = self._folded(top), self._folded(top + height - 1)
            spans_the_fold = top < 0 < top + height
            top = 0 if spans_the_fold else min(ends)
            height = max(ends) + 1 - top
        return Window(left, top, width, height)

    def _folded(self, row: int) -> int:
        return row if row >= 0 else -row if self.has_middle_row else -row - 1

    def scene_block(self, schedule: Schedule) -> dict[str, Any]:
        """Returns the members of the kernels' Scene block."""
        recipe, formula, extent = self.recipe, self.recipe.formula, self.extent
        to_column, to_row = self.turned(recipe.axes)
        shown_re, shown_im = recipe.shown
        values = {
            "shown_re": shown_re,
            "shown_im": shown_im,
            "center": recipe.center,
            "to_column": to_column,
            "to_row": to_row,
            "bias": self.turned((recipe.width % 2 / 2, recipe.height % 2 / 2)),
            "low": (extent.left, extent.top),
            "high": (extent.right, extent.bottom),
            "origin": (extent.left, extent.top),
            "start": formula.start_number,
            "parameters": [value for _, value in formula.parameters],
            "source_center": formula.source.center,
            "source_scale": formula.source.span / 4,
            "view_reach": recipe.view_reach,
            "bailout_squared": formula.bailout * formula.bailout,
            "finest_depth": recipe.finest_depth,
            "first_point": schedule.first_point,
            "first_plot_segment": schedule.first_plot_segment,
            "trapped_segment": schedule.trapped_segment,
        }
        wedges = Wedges.of(recipe.layers)
        return {
            "scene_values": values,
            "segments": [x._asdict() for x in schedule.segments],
            "wedge_edges": wedges.edges,
            "wedge_layers": wedges.layers,
        }
