"""Arithmetic on symbols, which leaves a straight line of operations for NumPy or for a kernel.

Every operation but "root" is one that all devices round alike. What still sets devices apart is
what they do with denormals, infinities and NaN, so none may arise. For that, the factors of a
product are *tamed* first: flushed to 0 if they are tiny, and clamped if they are huge. A product of
two tame numbers, and any sum of such products, is then a normal number or 0.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

DTYPES: dict[str, Any] = {"single": np.float32, "double": np.float64}
TINY = {"single": 2.0**-50, "double": 2.0**-100}
HUGE = 2.0**50
# Subtracting a float32's bits from this gives roughly the bits of its reciprocal.
RECIPROCAL_MAGIC = 0x7EF311C7

Place = tuple[str | int, ...]  # Names an input, such as ("z", 0) for the real part of z.


def _bits(x: Any) -> Any:
    return x.astype(np.float32).view(np.int32)


def _from_bits(bits: Any, like: Any) -> Any:
    return bits.astype(np.int32).view(np.float32).astype(like.dtype)


# What each operation means. The last three work on the bits of the nearest float32.
MEANINGS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "twice": lambda x: x + x,
    "negate": np.negative,
    "abs": np.abs,
    "floor": np.floor,
    "min": np.minimum,
    "max": np.maximum,
    "root": np.sqrt,
    "if less": lambda a, b, then, otherwise: np.where(a < b, then, otherwise),
    "flush": lambda x, tiny: np.where(np.abs(x) < tiny, 0, x),
    "exponent": lambda x: ((_bits(x) >> 23) - 127).astype(x.dtype),
    "power of two": lambda k: _from_bits((k.astype(np.int32) + 127) << 23, k),
    "rough reciprocal": lambda x: _from_bits(RECIPROCAL_MAGIC - _bits(x), x),
}


class Operation(NamedTuple):
    name: str  # "input", "constant", or one of MEANINGS.
    operands: tuple[int, ...] = ()  # Earlier operations, by their numbers.
    value: Any = None  # An input's place, or a constant's value.


class Routine(NamedTuple):
    """A finished line."""

    precision: str
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]

    def run(self, inputs: Mapping[str, Any]) -> list[NDArray[Any]]:
        """Runs the routine in NumPy. `inputs` holds arrays or numbers where the line names them."""
        dtype, values = DTYPES[self.precision], list[Any]()
        for name, operands, value in self.operations:
            if name == "input":
                found: Any = inputs
                for key in value:
                    found = found[key]
                values.append(np.asarray(found, dtype))
            elif name == "constant":
                values.append(dtype(value))
            else:
                values.append(MEANINGS[name](*map(values.__getitem__, operands)))
        return [values[number] for number in self.outputs]

    @property
    def cost(self) -> int:
        """Counts the routine's operations. A flush counts as two: a comparison and a choice."""
        return sum(2 if x.name == "flush" else bool(x.operands) for x in self.operations)

    def without(self, skipped: int) -> "Routine":
        """Returns the routine with one operation replaced by its first operand."""

        def renumbered(numbers: tuple[int, ...]) -> tuple[int, ...]:
            stand_in = self.operations[skipped].operands[0]
            return tuple(stand_in if x == skipped else x - (x > skipped) for x in numbers)

        kept = self.operations[:skipped] + self.operations[skipped + 1 :]
        operations = tuple(x._replace(operands=renumbered(x.operands)) for x in kept)
        return Routine(self.precision, operations, renumbered(self.outputs))


class Line:
    """Collects operations. It merges equal ones, and works out those on constants at once."""

    def __init__(self, precision: str, *, tames: bool = True) -> None:
        self.precision, self.tiny, self.tames = precision, TINY[precision], tames
        self.has_clamped = False
        self._reals: dict[Operation, Real] = {}

    def input(self, *place: str | int, most: float, is_tame: bool = True) -> "Real":
        return self._append(Operation("input", value=place), most, is_tame)

    def constant(self, value: float) -> "Real":
        value = float(DTYPES[self.precision](value)) + 0.0
        is_tame = not value or self.tiny <= abs(value) <= HUGE
        return self._append(Operation("constant", value=value), abs(value), is_tame)

    def apply(
        self, name: str, *given: "Real | float", most: float, is_tame: bool = False
    ) -> "Real":
        operands = [x if isinstance(x, Real) else self.constant(x) for x in given]
        if all(x.constant is not None for x in operands):
            dtype = DTYPES[self.precision]
            return self.constant(float(MEANINGS[name](*(dtype(x.constant) for x in operands))))
        numbers = [x.number for x in operands]
        if name in ("add", "multiply"):
            numbers.sort()
        return self._append(Operation(name, tuple(numbers)), most, is_tame)

    def finish(self, *outputs: "Real") -> Routine:
        """Makes a routine of only those operations that the outputs need."""
        needed = {x.number for x in outputs}
        for operation, real in reversed(self._reals.items()):
            if real.number in needed:
                needed.update(operation.operands)
        renumbered = {old: new for new, old in enumerate(sorted(needed))}
        operations = tuple(
            operation._replace(operands=tuple(renumbered[x] for x in operation.operands))
            for operation, real in self._reals.items()
            if real.number in needed
        )
        return Routine(self.precision, operations, tuple(renumbered[x.number] for x in outputs))

    def _append(self, operation: Operation, most: float, is_tame: bool) -> "Real":
        if operation not in self._reals:
            constant = operation.value if operation.name == "constant" else None
            self._reals[operation] = Real(self, len(self._reals), constant, most, is_tame)
        return self._reals[operation]


