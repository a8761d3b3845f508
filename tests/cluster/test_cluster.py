"""A real scheduler and real worker processes, on loopback."""

import re
import shutil
from contextlib import closing
from functools import reduce
from operator import or_
from pathlib import Path

import dask_worker
import matplotlib
import pytest
from developing import write_cmyk_profile
from distributed import LocalCluster
from helpers import ROUND, cli, cli_json, names_in, scene, scene_file, spawn, wait_for

import vkbrot
from vkbrot.cluster.connection import Connection
from vkbrot.cluster.executor import ClusterExecutor
from vkbrot.cluster.proxy import RemoteWorker
from vkbrot.cluster.sum import ClusterSum
from vkbrot.gpu.adapter import choose
from vkbrot.record.reading import read_record
from vkbrot.schedule.settings import Settings
from vkbrot.stopping import Stop
from vkbrot.tune import cache

LONG = {"samples": 12 * ROUND}
WIDE = {"size": "6000x4", "view": {"rotate": 0, "span": 0.002}, "sampler": "uniform"}  # 12 tiles.
FRAMES = {"frames": 4, "keys": [{"at": 1, "view": {"span": 3}}]}
DEVICE_WORKER = "import os; from vkbrot.schedule.worker import DeviceWorker as W; "


class Cluster:
    def __init__(self, scheduler):
        self.scheduler, self.address, self.workers = scheduler, scheduler.address, []

    def add_workers(self, count=1, fault="", **options):
        """Each has a working folder and a cache of its own, but the driver's checks."""
        names = range(len(self.workers), len(self.workers) + count)
        for name in names:
            home = Path(".cache", f"worker{name}").absolute()
            shutil.copytree(".cache/vkbrot", home / "vkbrot", symlinks=True)
            self.workers.append(dask_worker.start(self.address, home, fault, name=name, **options))
        wait_for(lambda: all(name in self.scheduler.aliases for name in names))

    def kill(self, address):
        self.workers[self.scheduler.workers[address].name].kill()


@pytest.fixture
def cluster():
    options = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, scheduler_kwargs=options
    ) as local:
        started = Cluster(local.scheduler)
        yield started
        for worker in started.workers:
            worker.kill()
            worker.join()
    for output in Path(".cache").glob("worker*/output"):
        print(output.read_text())  # Where the validation layer's words are seen.


@pytest.fixture
def calls(cluster, monkeypatch):
    """Each call to a worker, as a name and an address. No work starts before all have joined."""
    made, real = [], RemoteWorker.submit

    def submit(worker, method, *arguments):
        made.append((method.__name__, worker.address))
        return real(worker, method, *arguments)

    def workers(executor, recipe, real=ClusterExecutor.workers):
        wait_for(lambda: made or len(real(executor, recipe)) == len(cluster.workers))
        return real(executor, recipe)

    monkeypatch.setattr(RemoteWorker, "submit", submit)
    monkeypatch.setattr(ClusterExecutor, "workers", workers)
    return made


def workers_that(method, calls):
    return {address for name, address in calls if name == method}


def test_whole_jobs_and_frames_come_back_as_the_files_that_one_machine_makes(cluster, calls):
    cluster.add_workers(2)
    write_cmyk_profile()
    shutil.copy(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), "own.ttf")
    poster = {"caption": "{name}", "font": "own.ttf"}
    tiff = {"path": "out/{seed}.tif", "profile": "shop.icc"} | poster
    sources = [
        scene_file(sweep={"seed": [1, 2, 3]}, output=["out/{seed}.png", tiff]),
        scene_file("dark.yaml", view={"center": 9}),
        scene_file("video.yaml", animate=FRAMES, output="out/f.png"),
        scene_file("array.yaml", seed=5, output="out/array.npy"),
    ]
    errors = cli("render", *sources, "--cluster", cluster.address).stderr
    assert "out/dark.film has no counts" in errors
    assert len(re.findall(r"workers at tcp://\S+ and tcp://\S+ share one", errors)) == 1
    assert errors.count("says: Vulkan shows no GPU") == (2 if choose()[0].is_cpu else 0)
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
    cluster.add_workers(2)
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
    assert [x.traced for x in results] == [LONG["samples"]] * 2
    assert [x.digest for x in results] == [vkbrot.render(each).digest for each in scenes]


