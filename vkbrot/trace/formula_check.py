"""Whether a device works out a formula as NumPy does. It runs spirv/evaluate.comp."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula.fixed_point import FRACTION_BITS
from vkbrot.formula.line import DTYPES
from vkbrot.gpu.context import Context
from vkbrot.gpu.memory import Buffer
from vkbrot.scene.recipe import Recipe
from vkbrot.trace.canvas import Canvas
from vkbrot.trace.chains import formula_numbers
from vkbrot.trace.program import Program
from vkbrot.trace.samples import scene_block

_CASES = 1024
_OFFSETS = {"dc": 2.0**-12, "error": 2.0**-20, "previous_error": 2.0**-19}
_MEMBERS = ("z", "previous", "c", "dz", "d_previous")  # Of a case.
_FIXED_POINT_TOLERANCE = 2.0**-32  # Against float64. A wrong carry would be far more.

Reals = NDArray[Any]


def evaluates_correctly(context: Context, recipe: Recipe) -> bool:
    cases = _cases(recipe)
    outcomes = _outcomes(context, recipe, cases)
    with np.errstate(all="ignore"):
        return all(_agreements(recipe, cases, outcomes))


def _cases(recipe: Recipe) -> Reals:
    """Makes inputs, indexed by case, member, and re or im. Every z is inside the bailout."""
    source = recipe.formula.source
    cases = np.random.default_rng(0).uniform(-1, 1, (_CASES, len(_MEMBERS), 2))
    cases[:, :2] *= np.geomspace(2.0**-6, 0.7 * recipe.formula.bailout, _CASES)[:, None, None]
    cases[:, 2] = source.center + cases[:, 2] * source.span / 2
    return cases.astype(np.float64 if recipe.precision == "double" else np.float32)


def _outcomes(context: Context, recipe: Recipe, cases: Reals) -> dict[str, Reals]:
    """Has the device work out the start and the step for each case."""
    program, stream = Program(context.device, recipe), context.stream
    pipeline = program.pipeline("evaluate", WORKGROUP_SIZE=64)
    module, size = pipeline.module, pipeline.module.size_of("Outcome")
    numbers = module.pack("Numbers", {"numbers": formula_numbers(recipe)})
    with (
        Buffer(context.device, len(numbers)) as formula,
        Buffer(context.device, cases.nbytes) as given,
        Buffer(context.device, 2 * _CASES * size) as outcomes,
        scene_block(stream, program, Canvas(recipe, recipe.picture)) as scene,
    ):
        stream.upload(given, cases)
        with stream.submission() as commands:
            commands.update(formula, numbers)
            commands.bind(scene)
            addresses = {"formula": formula.address, "cases": given.address}
            commands.spread(pipeline, _CASES, **addresses, outcomes=outcomes.address, **_OFFSETS)
        data = stream.download(outcomes, 2 * _CASES * size)
    return module.unpack_all("Outcome", data)


def _agreements(recipe: Recipe, cases: Reals, outcomes: dict[str, Reals]) -> Iterator[bool]:
    formula, given = recipe.formula, dict(zip(_MEMBERS, cases.transpose(1, 2, 0), strict=True))
    routines = formula.compiled(recipe.precision)._asdict()
    parameters = [value for _, value in formula.parameters]
    for first, (stage, z) in enumerate([("start", formula.start_number), ("step", given["z"])]):
        inputs = given | {"z": z, "parameters": parameters, **_OFFSETS}
        for part in (x for x in outcomes if f"{stage}_{x}" in routines):
            found = outcomes[part][first::2]
            routine, tolerance = routines[f"{stage}_{part}"], 0.0
            if part == "value" and recipe.precision == "extended":
                routine = formula.compiled_to_fixed_point()[first]
                found = np.ldexp(found.astype("<u4").view("<i8"), -FRACTION_BITS)
                tolerance = _FIXED_POINT_TOLERANCE
            zeros = np.zeros(_CASES, DTYPES[routine.precision])
            wanted = np.column_stack([x + zeros for x in routine.run(inputs)])
            if part == "bound":  # It takes square roots, which devices round differently.
                yield np.isclose(found, wanted, 1e-3, 0, equal_nan=True).mean() > 0.95
            else:
                yield np.allclose(found, wanted, 0, tolerance, equal_nan=True)
