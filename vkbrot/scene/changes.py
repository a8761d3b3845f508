"""Changes to a scene's tree: dotted keys, as `--set` gives them, and merging one over another."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from vkbrot.errors import InputError, quoted
from vkbrot.scene import document
from vkbrot.scene.document import Text, Tree, canonical
from vkbrot.scene.fields import listed, plain
from vkbrot.scene.repairs import HEX_STOP, MAX_DEPTH

DEFAULT_LAYERS = (
    {"color": "#ff1800", "escape": 10000},
    {"color": "#30d820", "escape": 1000},
    {"color": "#0048f0", "escape": 100},
)

# Setting one key of a group unsets the others.
_ALTERNATIVES = [
    {"samples", "time", "noise"},
    {"escape", "trapped"},
    {"colormap", "palette"},
    {"frames", "duration"},
]
_KEYS_OF_AN_OUTPUT = (
    "depth",
    "profile",
    "quality",
    "size",
    "crop",
    "compression",
    "intent",
    "proof",
    "margin",
    "caption",
    "font",
)
# Prose is seldom valid YAML, so a caption is parsed as YAML only if it has one of these forms.
_YAML_CAPTION = re.compile(r"""(?s)\s*(|null|\[.*\]|"[^"]*"|'[^']*')\s*""")


def parse_change(text: str) -> tuple[str, Any]:
    """Splits `--set KEY=VALUE` into its key and its parsed value."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {quoted(text)}: write KEY=VALUE, such as view.span=2.")
    if re.fullmatch(r"output\W.*caption", canonical(key)) and not _YAML_CAPTION.fullmatch(value):
        return Text.at(key, "--set"), Text.at(value.replace("\\n", "\n"), "--set")
    if value.strip().startswith("#"):
        return Text.at(key, "--set"), Text.at(value.strip(), "--set")
    if re.search("map|palette", key.lower()) and value.lstrip().startswith("["):
        value = re.sub(rf"(?i)(?<=[\[, ]){HEX_STOP}", r'"\g<0>"', value)
    values = document.parse(value, "--set", numbered=False, under=(canonical(key).split(".")[0],))
    return Text.at(key, "--set"), values[0] if values else None


def with_changes(tree: Tree, changes: Mapping[str, Any]) -> Tree:
    for dotted, value in changes.items():
        place = getattr(dotted, "place", "a changed key")
        keys = [Text.at(canonical(key), place) for key in re.findall(r"[^.\[\]]+", str(dotted))]
        if not 0 < len(keys) <= MAX_DEPTH:
            raise InputError(f"{place}: {quoted(dotted)} is not a key such as view.span.")
        if keys[0] == "sweep" and len(keys) > 1:
            keys = [keys[0], Text.at(".".join(keys[1:]), place)]
        if keys[0] == "layers" and tree.get("layers") is None:
            tree = tree | {"layers": list(DEFAULT_LAYERS)}
        if keys[0].isdecimal():
            raise InputError(f"{place}: {quoted(dotted)} is not a key such as layers.0.color.")
        tree = _set(tree, keys, plain(value))
    return tree


def _set(node: Any, keys: list[Text], value: Any) -> Any:
    """Copies the node with one value replaced. Anchors share nodes, so none may be altered."""
    if not keys:
        return merged(node, value) if spelled_out(value) else value
    key, *rest = keys
    if key.isdecimal() and len(key) < 6:
        items = [] if node is None else listed(node)
        if (index := int(key)) > len(items):
            raise InputError(
                f"{key.place}: there is no item {index}: the list has {len(items)}, counted from 0."
            )
        item = _set(items[index] if index < len(items) else None, rest, value)
        return [*items[:index], item, *items[index + 1 :]]
    if isinstance(node, list):  # With no number, as in layers.gain, every item is meant.
        return [_set(item, keys, value) for item in node]
    if isinstance(node, str | Path) and key in _KEYS_OF_AN_OUTPUT:
        node = {"path": node}
    node = node if isinstance(node, dict) else spelled_out(node)
    return without(node, [key]) | {key: _set(node.get(key), rest, value)}


def spelled_out(value: Any) -> Tree:
    """Expands the word `fit` into its keys. Any other value gives no keys."""
    return {"fit": True} if isinstance(value, str) and canonical(value) == "fit" else {}


def without(tree: Tree, keys: Iterable[str]) -> Tree:
    withdrawn = set(keys).union(*(group for group in _ALTERNATIVES if group & set(keys)))
    withdrawn |= {"center", "span"} if "fit" in withdrawn else set()
    return {key: value for key, value in tree.items() if key not in withdrawn}


def merged(base: Any, over: Any) -> Any:
    base, over = spelled_out(base) or base, spelled_out(over) or over
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return without(base, over) | {key: merged(base.get(key), over[key]) for key in over}