def test_a_stop_brings_back_the_films_of_whole_jobs(cluster):
    note = "open('tracing', 'w').close()"
    cluster.add_workers(1, DEVICE_WORKER + f"W.trace = lambda *x, f=W.trace: (f(*x), {note})[0]")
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
    fault = "import os; from vkbrot.cluster.session import Held as H; "
    fault += "H.pack = lambda held, x, f=H.pack: os._exit(1) if x[0].left > 1024 else f(held, x)"
    cluster.add_workers(1, fault)
    cluster.add_workers(2)
    sums, tiles = [], []  # Each sum's rounds by worker, and the tiles that came of it.

    def start_sum(self, connection, parts, real=ClusterSum.__init__):
        sums.append({part.worker.address: part.rounds for part in parts})
        tiles.append(0)
        real(self, connection, parts)

    def result_of(connection, future, workers, real=Connection.result_of):
        result = real(connection, future, workers)
        if future.key.startswith(("pack", "add_parcels")):
            tiles[-1] += len(result)
        return result

    victim = cluster.scheduler.aliases[0]
    monkeypatch.setattr(ClusterSum, "__init__", start_sum)
    monkeypatch.setattr(Connection, "result_of", result_of)
    monkeypatch.setattr("vkbrot.cluster.sum._MOST_TILES_IN_A_PARCEL", 2)
    monkeypatch.setattr(ClusterExecutor, "checkpoint_seconds", (60, 60))
    wide = scene(**WIDE, samples=9 * scene(**WIDE).to_recipe().samples_per_round)
    expected = vkbrot.render(wide).digest  # First, so that the driver is checked only once.
    assert vkbrot.render(wide, cluster=cluster.address).digest == expected
    broken, salvaged, again = sums
    assert reduce(or_, again.values()) == broken.pop(victim) and salvaged == broken
    assert len(salvaged) == 2 and tiles[1] == 12
    assert [name for name, _ in calls].count("take_plan") == 3


def test_workers_with_the_same_gpu_share_a_tuning(cluster, calls, monkeypatch):
    cluster.add_workers()
    cache.save(choose()[0], "screen", {"walk_quorum": 15})
    cluster.add_workers()
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path(".cache/worker0").absolute()))
    assert cache.load(choose()[0], "screen") is None
    film = vkbrot.render(scene(**LONG), cluster=cluster.address, checkpoint="1ms")
    assert cache.load(choose()[0], "screen") == {"walk_quorum": 15} and film.complete


def test_workers_that_die_and_join_in_mid_run_neither_lose_nor_double_a_count(cluster):
    cluster.add_workers()

    def upset(stage, done, total):
        if stage == "Tracing" and done > 0 and len(cluster.workers) == 1:
            cluster.workers[0].kill()
            cluster.add_workers(2)

    film = vkbrot.render(scene(**LONG), cluster=cluster.address, checkpoint="10ms", progress=upset)
    assert len(cluster.workers) == 3
    assert film.digest == vkbrot.render(scene(**LONG)).digest


def test_a_killed_client_goes_on_where_it_was(cluster):
    wait = "time.sleep(0.01) for _ in iter(lambda: os.path.exists('hold'), False)"
    hold = f"lambda w, x, f=W.trace: (0 in x.rounds.numbers() or [{wait}], f(w, x))[1]"
    cluster.add_workers(1, DEVICE_WORKER + f"import time; W.trace = {hold}")
    (holding := Path(".cache/worker0/hold")).touch()
    command = "render", scene_file(**LONG), "-o", "a.film", "--cluster", cluster.address
    process = spawn(*command)
    wait_for(Path("a.film/zarr.json").exists, process)
    process.kill()
    process.communicate()
    holding.unlink()
    (resumed,) = cli_json(*command)
    assert 0 < resumed["traced"] < resumed["samples"]
    assert resumed["digest"] == vkbrot.render(scene(**LONG)).digest


