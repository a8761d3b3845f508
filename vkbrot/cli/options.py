"""The arguments that several commands share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from vkbrot import Scene


def _preset_names() -> list[str]:
    from vkbrot.scene.loading import presets

    return list(presets())


Scenes = Annotated[
    list[str],
    Argument(metavar="SCENE...", help="A YAML file, a preset, a film, or a picture by vkbrot."),
]
Preset = Annotated[str | None, Argument(autocompletion=_preset_names)]
Outputs = Annotated[
    list[str] | None,
    Option("--output", "-o", metavar="PATH", help="A file to write; its suffix gives the format."),
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a scene's key, such as view.span=2."),
]
Devices = Annotated[
    list[str] | None,
    Option("--device", metavar="INDEX|NAME|all", help="A device to use. Repeat it for several."),
]
Memory = Annotated[
    str | None, Option(metavar="SIZE", help="Cap the device memory for counts, such as 4GB.")
]
Time = Annotated[str | None, Option(metavar="DURATION", help="How long to take; 60s by default.")]
Preview = Annotated[
    bool, Option("--preview", help="Make NAME.preview.png instead, at screen size.")
]
Grid = Annotated[bool, Option("--grid", help="A preview with the plane's coordinates on it.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line, and nothing else.")]


def read_changes(changes: Sequence[str] | None) -> dict[str, Any]:
    from vkbrot.scene.changes import parse_change

    ordered: dict[str, Any] = {}
    for key, value in map(parse_change, changes or ()):
        ordered.pop(key, None)
        ordered[key] = value
    return ordered


def load_scenes(
    sources: Sequence[str], outputs: Sequence[str] | None, changes: Sequence[str] | None
) -> list["Scene"]:
    from vkbrot import Scene
    from vkbrot.scene.document import Text

    paths: dict[str, Any] = {Text.at("output", "-o"): list(outputs)} if outputs else {}
    given: dict[str, Any] = {**paths, **read_changes(changes)}
    return [scene for source in sources for scene in Scene.load_all(source, given)]
