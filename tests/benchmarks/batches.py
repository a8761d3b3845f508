"""How long 500 small jobs take to check and to find done, and how good `check`'s estimates are.

Run it with `make bench-batches`. docs/performance.md has the figures.
"""

from pathlib import Path

from command import run_parts, timed

from vkbrot.scene.loading import presets

SECONDS_A_PRESET = 20  # One that would take longer gets fewer samples, pixels or frames.
SMALLER = (
    [],
    ["size=512"],
    ["size=256"],
    ["size=256", "samples=500/px"],
    ["size=64", "samples=50/px"],
)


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
        for smaller in SMALLER:
            given = [name, *(f"--set={change}" for change in smaller)]
            given += ["--set=animate.frames=6"] * (
                name in ("turn", "flutter", "dive") and bool(smaller)
            )
            (job,) = timed("check", *given)[1]
            if job["estimated_seconds"] < SECONDS_A_PRESET:
                break
        told, taken = job["estimated_seconds"], timed("render", *given, "--no-tune")[0]
        print(f"{' '.join(given)}: told {told:.1f} s, took {taken:.1f} s, {told / taken:.2f}")


if __name__ == "__main__":
    run_parts(many_jobs, estimates)
