"""Measures the figures of docs/zooms.md: noise times seconds in fifteen views, at 1024 pixels.

python tests/benchmarks/zooms.py [KEY=VALUE...]
"""

import sys
import time

import vkbrot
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
    return vkbrot.Scene.load(
        {"size": 1024, "view": view, "layers": [{"escape": escape}], "time": 2}
    )


def measure(scene):
    """Gives the film, and the seconds of its tracing and its pilots."""
    run_a_pilot, planning = Scheduler._run_a_pilot, []

    def timed(*arguments):
        started, result = time.perf_counter(), run_a_pilot(*arguments)
        planning.append(time.perf_counter() - started)
        return result

    Scheduler._run_a_pilot = timed
    try:
        film = vkbrot.render(scene, tune=False)
    finally:
        Scheduler._run_a_pilot = run_a_pilot
    return film, StoredFilm.open(film.path).seconds, sum(planning)


def report(scene):
    film, tracing, planning = measure(scene)
    figure = (film.noise or float("nan")) ** 2 * (tracing + planning)
    print(
        f"{scene.view.center} {scene.view.span:g}: {film.scene.sampler}, {film.scene.precision}, "
        f"{figure:.2g} ({tracing:.2f} + {planning:.2f} s, {film.samples:.2g} samples, "
        f"light {film.density().sum():.4g})",
        flush=True,
    )
    return film


if __name__ == "__main__":
    for each in VIEWS:
        scene = scene_of(*each).changed(dict(map(parse_change, sys.argv[1:])))
        vkbrot.render(scene.changed({"samples": 1}), tune=False)  # Which builds the kernels.
        report(scene)
