"""The commands that render a saved scene, and how long they would take."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vkbrot.errors import InputError
from vkbrot.jobs.forecast import forecasts
from vkbrot.jobs.preflight import jobs_of
from vkbrot.scene.model import Scene
from vkbrot.scene.units import show_seconds
from vkbrot.schedule.settings import Settings

_POSTER_SIDE = 7016  # The longer side of A2, at 300 dpi.
_SMALLEST_POSTER = 3000


class Rendering(NamedTuple):
    title: str
    command: str
    scene: Scene

    def time(self, settings: Settings) -> str:
        """Tries the scene on the device, as `vkbrot check` does."""
        (forecast,) = forecasts(list(jobs_of([self.scene], settings)), settings)
        return forecast["error"] or f"about {show_seconds(forecast['estimated_seconds'])}"


def renderings_of(path: Path) -> list[Rendering]:
    """Lists a saved scene's commands. A small scene also gets a poster, unless it is too deep."""
    scene, command = Scene.load(path), ["vkbrot", "render", _as_argument(path)]
    found = [Rendering(_title("As it is", scene), shlex.join(command), scene)]
    if max(scene.trim) < _SMALLEST_POSTER and not scene.animate:
        size = "x".join(str(round(side * _POSTER_SIDE / max(scene.trim))) for side in scene.trim)
        output = _as_argument(path.with_name(f"{path.stem}-poster.tif"))
        with suppress(InputError):
            poster = Scene.load(path, {"size": size, "output": output})
            command += ["--size", size, "-o", output]
            found.append(Rendering(_title("As a poster", poster), shlex.join(command), poster))
    return found


def _title(words: str, scene: Scene) -> str:
    return "{}, {} \u00d7 {}".format(words, *scene.trim)


def _as_argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
