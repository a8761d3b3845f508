"""Whole jobs, each timed as a command of its own from its start to its last file."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from vkbrot.errors import VkbrotError
from vkbrot.gpu.adapter import Adapter
from vkbrot.scene.model import Scene


class WholeJob(NamedTuple):
    name: str
    scene: dict[str, Any]
    samples_per_pixel: int


_DIVE = [{"at": 1, "view": {"center": "-1.15+0.25i", "span": 0.02}}]
_TURN = [{"at": 1, "view": {"projection": {"zr_cr": -90}}}]
_LOTUS = {"extends": "lotus", "size": "3840x2160"}
# All have a look, with its denoising, as the pictures that people render do.
JOBS = [
    WholeJob("Poster", _LOTUS | {"size": "A0", "output": "poster.tif"}, 440),
    WholeJob("Sweep", _LOTUS | {"sweep": {"seed": list(range(8))}}, 2000),
    WholeJob("Turn", _LOTUS | {"animate": {"frames": 16, "keys": _TURN}, "output": "t.jpg"}, 440),
    WholeJob(
        "Dive",
        _LOTUS | {"size": "1920x1080", "animate": {"frames": 12, "keys": _DIVE}, "output": "d.jpg"},
        10,  # For the first frame. The deep ones take up to 256 times as many.
    ),
]
# The jobs are full size if the device traces this many samples in the benchmark's time, which is a
# minute by default. For a slower device or a shorter time they are shrunk.
_FULL_SIZE_SAMPLES = 60 * 60e9


def whole_jobs(adapter: Adapter, samples_in_all: float) -> Iterator[dict[str, Any]]:
    """`samples_in_all` is what the device could trace in the benchmark's time."""
    scale = min(1, samples_in_all / _FULL_SIZE_SAMPLES) ** 0.5
    for job in JOBS:
        full = Scene.read({"size": job.scene["size"]}, job.name).pixels
        size = [max(8, round(side * scale)) for side in full]
        tree = job.scene | {"size": size, "samples": f"{job.samples_per_pixel}/px"}
        seconds, tracing = _run(tree, adapter)
        yield {
            "section": "job",
            "name": f"{job.name}, {size[0]}x{size[1]}",
            "seconds": seconds,
            "tracing_seconds": tracing,
            "share_of_time_tracing": tracing / seconds,
        }


def _run(tree: dict[str, Any], adapter: Adapter) -> tuple[float, float]:
    # In the working folder, since the system's temporary one may be memory rather than a disk.
    with tempfile.TemporaryDirectory(prefix="vkbrot-bench-", dir=".") as folder:
        Path(folder, "job.yaml").write_text(yaml.safe_dump(tree), "utf-8")
        command = [sys.executable, "-m", "vkbrot", "render", "job.yaml", "--json", "--no-tune"]
        command += ["--device", str(adapter.index)]
        started = time.perf_counter()
        finished = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
    if finished.returncode:
        raise VkbrotError(f"A job of the benchmark failed: {finished.stderr.strip()}")
    return seconds, sum(json.loads(line)["seconds"] for line in finished.stdout.splitlines())
