"""Where a scene's paper lies in a page's window, and the pixels in which both are traced."""

import math
from typing import NamedTuple

from vkbrot.develop.resampling import Box
from vkbrot.scene import sizes
from vkbrot.scene.model import Scene

Size = tuple[int, int]

_LONGEST_SIDE = 2048  # Up to here, a film is its own overview.


class Screen(NamedTuple):
    """A page's window, and the room in its middle that the paper may fill. Both are in pixels."""

    window: Size
    room: Size


class Layout(NamedTuple):
    """One size at which a view is traced. All sides are even, so the parts share their middle."""

    whole: Size
    trim: Size
    bleed: int

    @classmethod
    def of(cls, scene: Scene, screen: Screen, most_pixels: float = math.inf) -> "Layout":
        """Fits a layout to a screen. It is never finer than the scene, so it can zoom as deep."""
        on_screen = min(room / side for room, side in zip(screen.room, scene.pixels, strict=True))
        width, height = (side / on_screen for side in screen.window)  # In the scene's pixels.
        wanted = min(
            1,
            on_screen,
            _LONGEST_SIDE / max(width, height),
            math.sqrt(most_pixels / (width * height)),
        )
        scale = max(2, 2 * int(wanted * min(scene.trim) / 2 + 1e-6)) / min(scene.trim)
        across, down = (min(2 * round(scale * side / 2), _LONGEST_SIDE) for side in scene.trim)
        room_left = (_LONGEST_SIDE - max(across, down)) // 2
        bleed = min(round(scale * scene.bleed.pixels(scene.dpi)), room_left)

        def covering(length: float, paper: int) -> int:
            return min(max(2 * math.ceil(scale * length / 2 - 1e-6), paper), _LONGEST_SIDE)

        whole = covering(width, across + 2 * bleed), covering(height, down + 2 * bleed)
        return cls(whole, (across, down), bleed)

    @property
    def area(self) -> int:
        return math.prod(self.whole)

    @property
    def paper(self) -> Size:
        """Returns the size of the trim with its bleed."""
        return self.trim[0] + 2 * self.bleed, self.trim[1] + 2 * self.bleed

    def pixel(self, scene: Scene) -> float:
        """Returns a pixel's side in the plane."""
        return scene.view.span / min(self.trim)

    def box_of(self, size: Size, other: "Layout") -> Box:
        """Returns the place in this layout of a centred part that has this size in another."""
        (width, height), scale = self.whole, min(self.trim) / min(other.trim)
        left, top = max(0, width - scale * size[0]) / 2, max(0, height - scale * size[1]) / 2
        return left, top, width - left, height - top

    def paper_scene(self, scene: Scene) -> Scene:
        """Returns the scene itself, at this size."""
        return _resized(scene, self.trim, self.bleed, scene.view.span)

    def whole_scene(self, scene: Scene) -> Scene:
        """Returns the scene with all that the window shows round it."""
        return _resized(scene, self.whole, 0, self.pixel(scene) * min(self.whole))


def _resized(scene: Scene, trim: Size, bleed: int, span: float) -> Scene:
    view = scene.view.model_copy(update={"span": span})
    keys = {"size": sizes.size(list(trim)), "bleed": sizes.length(bleed), "view": view}
    return scene.model_copy(update=keys)
