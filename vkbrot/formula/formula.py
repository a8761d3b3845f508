"""A scene's formula: its step, its start, its source of c, and the shortcuts that hold for them."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.formula import fixed_point, growth, symmetry, tree
from vkbrot.formula.line import TINY, Routine
from vkbrot.formula.named import NAMED, classic_steps, name_of
from vkbrot.formula.routines import Compiled, Expression, Parameter, compile_formula, compile_value
from vkbrot.formula.tree import Node, Point

SHORTCUTS = ("mirror", "bulbs")  # The shortcuts that change the counts.

Points = list[NDArray[Any]]  # Their real parts, and their imaginary parts.

_WITNESSES = (0.3137, -0.8291), (0.4713, 0.1579)  # Two values of c.
_WITNESSED_STEPS = 4


class Source(NamedTuple):
    """The square from which c is drawn."""

    center: Point = (0.0, 0.0)
    span: float = 4.0

    @property
    def largest_c(self) -> float:
        return math.hypot(*(abs(part) + self.span / 2 for part in self.center))


@dataclass(frozen=True)
class Formula:
    """What decides an orbit. Its shortcuts are off unless they are proved."""

    step: Node
    start: Node
    parameters: tuple[tuple[str, Point], ...]
    source: Source
    bailout: float
    is_mirrored: bool = False  # The orbit of c's conjugate is the conjugate of c's orbit.
    has_bulbs: bool = False  # No c in the main cardioid or the period-2 bulb escapes.

    @classmethod
    def of(
        cls,
        step: Node,
        start: Node,
        parameters: Mapping[str, Point],
        source: Source,
        bailout: float,
        allowed: Collection[str] = SHORTCUTS,
    ) -> "Formula":
        step, start = (
            tree.with_numbers(x, parameters, only_as_exponents=True) for x in (step, start)
        )
        values = tuple((name, _tamed(parameters[name])) for name in sorted(parameters))
        plain = cls(step, start, values, source, bailout)
        is_mandelbrot = (step, start) == (NAMED["mandelbrot"].step(2), tree.number(0))
        return replace(
            plain,
            is_mirrored="mirror" in allowed and _is_mirrored(plain),
            has_bulbs="bulbs" in allowed and is_mandelbrot,
        )

    def differences(self, other: "Formula") -> list[str]:
        """Lists the scene keys in which two formulas differ."""
        keys = [
            x
            for x in ("start", "parameters", "source", "bailout")
            if vars(self)[x] != vars(other)[x]
        ]
        if self.step != other.step:
            names = [(name_of(x.step) or ("",))[0] for x in (self, other)]
            keys.insert(0, "power" if names[0] and names[0] == names[1] else "formula")
        return keys or ["shortcuts"] * (self != other)

    @property
    def shortcuts(self) -> list[str]:
        return ["mirror"] * self.is_mirrored + ["bulbs"] * self.has_bulbs

    @property
    def is_classic(self) -> bool:
        """Tells whether a step reflects z, raises it to a whole power, and adds c."""
        return self.step in classic_steps()

    @property
    def has_previous(self) -> bool:
        return tree.PREVIOUS in self.step.names

    @property
    def is_holomorphic(self) -> bool:
        return (self.step.kinds | self.start.kinds).isdisjoint(tree.FOLDS)

    @property
    def fits_fixed_point(self) -> bool:
        """Tells whether the formula can be worked out in extended precision."""
        if not all(map(fixed_point.is_polynomial, (self.start, self.step))):
            return False
        names = {name: math.hypot(*value) for name, value in self.parameters}
        sizes = fixed_point.Sizes(names | {"c": self.source.largest_c})
        sizes.of(self.step, z=max(self.bailout, sizes.of(self.start, z=0)))
        return sizes.largest <= fixed_point.LARGEST

    @property
    def start_number(self) -> Point:
        """Returns z0 if it is a plain number, or 0 if it is an expression."""
        number: Point = self.start.value if self.start.kind == "number" else (0.0, 0.0)
        return number if self.is_classic else _tamed(number)

    def compiled(self, precision: str) -> Compiled:
        """Returns the routines.

        They are the same for any source, any plain start and most parameters.
        """
        return compile_formula(*self._expressions(precision))

    def step_value(self, precision: str) -> Routine:
        """Compiles only the step's value, which is much quicker than `compiled`."""
        return compile_value(self._expressions(precision)[1]).routine

    def compiled_to_fixed_point(self) -> fixed_point.FixedRoutines:
        names = tuple(name for name, _ in self.parameters)
        return fixed_point.compile_fixed(self._start_routine, self.step, names)

    @property
    def _start_routine(self) -> Node:
        """Returns the start. A plain one is passed in as z, so all values share a pipeline."""
        return tree.name("z") if self.start.kind == "number" else self.start

    def may_return(self, precision: str) -> bool:
        """Tells whether an escaped orbit might come back. A classic one can only if |c| > 2."""
        if self.is_classic:
            return False
        starts_inside = self.start.kind == "number" and math.hypot(*self.start.value) < self.bailout
        if self.has_previous and not starts_inside:
            return True
        clamps = compile_value(self._expressions(precision)[1]).clamps
        parameters, largest_c = dict(self.parameters), 1.1 * self.source.largest_c
        return clamps or not growth.only_grows(self.step, parameters, self.bailout, largest_c)

    def _expressions(self, precision: str) -> tuple[Expression, Expression]:
        """Returns the start and the step.

        For extended precision they are in single, and serve only for derivatives.
        """
        known = tuple(Parameter.of(*x) for x in self.parameters)
        precision = "single" if precision == "extended" else precision
        largest_z = max(self.bailout, *map(abs, self.start_number))
        start = Expression(self._start_routine, known, precision, True, largest_z)
        largest_z = max(largest_z, compile_value(start).largest)
        return start, Expression(self.step, known, precision, not self.is_classic, largest_z)

    # With NumPy, in the precision of c. A state is z, and then the previous z if the step reads it.

    def first(self, c: Points) -> Points:
        z = self._runner(self._expressions(_precision_of(c))[0])({"z": self.start_number}, c)
        return z + [np.zeros_like(part) for part in c] if self.has_previous else z

    def next(self, state: Points, c: Points) -> Points:
        return self.stepper(_precision_of(c))(state, c)

    def stepper(self, precision: str) -> Callable[[Points, Points], Points]:
        """Returns `next` for a long loop, which then need not look the routine up at each step."""
        run, has_previous = self._runner(self._expressions(precision)[1]), self.has_previous

        def step(state: Points, c: Points) -> Points:
            z = run({"z": state[:2], "previous": state[2:]}, c)
            return z + state[:2] if has_previous else z

        return step

    def _runner(self, expression: Expression) -> Callable[[dict[str, Any], Points], Points]:
        routine, parameters = compile_value(expression).routine, [x for _, x in self.parameters]

        def run(inputs: dict[str, Any], c: Points) -> Points:
            parts, shape = routine.run(inputs | {"c": c, "parameters": parameters}), c[0].shape
            return [x if x.shape == shape else np.broadcast_to(x, shape) for x in parts]

        return run


