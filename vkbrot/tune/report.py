"""The files that tell of a tuning: best.yaml, trials.csv and report.html."""

import csv
import io
import warnings
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import optuna

from vkbrot import charts, pages
from vkbrot.drafts import write_text
from vkbrot.knobs import Tuning
from vkbrot.scene.units import show_count
from vkbrot.tune.race import FEWEST_LAPS, Race
from vkbrot.tune.results import TuningResult
from vkbrot.tune.search import Search, Trial
from vkbrot.tune.tuned import Tuned
from vkbrot.tune.tuner import Tuner

TITLE = "Tuning of "
_FEWEST_TRIALS_TO_WEIGH_KNOBS = 10


def write(folder: Path, tuned: Tuned, tuner: Tuner, scene: str, png: bytes | None) -> None:
    if tuned.best:
        comment = f"{tuned.device}, {tuned.kind} scenes: {tuned.verdict}"
        write_text(tuned.best, TuningResult(tuned.tuning, tuner.labels).as_yaml(comment))
    write_text(folder / "trials.csv", _table_of(tuner.search.trials, tuner.base))
    write_text(folder / "report.html", _page(tuned, tuner, scene, png))


def _table_of(trials: Sequence[Trial], base: Tuning) -> str:
    rows = csv.writer(text := io.StringIO())
    figures = ["relative_time", "seconds", "reason", "samples_per_second", "direct", "two_pass"]
    rows.writerow(["trial", "status", *base, *figures])
    for number, knobs, outcome in trials:
        timings = " ".join(f"{seconds:.6f}" for seconds in outcome.timings)
        values = ({**base} | knobs).values()
        costs = map(outcome.costs.get, ("direct", "two-pass"))
        results = outcome.cost, timings, outcome.reason, outcome.samples_per_second, *costs
        rows.writerow([number, outcome.status, *values, *results])
    return text.getvalue()


def _page(tuned: Tuned, tuner: Tuner, scene: str, png: bytes | None) -> str:
    knobs = [
        (x, old, "" if old == tuned.tuning[x] else tuned.tuning[x])
        for x, old in tuner.default.items()
    ]
    faulty = [(n, x.status, x.reason) for n, _, x in tuner.search.trials if x.reason]
    parts = [
        pages.paragraph(f"For {tuned.kind} scenes: {tuned.verdict}"),
        pages.paragraph(f"It traced {scene} on {tuned.driver}. The study is {tuned.study}."),
        *(_race(tuner.race) if tuner.race and tuner.race.laps else []),
        *_search(tuner.search, tuned.default_samples_per_second),
        pages.heading("The knobs"),
        pages.table(["Knob", "Default", "Chosen"], knobs),
    ]
    if faulty:
        parts += [pages.heading("Rejected"), pages.table(["Trial", "Fault", "Reason"], faulty)]
    if png:
        parts += [pages.heading("The picture"), pages.picture(png, scene)]
    return pages.page(TITLE + tuned.device, *parts)


def _race(race: Race) -> list[pages.Html]:
    rows = []
    for runner in race.runners:
        cells = [runner.rejection, "", ""]
        if not runner.rejection:
            cells[0] = show_count(runner.rate)
        if not runner.rejection and runner is not race.default and race.laps >= FEWEST_LAPS:
            cells[1:] = (
                f"{race.gain(runner):+.1%}",
                "{:+.1%} to {:+.1%}".format(*race.interval(runner)),
            )
        rows.append((runner.name.capitalize(), *cells))
    header = ["Tuning", "Samples/s", "Gain", "95% interval"]
    return [pages.heading("The race, on real batches"), pages.table(header, rows)]


def _search(search: Search, default_rate: float | None) -> list[pages.Html]:
    timed = [trial for trial in search.trials if trial.outcome.status == "complete"]
    if not timed:
        return []
    numbers = [trial.number for trial in timed]
    rates = [trial.outcome.samples_per_second or 0 for trial in timed]
    best = list(accumulate(rates, max))
    cut_short = sum(trial.outcome.status == "pruned" for trial in search.trials)
    parts = [
        pages.heading("The search"),
        pages.picture(charts.progress(numbers, rates, best, default_rate), "Samples/s by trial"),
        pages.paragraph(
            f"Trials that were so slow that they were cut short, and are not shown: {cut_short}."
        ),
    ]
    if len(timed) >= _FEWEST_TRIALS_TO_WEIGH_KNOBS:
        with warnings.catch_warnings(action="ignore"):  # That equal trials give equal weights.
            weights = optuna.importance.get_param_importances(search.study)
        chart = charts.bars(weights, "Importance, by Optuna", labelled=lambda x: f"{x:.0%}")
        parts += [pages.heading("Which knobs mattered"), pages.picture(chart, "Importances")]
    by_knob = {
        knob: (choices, [trial.knobs[knob] for trial in timed])
        for knob, choices in search.space.items()
        if len(choices) > 1
    }
    if by_knob:
        chart = charts.by_choice(by_knob, rates)
        parts += [pages.heading("Each knob's effect"), pages.picture(chart, "Samples/s by value")]
    return parts
