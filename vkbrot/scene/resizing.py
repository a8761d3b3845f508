"""A film's or a picture's scene at another size."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from vkbrot.scene import sizes, units
from vkbrot.scene.document import Tree, canonical

_JUST_UNDER = 1 - 1e-12  # A budget is rounded up, and at its own size must gain no round.


def sets_the_size(keys: object) -> bool:
    """Whether a scene's tree, its sweep or some changes do so."""
    if not isinstance(keys, Mapping):
        return False
    given: dict[str, Any] = {canonical(str(key)): value for key, value in keys.items()}
    return "size" in given or "sweep.size" in given or sets_the_size(given.get("sweep"))


def for_any_size(stored: Tree) -> Tree:
    """A resolved scene with its samples for each pixel, its bleed on paper and enough precision."""
    with suppress(ValueError, LookupError, ArithmeticError):  # Reading it will name the fault.
        dpi = units.real(stored["dpi"])
        bleed = sizes.length(stored["bleed"]).pixels(dpi)
        width, height = (side.pixels(dpi) + 2 * bleed for side in sizes.size(stored["size"]))
        return stored | {
            "samples": f"{_JUST_UNDER * units.count(stored['samples']) / (width * height)!r}/px",
            "bleed": f"{bleed / dpi:.9f}in",
            "precision": "auto" if stored["precision"] == "single" else stored["precision"],
        }
    return stored
