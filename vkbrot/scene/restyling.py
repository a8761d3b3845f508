"""A film's scene under a look: a named one, or what a file or a picture says of colour."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from vkbrot.errors import InputError, quoted, suggest
from vkbrot.record.reading import holds_a_scene
from vkbrot.scene import loading
from vkbrot.scene.changes import merged
from vkbrot.scene.document import Tree, canonical, read_path
from vkbrot.scene.fields import listed
from vkbrot.scene.gradient_files import SUFFIXES
from vkbrot.scene.model import Scene, resolved_tree
from vkbrot.scene.named_looks import LOOKS, names_a_look, without_its_look
from vkbrot.scene.tone import Tone

MOST_LOOKS = 400


def restyled(scene: Scene, looks: Sequence[str], changes: Mapping[str, Any]) -> list[Scene]:
    """Returns a scene for each look, or just one with no look. The changes are applied last."""
    if not looks:
        return [scene.changed(changes)]
    every = (each for look in looks for each in _under_look(scene, look, changes))
    if len(scenes := list(islice(every, MOST_LOOKS + 1))) > MOST_LOOKS:
        raise InputError(f"That is over {MOST_LOOKS} looks, the limit. Shorten the sweep.")
    return scenes


def _under_look(scene: Scene, look: str, changes: Mapping[str, Any]) -> Iterator[Scene]:
    """Yields the scenes that a look gives, each named after that look."""
    own = scene.given()
    for name, trees in _documents_of(look):
        documents = [
            loading.Loaded(each, _laid_over(own, tree), (Path(look),), 1)
            for each, tree in loading.numbered(name, trees)
        ]
        for loaded in loading.swept(documents, changes, resolved_tree):
            yield Scene.read(loaded.tree, look).named(loaded.name, scene.origin.files, loaded.swept)


def _documents_of(look: str) -> list[tuple[str, list[Tree]]]:
    try:
        path = read_path(look)
    except ValueError as error:
        raise InputError(f"--look: {error}") from None
    if holds_a_scene(path):
        tone = Scene.load(path).tone.model_dump(mode="json", exclude={"levels", "denoise"})
        return [(path.stem, [{"tone": tone}])]
    if path.suffix.lower() in SUFFIXES:
        raise InputError(f"--look: {look} is a gradient. Write --set tone.palette={look}.")
    if path.is_file():
        trees = (loading.extended(tree, (path,))[0] for tree in loading.trees_in(path))
        return [(path.stem, list(map(_with_its_tone_in_place, trees)))]
    names = list(LOOKS) if canonical(look) == "all" else [canonical(look)]
    if names[0] not in LOOKS:
        hint = suggest(names[0], [*LOOKS, "all"])
        raise InputError(f"--look: {quoted(look)} is not a look or a file. {hint}")
    return [(name, [{"tone": {"look": name}}]) for name in names]


def _with_its_tone_in_place(tree: Tree) -> Tree:
    """A look's file may have the keys of `tone` at its top."""
    tone = {key: value for key, value in tree.items() if key in Tone.model_fields}
    rest = {key: value for key, value in tree.items() if key not in tone}
    return merged({"tone": tone}, rest) if tone else rest


def _laid_over(own: Tree, look: Tree) -> Tree:
    """Merges a look over a scene. Layers merge one by one, so a look can give just colours."""
    tree: Tree = merged(without_its_look(own) if names_a_look(look) else own, look)
    layers = listed(look.get("layers") or [])
    if not any(isinstance(layer, dict) and "count" in layer for layer in layers):
        changed = [merged(a, b) for a, b in zip(own["layers"], layers, strict=False)]
        tree["layers"] = changed + own["layers"][len(changed) :] + layers[len(changed) :]
    return tree
