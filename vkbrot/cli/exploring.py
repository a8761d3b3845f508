"""The command that looks for pictures."""

from typing import Annotated

from typer import Argument, Option

import vkbrot
from vkbrot.cli import console, options


def explore(
    scene: Annotated[
        str | None, Argument(metavar="[SCENE]", help="A scene to vary. With none, all are new.")
    ] = None,
    details: Annotated[
        bool, Option("--details", help="Find the scene's most striking parts instead.")
    ] = False,
    count: Annotated[int, Option(metavar="N", help="How many to keep.")] = 12,
    tries: Annotated[
        int | None, Option(metavar="N", help="How many to try. By default a GPU tries more.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Repeats an earlier run, given the same --tries.")
    ] = None,
    output: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="For the picks and their sheet.")
    ] = "out/explore",
    changes: options.Changes = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Try many scenes, and keep a sheet of the best."""
    if changes and not scene:
        raise vkbrot.InputError("--set needs a scene to change.")
    loaded = vkbrot.Scene.load(scene, options.read_changes(changes)) if scene else None
    with console.progress() as progress:
        picks = vkbrot.explore(
            loaded,
            details=details,
            count=count,
            tries=tries,
            seed=seed,
            output=output,
            device=device,
            progress=progress,
        )
    if as_json:
        for pick in picks:
            console.say_json(pick)
    else:
        rows = [(x["scene"], x["picture"], f"{x['score']:.2f}") for x in picks]
        console.say_table(["Scene", "Picture", "Score"], rows)
