"""`--cluster local`, by the real command."""

import os
import signal
from pathlib import Path

import psutil
from helpers import ROUND, cli, scene_file, spawn, wait_for
from ports import ports_of, refuses

import vkbrot


def test_a_local_cluster_renders_a_batch_in_windows_with_an_adaptive_plan():
    zoom = scene_file("zoom.yaml", size=40, view={"center": [-1.15, 0.25], "span": 0.1}, samples=1)
    view = {"rotate": 0, "span": 0.01}
    wide = scene_file("wide.yaml", size="9000x20", view=view, sampler="uniform", samples=1)
    result = cli("render", zoom, wide, "--cluster", "local", "--memory", "1600kB")
    assert "Traceback" not in result.stderr
    assert vkbrot.check(wide, memory="1600kB")[0]["windows"] > 1
    for name in "zoom", "wide":
        assert vkbrot.render(vkbrot.Scene.load(f"{name}.yaml")).digest[:12] in result.stdout


def test_every_port_asks_for_keys_and_ctrl_c_in_a_terminal_drains_the_tasks():
    source = scene_file(samples=10**6 * ROUND)
    command = "render", source, "-o", "a.film", "--cluster", "local", "--checkpoint", "0.3s"
    process = spawn(*command, start_new_session=True)
    wait_for(Path("a.film/zarr.json").exists, process)
    ports = ports_of(psutil.Process(process.pid))
    assert len(ports) >= 3 and all(host == "127.0.0.1" and refuses(port) for host, port in ports)
    wait_for(lambda: vkbrot.Film.open("a.film").samples > ROUND, process)  # Past the first task.
    held = vkbrot.Film.open("a.film").samples
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert vkbrot.info("a.film")["samples"] > held
