"""The arguments that several commands share."""

from collections.abc import Sequence
from typing import Annotated, Any

from typer import Argument, Option

from vkbrot.cli import console

_KEY_OF_OPTION = {"size": "size", "samples": "samples", "look": "tone.look"}


def _preset_names() -> list[str]:
    from vkbrot.scene.loading import presets

    return list(presets())


Scenes = Annotated[
    list[str],
    Argument(
        metavar="SCENE...", help="A YAML file or a folder of them, a preset, a film or a picture."
    ),
]
Preset = Annotated[
    str | None,
    Argument(metavar="[NAME]", help="The preset to print.", autocompletion=_preset_names),
]
Outputs = Annotated[
    list[str] | None,
    Option("--output", "-o", metavar="PATH", help="A file to write; its suffix gives the format."),
]
Size = Annotated[str | None, Option("--size", metavar="SIZE", help="Such as 1920x1080, 4K or A1.")]
Samples = Annotated[str | None, Option(metavar="N", help="The budget, such as 1e10 or 5000/px.")]
Look = Annotated[str | None, Option(metavar="NAME", help="A named look, such as ember.")]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a scene's key, such as view.span=2."),
]
Device = Annotated[str | None, Option(metavar="INDEX|NAME", help="The device to use.")]
Devices = Annotated[
    list[str] | None,
    Option("--device", metavar="INDEX|NAME|all", help="A device to use. Repeat it for several."),
]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="Cap the device memory for counts, such as 4GB.")
]
Preview = Annotated[
    bool, Option("--preview", help="Make NAME.preview.png instead, at screen size.")
]
Grid = Annotated[bool, Option("--grid", help="A preview with the plane's coordinates on it.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS|local", help="Trace on a Dask cluster.")]
DropFilms = Annotated[
    bool, Option("--drop-films", help="Delete each film once its pictures are done.")
]
Quiet = Annotated[
    bool,
    Option("--quiet", "-q", callback=console.be_quiet, help="Print only warnings and errors."),
]
ProgressForm = Annotated[
    str,
    Option(
        "--progress",
        metavar="auto|json",
        callback=console.choose_progress,
        show_default=False,
        help="With json, progress and notices are objects on standard error.",
    ),
]
Tuning = Annotated[
    str | None,
    Option(
        metavar="default|FILE|FOLDER|KEY=VALUE,...", help="A tuning in place of the cached one."
    ),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line, and nothing else.")]


def read_changes(
    changes: Sequence[str] | None, outputs: Sequence[str] | None = None, **shortcuts: str | None
) -> dict[str, Any]:
    """Returns the changes of `--set`, after those of `-o` and of options such as `--size`."""
    from vkbrot.scene.changes import parse_change
    from vkbrot.scene.document import Text

    ordered: dict[str, Any] = {
        Text.at(_KEY_OF_OPTION[name], f"--{name}"): Text.at(value, f"--{name}")
        for name, value in shortcuts.items()
        if value is not None
    }
    for key, value in map(parse_change, changes or ()):
        ordered.pop(key, None)
        ordered[key] = value
    return {Text.at("output", "-o"): list(outputs), **ordered} if outputs else ordered
