"""From a source to its scenes' trees: presets, `extends`, changed keys and sweeps."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from vkbrot.errors import InputError, suggest
from vkbrot.files import real_path, shipped, user_path
from vkbrot.progress import log
from vkbrot.record.reading import holds_a_scene, is_film, read_record
from vkbrot.scene import document
from vkbrot.scene.changes import merged, with_changes, without
from vkbrot.scene.document import Tree, canonical, read_path
from vkbrot.scene.fields import listed, place_in
from vkbrot.scene.named_looks import names_a_look, without_its_look
from vkbrot.scene.origin import Origin
from vkbrot.scene.output import keys_of_a_print
from vkbrot.scene.reopening import reopened
from vkbrot.scene.sweeps import Resolver, Sweep

MAX_JOBS = 10_000
MAX_EXTENDS = 20
_MOST_BASES = 200  # The most files that a scene may extend, directly or not.
_SUFFIXES = ".yaml", ".yml"


class Loaded(NamedTuple):
    """One scene, not yet validated."""

    name: str
    tree: Tree
    files: tuple[Path, ...]  # Its own, and those that it extends.
    document: int  # Its number in the file. The scenes of a sweep share one.
    swept: Mapping[str, str] = {}

    @property
    def place(self) -> str:
        """Names the scene, for an error in a value that has no line."""
        return str(self.files[0]) if self.files else self.name

    @property
    def origin(self) -> Origin:
        return Origin(self.name, self.files, self.swept)


class Fault(NamedTuple):
    """A scene that cannot be rendered, or a file that cannot be read."""

    origin: Origin
    error: str


@contextmanager
def noting_faults(faults: list[Any] | None, origin: Origin) -> Iterator[None]:
    """Adds an InputError to the list as a Fault, or lets it pass if there is no list."""
    try:
        yield
    except InputError as error:
        if faults is None:
            raise
        faults.append(Fault(origin, str(error)))


def presets() -> dict[str, Path]:
    paths = sorted(shipped("configs").glob("*.yaml"))
    return {path.stem: path for path in paths if path.stem != "tune"}


def find(source: str, folder: Path = Path(), place: str = "") -> Path:
    """Finds a file by its path from a folder, or else a preset by its name."""
    try:
        path = folder / read_path(source)
    except ValueError as error:
        raise InputError(f"{place}{error}") from None
    if path.is_file() or is_film(path):
        return path
    if preset := presets().get(canonical(source).replace("_", "-")):
        return preset
    if path.is_dir():
        raise InputError(f"{place}{path} is a folder, not a scene or a film.")
    if path.exists():
        return path  # A pipe.
    hint = "" if path.suffix else " " + suggest(source, presets())
    raise InputError(f"{place}{path}: there is no such file or preset.{hint}")


def sources_in(source: str) -> list[str]:
    """Lists a folder's scene files by name. Any other source is returned alone."""
    folder = user_path(source)
    is_a_preset = canonical(source).replace("_", "-") in presets()
    if not source.strip() or is_a_preset or not os.path.isdir(folder) or is_film(folder):  # noqa: PTH112
        return [source]
    paths = sorted(x for x in folder.glob("[!.]*") if x.suffix.lower() in _SUFFIXES)
    if not paths:
        raise InputError(f"{folder} is a folder with no .yaml or .yml file in it.")
    return list(map(str, paths))


def load_trees(
    source: str, changes: Mapping[str, Any], resolve: Resolver, faults: list[Any] | None = None
) -> Iterator[Loaded]:
    path = find(source)
    trees = trees_in(path)
    if holds_a_scene(path):
        trees = [reopened(tree, changes) for tree in trees]
    if names_a_look(changes) and (holds_a_scene(path) or path in presets().values()):
        trees = list(map(without_its_look, trees))
    documents: list[Loaded] = []
    for name, tree in numbered(path.stem, trees):
        with noting_faults(faults, Origin(name, (path,))):
            tree, files = extended(tree, (path,), changes)
            documents.append(Loaded(name, tree, files, len(documents) + 1))
    yield from swept(documents, changes, resolve, faults)


def trees_of_a_mapping(
    keys: Mapping[str, Any], changes: Mapping[str, Any], resolve: Resolver
) -> Iterator[Loaded]:
    """Reads a mapping as if it were a file in the working folder."""
    name = Origin().name
    tree, _ = extended(document.tree_of(keys), (Path(f"the {name}"),), changes)
    return swept([Loaded(name, tree, (), 1)], changes, resolve)


