"""The files that a tuning leaves: best.yaml, trials.csv, best.png and report.html."""

import csv
import io
import time
from itertools import accumulate
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import yaml

from vkbrot import pages
from vkbrot.develop.tone import Grade, to_8_bits
from vkbrot.files import replacing, write_text
from vkbrot.gpu.adapter import Adapter
from vkbrot.gpu.device import Device
from vkbrot.scene.model import Scene
from vkbrot.scene.recipe import Recipe
from vkbrot.scene.tuning import Tuning
from vkbrot.scene.units import show_count
from vkbrot.scene.window import Window
from vkbrot.trace.adaptive import make_plan
from vkbrot.trace.exposure import Exposure
from vkbrot.tune.outcome import Evidence, Tuned
from vkbrot.tune.race import Runner


def picture(adapter: Adapter, scene: Scene, tuning: Tuning, seconds: float) -> bytes:
    """The scene, small, rendered with the winner for about this long."""
    scale = min(1, (400 if adapter.is_cpu else 900) / max(scene.trim))
    scene = scene.changed({"size": [max(1, round(x * scale)) for x in scene.trim], "bleed": 0})
    recipe, window = Recipe.of(scene), Window(0, 0, *scene.pixels)
    deadline, rounds = time.perf_counter() + seconds / 2, 0
    with (
        Device(adapter) as device,
        Exposure(device, recipe, make_plan(device, recipe), window, tuning) as exposure,
    ):
        while not rounds or time.perf_counter() < deadline:
            exposure.add(range(rounds, rounds := 2 * rounds or 1))
        exposure.settle()
        density = (exposure.read(window) / float(rounds * recipe.weight_per_round)).astype(
            np.float32
        )
    grade = Grade(scene, density)
    return imageio.imwrite(
        "<bytes>", to_8_bits(grade.picture(grade.light(density))), extension=".png"
    )


def write(folder: Path, tuned: Tuned, evidence: Evidence) -> None:
    comment = " ".join(f"{tuned.device}, {tuned.kind} scenes: {tuned.verdict}".split())
    write_text(
        folder / "best.yaml", f"# {comment}\n{yaml.safe_dump(tuned.tuning, sort_keys=False)}"
    )
    with replacing(folder / "best.png") as draft:
        draft.write_bytes(evidence.png)
    rows = csv.writer(text := io.StringIO())
    rows.writerow(["trial", "status", *tuned.tuning, "relative_time", "seconds", "reason"])
    for x in evidence.trials:
        timings = " ".join(f"{seconds:.6f}" for seconds in x.timings)
        rows.writerow(
            [x.number, x.status, *map(x.tuning.get, tuned.tuning), x.cost, timings, x.reason]
        )
    write_text(folder / "trials.csv", text.getvalue())
    write_text(folder / "report.html", _page(tuned, evidence))


def _page(tuned: Tuned, evidence: Evidence) -> str:
    knobs = [(name, evidence.default[name], value) for name, value in tuned.tuning.items()]
    rejected = [(x.number, x.status, x.reason) for x in evidence.trials if not x.cost]
    return pages.page(
        f"Tuning of {tuned.device}",
        pages.paragraph(f"For {tuned.kind} scenes: {tuned.verdict}"),
        pages.paragraph(
            f"Each run traced {show_count(evidence.samples)} samples of {evidence.scene}, on "
            f"{evidence.driver}. All speeds are shares of the default's."
        ),
        pages.table(
            ["Knob", "Default", "Chosen"], [(n, a, "" if a == b else b) for n, a, b in knobs]
        ),
        pages.heading("The final race"),
        *_race(evidence.runners, evidence.default),
        *_search(evidence),
        *(
            [pages.heading("Rejected"), pages.table(["Trial", "Fault", "Reason"], rejected)]
            if rejected
            else []
        ),
        pages.heading("Rendered with the chosen tuning"),
        pages.picture(evidence.png, evidence.scene),
    )


def _race(runners: list[Runner], default: Tuning) -> list[pages.Html]:
    rows, laps = [], []
    for place, runner in enumerate(runners):
        changes = ", ".join(f"{k} {v}" for k, v in runner.trial.tuning.items() if v != default[k])
        if runner.rejection:
            rows.append((changes, runner.trial.number, runner.rejection, "", ""))
            continue
        interval = "{:+.1%} to {:+.1%}".format(*runner.interval)
        real = "" if runner.real_gain is None else f"{runner.real_gain:+.1%}"
        rows.append((changes, runner.trial.number, f"{runner.gain:+.1%}", interval, real))
        laps += [(place, 100 * ratio) for ratio in runner.ratios]
    if not rows:
        return [pages.paragraph("No trial came near enough to the default to race it.")]
    labels = [(place, f"trial {runner.trial.number}") for place, runner in enumerate(runners)]
    chart = [pages.scatter("Speed in each lap", laps, labels, size=(480, 200))] if laps else []
    header = ["Finalist", "Trial", "Gain", "95% interval", "On a real batch"]
    return [pages.table(header, rows), *chart]


def _search(evidence: Evidence) -> list[pages.Html]:
    timed = [(trial, 100 / trial.cost) for trial in evidence.trials if trial.cost]
    if not timed:
        return []
    points = [(trial.number, speed) for trial, speed in timed]
    best = list(accumulate(points, lambda before, now: (now[0], max(before[1], now[1]))))
    ticks = [
        (n, str(n)) for n in range(0, len(evidence.trials), max(1, len(evidence.trials) // 10))
    ]
    parts = [
        pages.heading("The search"),
        pages.scatter("Speed by trial, and the best so far", points, ticks, best, (960, 280)),
        pages.heading("Each knob's effect"),
        pages.paragraph("Every trial's speed, and a line through the best at each value."),
    ]
    for name, choices in evidence.space.items():
        spots = [(choices.index(trial.tuning[name]), speed) for trial, speed in timed]
        tops, labels = sorted(dict(sorted(spots)).items()), list(enumerate(map(str, choices)))
        parts += [pages.scatter(name, spots, labels, tops)] if len(choices) > 1 else []
    return parts
