"""Measures noise times seconds in fifteen zooms at 1024 pixels, for docs/performance.md.

It needs a GPU. `python tests/benchmarks/zooms.py --help` has the options.
"""

import argparse
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import vkbrot
from vkbrot.film.noise import squared_noise
from vkbrot.film.stored import StoredFilm
from vkbrot.scene.changes import parse_change
from vkbrot.schedule.scheduler import Scheduler

# Centre, span, escape, and the projection's angle in both zr_cr and zi_ci.
VIEWS = [
    ("-1.985441", 0.05, [50, 5000], 0),
    ("-1.985441", 0.011, [50, 5000], 0),
    ("-1.985441", 0.004, [50, 5000], 0),
    ("-1.941076", 0.02, [40, 5000], 0),
    ("-1.75", 0.2, [30, 5000], 0),
    ("-0.1592+1.0317i", 0.03, [40, 5000], 0),
    ("-1.2+0.706i", 0.05, 1000, 0),
    ("-1.15+0.25i", 0.1, 10000, 0),
    ("-1.26238+0.40817i", 7.8e-4, [1000, 10000], 0),
    ("-0.1+0.65i", 0.01, 10000, -30),
    ("-0.1+0.65i", 1e-4, 10000, -30),
    ("-2.7122", 4e-4, [50, 5000], -30),
    ("-0.000434142482595+1.00131205939037i", 1.1e-5, 10000, 0),
    ("0.0000410215115959+1.0000137143576182i", 1.1e-8, 10000, 0),
    ("6.84277871258166e-6+0.999996585822812i", 3.5e-10, 10000, 0),
]


def scene_of(center, span, escape, angle):
    projection = {"zr_cr": angle, "zi_ci": angle}
    view = {"center": center, "span": span, "rotate": 0, "projection": projection}
    return vkbrot.Scene.load({"size": 1024, "view": view, "layers": [{"escape": escape}]})


class Run(NamedTuple):
    film: vkbrot.Film
    tracing: float  # Seconds.
    planning: float


def measure(scene, samples, seed=0):
    run_a_pilot, planning = Scheduler._run_a_pilot, []

    def timed(*arguments):
        started, result = time.perf_counter(), run_a_pilot(*arguments)
        planning.append(time.perf_counter() - started)
        return result

    Scheduler._run_a_pilot = timed
    try:
        film = vkbrot.render(scene.changed({"samples": int(samples), "seed": seed}), tune=False)
    finally:
        Scheduler._run_a_pilot = run_a_pilot
    return Run(film, StoredFilm.open(film.path).seconds, sum(planning))


def specks_in(density, other):
    """Counts the pixels that show, and are twice their neighbours and the other seed's."""
    around = sliding_window_view(np.pad(density, 1), (3, 3)).reshape(*density.shape, 9)
    brightest = np.maximum(np.delete(around, 4, axis=2).max(axis=2), other)
    return int(((density > 2 * brightest) & (density > np.percentile(density, 99.9) / 10)).sum())


def report(name, scene, seconds, pictures):
    """Runs grow until one takes about these seconds. The one before it tells its noise."""
    runs = [measure(scene, 1)]  # Which also builds the kernels.
    while len(runs) < 3 or runs[-1].tracing + runs[-1].planning < 0.85 * seconds:
        film, tracing, planning = runs[-1]
        growth = np.clip((seconds - planning) / tracing, 1.0, 8 if len(runs) > 1 else 64)
        runs.append(measure(scene, film.samples * growth + 1, seed=len(runs)))
    other, (film, tracing, planning) = runs[-2:]
    a, b = film.density(), other.film.density()
    share = other.film.samples / (film.samples + other.film.samples)  # Of the two runs' variance.
    noise = squared_noise(a, b, (a + b).mean(axis=(1, 2)) / 2).max() * share
    print(
        f"{name}: {film.scene.sampler}, {film.scene.precision}, {noise * (tracing + planning):.2g} "
        f"({tracing:.2f} + {planning:.2f} s, {film.samples:.2g} samples, "
        f"light {a.sum():.4g}, {specks_in(a[0], b[0])} specks)",
        flush=True,
    )
    if pictures:
        film.image().save(pictures / f"{name}.jpg", quality=90)


def compare_sums(name, scene, seeds=6):
    """Holds the light against that of the uniform sampler, which aims at nothing."""
    means, errors = [], []
    for each, samples in (scene, 3e7), (scene.changed({"sampler": "uniform"}), 6e10):
        sums = [measure(each, samples, seed).film.density().sum() for seed in range(seeds)]
        means.append(np.mean(sums))
        errors.append(np.std(sums, ddof=1) / seeds**0.5)
    ratio, error = means[0] / means[1], np.hypot(*errors) / means[1]
    print(f"{name}: {ratio:.4f} times the light of uniform, ± {error:.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("views", nargs="*", type=int, default=range(1, len(VIEWS) + 1))
    parser.add_argument("--set", action="append", default=[], help="changes every scene")
    parser.add_argument("--seconds", type=float, default=2, help="of the timed run")
    parser.add_argument("--pictures", type=Path, help="a folder for them")
    parser.add_argument("--sums", action="store_true", help="compare the light with uniform's")
    given = parser.parse_args()
    for number in given.views:
        scene = scene_of(*VIEWS[number - 1]).changed(dict(map(parse_change, given.set)))
        if given.sums:
            compare_sums(f"view-{number}", scene)
        else:
            report(f"view-{number}", scene, given.seconds, given.pictures)