def test_unfit_workers_are_left_out_and_with_none_the_command_says_so(cluster, monkeypatch):
    monkeypatch.setattr("vkbrot.cluster.executor.PATIENCE_SECONDS", 0.5)
    command = "render", scene_file(), "--cluster", cluster.address
    assert "no usable worker" in cli(*command, status=3).stderr
    cluster.add_workers(1, "import vkbrot.cluster.session as r; r.RECIPE_VERSION = 7")
    fault = "os.unlink('vkbrot/checks'); Check.passes = lambda *_: False"
    cluster.add_workers(1, f"import os; from vkbrot.trace.selfcheck import Check; {fault}")
    errors = cli(*command, status=3).stderr
    assert "it has recipe 7" in errors and "fails the driver check" in errors


def test_a_worker_that_pauses_at_its_memory_limit_gives_its_rounds_to_another(
    cluster, calls, caplog, monkeypatch
):
    monkeypatch.setattr("vkbrot.cluster.presence.STALL_SECONDS", 0.3)
    fault = "import distributed, time; memory = lambda: distributed.get_worker().monitor; "
    fault += "grow = lambda: setattr(memory(), 'get_process_memory', lambda: 10**11); "
    fault += "W.trace = lambda *x, f=W.trace: (grow(), time.sleep(0.3), f(*x))[2]"
    cluster.add_workers(1, DEVICE_WORKER + fault, memory_limit="2GB")
    cluster.add_workers()
    film = vkbrot.render(scene(**LONG), cluster=cluster.address)
    assert "has paused at its memory limit of 2" in caplog.text
    assert film.digest == vkbrot.render(scene(**LONG)).digest


def test_with_only_a_paused_worker_the_command_stops_with_that_cause(cluster, monkeypatch):
    monkeypatch.setattr("vkbrot.cluster.presence.STALL_SECONDS", 0.3)
    monkeypatch.setattr("vkbrot.cluster.executor.PATIENCE_SECONDS", 0.1)
    cluster.add_workers(memory_limit="20MB")
    wait_for(lambda: not cluster.scheduler.running)
    with pytest.raises(vkbrot.DeviceError, match=r"no usable.*paused.*20.*--memory-limit 0"):
        vkbrot.render(scene(), cluster=cluster.address)


def test_progress_moves_within_a_slow_round(cluster, monkeypatch):
    monkeypatch.setattr("vkbrot.cluster.proxy._SECONDS_BETWEEN_ASKING", 0.05)
    fault = (
        "import time; from vkbrot.trace.tracer import Underway; W.underway = Underway(0.25, 1); "
    )
    fault += (
        "wait = lambda: [time.sleep(0.01) for _ in range(3000) if not os.path.exists('seen')]; "
    )
    fault += "W.trace = lambda *x, f=W.trace: (wait(), f(*x))[1]"
    cluster.add_workers(1, DEVICE_WORKER + fault)
    seen = Path(".cache/worker0/seen")

    def watch(stage, done, total):
        if stage == "Tracing" and done == total / 4:
            seen.touch()

    vkbrot.render(scene(samples=ROUND), cluster=cluster.address, progress=watch)
    assert seen.exists()


def test_the_workers_on_one_machine_take_its_gpus_in_turn(cluster, calls, caplog):
    fault = "from dataclasses import replace; import vkbrot.gpu.adapter as a; x = a.choose()[0]; "
    fault += "a.adapters = lambda: [replace(x, kind='discrete GPU', uuid=n) for n in 'ab']"
    cluster.add_workers(2, fault)
    with closing(ClusterExecutor(Settings(cluster=cluster.address), Stop())) as executor:
        workers = executor.workers(scene().to_recipe())
    assert sorted(worker.facts.place[1] for worker in workers) == ["a", "b"]
    assert "share one" not in caplog.text


def test_a_task_that_fails_is_named_as_that_and_tried_again_from_the_checkpoint(cluster, caplog):
    fault = "W.trace = lambda *x, f=W.trace: 1 / 0 if W.faults and W.faults.pop() else f(*x)"
    cluster.add_workers(1, DEVICE_WORKER + f"W.faults = [1] * 6; {fault}")
    with pytest.raises(vkbrot.VkbrotError, match="ZeroDivisionError") as failure:
        vkbrot.render(scene(), cluster=cluster.address)
    assert not isinstance(failure.value, vkbrot.DeviceError)
    assert vkbrot.render(scene(), cluster=cluster.address).digest == vkbrot.render(scene()).digest
    assert caplog.text.count("ZeroDivisionError") == 5
