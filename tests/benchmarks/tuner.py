"""How quick, how good and how honest the tuner is. It takes about 25 minutes.

Run it with `make bench-tuner`. docs/tuning.md has the figures.
"""

import csv
import itertools
import os
from pathlib import Path
from statistics import mean

import numpy as np
from command import run_parts, timed

from vkbrot.gpu.adapter import choose

IS_CPU = choose([])[0].is_cpu
SIZE = f"--set=size={256 if IS_CPU else 2048}"
WRONG_DEFAULTS = "gpu" if IS_CPU else "cpu"
KINDS = "nebulabrot anti four-dimensions burning-ship moth long-loops zoom-crown zoom-heart"
SEEDS, TRIALS = 3, 100

runs = itertools.count()


def afresh(*arguments, output=""):
    """With no film to take counts from, no study, no cached tuning and nothing compiled."""
    folder = Path(f"run{next(runs)}").absolute()
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    seconds, (result,) = timed(*arguments, SIZE, "-o", str(folder / output))
    return result | {"folder": folder, "wall": seconds}


def render(scene, budget, *options):
    return afresh("render", scene, f"--set={budget}", *options, output="a.film")


def real_gain(scene, tuned):
    """Over the default, from 10 s renders in alternation."""
    rates = {"default": [], tuned["best"]: []}
    for tuning in [*rates] * 2:
        result = render(scene, "time=10s", f"--tuning={tuning}")
        rates[tuning].append(result["traced"] / result["seconds"])
    return mean(rates[tuned["best"]]) / mean(rates["default"]) - 1


def tell(scene, tuned):
    gains = f"told {tuned['gain']:+.1%}, real {real_gain(scene, tuned):+.1%}"
    print(f"{scene} ({tuned['kind']}): {tuned['trials']} trials, {gains}")


def from_the_wrong_defaults():
    tell("nebulabrot", afresh("tune", "nebulabrot", f"--start={WRONG_DEFAULTS}", "--time=60s"))


def kinds():
    for scene in KINDS.split():
        tell(scene, afresh("tune", scene, "--time=30s"))


def leaders(sampler, seed):
    """After each trial, the least time of the two kernels, as a share of the default's."""
    options = f"--start={WRONG_DEFAULTS}", f"--sampler={sampler}", f"--set=tune.seed={1000 * seed}"
    tuned = afresh("tune", "nebulabrot", *options, f"--trials={TRIALS}", "--time=10m")
    with (tuned["folder"] / "trials.csv").open() as file:
        costs = [
            [
                float(x[kernel]) if x["status"] == "complete" else np.inf
                for kernel in ("direct", "two_pass")
            ]
            for x in csv.DictReader(file)
        ]
    return np.minimum.accumulate(costs).sum(axis=1)


def samplers():
    medians = {
        sampler: np.median([leaders(sampler, seed) for seed in range(SEEDS)], axis=0)
        for sampler in ("tpe", "random")
    }
    for sampler, curve in medians.items():
        steps = (f"{curve[n - 1]:.3f} at {n}" for n in (1, TRIALS // 4, TRIALS // 2, TRIALS))
        print(f"{sampler}: {', '.join(steps)}")
    as_good = np.flatnonzero(medians["tpe"] <= medians["random"][-1]) + 1
    print(f"tpe matches random's {TRIALS} trials at:", next(iter(as_good), "no trial"))


def in_a_render():
    tuning_itself = render("nebulabrot", "time=2m", "--tune", f"--tuning={WRONG_DEFAULTS}")
    found = ",".join(f"{knob}={value}" for knob, value in tuning_itself["tuning"].items())
    for name, tuning in ("its own result", found), ("the default", "default"):
        again = render("nebulabrot", f"samples={tuning_itself['samples']}", f"--tuning={tuning}")
        share = again["wall"] / tuning_itself["wall"]
        digests = "one digest" if again["digest"] == tuning_itself["digest"] else "TWO DIGESTS"
        print(f"A render that tunes itself: {share:.1%} of the speed of {name}, {digests}")


if __name__ == "__main__":
    run_parts(from_the_wrong_defaults, kinds, samplers, in_a_render)
