"""Times a loop from command to MP4, and charts the animated presets' frames. It needs a GPU.

Run it with `make bench-animations`. The charts go to out/bench-animations.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

PRESETS = {"turn": (480, 480), "flutter": (480, 480), "dive": (480, 270)}
SPIN = "animate={duration: 10s, loop: true, values: {view.rotate: 360*t}}"


def start(scene, name, *changes):
    output = f"{name}.mp4"
    if arguments.no_video:
        output = json.dumps({"path": f"{name}.frames/{{frame}}.png", "depth": 8})
    options = [f"--set={change}" for change in (f"output={output}", *changes, *arguments.set)]
    command = [sys.executable, "-m", "vkbrot", "render", scene, "--json", "-q"]
    return subprocess.Popen([*command, *options], stdout=subprocess.PIPE)


def finish(process, deadline):
    try:
        return json.loads(process.communicate(timeout=max(0, deadline - time.time()))[0] or "{}")
    except subprocess.TimeoutExpired:
        process.kill()
        return {}


def frames_of(name):
    return sorted(Path(f"{name}.frames").glob("[0-9]*.png"))


def time_the_loop():
    started = time.time()
    result = finish(start("lotus", "spin", "size=1920x1080", SPIN), started + arguments.limit)
    seconds, times = time.time() - started, [x.stat().st_mtime - started for x in frames_of("spin")]
    print(
        f"lotus at 1080p: {len(times)} frames in {seconds:.1f} s{'' if result else ', unfinished'}"
    )
    marks = ", ".join(f"{x:.1f}" for x in (*sorted(times)[::50], max(times)))
    print(f"  every 50th frame and the last at {marks} s; tracing {result.get('seconds')} s")


def chart(name):
    """Renders a preset small, charts it, and saves twelve of its frames side by side."""
    started = time.time()
    result = finish(
        start(name, name, "size={}x{}".format(*PRESETS[name])), started + arguments.limit
    )
    print(f"{name}: {time.time() - started:.0f} s, of which {result.get('seconds')} tracing")
    frames, figure = frames_of(name), Figure((7, 6), layout="constrained")
    greys = [np.asarray(Image.open(x).convert("L").reduce(4), np.float32) for x in frames]
    ends = greys[:1] if name != "dive" else []  # A loop's last step is to its first frame.
    means, steps = np.mean(greys, (1, 2)), np.abs(np.diff([*greys, *ends], axis=0)).mean((1, 2))
    print(f"  {len(frames)} frames, grey {means.min():.1f} to {means.max():.1f} of 255")
    print(f"  its largest step is {np.abs(np.diff(means)).max():.2f}")
    print(f"  change a pixel: median {np.median(steps):.2f}, most {steps.max():.2f}")
    for each, values, title in zip(
        figure.subplots(2), (means, steps), ("mean grey", "change"), strict=True
    ):
        each.plot(values)
        each.set(title=f"{name}: {title}", ylim=0)
    figure.savefig(results / f"{name}-charts.png")
    width, height = PRESETS[name][0] // 2, PRESETS[name][1] // 2
    sheet = Image.new("RGB", (6 * width, 2 * height))
    for place, number in enumerate(np.linspace(0, len(frames) - 1, 12, not ends).round()):
        small = Image.open(frames[int(number)]).resize((width, height), Image.Resampling.LANCZOS)
        sheet.paste(small, (place % 6 * width, place // 6 * height))
    sheet.save(results / f"{name}.jpg", quality=88)


parser = argparse.ArgumentParser()
parser.add_argument("parts", nargs="*", default=["loop", *PRESETS], help="`loop`, or presets.")
parser.add_argument("--limit", type=float, default=900, help="Seconds for each part.")
parser.add_argument("--set", action="append", default=[], help="Changes every scene.")
parser.add_argument("--no-video", action="store_true", help="For a machine with no ffmpeg.")
parser.add_argument("--output", type=Path, default=Path("out", "bench-animations"))
arguments = parser.parse_args()
(results := arguments.output.absolute()).mkdir(parents=True, exist_ok=True)
os.chdir((scratch := tempfile.TemporaryDirectory()).name)

for part in arguments.parts:
    if part == "loop":
        time_the_loop()
    else:
        chart(part)
for video in Path().glob("*.mp4"):
    shutil.copy(video, results)
os.chdir(results)
scratch.cleanup()
