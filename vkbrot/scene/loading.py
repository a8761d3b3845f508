"""From a source to its scenes: presets, `extends`, changed keys and sweeps."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from vkbrot.errors import InputError, quoted, suggest
from vkbrot.files import real_path, shipped
from vkbrot.progress import log
from vkbrot.scene import document, stored
from vkbrot.scene.document import Text, Tree, canonical
from vkbrot.scene.fields import listed, place_in
from vkbrot.scene.look import read_path
from vkbrot.scene.model import DEFAULT_LAYERS, Scene

MAX_JOBS = 10_000
MAX_EXTENDS = 20

# Setting one key of a group withdraws the others.
_ALTERNATIVES = [{"samples", "time", "noise"}, {"escape", "trapped"}]


def presets() -> dict[str, Path]:
    paths = sorted(shipped("configs").glob("*.yaml"))
    return {path.stem: path for path in paths if path.stem != "tune"}


def find(source: str, folder: Path = Path(), place: str = "") -> Path:
    """A file by its path from a folder, or else a preset by its name."""
    try:
        path = folder / read_path(source)
    except ValueError as error:
        raise InputError(f"{place}{error}") from None
    if path.is_file() or stored.is_film(path):
        return path
    if preset := presets().get(canonical(source).replace("_", "-")):
        return preset
    if path.is_dir():
        raise InputError(f"{place}{path} is a folder, not a scene or a film.")
    if path.exists():
        return path  # A pipe.
    hint = "" if path.suffix else " " + suggest(source, presets())
    raise InputError(f"{place}{path}: there is no such file or preset.{hint}")


def load_scenes(source: str, changes: Mapping[str, Any]) -> list[Scene]:
    path = find(source)
    trees = _trees_in(path)
    if stored.holds_a_scene(path) and {"size", "dpi"} & set(map(canonical, changes)):
        log.warning(
            "%s holds a resolved scene. Its samples, its bleed in pixels and its precision stay "
            "as they are at another size, unless you set them too.",
            path,
        )
    planned = []
    for number, tree in enumerate(trees, 1):
        name = path.stem if len(trees) == 1 else f"{path.stem}-{number}"
        tree = with_changes(_extended(tree, (path,)), changes)
        planned.append((name, tree, _sweep_of(tree, changes, str(path))))
    jobs = sum(math.prod(map(len, sweep.values())) for _, _, sweep in planned)
    if jobs > MAX_JOBS:
        raise InputError(f"{path}: this makes {jobs} jobs; the limit is {MAX_JOBS}. Split it up.")
    return [scene for plan in planned for scene in _swept(*plan, str(path))]


def parse_change(text: str) -> tuple[str, Any]:
    """The key and the value of `--set KEY=VALUE`."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {quoted(text)}: write KEY=VALUE, such as view.span=2.")
    if value.strip().startswith("#"):
        return key, Text.at(value.strip(), "--set")
    if "map" in key.lower():
        value = re.sub(r"""(?<!["'])#\w+""", r'"\g<0>"', value)
    values = document.parse(value, "--set", numbered=False)
    return Text.at(key, "--set"), values[0] if values else None


def with_changes(tree: Tree, changes: Mapping[str, Any]) -> Tree:
    for dotted, value in changes.items():
        place = getattr(dotted, "place", "a changed key")
        keys = [Text.at(canonical(key), place) for key in re.findall(r"[^.\[\]]+", str(dotted))]
        if not 0 < len(keys) <= document.MAX_DEPTH:
            raise InputError(f"{place}: {quoted(dotted)} is not a key such as view.span.")
        if keys[0] == "sweep" and len(keys) > 1:
            keys = [keys[0], Text.at(".".join(keys[1:]), place)]
        if keys[0] == "layers" and tree.get("layers") is None:
            tree = tree | {"layers": list(DEFAULT_LAYERS)}
        if keys[0].isdecimal():
            raise InputError(f"{place}: {quoted(dotted)} is not a key such as layers.0.color.")
        tree = _set(tree, keys, value)
    return tree


def _set(node: Any, keys: list[Text], value: Any) -> Any:
    """A copy of the node with one value replaced. Anchors share nodes, so none is altered."""
    if not keys:
        return value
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
    if isinstance(node, str | Path) and key in ("depth", "profile", "quality"):
        node = {"path": node}
    node = node if isinstance(node, dict) else {}
    return _without(node, [key]) | {key: _set(node.get(key), rest, value)}


