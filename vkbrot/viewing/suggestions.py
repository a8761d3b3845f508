"""Other scenes that a page may offer: variations of its own, and the small copies in its view."""

from collections.abc import Iterator
from itertools import islice

from vkbrot.exploring.idea import Idea, Tried
from vkbrot.exploring.sketching import Sketcher, Trace
from vkbrot.exploring.trying import tried
from vkbrot.exploring.variations import variations
from vkbrot.finding.scenes import Found
from vkbrot.finding.search import find_copies
from vkbrot.gpu.adapter import Adapter
from vkbrot.progress import silent
from vkbrot.scene.model import Scene

MOST_SUGGESTIONS = 10
_MOST_RUNS = 30
_TRIES_OF_A_RUN_ON_A_GPU, _TRIES_OF_A_RUN_ON_A_CPU = 4, 1

Suggestions = Iterator[tuple[str, Scene]]  # Each with its caption.


def variations_of(scene: Scene, seed: int, adapter: Adapter) -> Suggestions:
    """Yields the best of each run of `explore`'s ideas, if it is worth a picture."""
    tries = _TRIES_OF_A_RUN_ON_A_CPU if adapter.is_cpu else _TRIES_OF_A_RUN_ON_A_GPU
    with Sketcher(adapter) as sketcher:
        for run in islice(variations(scene, seed), _MOST_RUNS):
            (best,) = sketcher.map(_best_of, [run[:tries]])
            if best.score:
                varied = Scene.read(best.idea.tree, scene.name).named(scene.name)
                yield varied.formula, varied


def _best_of(run: list[Idea], trace: Trace) -> Tried:
    return max((tried(idea, trace) for idea in run), key=lambda each: each.score)


def copies_in(scene: Scene) -> Suggestions:
    """A scene with a palette keeps its tone, since that does not rest on the layers' colours."""
    for copy in find_copies(scene, MOST_SUGGESTIONS, None, silent):
        keys = Found(*(copy[key] for key in Found._fields)).tree(scene)
        if scene.tone.palette:
            del keys["tone"]
        yield f"period {copy['period']}", scene.changed(keys | {"tone.levels": None})
