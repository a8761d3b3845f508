"""The scene keys that make a formula, and how they are read together."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator

from vkbrot.errors import quoted, suggest
from vkbrot.formula import tree
from vkbrot.formula.formula import SHORTCUTS
from vkbrot.formula.named import (
    HIGHEST_POWER,
    LOWEST_POWER,
    NAMED,
    VARIABLES,
    classic_steps,
    name_of,
)
from vkbrot.formula.routines import LARGEST_PARAMETER, LARGEST_SOURCE, MAX_PARAMETERS
from vkbrot.formula.syntax import MAX_CHARACTERS, parse
from vkbrot.formula.tree import FUNCTIONS, Node, Point
from vkbrot.scene import pairs, units
from vkbrot.scene.fields import KeyedError, Read, Section, between, listed, one_of, plain

_LARGEST_START = 100
_a_name = one_of(*NAMED, mandelbar="tricorn").reader


def _read_formula(value: object) -> str:
    with suppress(ValueError):
        return str(_a_name(value))
    if not isinstance(value, str):
        raise ValueError(
            f"expected a name, or an expression such as z^3 - z + c, not {quoted(value)}."
        )
    if re.fullmatch(r"[a-z]{4,}([-_ ][a-z]{3,})*", value.strip().lower()):
        hint = suggest(value.strip().lower(), NAMED)
        raise ValueError(f"{quoted(value)} is not known. {hint} Or type one, such as z^3 - z + c.")
    return str(value).strip()


def _read_power(value: object) -> float:
    if not LOWEST_POWER < (power := units.ratio(value)) <= HIGHEST_POWER:
        raise ValueError(
            f"{quoted(value)} is out of range. Write above {LOWEST_POWER} and up to "
            f"{HIGHEST_POWER}, or type the formula, such as z^{power:g} + c."
        )
    return power if power % 1 else int(power)


def _read_start(value: object) -> Point | str:
    """Reads z0. Text that is not a number is kept, to be parsed once the parameters are known."""
    with suppress(ValueError):
        value = pairs.point(value)
    is_an_expression = isinstance(value, str) and re.search(
        r"[^-+\d\s.,;()eij]|e\W|e$", value.lower()
    )
    return str(value).strip() if is_an_expression else pairs.point_within(value, _LARGEST_START)


def _read_parameters(value: object) -> dict[str, Point]:
    if not isinstance(value, Mapping):
        raise ValueError(
            f"expected names and numbers, such as {{a: 0.3+0.1i}}, not {quoted(value)}."
        )
    if len(value) > MAX_PARAMETERS:
        raise ValueError(f"there are {len(value)}; the limit is {MAX_PARAMETERS}.")
    parameters = {}
    for key, number in value.items():
        name = str(key).lower()
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,30}", name) or name in (*VARIABLES, *FUNCTIONS, "i"):
            raise KeyedError(key, "this cannot be a parameter's name. Use one such as a or k2.")
        if name in parameters:
            raise KeyedError(key, "it is given twice, since letter case does not count.")
        try:
            if number is not None:
                parameters[name] = _read_constant(plain(number))
        except ValueError as error:
            raise KeyedError(key, str(error)) from None
    return parameters


def _read_constant(value: object) -> Point:
    """Reads a number, which may be written as an expression such as 1/3 or pi/2."""
    if isinstance(value, str) and re.search(r"/|pi|\^", value.lower()):
        if (node := parse(value, frozenset())).kind != "number":
            raise ValueError(f"{quoted(value)} is not a plain number. Write one such as 0.3+0.1i.")
        value = node.value
    return pairs.point_within(value, LARGEST_PARAMETER)


def _write_parameters(parameters: Mapping[str, Point]) -> dict[str, list[float]]:
    return {name: list(value) for name, value in parameters.items()}


FormulaField = Annotated[
    str,
    Read(
        _read_formula,
        anyOf=[{"enum": list(NAMED)}, {"type": "string", "maxLength": MAX_CHARACTERS}],
    ),
]
PowerField = Annotated[float, Read(_read_power)]
StartField = Annotated[Point | str, Read(_read_start, type=["array", "string", "number"])]
ParametersField = Annotated[
    dict[str, Point], Read(_read_parameters, _write_parameters, type="object")
]
ShortcutsField = Annotated[
    tuple[Annotated[str, one_of(*SHORTCUTS)], ...] | None, BeforeValidator(listed)
]


class SourceKeys(Section):
    """The square from which c is drawn."""

    center: Annotated[Point, pairs.point_field(LARGEST_SOURCE)] = (0.0, 0.0)
    span: Annotated[float, between(1e-9, LARGEST_SOURCE, units.ratio)] = 4.0


class Step(NamedTuple):
    node: Node
    name: str | None  # Of the named formula that is equal to it,
    power: float  # with this power.


@lru_cache(256)
def read_step(formula: str, power: float, parameters: frozenset[str]) -> Step:
    named = NAMED.get(formula)
    names = VARIABLES.union(named.parameters if named else parameters)
    try:
        typed = parse(named.expression if named else formula, names)
        node = tree.with_numbers(typed, {"power": (power, 0)})
    except ValueError as error:
        raise KeyedError("formula", str(error)) from None
    if node.names.isdisjoint(["z", tree.PREVIOUS]):
        raise KeyedError(
            "formula", "it has no z, so no orbit would move. Write one such as z^2 + c."
        )
    if power != 2 and "power" not in typed.names:
        raise KeyedError(
            "power", f"{quoted(formula)} does not use `power`. Remove it, or write z^power."
        )
    return Step(node, formula, power) if named else Step(node, *name_of(node) or (None, power))


def read_start(start: Point | str, parameters: frozenset[str]) -> Node:
    try:
        node = parse(start, parameters | {"c"}) if isinstance(start, str) else tree.number(*start)
        if node.kind == "number":
            pairs.point_within(node.value, _LARGEST_START)
    except ValueError as error:
        raise KeyedError("start", str(error)) from None
    return node


def defaults_of(step: Step) -> dict[str, Any]:
    """Returns a named formula's defaults by scene key, with a view only if it fits the power."""
    if not step.name:
        return {}
    named = NAMED[step.name]
    *center, span = map(float, named.source)
    defaults = {
        "bailout": float(named.bailout),
        "start": named.start,
        "parameters": named.parameters,
        "source": {"center": tuple(center), "span": span},
    }
    if step.power == 2 or step.node in classic_steps():
        *center, span, rotate = map(float, named.view)
        defaults["view"] = {"center": tuple(center), "span": span, "rotate": rotate}
    return defaults
