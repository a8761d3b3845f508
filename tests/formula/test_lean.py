"""The lean step against the full one, on the points where a flush acts."""

import numpy as np
import pytest
from formulas import PRECISIONS, formula_of, random_formulas

from vkbrot.formula.lean import AXIS_MARGIN_BITS
from vkbrot.formula.line import DTYPES, TINY

POLYNOMIALS = ["z^3 - z + c", "z^5 - z + c", "z^6 + 0.9*conj(z) + c", "celtic", "c*z*(1 - z)"]
COUNT = 10_000


def awkward_inputs(formula, precision, least_c):
    """Parts of every size. Some are 0, and some so alike that their squares cancel."""
    chance, real = np.random.default_rng(0), DTYPES[precision]

    def part(least):
        sizes = np.exp(chance.uniform(np.log(least), 0, COUNT))
        return (sizes * chance.choice([1, -1], COUNT)).astype(real)

    x, y = part(2 * TINY[precision]), part(2 * TINY[precision])
    y[::3], y[::7] = np.nextafter(x[::3], 1), 0
    parameters = [value for _, value in formula.parameters]
    return {
        "z": (x, y),
        "previous": (y[::-1], x[::-1]),
        "c": (part(least_c), part(least_c)),
        "parameters": parameters,
    }


def agree(formula, precision, least_c):
    compiled, inputs = formula.compiled(precision), awkward_inputs(formula, precision, least_c)
    return np.array_equal(compiled.step_lean_value.run(inputs), compiled.step_value.run(inputs))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_lean_step_gives_the_same_bits_off_the_axes(precision):
    randoms = random_formulas(18, depth=2)
    formulas = [formula_of(x) for x in POLYNOMIALS] + [formula_of(None, **x) for x in randoms]
    assert sum(formula.compiled(precision).has_lean_step for formula in formulas) > 10
    for formula in formulas:
        assert agree(formula, precision, 2.0 ** -AXIS_MARGIN_BITS[precision]), formula.step


@pytest.mark.parametrize("precision", PRECISIONS)
def test_it_would_not_for_a_c_at_an_axis(precision):
    assert not agree(formula_of("celtic"), precision, TINY[precision])


def test_a_cubic_needs_only_the_flushes_of_its_square():
    compiled = formula_of("z^3 - z + c", bailout=2).compiled("single")
    assert (compiled.step_value.cost, compiled.step_lean_value.cost) == (25, 21)