class Real:
    """The result of one operation of a line, with what is known of it beforehand."""

    def __init__(
        self, line: Line, number: int, constant: float | None, most: float, is_tame: bool
    ) -> None:
        self.line, self.number, self.constant = line, number, constant
        self.most = most  # A bound on its size.
        self.is_tame = is_tame

    def __add__(self, other: "Real | float") -> "Real":
        other = self._real(other)
        if self.constant == 0 or other.constant == 0:
            return other if self.constant == 0 else self
        if other is self:
            return self.line.apply("twice", self, most=2 * self.most)
        return self.line.apply("add", self, other, most=self.most + other.most)

    def __sub__(self, other: "Real | float") -> "Real":
        other = self._real(other)
        if self.constant == 0 or other.constant == 0:
            return -other if self.constant == 0 else self
        return self.line.apply("subtract", self, other, most=self.most + other.most)

    def __rsub__(self, other: float) -> "Real":
        return self._real(other) - self

    def __mul__(self, other: "Real | float") -> "Real":
        """The caller must keep the product a normal float, usually by taming both factors."""
        other = self._real(other)
        for factor, rest in (self, other), (other, self):
            if factor.constant == 0:
                return factor
            if factor.constant in (1, -1, 2):
                return (
                    rest if factor.constant == 1 else -rest if factor.constant < 0 else rest + rest
                )
        return self.line.apply("multiply", self, other, most=self.most * other.most)

    def __neg__(self) -> "Real":
        return self.line.apply("negate", self, most=self.most, is_tame=self.is_tame)

    def __abs__(self) -> "Real":
        return self.line.apply("abs", self, most=self.most, is_tame=self.is_tame)

    def floor(self) -> "Real":
        return self.line.apply("floor", self, most=self.most + 1)

    def at_least(self, other: "Real | float") -> "Real":
        return self._one_of("max", [self, other], [self, other])

    def at_most(self, other: "Real | float") -> "Real":
        return self._one_of("min", [self, other], [self, other])

    def clamped(self, limit: float) -> "Real":
        return self.line.apply("min", self.at_least(-limit), limit, most=limit)

    def if_less(
        self, other: "Real | float", then: "Real | float", otherwise: "Real | float"
    ) -> "Real":
        if self.constant is not None and (limit := self._real(other).constant) is not None:
            return self._real(then if self.constant < limit else otherwise)
        return self._one_of("if less", [self, other, then, otherwise], [then, otherwise])

    def sign(self) -> "Real":
        return self.if_less(0, -1, self._real(0).if_less(self, 1, 0))

    def tamed(self) -> "Real":
        """Flushes tiny values and clamps huge ones.

        It skips a clamp that is proved to do nothing.
        """
        if self.is_tame or not self.line.tames:
            return self
        held = self
        if not self.most < HUGE / 2:
            held, self.line.has_clamped = self.clamped(HUGE), True
        return self.line.apply("flush", held, self.line.tiny, most=held.most, is_tame=True)

    def exponent(self) -> "Real":
        """Returns the binary exponent. The number must be positive."""
        return self.line.apply("exponent", self, most=128)

    def power_of_two(self) -> "Real":
        """Raises 2 to this number, which must be whole and from -126 to 127."""
        return self.line.apply("power of two", self, most=2.0 ** min(self.most, 128))

    def rough_reciprocal(self) -> "Real":
        """Estimates 1/x to within 12%. The number must be positive."""
        return self.line.apply("rough reciprocal", self, most=math.inf)

    def inexact_root(self) -> "Real":
        """Uses the device's own square root, so the result must not decide a count."""
        return self.line.apply("root", self, most=max(self.most, 1))

    def _real(self, value: "Real | float") -> "Real":
        return value if isinstance(value, Real) else self.line.constant(value)

    def _one_of(
        self, name: str, operands: Sequence["Real | float"], results: Sequence["Real | float"]
    ) -> "Real":
        a, b = map(self._real, results)
        most, is_tame = max(a.most, b.most), a.is_tame and b.is_tame
        return self.line.apply(name, *operands, most=most, is_tame=is_tame)
