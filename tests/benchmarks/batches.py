"""How long 500 small jobs take to check and to find done, and how good `check`'s estimates are.

Run it with `make bench-batches`. docs/performance.md has the figures.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from vkbrot.scene.loading import presets

SECONDS_A_PRESET = 20  # One that would take longer gets fewer samples, pixels or frames.


def timed(*arguments):
    started = time.perf_counter()
    command = [sys.executable, "-m", "vkbrot", *arguments, "--json", "--quiet"]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return time.perf_counter() - started, list(map(json.loads, lines))


def many_jobs():
    for count in 125, 500:
        Path(folder := f"jobs{count}").mkdir()
        for seed in range(count):
            text = f"size: 64\nsamples: 1\nseed: {seed}\noutput: out{count}/{seed}.png"
            Path(folder, f"{seed}.yaml").write_text(text)
        for command in "check", "render", "render", "check":
            print(f"{count} jobs, {command}: {timed(command, folder)[0]:.1f} s", flush=True)


def estimates():
    for name in presets():
        for smaller in [], ["size=512"], ["size=256"], ["size=256", "samples=500/px"]:
            given = [name, *(f"--set={change}" for change in smaller)]
            given += ["--set=animate.frames=6"] * (name == "turn" and bool(smaller))
            (job,) = timed("check", *given)[1]
            if job["estimated_seconds"] < SECONDS_A_PRESET:
                break
        told, taken = job["estimated_seconds"], timed("render", *given, "--no-tune")[0]
        print(f"{' '.join(given)}: told {told:.1f} s, took {taken:.1f} s, {told / taken:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for part in many_jobs, estimates:
            if part.__name__ in sys.argv or not sys.argv[1:]:
                part()