def _precision_of(points: Points) -> str:
    return "single" if points[0].dtype == np.float32 else "double"


def _tamed(point: Point) -> Point:
    re, im = (0.0 if abs(part) < 2 * TINY["single"] else part for part in point)
    return re, im


@lru_cache(64)
def _is_mirrored(formula: Formula) -> bool:
    nodes, parameters = (formula.step, formula.start), dict(formula.parameters)
    if formula.source.center[1] or not all(
        symmetry.mirrors_by_its_form(x, parameters) for x in nodes
    ):
        return False
    if not symmetry.has_a_branch_cut(*nodes):
        return True
    # With no fold, a value lies on a branch cut either for almost no c or for every c, as log(-2)
    # does. So testing a few values of c is enough.
    return not symmetry.has_a_fold(*nodes) and _mirrors_the_witnesses(formula)


def _mirrors_the_witnesses(formula: Formula) -> bool:
    re, im = _WITNESSES
    c = [np.tile(re, 2), np.outer([1, -1], im).ravel()]
    z = formula.first(c)
    for _ in range(_WITNESSED_STEPS):
        z = formula.next([np.clip(part, -formula.bailout, formula.bailout) for part in z], c)
        (x, mirrored_x), (y, mirrored_y) = (part.reshape(2, -1) for part in z[:2])
        if not np.allclose([x, y], [mirrored_x, -mirrored_y], rtol=1e-6, atol=1e-9):
            return False
    return True
