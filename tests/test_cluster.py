"""A real scheduler and real worker processes, on loopback."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from helpers import ROUND, cli, cli_json, scene, scene_file, spawn, wait_for

import vkbrot

LONG = {"samples": 60 * ROUND}


class Cluster:
    def __init__(self, address):
        self.address, self.workers = address, []

    def add_worker(self, preload=""):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address, "--no-nanny"]
        command += [
            "--nthreads=1",
            "--host=127.0.0.1",
            "--no-dashboard",
            "--dashboard-address=127.0.0.1:0",
        ]
        command += ["--preload", preload] if preload else []
        self.workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))

    def wait(self):
        with Client(self.address) as client:
            client.wait_for_workers(len(self.workers))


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
    monkeypatch.setattr("vkbrot.jobs.cluster.PATIENCE_SECONDS", 0.5)
    command = "render", scene_file(), "--cluster", cluster.address
    assert "no usable worker" in cli(*command, status=3).stderr
    cluster.add_worker("import vkbrot.jobs.remote as r; r.RECIPE_VERSION = 7")
    cluster.add_worker(
        "import vkbrot.trace.trust as t; t.__version__ = t.Check.passes = lambda *_: False"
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
        "from vkbrot.jobs.worker import DeviceWorker as W; W.faults = [1] * 6; "
        "W.trace = lambda *x, real=W.trace: 1 / 0 if W.faults and W.faults.pop() else real(*x)"
    )
    with pytest.raises(vkbrot.VkbrotError, match="ZeroDivisionError") as failure:
        vkbrot.render(scene(), cluster=cluster.address)
    assert not isinstance(failure.value, vkbrot.DeviceError)
    assert vkbrot.render(scene(), cluster=cluster.address).digest == vkbrot.render(scene()).digest
    assert caplog.text.count("ZeroDivisionError") == 5
