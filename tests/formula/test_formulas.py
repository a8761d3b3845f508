"""A formula's routines against mpmath, and the kernels that they are written into against NumPy."""

import shutil
import subprocess

import mpmath
import numpy as np
import pytest
import reference
from formulas import PRECISIONS, WIDE, formula_of, joined, parts, random_formulas, random_points
from helpers import scene
from tracing import expected, trace

from vkbrot.formula.line import DTYPES, HUGE, TINY
from vkbrot.formula.named import NAMED
from vkbrot.formula.tree import FUNCTIONS
from vkbrot.trace.config import resolve
from vkbrot.trace.plan import SPLITS_WEIGHT, grid
from vkbrot.trace.program import Program, Switches
from vkbrot.trace.two_pass import two_pass_pipeline

MATHEMATICS = {name: getattr(mpmath, name, None) for name in FUNCTIONS} | {
    "abs": lambda z: mpmath.mpc(abs(z.real), abs(z.imag)),
    "cabs": abs,
    "real": mpmath.re,
    "imag": mpmath.im,
}
EXPRESSIONS = {f"{name}(z)": function for name, function in MATHEMATICS.items()} | {
    "1/z": lambda z: 1 / z,
    "z^7": lambda z: z**7,
    "z^2.5": lambda z: z**2.5,
    "z^(1+0.5i)": lambda z: z ** (1 + 0.5j),
}
WITH_PREVIOUS = ["z*previous", "z^2 + sin(previous)"]


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("text", EXPRESSIONS)
def test_a_function_is_right_to_a_few_last_bits(text, precision):
    on_axes = [1, -1, 1j, -1j, -2.5, 20, 3j]
    z = parts([*random_points(np.random.default_rng(0), 200, -1.5, 1.4), *on_axes], precision)
    found = joined(formula_of(f"{text} + c").next(z, parts(np.zeros(len(z[0])), precision)))
    with mpmath.workdps(40):
        wanted = np.array([complex(EXPRESSIONS[text](mpmath.mpc(x))) for x in joined(z)])
    # Near a zero of these, an error is only small against the terms that cancel there.
    floor = 1 if text[:3] in ("sin", "cos", "tan", "log") else 0
    scale = np.maximum(abs(wanted), floor) ** (2 if text.startswith("tan") else 1)
    errors = abs(found - wanted) / np.maximum(scale, 1e-300) / np.finfo(DTYPES[precision]).eps
    assert errors.max() < (12 if "^" in text else 4)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_poles_escape_and_a_power_of_zero_is_zero(precision):
    zero = parts([0], precision)
    values = {"1/z": HUGE, "z^-2.5": np.exp(34), "log(z)": -HUGE, "z^2.5": 0, "sqrt(z)": 0}
    for text, value in values.items():
        assert formula_of(f"{text} + c").next(zero, zero)[0] == pytest.approx(value, 1e-6, 0)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_no_denormal_infinity_or_nan_ever_arises(precision):
    """So nothing depends on what a device does with them."""
    chance, tiny = np.random.default_rng(1), TINY[precision]
    sizes = [0, tiny, tiny * 1.0000002, tiny**0.5, 1e-5, 0.3, 1, 1.5707964, 34, 88, 700]
    z, c, dz = (parts(chance.choice(sizes, (2000, 2)) @ [1, 1j], precision) for _ in range(3))
    z, c = ([x * chance.choice([1, -1], 2000).astype(x.dtype) for x in pair] for pair in (z, c))
    texts = [f"{name}(z/c)*{name}(z*c)^3 + 1/{name}(z - c)" for name in FUNCTIONS]
    for keys in [{"formula": x} for x in texts] + random_formulas(42):
        formula = formula_of(None, **keys)
        inputs = {"z": z, "c": c, "dz": dz, "dc": 2.0**-23}
        inputs |= {"previous": [x[::-1] for x in z], "d_previous": [x[::-1] for x in dz]}
        inputs["parameters"] = [value for _, value in formula.parameters]
        compiled = formula.compiled(precision)
        for routine in compiled.step_value, compiled.step_derivative:
            every_value = routine._replace(outputs=range(len(routine.operations))).run(inputs)
            sizes_found = np.abs(np.hstack(every_value))
            assert np.isfinite(sizes_found).all(), keys
            assert sizes_found[sizes_found > 0].min() > 2 * np.finfo(z[0].dtype).tiny, keys
            with np.errstate(all="raise"):
                routine.run(inputs)


