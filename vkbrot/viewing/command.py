"""`vkbrot view` from start to end."""

import html
import tempfile
import time
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from threading import Thread
from typing import Any
from urllib.parse import urlsplit

from vkbrot.develop.device.choice import Engines
from vkbrot.exploring.tidy import scene_text, tidy
from vkbrot.gpu.adapter import choose
from vkbrot.progress import log
from vkbrot.scene.model import Scene
from vkbrot.schedule.settings import Settings
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.trace.memory import DeviceMemory
from vkbrot.viewing.camera import Camera
from vkbrot.viewing.darkroom import Darkroom
from vkbrot.viewing.scene_files import SceneFiles, viewable
from vkbrot.viewing.server import serving
from vkbrot.viewing.session import Session


def serve(
    scene: Scene,
    changes: Mapping[str, Any],
    output: Path | None,
    port: int | None,
    settings: Settings,
    *,
    opens_a_browser: bool,
    on_start: Callable[[str], None],
) -> None:
    """Serves until it is interrupted. `changes` are those that the scene was loaded with."""
    files, still = SceneFiles(scene, changes, output), viewable(scene)
    adapter = choose(settings.devices)[0]
    worker, engines = DeviceWorker(adapter, DeviceMemory.of(adapter)), Engines(settings.devices)
    session = Session(still, files, Camera(worker), Darkroom(engines), settings)
    with ExitStack() as owned:
        owned.callback(engines.close)
        owned.callback(_tell_what_is_unsaved, session)
        on_start(address := owned.enter_context(serving(session, port)))
        tunnel = "ssh -L {0}:127.0.0.1:{0} HOST".format(urlsplit(address).port)
        log.info("From another machine, first run: %s. Ctrl-C ends the viewfinder.", tunnel)
        if opens_a_browser:
            _open(address, Path(owned.enter_context(tempfile.TemporaryDirectory(prefix="vkbrot-"))))
        while True:
            time.sleep(1)


def _open(address: str, private_folder: Path) -> None:
    """Goes by way of a file, since all the machine's users can read a browser's arguments."""
    page = private_folder / "view.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">')
    Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()


def _tell_what_is_unsaved(session: Session) -> None:
    if scene := session.unsaved:
        log.warning("This scene was not saved:\n%s", scene_text(tidy(scene)).rstrip())
