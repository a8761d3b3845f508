"""`tone.levels`: the densities that a picture shows as black and as white."""

from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.errors import quoted
from vkbrot.record.reading import holds_a_scene
from vkbrot.scene import units
from vkbrot.scene.document import canonical, input_path
from vkbrot.scene.fields import between, plain

LEAST_WHITE = 1e-12
GAMMAS = 0.05, 20.0  # The least and the greatest.
_LARGEST = 1e30
_MOST_RANKS = 257

Ranks = tuple[float, ...]  # The values at evenly spaced ranks, from the least to the greatest.


class Levels(NamedTuple):
    """All that a tone reads from a film. Films that are given the same levels match in tone."""

    # Each layer's black and white, as density for each unit of the plane's area.
    layers: tuple[tuple[float, float], ...]
    ranks: tuple[Ranks, ...] = ()  # Of each layer, on a scale where black is 0 and white is 1.
    hues: Ranks = ()  # Of the mean layer, which a palette is spread over.
    gamma: float | None = None  # The value chosen for `gamma: auto`.

    def as_json(self) -> Any:
        pairs = [list(pair) for pair in self.layers]
        ranks = {
            "ranks": [list(x) for x in self.ranks],
            "hues": list(self.hues),
            "gamma": self.gamma,
        }
        known = {key: value for key, value in ranks.items() if value}
        return {"layers": pairs} | known if known else pairs


def read_levels(value: Any) -> Levels | Path | str:
    """Reads `tone.levels`. A film or a picture stays a path until `develop.levels` reads it."""
    if isinstance(value, Levels):
        return value
    if isinstance(value, dict):
        if "layers" not in value or set(value) - set(Levels._fields):
            raise ValueError(
                "expected `layers`, with `ranks`, `hues` or `gamma`, as `vkbrot info` gives."
            )
        levels = Levels(
            _pairs(value["layers"]),
            tuple(map(_ranks, _list(value.get("ranks") or []))),
            _ranks(value["hues"]) if value.get("hues") else (),
            between(*GAMMAS).reader(value["gamma"]) if value.get("gamma") else None,
        )
        if len(levels.ranks) not in (0, len(levels.layers)):
            raise ValueError("`ranks` must have one list for each layer.")
        return levels
    if isinstance(value, list | tuple):
        return Levels(_pairs(value))
    if (word := canonical(str(value))) in ("auto", "steady"):
        return word
    if not holds_a_scene(path := input_path(value)) and path.suffix.lower() != ".film":
        raise ValueError(
            f"{quoted(value)} is not auto, steady, a film, a picture, or a [black, white] for "
            "each layer."
        )
    return path


def write_levels(levels: Levels | Path | str) -> Any:
    return levels.as_json() if isinstance(levels, Levels) else str(levels)


def _list(value: Any) -> list[Any]:
    if not isinstance(value := plain(value), list | tuple):
        raise ValueError(f"expected a list, not {quoted(value)}.")
    return [plain(item) for item in value]


def _numbers(value: Any) -> tuple[float, ...]:
    numbers = tuple(x if isinstance(x, float) else units.real(x) for x in _list(value))
    if not all(abs(number) <= _LARGEST for number in numbers):
        raise ValueError(f"a level must be a number up to {_LARGEST:g}.")
    return numbers


def _pairs(value: Any) -> tuple[tuple[float, float], ...]:
    items = _list(value)
    is_one_pair = not any(isinstance(item, list | tuple) for item in items)
    pairs = []
    for pair in map(_numbers, [items] if is_one_pair else items):
        if len(pair) != 2 or not 0 <= pair[0] <= pair[1] * (1 - 1e-6) or pair[1] < LEAST_WHITE:
            raise ValueError(
                f"{quoted(list(pair))} is not a black of 0 or more and a white above it. Write "
                "one such as [0, 2.5] for each layer."
            )
        pairs.append((pair[0], pair[1]))
    return tuple(pairs)


def _ranks(value: Any) -> Ranks:
    ranks = _numbers(value)
    if not 2 <= len(ranks) <= _MOST_RANKS or any(a > b for a, b in pairwise(ranks)):
        raise ValueError(f"ranks are 2 to {_MOST_RANKS} numbers, from the least to the greatest.")
    return ranks
