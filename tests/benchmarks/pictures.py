"""How long pictures with a look take, from command to file, here and in another checkout.

Run it with `make bench-pictures`, or name parts, and a checkout to compare with:

    python tests/benchmarks/pictures.py poster frames --against ../vkbrot-0.1

Run `fill_the_caches` first. All parts but `develop` need a GPU.
docs/performance.md has the figures.
"""

import argparse
import cmath
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

HERE = Path(__file__).resolve().parents[2]
FORMULAS = [
    *(f"z^{p} + a*conj(z)^{q} + c" for p in (2, 3, 4) for q in (1, 2, 3)),
    *(f"conj(z)^{p} + a*z + c" for p in (2, 3, 4, 5, 6)),
    *(f"z^{p} + a*z^{q} + c" for p in (3, 4, 5) for q in range(1, p) if (p, q) != (5, 4)),
    "abs(z)^3 + a*z + c",
    "z^2 + a*z*c + c",
]
WARM = """
import statistics, time, vkbrot
def seconds(seed):
    started = time.perf_counter()
    changes = {"size": "1280x720", "seed": seed, "output": "warm.jpg"}
    (result,) = vkbrot.run("lotus", changes=changes, tune=False)
    assert result.traced
    return time.perf_counter() - started, result.seconds
print(*map(statistics.median, zip(*[seconds(seed) for seed in range(1, 7)][1:])))
"""


def python(checkout, *arguments):
    """Gives the seconds that the program takes, and what it prints."""
    path = os.pathsep.join(filter(None, [str(checkout), os.environ.get("PYTHONPATH")]))
    environment, started = os.environ | {"PYTHONPATH": path}, time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], env=environment, text=True)
    return time.perf_counter() - started, output


def render(checkout, *arguments):
    """Gives the command's seconds, and those of its tracing."""
    flags = "--json", "--quiet", "--no-tune"
    seconds, output = python(checkout, "-m", "vkbrot", "render", *arguments, *flags)
    results = list(map(json.loads, output.splitlines()))
    assert all(result["traced"] for result in results)
    return seconds, sum(result["seconds"] for result in results)


def medians(runs):
    return [statistics.median(figures) for figures in zip(*runs, strict=True)]


def cold(checkout):
    return medians(render(checkout, "lotus", f"-o{run}/a.png") for run in range(3))


def warm(checkout):
    return list(map(float, python(checkout, "-c", WARM)[1].split()))


def poster(checkout, *changes):
    return render(checkout, "lotus", "--set=size=A0", *(changes or ["-oposter.tif"]))


def frames(checkout, *changes):
    keys = [{"at": at, "view": {"projection": {"zr_cr": -90 * at}}} for at in (0, 1)]
    scene = {"extends": "lotus", "size": "3840x2160", "animate": {"frames": 16, "keys": keys}}
    Path("turn.yaml").write_text(json.dumps(scene | {"output": "frames/{frame}.jpg"}))
    return render(checkout, "turn.yaml", *changes)


def thumbnails(checkout, *changes, parameters=12):
    chance = random.Random(1)
    Path("scenes").mkdir()
    for number, formula in enumerate(sorted(FORMULAS * parameters)):
        a = cmath.rect(chance.uniform(0.5, 1.3), chance.uniform(0, cmath.tau))
        scene = {
            "formula": formula,
            "parameters": {"a": [round(a.real, 3), round(a.imag, 3)]},
            "size": 320,
            "samples": 4e8,
            "layers": {"escape": [6, 600], "count": 5},
            "tone": {"look": "ember"},
            "output": f"out/{number}.jpg",
        }
        Path("scenes", f"{number:03}.yaml").write_text(json.dumps(scene))
    return render(checkout, "scenes", *changes)


def nebulabrot(checkout, *changes):
    given = changes or ["--set=samples=10000/px", "-oa.tif"]
    return render(checkout, "nebulabrot", "--set=size=A0", *given)


def develop(checkout):
    """`develop` of a 4K lotus. Its film has few samples, so that a CPU can trace it."""
    render(checkout, "lotus", "--set=size=3840x2160", "--set=samples=1", "-oa.film")
    command = "-m", "vkbrot", "develop", "a.film", "--quiet"
    return medians((python(checkout, *command, f"-o{run}.jpg")[0], 0) for run in range(3))


def fill_the_caches(checkout):
    """Runs each kind of job with few samples, for the caches of the driver and of Python."""
    few = "--set=samples=1"
    render(checkout, "lotus", "-oa.png", "-oa.tif", "-oa.jpg")
    poster(checkout, few, "-oposter.film")
    nebulabrot(checkout, few, "-onebulabrot.film")
    frames(checkout, few, "--set=animate.frames=3")
    thumbnails(checkout, few, parameters=1)
    return 0, 0


def main():
    every = fill_the_caches, cold, warm, poster, frames, thumbnails, nebulabrot, develop
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--against", type=Path, help="another checkout of vkbrot")
    given = parser.parse_args()
    checkouts = [HERE, *([given.against.resolve()] if given.against else [])]
    for name in given.parts or parts:
        for checkout in checkouts:
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                seconds, tracing = parts[name](checkout)
            print(
                f"{name}, {checkout}: {seconds:.2f} s, of which {tracing:.2f} tracing", flush=True
            )


if __name__ == "__main__":
    main()
