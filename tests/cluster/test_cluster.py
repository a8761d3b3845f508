"""A real scheduler and real worker processes, on loopback."""

import os
import shutil
import signal
import subprocess
import sys
from functools import reduce
from operator import or_
from pathlib import Path

import pytest
from developing import write_cmyk_profile
from distributed import Client, LocalCluster
from helpers import ROUND, cli, cli_json, names_in, scene, scene_file, spawn, wait_for

import vkbrot
from vkbrot.cluster.executor import ClusterExecutor
from vkbrot.cluster.proxy import RemoteWorker
from vkbrot.cluster.sum import ClusterSum
from vkbrot.gpu.adapter import choose
from vkbrot.record.reading import read_record
from vkbrot.tune import cache

LONG = {"samples": 60 * ROUND}
WIDE = {"size": "6000x20", "view": {"rotate": 0, "span": 0.01}, "sampler": "uniform"}  # 12 tiles.
FRAMES = {"frames": 4, "keys": [{"at": 1, "view": {"span": 3}}]}


class Cluster:
    def __init__(self, address):
        self.address, self.workers = address, []

    def add_worker(self, preload=""):
        """It has a working folder and a cache of its own, but the driver's checks."""
        home = Path(".cache", f"worker{len(self.workers)}").absolute()
        shutil.copytree(".cache/vkbrot", home / "vkbrot", symlinks=True)
        options = {"cwd": home, "env": os.environ | {"XDG_CACHE_HOME": str(home)}}
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--no-nanny"]
        command += [
            "--nthreads=1",
            "--host=127.0.0.1",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
        ]
        command += ["--preload", preload] if preload else []
        self.workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL, **options))

    def wait(self):
        with Client(self.address) as client:
            client.wait_for_workers(len(self.workers))

    def kill(self, address):
        with Client(self.address, set_as_default=False) as client:
            os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)


@pytest.fixture
def cluster():
    options = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=options
    ) as local:
        started = Cluster(local.scheduler_address)
        yield started
        for worker in started.workers:
            worker.kill()
            worker.wait()


@pytest.fixture
def calls(monkeypatch):
    """Each call to a worker, as a name and an address. No work starts before all have joined."""
    made, real = [], RemoteWorker.submit

    def submit(worker, method, *arguments):
        made.append((method.__name__, worker.address))
        return real(worker, method, *arguments)

    def wait_for_all(executor, *, needs_float64, real=ClusterExecutor._wait_for_workers):
        wait_for(lambda: len(executor._usable()) == len(executor.present()))
        return real(executor, needs_float64=needs_float64)

    monkeypatch.setattr(RemoteWorker, "submit", submit)
    monkeypatch.setattr(ClusterExecutor, "_wait_for_workers", wait_for_all)
    return made


def workers_that(method, calls):
    return {address for name, address in calls if name == method}


def test_whole_jobs_and_frames_come_back_as_the_files_that_one_machine_makes(cluster, calls):
    cluster.add_worker()
    cluster.add_worker()
    cluster.wait()
    write_cmyk_profile()
    tiff = {"path": "out/{seed}.tif", "profile": "shop.icc"}
    sources = [
        scene_file(sweep={"seed": [1, 2, 3]}, output=["out/{seed}.png", tiff]),
        scene_file("dark.yaml", view={"center": 9}),
        scene_file("video.yaml", animate=FRAMES, output="out/f.png"),
        scene_file("array.yaml", seed=5, output="out/array.npy"),
    ]
    assert (
        "out/dark.film has no counts"
        in cli("render", *sources, "--cluster", cluster.address).stderr
    )
    assert [name for name, _ in calls].count("render_whole") == 8
    assert len(workers_that("render_whole", calls)) == 2
    cli("verify", "out/batch.manifest.json")
    assert not any(job["pending"] for job in cli_json("check", *sources))
    Path("out").rename("theirs")
    cli("render", *sources)
    assert names_in("theirs") == names_in("out")
    for path in Path("out").glob("[!b]*.[pt][ni][gf]"):
        theirs, ours = (read_record(x) for x in (Path("theirs", path.name), path))
        assert all(theirs[key] == ours[key] for key in ("image_sha256", "digest", "scene", "file"))


