"""The commands that list, tune and measure devices."""

from typing import Annotated

import typer
from typer import Argument, Option

import vkbrot
from vkbrot.cli import console, options


def devices(
    check: Annotated[
        bool, Option("--check", help="Test that each gives the right counts.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """List the Vulkan devices."""
    from vkbrot.gpu.adapter import choose
    from vkbrot.gpu.instance import hidden_gpu_hint
    from vkbrot.scene.units import show_bytes

    found = vkbrot.devices(check=check)
    verdicts = {None: "", True: "gives the reference digest", False: "GIVES WRONG COUNTS"}
    if as_json:
        for facts in found:
            console.say_json(facts)
    else:
        rows = [
            (
                *(x[key] for key in ("index", "name", "kind", "driver")),
                show_bytes(x["memory"]),
                "yes" if x["float64"] else "no",
                verdicts[x.get("correct")] if x["usable"] else "cannot be used",
            )
            for x in found
        ]
        console.say_table(["", "Device", "Kind", "Driver", "Memory", "Double", ""], rows)
    if choose()[0].is_cpu and (hint := hidden_gpu_hint()):
        console.warn(hint, "yellow")
    if any(facts.get("correct") is False for facts in found):
        raise typer.Exit(1)


def tune(
    scenes: Annotated[
        list[str] | None,
        Argument(
            metavar="[SCENE|FOLDER...]",
            help="Each kind of scene in them is tuned once. By default, a few standard kinds.",
        ),
    ] = None,
    device: options.Devices = None,
    time: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="For all kinds together. By default, 60s for each that you give.",
        ),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Stop after this many trials.")] = None,
    output: Annotated[
        str, Option("--output", "-o", metavar="FOLDER", help="For best.yaml and the report.")
    ] = "out/tune",
    changes: options.Changes = None,
    storage: Annotated[
        str | None, Option(metavar="URL", help="An Optuna storage, such as sqlite:///tune.db.")
    ] = None,
    study: Annotated[str | None, Option(metavar="NAME", help="The study's name.")] = None,
    sampler: Annotated[
        str, Option(metavar="NAME", help="Optuna's tpe, random, nsgaii, gp, qmc or cmaes.")
    ] = "tpe",
    start: Annotated[
        str | None, Option(metavar="cpu|gpu|FILE|KEY=VALUE,...", help="The tuning to try first.")
    ] = None,
    fresh: Annotated[bool, Option("--fresh", help="Set an earlier study aside.")] = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    progress_form: options.ProgressForm = "auto",
) -> None:
    """Search for a device's fastest tuning. `render` then uses it by itself."""
    with console.progress() as progress:
        results = vkbrot.autotune(
            scenes or None,
            changes=options.read_changes(changes),
            device=device,
            time=time,
            trials=trials,
            output=output,
            storage=storage,
            study=study,
            sampler=sampler,
            start=start,
            fresh=fresh,
            progress=progress,
        )
    for result in results:
        if as_json:
            console.say_json(result.as_json())
        else:
            console.say(
                f"{result.device}, {result.kind} scenes: {result.verdict} See {result.report}"
            )


def bench(
    device: Annotated[str | None, Option(metavar="INDEX|NAME", help="The device.")] = None,
    time: Annotated[
        str, Option(metavar="DURATION", help="How long to time kernels. Whole jobs take longer.")
    ] = "60s",
    output: Annotated[
        str, Option("--output", "-o", metavar="PAGE", help="The page with the charts.")
    ] = "out/bench.html",
    as_json: options.Json = False,
) -> None:
    """Measure a device's speed and limits, and what each optimization is worth on it."""
    from vkbrot.bench.report import tables

    with console.progress() as progress:
        rows = vkbrot.benchmark(device=device, time=time, output=output, progress=progress)
    if as_json:
        for row in rows:
            console.say_json(row)
        return
    for header, cells in tables(rows).values():
        console.say_table(header, cells)
        console.say("")
    console.say(f"{rows[0]['device']}. The charts are in {output}")
