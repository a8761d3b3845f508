"""Whether the orbit of c's conjugate mirrors that of c. These rules belong to the recipe."""

from collections.abc import Mapping
from typing import NamedTuple

from vkbrot.formula.tree import FOLDS, Node, Point, evaluate

# How a real part behaves when z and c are conjugated: it stays (1), or changes its sign (-1).
# Zero does both, and a part of which nothing is known does neither.
Signs = frozenset[int]
_EVEN, _ODD, _ZERO, _UNKNOWN = frozenset({1}), frozenset({-1}), frozenset({1, -1}), Signs()
_BRANCH_CUTS = {"log", "sqrt", "^"}


class _Parity(NamedTuple):
    re: Signs
    im: Signs

    @property
    def is_mirrored(self) -> bool:
        return self.re >= _EVEN and self.im >= _ODD


def _product(a: Signs, b: Signs) -> Signs:
    return _ZERO if _ZERO in (a, b) else frozenset(x * y for x in a for y in b)


def _without_sign(a: Signs) -> Signs:
    return _EVEN if a == _ODD else a


class _Parities:
    def __init__(self, parameters: Mapping[str, Point]) -> None:
        self._parameters = parameters

    def number(self, value: Point) -> _Parity:
        return _Parity(*(_EVEN if part else _ZERO for part in value))

    def name(self, name: str) -> _Parity:
        # A parameter is never treated as 0, so its symmetry stays the same as it passes 0.
        if name in self._parameters:
            return self.number((1, self._parameters[name][1]))
        return _Parity(_EVEN, _ODD)

    def add(self, a: _Parity, b: _Parity) -> _Parity:
        return _Parity(a.re & b.re, a.im & b.im)

    def multiply(self, a: _Parity, b: _Parity) -> _Parity:
        re = _product(a.re, b.re) & _product(a.im, b.im)
        return _Parity(re, _product(a.re, b.im) & _product(a.im, b.re))

    def whole_power(self, a: _Parity, exponent: int) -> _Parity:
        result = a
        for _ in range(exponent - 1):
            result = self.multiply(result, a)
        return result

    def apply(self, function: str, a: _Parity) -> _Parity:
        match function:
            case "neg" | "conj":
                return a
            case "abs":
                return _Parity(*map(_without_sign, a))
            case "real" | "imag":
                return _Parity(a.re if function == "real" else a.im, _ZERO)
            case "cabs":
                return _Parity(_EVEN if a.re and a.im else _UNKNOWN, _ZERO)
            case "sin" | "reciprocal" if a == (_ODD, _EVEN):  # Odd functions, as in sinh and tanh.
                return a
            case "cos" if a == (_ODD, _EVEN):
                return _Parity(_EVEN, _ODD)
        return _Parity(_EVEN, _ODD) if a.is_mirrored else _Parity(_UNKNOWN, _UNKNOWN)


def mirrors_by_its_form(node: Node, parameters: Mapping[str, Point]) -> bool:
    """Tells whether conjugate inputs give a conjugate value, except on a branch cut."""
    return evaluate(node, _Parities(parameters)).is_mirrored


def has_a_branch_cut(*nodes: Node) -> bool:
    return any(node.kinds & _BRANCH_CUTS for node in nodes)


def has_a_fold(*nodes: Node) -> bool:
    return any(node.kinds.intersection(FOLDS) for node in nodes)