def test_a_whole_job_goes_on_when_its_worker_dies_and_when_its_time_is_up(
    cluster, calls, monkeypatch, caplog
):
    cluster.add_worker()
    cluster.add_worker()
    cluster.wait()
    real, victims = RemoteWorker.start_whole, []

    def start_whole(worker, job):
        future = real(worker, job)
        if not victims:
            victims.append(worker)
            cluster.kill(worker.address)
        return future

    monkeypatch.setattr(RemoteWorker, "start_whole", start_whole)
    scenes = [scene(seed=n, **LONG).named(f"job{n}") for n in range(2)]
    results = vkbrot.run(scenes, cluster=cluster.address, checkpoint="1ms")
    assert "is started again" in caplog.text and workers_that("trace", calls)
    assert [x.traced for x in results] == [60 * ROUND] * 2
    assert [x.digest for x in results] == [vkbrot.render(each).digest for each in scenes]


def test_a_stop_brings_back_the_films_of_whole_jobs(cluster):
    note = "open('tracing', 'w').close()"
    cluster.add_worker(
        "from vkbrot.schedule.worker import DeviceWorker as W; "
        f"W.trace = lambda *x, real=W.trace: (real(*x), {note})[0]"
    )
    source = scene_file(samples=10**6 * ROUND, sweep={"seed": [1, 2]})
    process = spawn("render", source, "--cluster", cluster.address)
    wait_for(Path(".cache/worker0/tracing").exists, process)
    process.terminate()
    errors = process.communicate()[1]
    assert process.returncode == 130 and "is saved with" in errors, errors
    assert [x["ok"] for x in vkbrot.verify(Path("out").glob("*.film"), retrace=True)] == [True]


def test_workers_sum_their_counts_and_one_that_dies_in_a_sum_costs_only_its_own(
    cluster, calls, monkeypatch
):
    for _ in range(3):
        cluster.add_worker()
    cluster.wait()
    sums, fetched, killed, real = [], [], [], ClusterSum._fetch

    def fetch(self, number):
        if self not in sums:
            sums.append(self)
        if len(self._parts) == 3 and number == 1 and not killed:
            killed.append(self._workers[0].address)
            cluster.kill(*killed)
        fetched.append((self, parcel := real(self, number)))
        return parcel

    monkeypatch.setattr(ClusterSum, "_fetch", fetch)
    monkeypatch.setattr("vkbrot.cluster.sum._MOST_TILES_IN_A_PARCEL", 2)
    monkeypatch.setattr(ClusterExecutor, "checkpoint_seconds", (60, 60))
    wide = scene(**WIDE, samples=9 * scene(**WIDE).to_recipe().samples_per_round)
    film = vkbrot.render(wide, cluster=cluster.address)
    assert film.digest == vkbrot.render(wide).digest
    broken, salvaged, again = ([part.rounds for part in each._parts] for each in sums)
    assert salvaged == broken[1:] and reduce(or_, again) == broken[0]
    assert sum(len(parcel) for each, parcel in fetched if each is sums[1]) == 12
    assert [name for name, _ in calls].count("take_plan") == 3


def test_workers_with_the_same_gpu_share_a_tuning(cluster, calls, monkeypatch):
    cluster.add_worker()
    cache.save(choose()[0], "screen", {"walk_quorum": 15})
    cluster.add_worker()
    cluster.wait()
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(".cache/worker0").absolute()))
    assert cache.load(choose()[0], "screen") is None
    film = vkbrot.render(scene(samples=200 * ROUND), cluster=cluster.address, checkpoint="0.1s")
    assert cache.load(choose()[0], "screen") == {"walk_quorum": 15} and film.complete


