"""The command that frames a scene in the browser."""

import os
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

import vkbrot
from vkbrot.cli import console, options


def view(
    scene: Annotated[
        str, Argument(metavar="[SCENE]", help="A YAML file, a preset, a film or a picture.")
    ] = "nebulabrot",
    port: Annotated[
        int | None, Option(metavar="N", help="On loopback; 0 takes any. By default 8737, if free.")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="What Save writes; else a new file in out/."),
    ] = None,
    changes: options.Changes = None,
    device: options.Device = None,
) -> None:
    """Frame a scene in a live viewfinder in the browser, and save it as a file."""
    with suppress(KeyboardInterrupt):
        vkbrot.view(
            scene,
            changes=options.read_changes(changes),
            output=output,
            port=port,
            browser=not no_browser,
            device=device,
            on_start=console.say,
        )
    os._exit(130)  # Python would wait for the threads, and a driver may be building a kernel.
