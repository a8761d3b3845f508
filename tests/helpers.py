import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import reference
import yaml
from typer.testing import CliRunner

from vkbrot import Film, Scene
from vkbrot.cli.main import app
from vkbrot.film import writing
from vkbrot.film.rounds import Rounds
from vkbrot.film.store import Store
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.window import Window
from vkbrot.trace.adaptive import make_plan
from vkbrot.trace.exposure import Exposure
from vkbrot.trace.plan import Plan

ROOT = Path(__file__).parent.parent
HAS_VALIDATION = any(Path("/usr/share/vulkan/explicit_layer.d").glob("*validation*"))
COMMAND = [sys.executable, "-m", "vkbrot"]
LAYERS = [{"escape": 300}, {"escape": [10, 60]}]
ROUND = 32 * 128**2  # The samples in a round of a 101x67 picture.


def scene(**keys):
    return Scene.read({"size": "101x67", "layers": LAYERS, "samples": 4 * ROUND} | keys, "test")


def scene_file(name="a.yaml", **keys):
    tree = {"size": "101x67", "layers": LAYERS, "samples": 4 * ROUND} | keys
    Path(name).write_text(yaml.safe_dump(tree))
    return name


def trace(device, scene, rounds, tuning=None, window=None, cells=None):
    recipe, window = Recipe.of(scene), window or Window(0, 0, *scene.pixels)
    plan = make_plan(device, recipe) if cells is None else Plan(cells)
    with Exposure(device, recipe, plan, window, tuning or {}) as exposure:
        exposure.add(rounds)
        exposure.settle()
        return exposure.read(window)


def expected(device, scene, rounds, window=None, cells=None):
    recipe = Recipe.of(scene)
    plan = {}
    if recipe.sampler == "adaptive":
        cells = make_plan(device, recipe).leaves if cells is None else cells
        plan = {"cells": cells, "finest_depth": recipe.finest_depth, "sharers": recipe.sharers}
    return reference.counts(scene, rounds, precision=recipe.precision, window=window, **plan)


def film_of(counts, path="made.film", **keys):
    """A film that holds these counts as one round."""
    counts = np.asarray(counts, np.uint64)
    layers = [{"color": "white"}] * len(counts)
    made = scene(**{"size": list(counts.shape[:0:-1]), "samples": 1, "layers": layers} | keys)
    store = Store.blank(Path(path), Scene.read(made.resolved(1), "test"))
    read = lambda piece: counts[piece.within(store.picture)]  # noqa: E731
    return Film(writing.add(store, writing.Harvest(store.picture, Rounds.first(1), read, 0.0)))


def cli(*arguments, status=0):
    """The command, in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def cli_json(*arguments, status=0):
    return list(map(json.loads, cli(*arguments, "--json", status=status).stdout.splitlines()))


def spawn(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options)


def wait_for(condition, process=None, seconds=120):
    import time

    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.005)
