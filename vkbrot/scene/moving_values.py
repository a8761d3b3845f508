"""The key `animate.values`, which gives numbers of a scene as expressions in t."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from vkbrot.errors import quoted
from vkbrot.formula.syntax import parse
from vkbrot.scene import exact
from vkbrot.scene.document import canonical
from vkbrot.scene.fields import KeyedError

_COMPLEX = r"view\.center|parameters\.\w+"
_REAL = (
    r"power|view\.(span|rotate|projection\.\w+)|layers\.\d\.gain"
    r"|(layers\.\d\.)?tone\.(?!(curve|colormap|palette|paper|levels|look)$)\w+"
)


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value in a tree with its dotted key."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        elif key == "layers" and isinstance(value, list):
            yield from flattened({str(n): x or {} for n, x in enumerate(value)}, "layers.")
        else:
            yield f"{prefix}{key}", value


def read_values(tree: object) -> dict[str, str]:
    if not isinstance(tree, Mapping):
        example = "{view.rotate: 360*t}"
        raise ValueError(f"expected keys and expressions, such as {example}, not {quoted(tree)}.")
    values: dict[str, str] = {}
    for typed, expression in flattened(tree):
        key = ".".join(map(canonical, re.findall(r"[^.\[\]]+", typed)))
        values.pop(key, None)
        if expression is None:
            continue
        try:
            if not re.fullmatch(f"{_COMPLEX}|{_REAL}", key):
                raise ValueError(
                    "this cannot move. Name a number in the view, the tone or the parameters, a "
                    "layer's gain, or power."
                )
            if isinstance(expression, list):
                raise ValueError("write one expression, such as -0.5 + 0.1i*t.")
            parse(str(expression), frozenset("t"))
        except ValueError as error:
            raise KeyedError(typed, str(error)) from None
        values[key] = str(expression)
    return values


def values_at(values: Mapping[str, str], t: float) -> dict[str, Any]:
    """Raises ValueError, which names the key, where an expression has no value of its kind."""
    found: dict[str, Any] = {}
    for key, expression in values.items():
        try:
            real, imag = exact.value_of(parse(expression, frozenset("t")), t)
            is_complex = re.fullmatch(_COMPLEX, key)
            if not is_complex and abs(imag) > 1e-12 * max(1, abs(real)):
                raise ValueError("it is complex. Put it in real(...) or cabs(...)")
        except ValueError as error:
            raise ValueError(f"{key}: at t = {t:.4g}, {error}.") from None
        found[key] = [real, imag] if is_complex else real
    return found
