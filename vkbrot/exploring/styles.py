"""The layers and the looks that suit each kind of figure."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

from vkbrot.exploring.idea import Tree
from vkbrot.scene.fields import listed
from vkbrot.scene.named_looks import LOOKS

_BY_LENGTH = [{"escape": [6, 400], "count": 5}, {"escape": [9, 300], "count": 5}]
_LAYERS: dict[str, list[Any]] = {
    "cloud": [{"escape": [12, 1000], "count": 5}],
    "angle": [{"escape": [7, 200], "count": 8, "by": "angle"}],
    "julia": [{"escape": [6, 200], "count": 5}],
    "outline": [{"escape": [10, 300], "points": [1, 2], "count": 5}],
    "trapped": [[{"trapped": 40, "points": x} for x in ([2, 3], [4, 7], [8, 15], [16, 40])]],
}
_FOR_ANGLES = "opal", "peacock"
_WHITE = {"outline": 96}


def layers_for(kind: str, chance: Random) -> Any:
    return chance.choice(_LAYERS.get(kind, _BY_LENGTH))


def looks_for(layers: Any) -> list[str]:
    is_by_angle = any(x.get("by") == "angle" or "angle" in x for x in listed(layers))
    return [name for name in LOOKS if (name in _FOR_ANGLES) == is_by_angle]


def tone_for(kind: str) -> Tree:
    """Returns the tone for a kind of figure, without a look."""
    return {"white": _WHITE.get(kind, 99), "denoise": 0.3}


def with_looks(trees: Sequence[Tree], seed: int) -> list[Tree]:
    """Gives the looks out in turn, so that a sheet has many."""
    order, uses, styled = Random(seed).sample(list(LOOKS), len(LOOKS)), Counter[str](), []
    for tree in trees:
        tone, suitable = tree.get("tone", {}), looks_for(tree.get("layers", {}))
        look = min(filter(suitable.__contains__, order), key=uses.__getitem__)
        uses[look] += 1
        styled.append(tree | {"tone": {"look": look} | tone})
    return styled
