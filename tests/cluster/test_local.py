"""`--cluster local`, by the real command."""

import json
import os
import signal
import sys
from pathlib import Path

import psutil
from helpers import ROUND, scene_file, spawn, wait_for
from ports import ports_of, refuses

import vkbrot


def test_a_local_cluster_renders_a_batch_in_windows_with_an_adaptive_plan(capfd):
    zoom = scene_file("zoom.yaml", size=40, view={"center": [-0.5, 0.5], "span": 0.6}, samples=1)
    view = {"rotate": 0, "span": 0.01}
    wide = scene_file("wide.yaml", size="9000x20", view=view, sampler="uniform", samples=1)
    assert vkbrot.check(wide, memory="1600kB")[0]["windows"] > 1
    digests = [vkbrot.render(vkbrot.Scene.load(source)).digest for source in (zoom, wide)]
    results = vkbrot.run([zoom, wide], cluster="local", memory="1600kB")
    output, errors = capfd.readouterr()
    print(output)  # Where the validation layer's words are seen.
    assert vkbrot.Film.open(results[0].film).scene.sampler == "adaptive"
    assert [x.digest for x in results] == digests and "Traceback" not in errors


def test_every_port_asks_for_keys_and_ctrl_c_for_all_its_processes_drains_the_tasks():
    source = scene_file(samples=10**6 * ROUND)
    command = "render", source, "-o", "a.film", "--cluster=local", "--checkpoint=1h", "--no-tune"
    # A script with no guard for __main__, which workers must not run again.
    Path("script.py").write_text("from vkbrot.cli.main import main; print('start'); main()")
    process = spawn("script.py", *command, "--progress=json", command=[sys.executable])
    wait_for(Path("a.film/zarr.json").exists, process)
    ports = ports_of(psutil.Process(process.pid))
    assert len(ports) >= 3 and all(host == "127.0.0.1" and refuses(port) for host, port in ports)
    # A cluster saves its first round at once. Nothing more is saved until the signal.
    held = vkbrot.Film.open("a.film").samples
    tracing = (json.loads(line) for line in process.stderr if '"Tracing"' in line)
    assert any(told["done"] > held + ROUND for told in tracing)
    family = psutil.Process(process.pid).children(recursive=True)
    for pid in process.pid, *(member.pid for member in family):
        os.kill(pid, signal.SIGINT)
    output, errors = process.communicate()
    assert output.count("start") == 1
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert vkbrot.info("a.film")["samples"] > held
    wait_for(lambda: not any(x.is_running() and x.status() != "zombie" for x in family))