def test_workers_that_die_and_join_in_mid_run_neither_lose_nor_double_a_count(cluster):
    cluster.add_worker()

    def upset(stage, done, total):
        if stage == "Tracing" and done > 0 and len(cluster.workers) == 1:
            cluster.workers[0].kill()
            cluster.add_worker()
            cluster.add_worker()

    film = vkbrot.render(scene(**LONG), cluster=cluster.address, checkpoint="0.1s", progress=upset)
    assert len(cluster.workers) == 3
    assert film.digest == vkbrot.render(scene(**LONG)).digest


def test_a_killed_client_goes_on_where_it_was(cluster):
    cluster.add_worker()
    command = "render", scene_file(**LONG), "-o", "a.film", "--cluster", cluster.address
    process = spawn(*command)
    wait_for(Path("a.film/zarr.json").exists, process)
    process.kill()
    process.communicate()
    (resumed,) = cli_json(*command)
    assert 0 < resumed["traced"] < resumed["samples"]
    assert resumed["digest"] == vkbrot.render(scene(**LONG)).digest


def test_unfit_workers_are_left_out_and_with_none_the_command_says_so(cluster, monkeypatch):
    monkeypatch.setattr("vkbrot.cluster.executor.PATIENCE_SECONDS", 0.5)
    command = "render", scene_file(), "--cluster", cluster.address
    assert "no usable worker" in cli(*command, status=3).stderr
    cluster.add_worker("import vkbrot.cluster.session as r; r.RECIPE_VERSION = 7")
    cluster.add_worker(
        "import vkbrot.trace.driver_checks as t; t.__version__ = t.Check.passes = lambda *_: False"
    )
    cluster.wait()
    errors = cli(*command, status=3).stderr
    assert "it has recipe 7" in errors and "fails the digest check" in errors


def test_a_local_cluster_renders_a_batch_in_windows_with_an_adaptive_plan():
    zoom = scene_file("zoom.yaml", size=40, view={"center": [-1.15, 0.25], "span": 0.1}, samples=1)
    wide = scene_file(
        "wide.yaml", size="9000x20", view={"rotate": 0, "span": 0.01}, sampler="uniform"
    )
    process = spawn("render", zoom, wide, "--cluster", "local", "--memory", "1600kB")
    output, errors = process.communicate()
    assert process.returncode == 0 and "Traceback" not in errors, errors
    for name in "zoom", "wide":
        assert vkbrot.render(vkbrot.Scene.load(f"{name}.yaml")).digest[:12] in output


def test_ctrl_c_in_a_terminal_drains_the_tasks_of_a_local_cluster():
    source = scene_file(samples=10**6 * ROUND)
    command = "render", source, "-o", "a.film", "--cluster", "local", "--checkpoint", "1s"
    process = spawn(*command, start_new_session=True)
    wait_for(Path("a.film/zarr.json").exists, process)
    wait_for(lambda: vkbrot.Film.open("a.film").samples > ROUND, process)  # Past the first task.
    held = vkbrot.Film.open("a.film").samples
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert vkbrot.info("a.film")["samples"] > held


def test_a_task_that_fails_is_named_as_that_and_tried_again_from_the_checkpoint(cluster, caplog):
    cluster.add_worker(
        "from vkbrot.schedule.worker import DeviceWorker as W; W.faults = [1] * 6; "
        "W.trace = lambda *x, real=W.trace: 1 / 0 if W.faults and W.faults.pop() else real(*x)"
    )
    with pytest.raises(vkbrot.VkbrotError, match="ZeroDivisionError") as failure:
        vkbrot.render(scene(), cluster=cluster.address)
    assert not isinstance(failure.value, vkbrot.DeviceError)
    assert vkbrot.render(scene(), cluster=cluster.address).digest == vkbrot.render(scene()).digest
    assert caplog.text.count("ZeroDivisionError") == 5
