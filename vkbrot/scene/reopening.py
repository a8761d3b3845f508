"""A film's or a picture's scene at another size or in another view."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from vkbrot.scene import sizes, units
from vkbrot.scene.changes import without
from vkbrot.scene.document import Tree, canonical

# A budget is rounded up to whole rounds, and must not gain one if the size is the same.
_JUST_UNDER = 1 - 1e-12


def reopened(stored: Tree, *changes: object) -> Tree:
    """Returns a resolved scene as it should be under these changes, or these trees over it."""
    keys = {key for each in changes for key in _keys_set_by(each)}
    if "size" in keys:
        stored = _for_any_size(stored)
    if "view" in keys:
        stored = without(stored, ["recipe", "sampler", "precision"])
    return stored


def _keys_set_by(changes: object) -> Iterator[str]:
    """Yields the first word of each key, also of those in a sweep."""
    for key, value in changes.items() if isinstance(changes, Mapping) else ():
        first, *rest = canonical(str(key)).split(".")
        if first == "sweep":
            yield from rest[:1] or _keys_set_by(value)
        yield first


def _for_any_size(stored: Tree) -> Tree:
    """Restates a resolved scene so that its size can change.

    Its samples become per pixel, its bleed a length on paper, and single precision `auto`.
    """
    # The error is reported when the scene is read.
    with suppress(ValueError, LookupError, ArithmeticError):
        dpi = units.real(stored["dpi"])
        bleed = sizes.length(stored["bleed"]).pixels(dpi)
        width, height = (side.pixels(dpi) + 2 * bleed for side in sizes.size(stored["size"]))
        return stored | {
            "samples": f"{_JUST_UNDER * units.count(stored['samples']) / (width * height)!r}/px",
            "bleed": f"{bleed / dpi:.9f}in",
            "precision": "auto" if stored["precision"] == "single" else stored["precision"],
        }
    return stored
