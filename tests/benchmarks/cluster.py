"""Bytes and processor seconds at a cluster's client, scheduler and workers, on loopback.

Run it with `make bench-cluster`. docs/clusters.md has the figures.
"""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

import numpy as np
from command import run_parts
from distributed import Client

import vkbrot
from vkbrot.cluster.whole_job import Delivery
from vkbrot.drafts import replacing

METER = str(Path(__file__).with_name("meter.py").absolute())
LAYERS = [{"escape": 50}, {"escape": 20}, {"escape": 10}]
TURN = {"frames": 8, "keys": [{"at": 1, "view": {"rotate": 0}}]}
FRAME_BYTES = 39_400_000  # A 4K PNG of 16 bits.
JOBS = {
    "poster": {"size": 4096, "samples": "256/px", "output": "out/a.film"},
    "frames": {"size": "4K", "samples": 1, "animate": TURN, "output": "out/{frame}.png"},
}


@contextmanager
def cluster_of(workers):
    def start(module, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.{module}", *arguments]
        command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        command += ["--scheduler-file=scheduler.json", f"--preload={METER}"]
        process = owned.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        owned.callback(process.kill)

    with ExitStack() as owned:
        owned.enter_context(chdir(owned.enter_context(tempfile.TemporaryDirectory())))
        start("dask_scheduler", "--port=0")
        for _ in range(workers):
            start("dask_worker", "--no-nanny", "--nthreads=1", "--memory-limit=0")
        client = owned.enter_context(Client(scheduler_file="scheduler.json", timeout=60))
        client.wait_for_workers(workers)
        yield client


def reading():
    """Megabytes received and sent by this process, and its processor seconds."""
    from tornado.iostream import IOStream

    return np.array([IOStream.received / 1e6, IOStream.sent / 1e6, time.process_time()])


def measure(job, workers):
    def readings():
        at_workers = [x for _, x in sorted(client.run(reading).items())]
        return np.array([reading(), client.run_on_scheduler(reading), *at_workers])

    with cluster_of(workers) as client:
        options = {"cluster": client.scheduler.address, "checkpoint": "1h", "tune": False}
        changes = {"layers": LAYERS} | JOBS[job]
        warming = {
            "size": 32,
            "samples": 1,
            "output": "warm/{seed}.png",
            "sweep": {"seed": [*range(workers)]},
        }
        vkbrot.run("nebulabrot", changes=warming, **options)  # For the imports.
        before = readings()
        (result,) = vkbrot.run("nebulabrot", changes=changes, **options)
        used = readings() - before
        files = sum(path.stat().st_size for path in Path("out").glob("*.png")) / 1e6
    made = f"{files:.1f} MB of frames" if files else f"digest {result.digest[:12]}"
    print(f"{job}, {workers} workers, {made}: MB in, MB out, CPU seconds")
    rows = {"client": used[0], "scheduler": used[1], "mean worker": used[2:].mean(axis=0)}
    for name, row in (rows | {"most at a worker": used[2:].max(axis=0)}).items():
        print(f"  {name:18}" + "".join(f"{value:9.2f}" for value in row), flush=True)


def price(what, count, work):
    """By itself, since the figures for a job on a CPU also hold minutes of waiting."""
    with cluster_of(2) as client:
        before = np.array([time.process_time(), client.run_on_scheduler(time.process_time)])
        work(client, count)
        after = np.array([time.process_time(), client.run_on_scheduler(time.process_time)])
    at_client, at_scheduler = (after - before) / count * 1e3
    print(f"{what}: {at_client:.2f} ms at the client, {at_scheduler:.2f} at the scheduler")


def run_tasks(client, count):
    """A sum takes a task for each worker and parcel, which counts only on a large cluster."""
    workers = list(client.nthreads())
    for start in range(0, count, 50):
        parts = [client.submit(abs, start + n, workers=workers[n % 2]) for n in range(50)]
        client.submit(max, *parts).result()


def fetch_frames(client, count):
    def deliver():
        return Delivery(pictures=[os.urandom(FRAME_BYTES)])

    for number in range(count):
        with replacing(Path(f"{number}.png")) as draft:
            draft.write_bytes(client.submit(deliver, pure=False).result().pictures[0])


def prices():
    price("A task", 2000, run_tasks)
    price("A frame", 20, fetch_frames)


def poster():
    for workers in 2, 4, 8:
        measure("poster", workers)


def frames():
    for workers in 2, 4, 8:
        measure("frames", workers)


if __name__ == "__main__":
    runpy.run_path(METER)
    run_parts(prices, poster, frames)