def numbered(name: str, trees: list[Tree]) -> list[tuple[str, Tree]]:
    """Names a file's documents, with a number each if there are several."""
    return [(f"{name}-{n}" if len(trees) > 1 else name, x) for n, x in enumerate(trees, 1)]


def swept(
    documents: list[Loaded],
    changes: Mapping[str, Any],
    resolve: Resolver,
    faults: list[Any] | None = None,
) -> Iterator[Loaded]:
    """Yields the scenes of a file's documents, with changes applied and sweeps expanded."""
    sweeps = []
    for loaded in documents:
        with noting_faults(faults, loaded.origin):
            tree = with_changes(loaded.tree, changes)
            _tell_of_keys_left_out(loaded, tree, changes)
            sweeps.append((loaded, Sweep(loaded.name, tree, changes, loaded.place)))
    if (jobs := sum(sweep.jobs for _, sweep in sweeps)) > MAX_JOBS:
        path = documents[0].place
        raise InputError(f"{path}: this makes {jobs} jobs; the limit is {MAX_JOBS}. Split it up.")
    for loaded, sweep in sweeps:
        for combination in sweep.combinations():
            name = sweep.name_of(combination)
            with noting_faults(faults, Origin(name, loaded.files)):
                tree = sweep.tree_of(combination, resolve)
                yield loaded._replace(name=name, tree=tree, swept=sweep.as_typed(combination))


def _tell_of_keys_left_out(before: Loaded, after: Tree, changes: Mapping[str, Any]) -> None:
    keys = keys_of_a_print(before.tree.get("output"))
    if keys and "output" in changes and not keys_of_a_print(after.get("output")):
        log.info(
            "%s: the new output replaces the scene's, with its %s. To change only the file, "
            "write --set output.path=FILE.",
            *(before.name, keys),
        )


def trees_in(path: Path) -> list[Tree]:
    if holds_a_scene(path):
        if "stills" in (record := read_record(path)):
            log.warning("%s has motion blur. Its scene is the sharp still at its middle.", path)
        return [record["scene"]]
    trees = [tree for tree in document.read(path) if tree is not None] or [{}]
    for tree in trees:
        if not isinstance(tree, dict):
            place = place_in(tree, [0], f"{path}:1")
            raise InputError(f"{place}: a scene is keys and values, such as `size: 1024`.")
    return [{key: value for key, value in tree.items() if key != "$schema"} for tree in trees]


def extended(
    tree: Tree, chain: tuple[Path, ...], changes: Mapping[str, Any] | None = None
) -> tuple[Tree, tuple[Path, ...]]:
    """Merges the tree over all that it extends, and returns it with their files.

    `chain` is the files that led to this tree.
    """
    own, files = without(tree, ["extends"]), chain
    if tree.get("extends") is None:
        return own, files
    place = f"{place_in(tree, ['extends'], str(chain[-1]))}: extends: "
    below: Tree = {}
    for source in listed(tree["extends"]):
        path, base = _base(source, chain, place)
        if holds_a_scene(path):
            base = reopened(base, own, changes)
        base, its_files = extended(base, (*chain, path))
        files += its_files[len(chain) :]
        if len(files) > _MOST_BASES:
            raise InputError(f"{place}this takes in over {_MOST_BASES} files, the limit.")
        below = merged(without_its_look(below) if names_a_look(base) else below, base)
    if names_a_look(changes) or names_a_look(own):
        below = without_its_look(below)
    # Outputs are not inherited, or a scene would overwrite the pictures of its base.
    return merged(without(below, ["output"]), own), files


def _base(source: object, chain: tuple[Path, ...], place: str) -> tuple[Path, Tree]:
    if not isinstance(source, str):
        raise InputError(f"{place}expected a file or a preset, or a list of them.")
    path = find(source, chain[-1].parent, place)
    if real_path(path) in map(real_path, chain):
        circle = " -> ".join(link.name for link in (*chain, path))
        raise InputError(f"{place}the files go in a circle: {circle}.")
    if len(chain) > MAX_EXTENDS:
        raise InputError(f"{place}the chain is over {MAX_EXTENDS} files long, the limit.")
    base, *others = trees_in(path)
    if others:
        raise InputError(f"{place}{path} holds several scenes. Extend a file with one.")
    return path, base
