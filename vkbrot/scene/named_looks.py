"""The values that `tone.look` stands for. docs/looks.md shows them."""

from collections.abc import Mapping
from typing import Any

from vkbrot.scene.document import Tree, canonical

_BASE = {"black": "auto", "clarity": 0.7, "glow": 0.2}


def _look(palette: str, **keys: object) -> Tree:
    return _BASE | {"palette": palette.split()} | keys


LOOKS = {
    "ember": _look("#4818d0 #a818a8 #f04060 #ff8838 #ffc070"),
    "aurora": _look("#9030ff #3858f0 #08a8d0 #18e0a0 #90ff90", glow=0.4),
    "glacier": _look("#1828c0 #2060f0 #38a0ff #80d8ff #c0ecff", clarity=0.9),
    "gold": _look("#904018 #d88030 #ffb858 #ffd888 #ffe8b0", clarity=0.9),
    "orchid": _look("#00a8a8 #3878f0 #9850ff #f058c8 #ffa0b0", glow=0.4),
    "lagoon": _look("#0858c8 #10a8d0 #b0e8e0 #ffb070 #ff5838"),
    "silver": _look("#a8b8d8 #e0e4ec #fff4e8", clarity=1, glow=0.1),
    "cyanotype": _look("#4898d8 #a8d8f8 #e8f4ff", paper="#082448", clarity=1, glow=0),
    "etching": _look("#f0d0a0 #a04828 #182040", paper="#fbf6ea", clarity=1, glow=0),
}

# A look replaces all these where they are inherited. The others fit the tone to the film at hand:
# its curve, its white point and its noise.
_KEYS_OF_A_LOOK = {"look", "black", "saturation", "paper", "colormap", "palette", "clarity", "glow"}


def names_a_look(keys: object) -> bool:
    """Of a scene's tree, a sweep or some changes."""
    if not isinstance(keys, Mapping):
        return False
    given: dict[str, Any] = {canonical(str(key)): value for key, value in keys.items()}
    in_tone = isinstance(given.get("tone"), dict) and given["tone"].get("look")
    in_sweep = given.get("sweep.tone.look") or names_a_look(given.get("sweep"))
    return bool(in_tone or in_sweep or given.get("tone.look"))


def without_its_look(tree: Tree) -> Tree:
    if not isinstance(tone := tree.get("tone"), dict):
        return tree
    return tree | {"tone": {key: x for key, x in tone.items() if key not in _KEYS_OF_A_LOOK}}
