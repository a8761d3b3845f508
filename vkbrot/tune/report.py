"""The files that tell of a tuning: best.yaml, trials.csv and report.html."""

import csv
import io
import warnings
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

import optuna
from PIL import Image

from vkbrot import charts, pages
from vkbrot.develop.developer import Developer
from vkbrot.film.stored import StoredFilm
from vkbrot.knobs import Tuning
from vkbrot.replacing import write_report
from vkbrot.scene.units import show_count
from vkbrot.tune.race import FEWEST_LAPS, Race
from vkbrot.tune.results import TuningResult
from vkbrot.tune.search import Search, Trial
from vkbrot.tune.tuned import Tuned
from vkbrot.tune.tuner import Tuner

_FEWEST_TRIALS_TO_WEIGH_KNOBS = 10


def write_best(path: Path, tuned: Tuned, tuner: Tuner) -> None:
    comment = f"{tuned.device}, {tuned.kind} scenes: {tuned.verdict}"
    write_report(path, TuningResult(tuned.tuning, tuner.labels).as_yaml(comment))


def write(folder: Path, tuned: Tuned, tuner: Tuner, scene: str, film: StoredFilm | None) -> None:
    trials = tuner.search.trials if tuner.search else []
    write_report(folder / "trials.csv", _table_of(trials, tuner.start))
    write_report(folder / "report.html", _page(tuned, tuner, trials, scene, film))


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


def _page(
    tuned: Tuned, tuner: Tuner, trials: Sequence[Trial], scene: str, film: StoredFilm | None
) -> str:
    knobs = [
        (x, old, "" if old == tuned.tuning[x] else tuned.tuning[x])
        for x, old in tuner.stopwatch.default.items()
    ]
    faulty = [(n, x.status, x.reason) for n, _, x in trials if x.reason]
    parts = [
        pages.paragraph(f"For {tuned.kind} scenes: {tuned.verdict}"),
        pages.paragraph(f"It traced {scene} on {tuned.driver}. The study is {tuned.study}."),
        *(_race(tuner.race) if tuner.race else []),
        *(_search(tuner.search, tuned.default_samples_per_second) if tuner.search else []),
        pages.heading("The knobs"),
        pages.table(["Knob", "Default", "Chosen"], knobs),
    ]
    if faulty:
        parts += [pages.heading("Rejected"), pages.table(["Trial", "Fault", "Reason"], faulty)]
    if film:
        Image.fromarray(Developer(film).thumbnail(900)).save(
            png := io.BytesIO(), "PNG", compress_level=1
        )
        parts += [pages.heading("The picture"), pages.picture(png.getvalue(), scene)]
    return pages.page(f"Tuning of {tuned.device}", *parts)


def _race(race: Race) -> list[pages.Html]:
    rows = []
    for entrant in race.entrants:
        cells = [entrant.rejection, "", ""]
        if not entrant.rejection:
            cells[0] = show_count(entrant.rate)
        if not entrant.rejection and entrant is not race.default and race.laps >= FEWEST_LAPS:
            cells[1:] = (
                f"{race.gain(entrant):+.1%}",
                "{:+.1%} to {:+.1%}".format(*race.interval(entrant)),
            )
        rows.append((entrant.name.capitalize(), *cells))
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
