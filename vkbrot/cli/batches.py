"""The commands for before and after a render: `check` and `verify`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

import vkbrot
from vkbrot.cli import console, options


def check(
    scenes: options.Scenes,
    output: options.Outputs = None,
    size: options.Size = None,
    samples: options.Samples = None,
    look: options.Look = None,
    changes: options.Changes = None,
    device: options.Devices = None,
    tuning: options.Tuning = None,
    memory: options.Memory = None,
    drop_films: options.DropFilms = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find every fault in scenes, and estimate their time, memory and disk."""
    with console.progress() as progress:
        jobs = vkbrot.check(
            scenes,
            changes=options.read_changes(changes, output, size=size, samples=samples, look=look),
            keep_going=True,
            device=device,
            tuning=tuning,
            memory=memory,
            drop_films=drop_films,
            progress=progress,
        )
    for job in jobs:
        if as_json:
            console.say_json(job)
        elif not job["error"]:
            console.say(f"{job['name']}: {', '.join(_facts_of(job))}")
    for error in dict.fromkeys(job["error"] for job in jobs if job["error"]):
        console.warn(error, "red")
    if len(jobs) > 1:
        (console.note if as_json else console.say)(_totals_of(jobs))
    if any(job["error"] for job in jobs):
        raise typer.Exit(vkbrot.InputError.exit_status)


def _facts_of(job: dict[str, Any]) -> list[str]:
    from vkbrot.scene.units import show_bytes, show_count

    windows, each = job["windows"], " a frame" * (job["frames"] > 1)
    return [
        "{}x{} pixels".format(*job["pixels"]),
        *([f"{job['frames']} frames"] if job["frames"] > 1 else []),
        *([f"{show_count(job['samples'])} samples{each}"] if job["samples"] else []),
        f"{job['precision'].replace(', ', ' and ')} precision",
        f"{job['sampler'].replace(', ', ' and ')} sampler",
        f"{show_bytes(job['memory'])} of device memory",
        f"about {show_bytes(job['disk'])} of disk",
        f"{windows} window{'s' * (windows > 1)}" if windows else "windows unknown (no device)",
        _time_of([job]) if job["pending"] else "done",
    ]


def _totals_of(jobs: list[dict[str, Any]]) -> str:
    from vkbrot.scene.units import show_bytes

    pending, bad = [job for job in jobs if job["pending"]], sum(bool(x["error"]) for x in jobs)
    counts = f"{len(pending)} to do, {len(jobs) - len(pending) - bad} done, {bad} bad"
    disk = show_bytes(sum(job["new_disk"] for job in pending))
    totals = f" In all: {_time_of(pending)}, and about {disk} more of disk." if pending else ""
    return f"{len(jobs)} jobs: {counts}.{totals}"


def _time_of(jobs: list[dict[str, Any]]) -> str:
    from vkbrot.scene.units import show_seconds

    if any(job["estimated_seconds"] is None for job in jobs):
        return "time unknown (no device)"
    return f"about {show_seconds(sum(job['estimated_seconds'] for job in jobs))}"


def verify(
    paths: Annotated[
        list[str],
        Argument(metavar="PATH...", help="A picture, a film, a manifest, or a folder with one."),
    ],
    scene: Annotated[
        str | None,
        Option(
            "--scene",
            metavar="SCENE|FOLDER",
            help="Also check that each file was made from this scene.",
        ),
    ] = None,
    changes: options.Changes = None,
    retrace: Annotated[
        bool, Option("--retrace", help="Trace each again, and compare the digests.")
    ] = False,
    device: options.Devices = None,
    memory: options.Memory = None,
    cluster: options.Cluster = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Check that pictures and films hold what they say."""
    if changes and not scene:
        raise vkbrot.InputError("--set needs --scene, to say which scene it changes.")
    with console.progress() as progress:
        verdicts = vkbrot.verify(
            paths,
            scene=scene,
            changes=options.read_changes(changes),
            retrace=retrace,
            on_result=lambda verdict: _report(verdict, as_json, retrace),
            device=device,
            memory=memory,
            cluster=cluster,
            progress=progress,
        )
    if failed := sum(not verdict["ok"] for verdict in verdicts):
        if len(verdicts) > 1:
            console.warn(f"{failed} of {len(verdicts)} failed.", "red")
        raise typer.Exit(1)


def _report(verdict: dict[str, Any], as_json: bool, retrace: bool) -> None:
    if verdict["error"]:
        console.warn(verdict["error"], "red")
    if as_json:
        console.say_json(verdict)
    elif verdict["ok"]:
        facts = ["ok"] + ["but incomplete"] * (verdict.get("complete") is False)
        if digest := verdict.get("digest"):
            facts.append(f"{'traced again to its ' * retrace}digest {digest[:12]}")
        if verdict["unchecked"]:
            facts.append(f"but could not check {verdict['unchecked']}")
        console.say(f"{verdict['path']}: {', '.join(facts)}")
