"""A formula's routines: what the kernels call, and what NumPy runs.

Their inputs are the members of Arguments in spirv/formula.glsl.
"""

from functools import lru_cache
from typing import NamedTuple

from vkbrot.formula.discs import Discs, Offset
from vkbrot.formula.lean import AXIS_MARGIN_BITS, Range, lean
from vkbrot.formula.line import HUGE, Line, Place, Routine
from vkbrot.formula.slopes import Slopes
from vkbrot.formula.tree import PREVIOUS, Node, Point, evaluate
from vkbrot.formula.values import Complex, Values

MAX_PARAMETERS = 8
LARGEST_PARAMETER = 1e6
LARGEST_SOURCE = 1e3  # The limit for both parts of the source's centre, and for its span.

_ANY_SIZE, _USUAL_SIZE = (0.0, LARGEST_PARAMETER), (2.0**-6, 4.0)


class Parameter(NamedTuple):
    """What routines may assume of a parameter. It is little, so that many values share them."""

    name: str
    is_real: bool = False
    ranges: tuple[Range, ...] = (_ANY_SIZE, _ANY_SIZE)  # Of its two parts.

    @classmethod
    def of(cls, name: str, value: Point) -> "Parameter":
        least, most = _USUAL_SIZE
        ranges = (_USUAL_SIZE if least <= abs(part) <= most else _ANY_SIZE for part in value)
        return cls(name, not value[1], tuple(ranges))


class Expression(NamedTuple):
    """All that routines are made from. In a start, z stands for a plain number."""

    node: Node
    parameters: tuple[Parameter, ...]
    precision: str
    tames: bool
    largest_z: float  # It only tells which clamps and flushes can be left out.


class Routines:
    def __init__(self, expression: Expression) -> None:
        node, parameters, precision, tames, largest_z = expression
        self._node, self._line = node, Line(precision, tames=tames)
        self._parameters, self._largest_z = parameters, largest_z
        self._values = Values(
            self._line,
            {
                "z": self._input("z", most=largest_z),
                PREVIOUS: self._input("previous", most=largest_z),
                "c": self._input("c", most=2 * LARGEST_SOURCE),
                **{x.name: self._parameter(number, x) for number, x in enumerate(parameters)},
            },
        )
        value = evaluate(node, self._values).tamed()
        self.value = self._line.finish(value.x, value.y)
        self.largest_value = max(value.x.most, value.y.most)
        self.clamps = self._line.has_clamped

    def lean_value(self) -> Routine:
        """Returns `value` in fewer operations. It holds only for a c that is clear of both axes."""
        of_c = 2.0 ** -AXIS_MARGIN_BITS[self._line.precision], 2 * LARGEST_SOURCE
        ranges: dict[Place, Range] = {("c", 0): of_c, ("c", 1): of_c}
        ranges |= {("previous", n): (0.0, self._largest_z) for n in (0, 1)}
        for number, parameter in enumerate(self._parameters):
            ranges |= {("parameters", number, n): x for n, x in enumerate(parameter.ranges)}
        return lean(self.value, self._largest_z, ranges)

    def derivative(self, *, along_im: bool = False) -> Routine:
        """Maps offsets in the variables to the offset in the value. c moves along one axis."""
        length, zero = self._line.input("dc", most=HUGE, is_tame=False), self._values.zero.y
        dc = Complex(zero, length) if along_im else Complex(length, zero)
        offsets = {"z": self._offset("dz"), PREVIOUS: self._offset("d_previous"), "c": dc.tamed()}
        slopes = Slopes(self._values, offsets)
        offset = evaluate(self._node, slopes).offset.tamed()
        return self._line.finish(offset.x, offset.y)

    def bound(self) -> Routine:
        """Makes the routine for a disc's next dz_dc and error, for c within dc of its centre."""
        error, previous_error, spread = (
            self._line.input(x, most=HUGE, is_tame=False) for x in ("error", "previous_error", "dc")
        )
        z = Offset(self._offset("dz"), error)
        discs = Discs(self._values, z, Offset(self._offset("d_previous"), previous_error), spread)
        dz_dc, error = discs.result(evaluate(self._node, discs))
        return self._line.finish(dz_dc.x, dz_dc.y, error)

    def _parameter(self, number: int, parameter: Parameter) -> Complex:
        given = self._input("parameters", number, most=LARGEST_PARAMETER)
        return Complex(given.x, self._line.constant(0)) if parameter.is_real else given

    def _offset(self, member: str) -> Complex:
        return self._input(member, most=HUGE, is_tame=False).tamed()

    def _input(self, *place: str | int, most: float, is_tame: bool = True) -> Complex:
        return Complex(*(self._line.input(*place, n, most=most, is_tame=is_tame) for n in (0, 1)))


class Compiled(NamedTuple):
    """A formula's routines, each named after the function it replaces in spirv/formula.glsl."""

    start_value: Routine
    start_derivative: Routine
    start_derivative_along_im: Routine
    start_bound: Routine
    step_value: Routine
    step_derivative: Routine
    step_derivative_along_im: Routine
    step_bound: Routine
    step_lean_value: Routine

    @property
    def has_lean_step(self) -> bool:
        return self.step_lean_value != self.step_value


class Value(NamedTuple):
    """An expression's value alone, which is far quicker to make than all its routines."""

    routine: Routine
    largest: float
    clamps: bool


@lru_cache(256)
def compile_value(expression: Expression) -> Value:
    routines = Routines(expression)
    return Value(routines.value, routines.largest_value, routines.clamps)


@lru_cache(64)
def compile_formula(start: Expression, step: Expression) -> Compiled:
    first, later = Routines(start), Routines(step)
    routines = [
        y
        for x in (first, later)
        for y in (x.value, x.derivative(), x.derivative(along_im=True), x.bound())
    ]
    return Compiled._make([*routines, later.lean_value()])
