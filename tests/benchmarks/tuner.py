"""How quick, how good and how honest the tuner is. It takes about 15 minutes.

Run it with `make bench-tuner`. docs/tuning.md has the figures.
"""

import csv
import html
import itertools
import os
import re
from pathlib import Path
from statistics import mean

import numpy as np
from command import run_parts, timed

from vkbrot.gpu.adapter import choose

IS_CPU = choose([])[0].is_cpu
SIZE = f"--set=size={256 if IS_CPU else 2048}"
WRONG_DEFAULTS = "gpu" if IS_CPU else "cpu"
KINDS = "nebulabrot anti four-dimensions burning-ship moth long-loops zoom-crown zoom-heart"
SEEDS, REPLAYS, TRIALS = 5, 1000, 100
LONG_RENDER = 120  # Seconds, with the best tuning.

runs = itertools.count()


def afresh(*arguments, output="", cache=None):
    """With no film to take counts from, no study, no cached tuning and nothing compiled."""
    folder = Path(f"run{next(runs)}").absolute()
    os.environ["XDG_CACHE_HOME"] = str(cache or folder / "cache")
    seconds, (result,) = timed(*arguments, SIZE, "-o", str(folder / output))
    return result | {"folder": folder, "wall": seconds}


def render(scene, budget, *options, cache=None):
    return afresh("render", scene, f"--set={budget}", *options, output="a.film", cache=cache)


def real_rates(scene, *tunings):
    """From 4 s renders in turn. The first runs again at the end, to show the machine's drift."""
    rates, cache = {tuning: [] for tuning in tunings}, Path("cache").absolute()
    for tuning in [*tunings, tunings[0]]:
        result = render(scene, "time=4s", f"--tuning={tuning}", cache=cache)
        rates[tuning].append(result["traced"] / result["seconds"])
        print(f"  {rates[tuning][-1]:.4g} samples/s with {tuning}")
    return {tuning: mean(some) for tuning, some in rates.items()}


def print_the_race(tuned):
    """The default runs too, so a verdict alone can hide a search that failed."""
    table = re.search("<table.*?</table>", Path(tuned["report"]).read_text(), re.DOTALL)[0]
    for row in table.split("<tr>")[2:]:
        print("  " + html.unescape(" ".join(re.sub("<.*?>", " ", row).split())))


def tune(scene, *options):
    print_the_race(tuned := afresh("tune", scene, *options))
    return tuned


def tell(title, tuned, rates):
    gains = f"told {tuned['gain']:+.1%}, real {rates[tuned['best']] / rates['default'] - 1:+.1%}"
    print(f"{title} ({tuned['kind']}): {tuned['trials']} trials in {tuned['wall']:.0f} s, {gains}")


def kinds():
    for scene in KINDS.split():
        tuned = tune(scene, "--time=30s")
        if tuned["gain"]:
            tell(scene, tuned, real_rates(scene, "default", tuned["best"]))
        else:
            print(f"{scene} ({tuned['kind']}): {tuned['verdict']}")


def from_the_wrong_defaults():
    """A search, and then a render that tunes itself, each against the best tuning known."""
    right = tune("nebulabrot", "--time=30s")
    wrong = tune("nebulabrot", f"--start={WRONG_DEFAULTS}", "--time=60s")
    rates = real_rates("nebulabrot", "default", right["best"], wrong["best"])
    best = max(rates, key=rates.get)
    tell("nebulabrot from the right defaults", right, rates)
    tell("nebulabrot from the wrong defaults", wrong, rates)
    print(f"That is {rates[wrong['best']] / rates[best]:.1%} of the best known")

    # With the best tuning, the command would take its tracing time and what a short one adds.
    short = render("nebulabrot", "samples=1", f"--tuning={best}")
    budget = f"samples={LONG_RENDER * rates[best]:.0f}"
    long = render("nebulabrot", budget, "--tune", f"--tuning={WRONG_DEFAULTS}")
    share = (long["samples"] / rates[best] + short["wall"] - short["seconds"]) / long["wall"]
    print(f"A render that tunes itself: {long['wall']:.0f} s, {share:.1%} of the best known speed")


def timings(sampler, seed, trials):
    """For each trial, the time of each kernel, as a share of the default's for both."""
    options = f"--start={WRONG_DEFAULTS}", f"--sampler={sampler}", f"--set=tune.seed={1000 * seed}"
    tuned = afresh("tune", "nebulabrot", *options, f"--trials={trials}", "--time=10m")
    with (tuned["folder"] / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    kernels = "direct", "two_pass"
    return np.array(
        [[float(x[k]) if x["status"] == "complete" else np.inf for k in kernels] for x in rows]
    )


def leaders(costs):
    return np.minimum.accumulate(costs).sum(axis=1)


def samplers():
    """Random trials do not depend on each other, so those of one search can be dealt again."""
    start, *pool = timings("random", 0, 2 * TRIALS)
    chance = np.random.default_rng(0)
    curves = {
        "random": [leaders([start, *chance.choice(pool, TRIALS - 1)]) for _ in range(REPLAYS)],
        "tpe": [leaders(timings("tpe", seed, TRIALS // 2)) for seed in range(1, SEEDS + 1)],
    }
    medians = {sampler: np.median(some, axis=0) for sampler, some in curves.items()}
    for sampler, curve in medians.items():
        steps = (f"{curve[n - 1]:.3f} at {n}" for n in (1, len(curve) // 2, len(curve)))
        print(f"{sampler}: {', '.join(steps)}")
    as_good = np.flatnonzero(medians["tpe"] <= medians["random"][-1]) + 1
    print(f"tpe matches random's {TRIALS} trials at:", next(iter(as_good), "no trial"))


if __name__ == "__main__":
    run_parts(samplers, kinds, from_the_wrong_defaults)