@pytest.mark.parametrize("text", [*EXPRESSIONS, "z*c", "(z^2 + c)/(z - c)", *WITH_PREVIOUS])
def test_the_derivative_is_the_slope_of_the_step(text):
    formula, chance = formula_of(f"{text} + c"), np.random.default_rng(2)
    z, p, c, dz, dp = (random_points(chance, 100, -0.5, 0.1) for _ in range(5))

    def step(h):
        state = parts(z + h * dz, "double") + parts(p + h * dp, "double")
        return joined(formula.next(state, parts(c + h * 0.5, "double")))

    slope = (step(1e-7) - step(-1e-7)) / 2e-7
    z, p, c, dz, dp = (parts(x, "double") for x in (z, p, c, dz, dp))
    more = {"previous": p, "dz": dz, "d_previous": dp, "dc": 0.5}
    found = joined(reference.run(formula, "step_derivative", z, c, **more))
    assert found == pytest.approx(slope, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_bound_holds_every_orbit_of_its_discs(precision):
    chance, count, useful = np.random.default_rng(3), 3000, []

    def disc(dc, widest=-0.5):
        """Its centre, its dz_dc, its error, and a point in it."""
        z, dz_dc = (parts(random_points(chance, count, -2, 0.7), precision) for _ in range(2))
        linear = joined(z) + joined(dz_dc) * dc
        near = parts(linear + random_points(chance, count, -8, widest), precision)
        return z, dz_dc, abs(joined(near) - linear), near

    listed = [{"formula": f"{text} + c"} for text in (*EXPRESSIONS, *WITH_PREVIOUS)]
    listed += [{"formula": name, "start": named.start} for name, named in NAMED.items()]
    for keys in listed + random_formulas(30):
        formula = formula_of(None, **keys)
        c, *_, near_c = disc(0)
        dc = joined(near_c) - joined(c)
        (z, dz, error, near_z), (p, dp, previous_error, near_p) = disc(dc), disc(dc, widest=-2)
        discs = {"dz": dz, "dc": abs(dc), "error": error}
        discs |= {"previous": p, "d_previous": dp, "previous_error": previous_error}
        with np.errstate(all="ignore"):
            *next_dz_dc, error = reference.run(formula, "step_bound", z, c, **discs)
        middle = joined(formula.next(z + p, c)) + joined(next_dz_dc) * dc
        apart = abs(joined(formula.next(near_z + near_p, near_c)) - middle)
        assert ((apart <= error) | (error == HUGE)).all(), keys
        useful.append(np.mean(error < 10 * apart + 1e-3))
    assert min(useful[: len(listed)]) > 0.5


CASES = {
    "an orbit that comes back": {"formula": "z^2/(z - 1.5) + c", "bailout": 3, "start": 0},
    "a polynomial, in untested blocks": {"formula": "z^3 - z + c", "bailout": 2},
    "a pole at the start": {
        "formula": "z^2 + c/z",
        "layers": [{"escape": 9, "points": [1, 9]}],
        "start": "c^2",
    },
    "a fractional power, double": {"power": 2.5, "bailout": 2, "precision": "double"},
    "a Julia set, trapped": {
        "formula": "julia",
        "parameters": {"a": -1},
        "layers": [{"trapped": 300}],
    },
    "a source, projected": {
        "source": {"center": [-0.75, 0.125], "span": 0.5},
        "view": {"projection": {"zr_cr": 30}},
        "bailout": 2,
    },
    "c at an axis, where the lean step does not hold": {
        "formula": "z^3 - z + c",
        "source": {"center": 0.9, "span": 2e-4},
        "bailout": 2,
    },
    "overflow": {"formula": "z^40 + exp(z^9)*c", "bailout": 1e6},
}


@pytest.mark.parametrize("name", [*CASES, 0, 1, 3, 4, 5, 8])
def test_the_kernels_give_the_counts_of_numpy(context, name):
    keys = CASES.get(name) or random_formulas(9)[name] | {"precision": PRECISIONS[name % 2]}
    picture = scene(**WIDE | {"size": 24, "layers": [{"escape": 70}, {"trapped": 20}]} | keys)
    cells = grid(picture.to_recipe(), 6)[::5]
    wanted = reference.counts(picture, [0], precision=picture.to_recipe().precision, cells=cells)
    assert wanted.any()
    assert np.array_equal(
        trace(context, picture, [0], {"steps_between_tests": 4}, cells=cells), wanted
    )


def test_classifying_small_cells_changes_no_count_of_a_typed_formula(context):
    picture = scene(size=24, formula="magnet", layers=[{"escape": [3, 60]}])
    cells = grid(picture.to_recipe(), 10)[::67]
    unclassified = trace(context, picture, [0], cells=cells, switches=Switches(classifies=False))
    assert unclassified.any() and np.array_equal(
        trace(context, picture, [0], cells=cells), unclassified
    )


def test_a_typed_formula_splits_weights_as_numpy_does(context):
    view = {"center": [0.4, 0.1], "span": 0.2}
    picture = scene(
        size=24, formula="lambda", start="0.5 + c/100", view=view, layers=[{"escape": 60}]
    )
    cells = grid(picture.to_recipe(), 7)[::11] | np.array([0, SPLITS_WEIGHT], np.uint32)
    wanted = expected(context, picture, [0], cells=cells)
    assert wanted.any() and np.array_equal(trace(context, picture, [0], cells=cells), wanted)


def test_new_parameters_need_no_new_pipeline_unless_they_change_a_shortcut_or_an_exponent(context):
    def pipeline(a, p):
        recipe = scene(
            **WIDE, formula="z^p + a/z + c", start=0, parameters={"a": a, "p": p}
        ).to_recipe()
        program = Program(context.device, recipe)
        return two_pass_pipeline(program, resolve(program, recipe.picture, {"subgroups": 0}))

    assert pipeline(0.5, 2) is pipeline(-0.1, 2) is pipeline(0, 2)
    assert pipeline(0.5, 2) not in (pipeline("0.5i", 2), pipeline(0.5, 3))


@pytest.mark.skipif(not shutil.which("spirv-val"), reason="needs spirv-tools")
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_modules_pass_the_validator(context, precision):
    text = "+".join(f"{name}(z)" for name in FUNCTIONS) + "+a/c"
    picture = scene(**WIDE, formula=text, parameters={"a": 1}, start="sqrt(c)", precision=precision)
    program = Program(context.device, picture.to_recipe())
    for name in (
        "classify",
        "direct",
        "two_pass",
        "interleaved",
        "pilot",
        "split_weight",
        "splitting",
    ):
        code = program.module(name).code([32, 64], [32, 64])
        subprocess.run(["spirv-val", "--target-env", "vulkan1.2", "-"], input=code, check=True)
