"""How soon `vkbrot view` answers a client of its socket, for `lotus` in a window of 1280x720.

Run it with `make bench-view`. docs/viewing.md has the figures.
"""

import argparse
import math
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil

sys.path.append(str(Path(__file__).parents[1]))
from viewfinder_client import connected, pixels_of

HOME = {"center": [-0.47, 0], "span": 2.45, "rotate": 90}
DEEP = {"center": [-1.26238, 0.40817], "span": 1e-6, "rotate": 90}
POINTER_SECONDS = 1 / 60


def panned(view, step):
    """Goes round a circle, by about 5 pixels a step."""
    (re, im), radius = view["center"], view["span"] / 8
    return view | {"center": [re + radius * math.sin(step / 18), im + radius * math.cos(step / 18)]}


def listen(client, seconds):
    end = time.perf_counter() + seconds
    with suppress(TimeoutError):
        while (left := end - time.perf_counter()) > 0:
            client.hear(left)


def wait_for(client, **change):
    started = time.perf_counter()
    answer = client.change(**change)
    assert "error" not in answer, answer
    return client.picture()["at"] - started, answer["at"] - started


def report(client, name, changes, rest):
    """Each change comes while the picture of the one before is being sharpened."""
    times = []
    for number, change in enumerate(changes):
        times.append(wait_for(client, **change))
        height, width, _ = pixels_of(client.picture()["files"][0]).shape
        listen(client, rest * (1 + number % 3) / 2)
    first, *others = (1000 * picture for picture, _ in times)
    print(
        f"{name}: a picture of {width}x{height} in {median(others):.0f} ms "
        f"(slowest {max(others):.0f}, the very first {first:.0f}); "
        f"answered in {1000 * median(x for _, x in times):.0f} ms"
    )


def drag(client, name, view, changes):
    client.heard[:-30], started = [], time.perf_counter()
    before, sent = len(client.all("picture")), {}
    for step in range(changes):
        at = time.perf_counter()
        sent[client.change(view=panned(view, step), gesture=name)["revision"]] = at
        listen(client, started + (step + 1) * POINTER_SECONDS - time.perf_counter())
    pictures = [x for x in client.all("picture")[before:] if x["revision"] in sent]
    rate = len(pictures) / (time.perf_counter() - started)
    lag = median([x["at"] - sent[x["revision"]] for x in pictures] or [math.nan])
    print(f"{name}: {rate:.1f} pictures a second, each {1000 * lag:.0f} ms old")


def sharpening(client):
    started = time.perf_counter()
    client.change(view=panned(HOME, 1))
    last, pictures = client.picture(is_last=True), client.all("picture")
    for picture in (x for x in pictures if x["revision"] == last["revision"]):
        height, width, _ = pixels_of(picture["files"][-1]).shape
        print(
            f"  {picture['at'] - started:.2f} s: {width}x{height}, {picture['samples']:.2g} samples"
        )
    return last


def memory(client, server, changes):
    """Each change is a step of its own, and some have time to be sharpened."""
    sizes = []
    for step in range(changes + 1):
        client.change(view=panned(HOME, step))
        client.heard[:-30] = []
        if step % (changes // 5) == 0:
            listen(client, 0.4)
            sizes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    print(f"Memory over {changes} changes, in MB:", ", ".join(f"{x:.0f}" for x in sizes))


def measure(client, server, options):
    started, count = time.perf_counter(), options.repeats
    client.watch(1280, 720)
    print(
        f"On {client.state['device']}, a first picture in {client.picture()['at'] - started:.1f} s"
    )
    listen(client, 1.5)
    report(client, "Pan", [{"view": panned(HOME, n)} for n in range(count)], 0.25)
    spans = [{"view": panned(HOME, 0) | {"span": 1.5 + n % 2}} for n in range(count)]
    report(client, "Zoom", spans, 0.25)
    report(client, "Tone", [{"tone": {"exposure": (n % 2 - 1) / 9}} for n in range(count)], 0.15)
    drag(client, "Drag", HOME, 20 * count)
    pictures = {"whole": sharpening(client)} if options.pictures else {}
    for span in 0.1, 1e-6:
        views = [{"view": panned(DEEP | {"span": span}, 9 * n)} for n in range(count // 2 + 1)]
        report(client, f"Span {span:g}", views, 0.25)
        pictures[f"{span:g}"] = client.picture()
    for name, picture in pictures.items() if options.pictures else ():
        (options.pictures / f"{name}.jpg").write_bytes(picture["files"][-1])
    memory(client, server, options.changes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--changes", type=int, default=1000, help="for the memory")
    parser.add_argument("--pictures", type=Path, help="a folder for some, and time the sharpening")
    options = parser.parse_args()
    arguments = ["view", "lotus", "--set=size=1280x720", "--port=0", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "vkbrot", *arguments], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with connected(server.stdout.readline().strip()) as client:
                measure(client, server, options)
        finally:
            started = time.perf_counter()
            server.send_signal(signal.SIGINT)
    print(f"Ctrl-C ends it in {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