def _without(tree: Tree, keys: Any) -> Tree:
    withdrawn = set(keys).union(*(group for group in _ALTERNATIVES if group & set(keys)))
    return {key: value for key, value in tree.items() if key not in withdrawn}


def _merged(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return _without(base, over) | {key: _merged(base.get(key), over[key]) for key in over}


def _trees_in(path: Path) -> list[Tree]:
    if stored.holds_a_scene(path):
        return [stored.read_record(path)["scene"]]
    trees = [tree for tree in document.read(path) if tree is not None] or [{}]
    for tree in trees:
        if not isinstance(tree, dict):
            place = place_in(tree, [0], f"{path}:1")
            raise InputError(f"{place}: a scene is keys and values, such as `size: 1024`.")
    return [{key: value for key, value in tree.items() if key != "$schema"} for tree in trees]


def _extended(tree: Tree, chain: tuple[Path, ...]) -> Tree:
    own = _without(tree, ["extends"])
    if (source := tree.get("extends")) is None:
        return own
    place = f"{place_in(tree, ['extends'], str(chain[-1]))}: extends: "
    if not isinstance(source, str):
        raise InputError(f"{place}expected one file or preset.")
    path = find(source, chain[-1].parent, place)
    if real_path(path) in map(real_path, chain):
        circle = " -> ".join(link.name for link in (*chain, path))
        raise InputError(f"{place}this goes in a circle: {circle}.")
    if len(chain) > MAX_EXTENDS:
        raise InputError(f"{place}the chain is over {MAX_EXTENDS} files long, the limit.")
    base, *others = _trees_in(path)
    if others:
        raise InputError(f"{place}{path} holds several scenes. Extend a file with one.")
    # A base's outputs are its own: a scene that took them over would overwrite its pictures.
    merged: Tree = _merged(_without(_extended(base, (*chain, path)), ["output"]), own)
    return merged


def _sweep_of(tree: Tree, changes: Mapping[str, Any], source: str) -> dict[str, list[Any]]:
    sweep, place = tree.get("sweep") or {}, place_in(tree, ["sweep"], source)
    if not isinstance(sweep, dict):
        raise InputError(f"{place}: sweep: expected keys and lists, such as {{seed: [1, 2, 3]}}.")
    for key, values in sweep.items():
        if values in (None, []):
            raise InputError(f"{place_in(sweep, [key], place)}: sweep.{key}: the list is empty.")
    fixed = {canonical(key): [value] for key, value in changes.items()}
    return {key: fixed.get(key, listed(values)) for key, values in sweep.items()}


def _swept(name: str, tree: Tree, sweep: dict[str, list[Any]], source: str) -> Iterator[Scene]:
    for values in itertools.product(*sweep.values()):
        changes = dict(zip(sweep, values, strict=True))
        one = with_changes(_without(tree, ["sweep"]), changes)
        labels = {key: _label(value) for key, value in changes.items()}
        full_name = "-".join([name, *labels.values()])
        if one.get("output") is not None:
            one["output"] = [
                _filled(x, one, labels | {"name": name}) for x in listed(one["output"])
            ]
        yield Scene.read(one, source).named(full_name)


def _label(value: Any) -> str:
    """A value as part of a file's name."""
    if isinstance(value, dict | list | tuple):
        return "_".join(map(_label, value.values() if isinstance(value, dict) else value))
    return re.sub(r"[^\w.+-]+", "_", str(value)).strip("_")


def _filled(output: Any, tree: Tree, labels: dict[str, str]) -> Any:
    """An output with each {key} in its path replaced, but for an animation's {frame}."""
    if isinstance(output, dict) and "path" in output:
        return output | {"path": _filled(output["path"], tree, labels)}
    if not isinstance(output, str):
        return output
    place = getattr(output, "place", "output")

    def label(field: re.Match[str]) -> str:
        if (key := canonical(field[1])) in labels or key == "frame":
            return labels.get(key, "{frame}")
        value: Any = Scene.read(_without(tree, ["output"]), place).resolved(1) | {"samples": None}
        value = _merged(value, tree)
        try:
            for part in key.split("."):
                value = value[int(part) if isinstance(value, list) else part]
        except (LookupError, TypeError, ValueError):
            value = None
        if value is None:
            hint = suggest(key, [*labels, "seed"])
            raise InputError(f"{place}: output: {quoted(field[0])} is no key of the scene. {hint}")
        return _label(value)

    return Text.at(re.sub(r"\{([^{}]*)\}", label, output), place)
