"""The command that finds zooms."""

from typing import Annotated

from typer import Argument, Option

import vkbrot
from vkbrot.cli import console, options


def find(
    scene: Annotated[
        str, Argument(metavar="[SCENE]", help="Its view is searched; by default the whole figure.")
    ] = "nebulabrot",
    count: Annotated[int, Option(metavar="N", help="How many to list, the largest first.")] = 9,
    output: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="For the scenes and the sheet.")
    ] = "out/find",
    changes: options.Changes = None,
    as_json: options.Json = False,
) -> None:
    """List the small copies of the figure in a view, and write a scene for each."""
    loaded = vkbrot.Scene.load(scene, options.read_changes(changes))
    with console.progress() as progress:
        copies = vkbrot.find(loaded, count=count, output=output, progress=progress)
    if as_json:
        for copy in copies:
            console.say_json(copy)
    elif copies:
        rows = [
            (
                *(x["period"], "{}{:+}i".format(*x["center"]), f"{x['span']:.3g}"),
                *(f"{x['rotate']:g}", x["largest_size"], x["scene"]),
            )
            for x in copies
        ]
        console.say_table(["Period", "Centre", "Span", "Rotate", "Largest size", "Scene"], rows)
