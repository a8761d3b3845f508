"""The families that new scenes are drawn from. To add one, add a line to FAMILIES."""

import cmath
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, repeat
from random import Random
from typing import NamedTuple

from vkbrot.exploring.idea import Idea, Tree
from vkbrot.exploring.styles import layers_for, tone_for
from vkbrot.exploring.tidy import SAMPLES, number_text


class Family(NamedTuple):
    """A pattern for formulas, in which p and q are whole powers, and a and b are parameters."""

    kind: str  # styles.py gives each kind its layers and looks.
    formula: str
    p: Sequence[int] = (2,)
    q: Sequence[int] = (1,)  # Only those below p are used.
    size: tuple[float, float] = (0.5, 1.3)  # The range of |a|.


FAMILIES = [
    Family("veil", "z^p + a*conj(z)^q + c", p=(2, 3, 4, 5, 6), q=(1, 2, 3)),
    Family("veil", "conj(z)^p + a*z + c", p=(2, 3, 4, 5)),
    Family("veil", "conj(z)^p + a*z^q + c", p=(3, 4, 5), q=(2, 3)),
    Family("veil", "abs(z)^p + a*z + c", p=(2, 3)),
    Family("veil", "z^p + a*c*conj(z) + c", p=(2, 3)),
    Family("veil", "z^p + a*z*conj(z) + c", p=(3, 4)),
    Family("veil", "conj(z)^p + a*c*z + c", p=(2, 3)),
    Family("cloud", "z^p + a*z + c", p=(3, 4, 5), size=(0.8, 1.15)),
    Family("cloud", "z^p + a*z^q + c", p=(3, 4, 5), q=(2, 3), size=(0.8, 1.6)),
    Family("cloud", "z^p + a*c*z + c", p=(2, 3), size=(0.5, 1.8)),
    Family("previous", "z^p + a*conj(previous) + c", p=(2, 3, 4), size=(0.3, 0.9)),
    Family("previous", "conj(z)^p + a*previous + c", p=(2, 3, 4), size=(0.3, 0.9)),
    Family("previous", "z^p + a*previous + c", p=(2, 3), size=(0.3, 0.9)),
    Family("angle", "conj(z)^p + a*z + c", p=(2, 3, 4, 5)),
    Family("angle", "z^p + a*conj(z) + c", p=(2, 3, 4, 5)),
    Family("angle", "z^p + a*conj(previous) + c", p=(2, 3), size=(0.3, 0.9)),
    Family("julia", "z^p + a*conj(z) + b", p=(3, 4, 5), size=(0.7, 1.4)),
    Family("julia", "conj(z)^p + a*z + b", p=(3, 4, 5, 6), size=(0.9, 1.4)),
    Family("outline", "z^p + a*z", p=(2, 3, 4), size=(1.0, 1.06)),
    Family("trapped", "conj(z)^p + a*z + c", p=(2, 3, 4)),
    Family("trapped", "z^p + a*conj(z) + c", p=(2, 3, 4), size=(0.3, 1)),
]

# Consecutive tries share a formula, since each new formula needs its kernels built. The first runs
# are short, so that even a few tries cover many formulas.
_SHORT_RUNS, _SHORT, _LONG = 24, 4, 14
_TURNS = 3, 4, 5, 6, 8  # A simple fraction of a turn makes orbits that nearly close.


def run_lengths() -> Iterator[int]:
    return chain(repeat(_SHORT, _SHORT_RUNS), repeat(_LONG))


def inventions(seed: int) -> Iterator[list[Idea]]:
    """Yields runs of ideas without end. Each kind has a share that follows its lines above."""
    chance = Random(seed)
    order = sorted(FAMILIES, key=lambda _: chance.random())
    for family, length in zip(cycle(order), run_lengths(), strict=False):
        p = chance.choice(family.p)
        q = chance.choice([q for q in family.q if q < p])
        formula = family.formula.replace("^p", f"^{p}").replace("^q", f"^{q}" if q > 1 else "")
        is_mirrored, reach = chance.random() < 0.45, 2 if p > 2 else 4
        yield [_idea(family, formula, reach, is_mirrored, chance) for _ in range(length)]


def _idea(family: Family, formula: str, reach: int, is_mirrored: bool, chance: Random) -> Idea:
    """Draws a scene of a family. No orbit that goes further than `reach` may come back."""
    sizes = {"a": family.size, "b": (0.05, 0.5)}
    names = re.findall(r"\w+", formula)
    parameters = {
        name: number_text(_parameter(sizes[name], is_mirrored, chance))
        for name in sizes
        if name in names
    }
    orbits: Tree = {"start": 0, "bailout": reach, "source": {"center": 0, "span": 2 * reach}}
    tree: Tree = {"formula": formula, "parameters": parameters}
    tree |= {} if "c" in names else {"start": "c"}  # It draws a Julia set.
    tree |= {"bailout": reach, "source": {"span": 2 * reach}} if reach > 2 else {}
    tree |= {"view": {}, "samples": SAMPLES, "layers": layers_for(family.kind, chance)}
    tree |= {"tone": tone_for(family.kind)}
    wide = {"view": {"center": 0, "span": 4 if reach == 2 else 6.5}}
    return Idea(tree, family.kind, formula, orbits | {"start": tree.get("start", 0)} | wide)


def _parameter(sizes: tuple[float, float], is_real: bool, chance: Random) -> complex:
    size = 1 if sizes[0] < 1 < sizes[1] and chance.random() < 0.2 else chance.uniform(*sizes)
    if is_real:
        return complex(chance.choice([size, -size]))
    parts = chance.choice(_TURNS)
    simple = chance.choice([x / parts for x in range(1, parts) if 2 * x != parts])
    return cmath.rect(size, math.tau * chance.choice([simple, chance.random()]))
