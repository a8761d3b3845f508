"""The formulas with names. A stored scene holds just the name, so an expression never changes."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from vkbrot.formula.syntax import parse
from vkbrot.formula.tree import PREVIOUS, Node, Point, with_numbers

LOWEST_POWER, HIGHEST_POWER = 1, 8
VARIABLES = frozenset({"z", PREVIOUS, "c", "power"})


class Named(NamedTuple):
    """An expression, and the defaults that go with it."""

    expression: str
    view: tuple[float, float, float, float]  # The centre, the span and the rotation.
    bailout: float = 2.0
    start: Point | str = (0.0, 0.0)
    source: tuple[float, float, float] = (0.0, 0.0, 4.0)  # The centre and the span.
    parameters: Mapping[str, Point] = {}

    def step(self, power: float) -> Node:
        parsed = parse(self.expression, VARIABLES.union(self.parameters))
        return with_numbers(parsed, {"power": (power, 0)})


_SEATED = (-0.4, 0.0, 3.2, 90.0)
# fmt: off
NAMED = {
    "mandelbrot": Named("z^power + c", _SEATED),
    "burning-ship": Named("abs(z)^power + c", _SEATED),
    "tricorn": Named("conj(z)^power + c", _SEATED),
    "celtic": Named("abs(real(z^power)) + i*imag(z^power) + c", (-0.4, 0, 3.4, 90)),
    "perpendicular": Named("(abs(real(z)) - i*imag(z))^power + c", (-0.4, 0, 3.2, 90)),
    "buffalo": Named("abs(z^power) + c", (-0.3, -0.2, 3.6, 180)),
    "lambda": Named("c*z*(1 - z)", (0.25, 0, 1.8, 90), 16, (0.5, 0), (1, 0, 6.4)),
    "magnet": Named("((z^2 + c - 1)/(2z + c - 2))^2", (-0.1, 0, 4.2, 90), 100, source=(1.5, 0, 6)),
    "sine": Named("c*sin(z)", (0, 0, 7.5, 0), 50, "pi/2", (0, 0, 9)),
    "cosine": Named("cos(z) + c", (1.2, 0, 7, 90), 50, source=(0, 0, 8)),
    "julia": Named("z^2 + a", (0, 0, 2.8, 0), 2, "c", parameters={"a": (-0.4, 0.6)}),
    "phoenix": Named("z^2 + c + a*previous", (-0.4, 0, 3, 90), 4, source=(-0.5, 0, 4.25),
                     parameters={"a": (-0.5, 0.0)}),
}
# fmt: on
# With whole powers these are not tamed: adding c absorbs every denormal, and an overflow escapes.
_CLASSIC = ("mandelbrot", "burning-ship", "tricorn")


@lru_cache(64)
def name_of(step: Node) -> tuple[str, float] | None:
    """Finds the named formula that equals this step, and returns its name and power."""
    exponents = {x.value for x in step.walk() if x.kind == "whole power"}
    exponents |= {x.children[1].value[0] for x in step.walk() if _has_a_number_as_exponent(x)}
    for power in sorted({2, *exponents}):
        for name, named in NAMED.items():
            if LOWEST_POWER < power <= HIGHEST_POWER and named.step(power) == step:
                return name, power
    return None


def _has_a_number_as_exponent(node: Node) -> bool:
    return node.kind == "^" and node.children[1].kind == "number"


@cache
def classic_steps() -> frozenset[Node]:
    powers = range(2, HIGHEST_POWER + 1)
    return frozenset(NAMED[name].step(power) for name in _CLASSIC for power in powers)
