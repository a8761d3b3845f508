"""A formula as a tree, in one normal form, and a way to evaluate it in any algebra.

The normal form and the order of evaluation decide how an orbit is rounded, so they belong to the
recipe.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")
Point = tuple[float, float]

FOLDS = ("abs", "cabs", "conj", "real", "imag")  # They have no complex derivative.
FUNCTIONS = (*FOLDS, "sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")
# The z of one step before. Users write `previous`, but a parameter may have that name too.
PREVIOUS = "z[n-1]"
LARGEST_WHOLE_EXPONENT = 64  # Up to this, a power is worked out by squaring.
LARGEST_NUMBER = 1e12


class Node(NamedTuple):
    kind: str  # "number", "name", "+", "*", "neg", "reciprocal", "^", "whole power" or a function.
    children: tuple["Node", ...] = ()
    value: Any = None  # A number's re and im, a name, or a whole exponent.

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def names(self) -> set[str]:
        return {node.value for node in self.walk() if node.kind == "name"}

    @property
    def kinds(self) -> set[str]:
        return {node.kind for node in self.walk()}


# Building trees. Numbers are worked out at once, and equal formulas come out as equal trees.


def number(re: float, im: float = 0.0) -> Node:
    if not max(abs(re), abs(im)) <= LARGEST_NUMBER:
        raise ValueError(f"this comes to a number above {LARGEST_NUMBER:g}, the limit")
    return Node("number", value=(re + 0.0, im + 0.0))  # Adding 0 turns -0 into 0.


def name(text: str) -> Node:
    return Node("name", value=text)


def call(function: str, argument: Node) -> Node:
    return Node(function, (argument,))


def negated(a: Node) -> Node:
    return number(-a.value[0], -a.value[1]) if a.kind == "number" else Node("neg", (a,))


def reciprocal(a: Node) -> Node:
    if a.kind != "number":
        return Node("reciprocal", (a,))
    x, y = a.value
    if not (norm := x * x + y * y):
        raise ValueError("this divides by zero")
    return number(x / norm, -y / norm) if y else number(1 / x)


def added(a: Node, b: Node) -> Node:
    if a.kind == b.kind == "number":
        return number(a.value[0] + b.value[0], a.value[1] + b.value[1])
    return Node("+", tuple(sorted([a, b], key=repr)))


def multiplied(a: Node, b: Node) -> Node:
    if a.kind == b.kind == "number":
        (x, y), (u, v) = a.value, b.value
        return number(x * u - y * v, x * v + y * u)
    if number(1) in (a, b):
        return b if a == number(1) else a
    (base, m), (other_base, n) = _as_a_power(a), _as_a_power(b)
    if base == other_base and m + n <= LARGEST_WHOLE_EXPONENT:
        return raised(base, number(m + n))
    return Node("*", tuple(sorted([a, b], key=repr)))


def divided(a: Node, b: Node) -> Node:
    if a.kind == b.kind == "number" and b.value[0] and not b.value[1]:
        return number(a.value[0] / b.value[0], a.value[1] / b.value[0])  # So that 6/3 is whole.
    return multiplied(a, reciprocal(b))


def raised(base: Node, exponent: Node) -> Node:
    if (whole := _as_whole(exponent)) is None:
        return Node("^", (base, exponent))
    if whole < 0:
        return reciprocal(raised(base, number(-whole)))
    if whole < 2:
        return base if whole else number(1)
    if base.kind == "number":
        return multiplied(raised(base, number(whole - 1)), base)
    return Node("whole power", (base,), whole)


def _as_a_power(a: Node) -> tuple[Node, int]:
    return (a.children[0], a.value) if a.kind == "whole power" else (a, 1)


def _as_whole(a: Node) -> int | None:
    if a.kind != "number" or a.value[1] or abs(a.value[0]) > LARGEST_WHOLE_EXPONENT:
        return None
    return None if a.value[0] % 1 else int(a.value[0])


_BUILDERS: dict[str, Callable[..., Node]] = {
    "+": added,
    "*": multiplied,
    "^": raised,
    "neg": negated,
    "reciprocal": reciprocal,
}


def with_numbers(
    node: Node, values: Mapping[str, Point], *, only_as_exponents: bool = False
) -> Node:
    """Replaces these names by their values, or only where that makes an exponent whole."""
    if node.kind == "name" and node.value in values and not only_as_exponents:
        return number(*values[node.value])
    children = [with_numbers(x, values, only_as_exponents=only_as_exponents) for x in node.children]
    if node.kind == "^" and _as_whole(exponent := with_numbers(children[1], values)) is not None:
        children[1] = exponent
    if node.kind == "whole power":
        return raised(children[0], number(node.value))
    if node.kind in _BUILDERS:
        return _BUILDERS[node.kind](*children)
    return node._replace(children=tuple(children))


# Evaluating them.


class Algebra(Protocol[T]):
    """What a formula's parts stand for: values, slopes, discs, symmetries or rates of growth."""

    def number(self, value: Point) -> T: ...

    def name(self, name: str) -> T: ...

    def add(self, a: T, b: T) -> T: ...

    def multiply(self, a: T, b: T) -> T: ...

    def whole_power(self, a: T, exponent: int) -> T:
        """The exponent is 2 or more."""

    def apply(self, function: str, a: T) -> T:
        """Applies a fold, or "neg", "reciprocal", "sqrt", "exp", "log", "sin" or "cos"."""


def evaluate(node: Node, algebra: Algebra[T]) -> T:
    if node.kind == "number":
        return algebra.number(node.value)
    if node.kind == "name":
        return algebra.name(node.value)
    a, *others = (evaluate(child, algebra) for child in node.children)
    match node.kind:
        case "+":
            return algebra.add(a, others[0])
        case "*":
            return algebra.multiply(a, others[0])
        case "whole power":
            return algebra.whole_power(a, node.value)
        case "^":
            return algebra.apply("exp", algebra.multiply(others[0], algebra.apply("log", a)))
    return _applied(node.kind, a, algebra)


def _applied(function: str, a: T, algebra: Algebra[T]) -> T:
    if function == "tan":
        secant = algebra.apply("reciprocal", algebra.apply("cos", a))
        return algebra.multiply(algebra.apply("sin", a), secant)
    if function in ("sinh", "cosh", "tanh"):  # cosh(a) = cos(ia), and sinh(a) = -i sin(ia).
        turned = _applied(function[:-1], algebra.multiply(algebra.number((0, 1)), a), algebra)
        return turned if function == "cosh" else algebra.multiply(algebra.number((0, -1)), turned)
    return algebra.apply(function, a)
