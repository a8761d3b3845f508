"""Formulas, and points to try them on."""

import random

import numpy as np
from helpers import scene

from vkbrot.formula.line import DTYPES
from vkbrot.formula.tree import FUNCTIONS

PRECISIONS = ["single", "double"]
# With a start too, a scene needs no probe.
WIDE = {"view": {"center": 0, "span": 6}, "bailout": 1e3, "source": {"center": 0, "span": 4}}


def formula_of(text, **keys):
    return scene(**WIDE | {"formula": text, "start": 0} | keys).to_recipe().formula


def parts(numbers, precision):
    return [np.array(x, DTYPES[precision]) for x in (np.real(numbers), np.imag(numbers))]


def joined(parts):
    return parts[0].astype(float) + 1j * parts[1]


def random_formulas(count, depth=3):
    """The keys of each. Every third reads the previous z."""
    others = [(), (), ["previous"] * 4]
    return [random_formula(random.Random(n), depth, others[n % 3]) for n in range(count)]


def random_points(chance, count, lowest, highest):
    return 10 ** chance.uniform(lowest, highest, count) * np.exp(2j * np.pi * chance.random(count))


def random_formula(chance, depth=3, others=()):
    def part(depth):
        if not depth:
            return chance.choice(["z", "z", "c", *others, "a", "0.7", "(0.3+0.4i)", "1e-9", "1e6"])
        a, b = part(depth - 1), part(chance.randrange(depth))
        function, exponent = chance.choice(FUNCTIONS), chance.choice([2, 3, 9, -1, 1.5, "a"])
        forms = [f"({a}+{b})", f"({a}-{b})", f"{a}*{b}", f"({a}/({b}+z))", f"({a}+z)^{exponent}"]
        return chance.choice([*forms, f"{function}({a})", f"{function}({a}+z)"])

    keys = {
        "formula": f"{part(depth)} + a*z^2 + c" + " - previous/3" * bool(others),
        "start": chance.choice([0, 0.3, "c", "1/c"]),
    }
    return keys | {"parameters": {"a": chance.choice([1, 0.8, "0.9+0.2i"])}}
