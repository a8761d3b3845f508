"""The commands that make and read films and pictures."""

import math
import sys
from collections.abc import Sequence
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import vkbrot
from vkbrot.cli import console, options

if TYPE_CHECKING:
    from vkbrot import Result


def render(
    scenes: options.Scenes,
    output: options.Outputs = None,
    size: options.Size = None,
    samples: options.Samples = None,
    look: options.Look = None,
    changes: options.Changes = None,
    preview: options.Preview = False,
    grid: options.Grid = False,
    force: Annotated[
        bool, Option("--force", help="Replace earlier renders, even slow ones.")
    ] = False,
    keep_going: Annotated[
        bool, Option("--keep-going", "-k", help="Render the good scenes, and list the bad.")
    ] = False,
    drop_films: options.DropFilms = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    progress_form: options.ProgressForm = "auto",
    device: options.Devices = None,
    tuning: options.Tuning = None,
    tune: Annotated[
        bool | None,
        Option("--tune/--no-tune", help="Whether it tunes itself; by default a long one does."),
    ] = None,
    memory: options.Memory = None,
    checkpoint: Annotated[
        str | None, Option(metavar="DURATION", help="How often to save the film.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Trace only the Ith of N shares, to merge later.")
    ] = None,
    frames: Annotated[
        str | None, Option(metavar="FIRST-LAST", help="Render a part of an animation.")
    ] = None,
    cluster: options.Cluster = None,
) -> None:
    """Render scenes. Run again, it does only what is missing."""
    if not cluster:
        Thread(target=_wake_the_driver, args=[device or ()]).start()
    run = vkbrot.run  # This triggers the slow import, while the driver is starting.
    # From now on dozens of threads wait for the GIL, and each wakes up once in this time.
    sys.setswitchinterval(0.005)
    with console.progress() as progress:
        results = run(
            scenes,
            changes=options.read_changes(changes, output, size=size, samples=samples, look=look),
            keep_going=keep_going,
            drop_films=drop_films,
            preview=preview,
            grid=grid,
            on_result=lambda result: _report(result, as_json),
            device=device,
            tuning=tuning,
            tune=tune,
            memory=memory,
            checkpoint=checkpoint,
            shard=shard,
            frames=frames,
            cluster=cluster,
            force=force,
            progress=progress,
        )
    if len(results) > 1 and not as_json:
        rows = [
            (
                x.name,
                _status(x),
                f"{x.seconds:.1f}",
                (x.digest or "")[:12],
                x.error or _first_file(x),
            )
            for x in results
        ]
        console.say_table(["Job", "Result", "Seconds", "Digest", "Output"], rows)
    if any(result.error for result in results):
        raise typer.Exit(1)


def _wake_the_driver(wishes: Sequence[str]) -> None:
    """A GPU's driver is slow to start, so it does that while the rest is imported."""
    from vkbrot.gpu.context import open_ahead

    open_ahead(wishes)


def _status(result: "Result") -> str:
    if result.error or result.traced:
        return "failed" if result.error else "traced"
    return "had its counts"


def _first_file(result: "Result") -> object:
    return result.outputs[0] if result.outputs else result.film


def _report(result: "Result", as_json: bool) -> None:
    from vkbrot.scene.units import show_count

    if result.error:
        console.warn(f"{result.name} failed: {result.error}", "red")
    elif console.is_a_log():  # A log should show when each job finished.
        console.note(
            f"{result.name} is done." if result.complete else f"This part of {result.name} is done."
        )
    if as_json:
        console.say_json(result.as_json())
    elif not result.error:
        files = ", ".join(map(str, result.outputs[:3] or [result.film]))
        facts = [f"{show_count(result.samples)} samples" + " (incomplete)" * (not result.complete)]
        if not result.samples and not result.digest:
            facts = ["every frame was there"]
        if result.traced:
            rate = show_count(result.traced / result.seconds)
            facts.append(f"{show_count(result.traced)} traced in {result.seconds:.1f} s ({rate}/s)")
        if result.noise is not None:
            facts.append(f"noise {100 * result.noise:.2g}% before any denoising")
        if result.digest:
            facts.append(f"digest {result.digest[:12]}")
        console.say(f"{files}{', ...' * (len(result.outputs) > 3)}: {', '.join(facts)}")


def develop(
    film: Annotated[
        str, Argument(metavar="FILM|PICTURE", help="A film, or a picture with its film beside it.")
    ],
    output: options.Outputs = None,
    looks: Annotated[
        list[str] | None,
        Option(
            "--look",
            metavar="NAME|FILE|all",
            help="A look, such as ember. Several make a contact sheet too.",
        ),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a key of colour, tone or output, such as tone.exposure=0.5.",
        ),
    ] = None,
    preview: options.Preview = False,
    grid: options.Grid = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Make new pictures from a film, with no new tracing."""
    opened = vkbrot.Film.open(film)
    with console.progress() as progress:
        written = opened.develop(
            *(output or ()),
            changes=options.read_changes(changes),
            preview=preview,
            grid=grid,
            looks=looks or (),
            progress=progress,
        )
    if as_json:
        console.say_json({"outputs": written, "film": opened.path, "digest": opened.digest})
    else:
        console.say("\n".join(map(str, written)))


def merge(
    films: Annotated[list[str], Argument(metavar="FILM...", help="The shards.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILM", help="The film to write.")],
    quiet: options.Quiet = False,
) -> None:
    """Add the shards of a render into one film."""
    with console.progress() as progress:
        film = vkbrot.merge(films, output, progress=progress)
    state = "" if film.complete else " (incomplete)"
    console.say(f"{film.path}: {film.samples} samples{state}, digest {film.digest}")


def info(
    path: Annotated[str, Argument(metavar="FILM|PICTURE", help="A file that vkbrot wrote.")],
    as_json: options.Json = False,
) -> None:
    """Show the scene, the digest and the samples of a film or a picture."""
    import yaml

    facts = vkbrot.info(path)
    if as_json:
        return console.say_json(facts)
    if not facts["complete"]:
        console.warn(f"{path} is incomplete: it lacks some of its scene's samples.", "yellow")
    keys = "scene", "output", "digest", "samples", "complete", "noise", "format", "stills", "levels"
    known = {key: facts[key] for key in keys if facts.get(key) is not None}
    text = yaml.safe_dump(known, sort_keys=False, default_flow_style=None, width=math.inf)
    return console.say(text.rstrip())


def presets(name: options.Preset = None) -> None:
    """List the presets, or print one to start from."""
    from vkbrot.errors import quoted, suggest
    from vkbrot.scene import loading

    texts = {key: path.read_text("utf-8") for key, path in loading.presets().items()}
    if name is None:
        rows = [(key, text.partition("\n")[0].lstrip("# ")) for key, text in texts.items()]
        console.say_table(["Preset", "Picture"], rows)
    elif name.lower() in texts:
        console.say(texts[name.lower()].rstrip())
    else:
        raise vkbrot.InputError(f"{quoted(name)} is not a preset. {suggest(name, texts)}")


def schema() -> None:
    """Print the JSON Schema of a scene, for an editor to complete and check with."""
    import json

    from vkbrot.scene.schema import scene_schema

    console.say(json.dumps(scene_schema(), indent=1))
