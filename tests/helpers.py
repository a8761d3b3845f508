import json
import resource
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import yaml
from typer.testing import CliRunner

from vkbrot import Film, Scene
from vkbrot.cli.main import app
from vkbrot.film import writing
from vkbrot.film.partial import Partial
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.scene.window import Window


def can_validate():
    """A layer that is older than maximal reconvergence would report every use of it as an error."""
    layers = Path("/usr/share/vulkan/explicit_layer.d").glob("*validation*")
    if not (layer := next(layers, None)):
        return False
    version = json.loads(layer.read_text())["layer"]["api_version"]
    if tuple(map(int, version.split("."))) >= (1, 3, 280):
        return True
    # In another process, since this one must not start Vulkan before the layer is set.
    ask = "from vkbrot.gpu.adapter import choose; print(choose()[0].has_maximal_reconvergence)"
    answer = subprocess.run([sys.executable, "-c", ask], capture_output=True, check=False)
    return b"True" not in answer.stdout


ROOT = Path(__file__).parent.parent
HAS_VALIDATION = can_validate()
COMMAND = [sys.executable, "-m", "vkbrot"]
LAYERS = [{"escape": 300}, {"escape": [10, 60]}]
ROUND = 32 * 64**2  # The samples in a round of a 101x63 picture.


def scene(**keys):
    return Scene.read({"size": "101x63", "layers": LAYERS, "samples": 4 * ROUND} | keys, "test")


def scene_file(name="a.yaml", **keys):
    tree = {"size": "101x63", "layers": LAYERS, "samples": 4 * ROUND} | keys
    Path(name).write_text(yaml.safe_dump(tree))
    return name


def film_of(counts, path="made.film", **keys):
    """A film that holds these counts as one round. Its view is not its own mirror image."""
    counts = np.asarray(counts, np.uint64)
    layers = [{"color": "white"}] * len(counts)
    plain = {"size": list(counts.shape[:0:-1]), "samples": 1, "view": {"center": [0, 0.1]}}
    made = scene(**plain | {"layers": layers} | keys)
    store = StoredFilm.blank(Path(path), made.with_rounds(1))
    return Film(writing.save(store, partial_of(counts, [0])))


def partial_of(counts, rounds):
    picture = Window(0, 0, *counts.shape[:0:-1])
    return Partial(picture, Rounds.of(rounds), 0.0, lambda x: counts[x.within(picture)].copy())


def cli(*arguments, status=0):
    """The command, in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def cli_json(*arguments, status=0):
    return list(map(json.loads, cli(*arguments, "--json", status=status).stdout.splitlines()))


class Child(subprocess.Popen):
    """Passes its standard output on to the test's, where the validation layer's words are seen."""

    started: ClassVar = []

    def communicate(self, *arguments, **options):
        output, errors = super().communicate(*arguments, **options)
        print(output)
        self.started.remove(self)
        return output, errors

    @classmethod
    def end_all(cls):
        for child in list(cls.started):
            child.kill()
            child.communicate()


def spawn(*arguments, command=COMMAND, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    Child.started.append(Child([*command, *map(str, arguments)], **pipes, **options))
    return Child.started[-1]


def spawn_on_a_full_disk(*arguments):
    """With -B, or Python would cache bytecode that is cut short, and break every later import."""
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (2000, 2000))
    return spawn(*arguments, command=[sys.executable, "-B", "-m", "vkbrot"], preexec_fn=limit)


def command_with(constant, value):
    """For `spawn`: the command, with one of the package's constants changed."""
    module = constant.rpartition(".")[0]
    script = f"import {module}, vkbrot.__main__; {constant} = {value!r}; vkbrot.__main__.main()"
    return [sys.executable, "-c", script]


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir() if path.name != ".cache")


def wait_for(condition, process=None, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.communicate()
        time.sleep(0.005)
