"""A scene as a person would write it: short, with its view in numbers and its budget in /px."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from vkbrot.errors import InputError
from vkbrot.exploring.idea import Tree
from vkbrot.scene.fields import listed
from vkbrot.scene.model import Scene
from vkbrot.scene.named_looks import LOOKS

SAMPLES = "2000/px"

_ORDER = (
    *("formula", "power", "parameters", "start", "bailout", "source", "shortcuts"),
    *("size", "dpi", "bleed", "view", "samples", "layers", "tone"),
)


def tidy(scene: Scene) -> Tree:
    """Shortens a scene. It leaves out outputs, animation and all that a render chooses itself."""
    given, resolved = scene.given(), scene.resolved(1)
    tree = {key: x for key in _ORDER if (x := given.get(key, resolved.get(key))) is not None}
    tree["view"] = resolved["view"] | view_tree(scene.view.center, scene.view.span)
    tree["view"]["projection"] = {k: x for k, x in tree["view"]["projection"].items() if x}
    tree["samples"] = _per_pixel(scene)
    tree["start"] = orbit_keys_of(scene)["start"]
    tree["parameters"] = {k: number_text(complex(*x), 17) for k, x in scene.parameters.items()}
    wanted = _meaning_of(tree)
    assert wanted
    for shorter in _with_a_series, _with_a_look, _with_a_short_size:
        tree = next((x for x in shorter(tree) if _meaning_of(x) == wanted), tree)
    for path in list(_optional_keys(tree)):
        if _meaning_of(trial := _without(tree, path)) == wanted:
            tree = trial
    return tree


def scene_text(tree: Tree) -> str:
    """Writes a scene as YAML, with one line for each key, or for each layer in a list."""
    lines = []
    keys = (key for key in dict.fromkeys([*_ORDER, *tree]) if tree.get(key) not in (None, {}))
    for key, value in ((key, tree[key]) for key in keys):
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            lines += [f"{key}:", *(f"  - {_on_one_line(item)}" for item in value)]
        else:
            lines.append(f"{key}: {_on_one_line(value)}")
    return "\n".join(lines) + "\n"


def orbit_keys_of(scene: Scene) -> Tree:
    """Returns the keys that a probe would settle. Giving them spares each sketch that work."""
    start = scene.start if isinstance(scene.start, str) else number_text(complex(*scene.start), 17)
    source = view_tree(scene.source.center, scene.source.span)
    return {"start": start, "bailout": scene.bailout, "source": source}


def view_tree(center: tuple[float, float], span: float) -> Tree:
    return {"center": number_text(complex(*center), 17), "span": span}


def rounded_view(center: complex, span: float) -> Tree:
    """Returns a view with no more digits than make a visible difference."""
    digits = 2 - math.floor(math.log10(span))
    return {"center": number_text(center, digits), "span": float(f"{span:.3g}")}


def number_text(number: complex, digits: int = 2) -> float | str:
    """Rounds a number for YAML. A real one stays a float, and any other reads like 0.3-0.5i."""
    re, im = (round(part, digits) + 0.0 for part in (number.real, number.imag))
    if not im:
        return re
    return f"{re}{im:+}i" if re else f"{im}i"


def _on_one_line(value: Any) -> str:
    text = yaml.safe_dump([_plain(value)], default_flow_style=True, sort_keys=False, width=2**30)
    return text.strip()[1:-1]


def _plain(value: Any) -> Any:
    """Turns whole floats into integers, so that they are written without a point."""
    if isinstance(value, dict):
        return {key: _plain(x) for key, x in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return int(value) if isinstance(value, float) and value == round(value, 0) < 1e9 else value


def _per_pixel(scene: Scene) -> str:
    if not scene.samples:
        return SAMPLES
    amount, is_per_pixel = scene.samples
    per_pixel = float(amount) / (1 if is_per_pixel else math.prod(scene.pixels))
    return f"{_plain(float(f'{per_pixel:.3g}'))}/px"


def _meaning_of(tree: Tree) -> Tree | None:
    with suppress(InputError):
        return Scene.read(tree, "").resolved(1)
    return None


def _with_a_series(tree: Tree) -> Iterator[Tree]:
    """Yields ways in which its layers might be one with a `count`."""
    layers = listed(tree["layers"])
    first = {key: x for key, x in layers[0].items() if key not in ("color", "angle")}
    series = first | {"count": len(layers)}
    yield tree | {"layers": series | {"by": "angle"}}
    if "escape" in layers[0] and "escape" in layers[-1]:
        escape = [layers[0]["escape"][0], layers[-1]["escape"][1]]
        yield tree | {"layers": series | {"escape": escape}}


def _with_a_short_size(tree: Tree) -> Iterator[Tree]:
    sides = [str(side).removesuffix("px").replace(".0mm", "mm") for side in tree["size"]]
    papers = [f"A{n}{way}" for n in range(6) for way in ("", " landscape") if "mm" in sides[0]]
    plain = [int(sides[0])] if sides[0].isdecimal() else []
    return (tree | {"size": size} for size in (*papers, *plain, "x".join(sides)))


def _with_a_look(tree: Tree) -> Iterator[Tree]:
    """Returns its tone with the name of each look in place of its palette."""
    rest = {key: x for key, x in tree["tone"].items() if key != "palette"}
    return (tree | {"tone": {"look": name} | rest} for name in LOOKS)


def _optional_keys(tree: Tree) -> Iterator[tuple[str, ...]]:
    """Yields the keys that might be left out. A section comes first, so that it can go whole."""
    for key, value in tree.items():
        if key not in ("view", "samples"):
            yield (key,)
        if isinstance(value, dict):
            needed = ("center", "span") if key == "view" else ("look",)
            yield from ((key, inner) for inner in value if inner not in needed)


def _without(tree: Tree, path: tuple[str, ...]) -> Tree:
    key, *rest = path
    if rest and key in tree:
        return tree | {key: _without(tree[key], tuple(rest))}
    return {name: value for name, value in tree.items() if name != key}
