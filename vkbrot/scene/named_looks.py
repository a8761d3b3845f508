"""The values that `tone.look` stands for. docs/looks.md shows them."""

from collections.abc import Mapping
from typing import Any

from vkbrot.scene.document import Tree, canonical

_BASE = {"black": "auto", "clarity": 0.8, "glow": 0.2}


def _look(palette: str, **keys: object) -> Tree:
    return _BASE | {"palette": palette.split()} | keys


LOOKS = {
    "ember": _look("#4020d0 #a020b0 #f04858 #ff9838 #ffe0a0"),
    "aurora": _look("#8828e8 #4058e8 #10a8c0 #48e8a8 #d8ffc0", glow=0.4),
    "glacier": _look("#2030c0 #2868e8 #48a8f8 #90d8ff #d8f4ff", clarity=0.9),
    "gold": _look("#883c18 #c87028 #f0a848 #ffd080 #fff0c8", clarity=0.9),
    "orchid": _look("#00a8a0 #4878e0 #a858f0 #ff70c0 #ffd0d0", glow=0.4),
    "lagoon": _look("#0860b8 #10a8c8 #b0e0d8 #ffc078 #ff6840"),
    "silver": _look("#a8b8d8 #e0e4ec #fff4e8", clarity=1, glow=0.1),
    "cyanotype": _look("#4898d8 #a8d8f8 #e8f4ff", paper="#082448", clarity=1, glow=0),
    "etching": _look("#a88050 #903820 #182040", paper="#fbf6ea", clarity=1, glow=0),
    # These two end near their start, so they suit layers by angle.
    "opal": _look("#ff8878 #ffc880 #a0e0d0 #50b0f0 #9088ff #e880d0", glow=0.3),
    "peacock": _look("#ffb040 #f0e0b0 #20c8c0 #1888e8 #5068d8 #e07848", clarity=0.9),
}

# A look replaces these keys where they are inherited. It leaves the others, which fit the tone to
# one film: its curve, its white point and its noise.
_KEYS_OF_A_LOOK = {"look", "black", "saturation", "paper", "colormap", "palette", "clarity", "glow"}


def names_a_look(keys: object) -> bool:
    """Tells whether a scene's tree, a sweep or some changes set `tone.look`."""
    if not isinstance(keys, Mapping):
        return False
    given: dict[str, Any] = {canonical(str(key)): value for key, value in keys.items()}
    in_tone = isinstance(given.get("tone"), dict) and given["tone"].get("look")
    in_sweep = given.get("sweep.tone.look") or names_a_look(given.get("sweep"))
    return bool(in_tone or in_sweep or given.get("tone.look"))


def look_in(tree: Tree) -> Tree:
    """Returns the keys of a scene's tone that make up its look."""
    return {key: x for key, x in (tree.get("tone") or {}).items() if key in _KEYS_OF_A_LOOK}


def without_its_look(tree: Tree) -> Tree:
    if not isinstance(tone := tree.get("tone"), dict):
        return tree
    return tree | {"tone": {key: x for key, x in tone.items() if key not in _KEYS_OF_A_LOOK}}
