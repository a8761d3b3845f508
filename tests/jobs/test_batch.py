"""Several jobs in one command."""

import json
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from helpers import (
    ROUND,
    cli,
    cli_json,
    scene,
    scene_file,
    spawn,
    wait_for,
)
from PIL import Image

import vkbrot
from vkbrot.gpu.adapter import choose
from vkbrot.gpu.context import take_context
from vkbrot.gpu.device import Device
from vkbrot.parallel import THREADS
from vkbrot.trace.samples import Samples


def test_a_job_that_fails_stops_no_other_and_is_explained():
    Path("out/a-2.film").mkdir(parents=True)
    Path("out/a-2.film/zarr.json").write_text("{")
    results = cli_json("render", scene_file(sweep={"seed": [1, 2, 3]}), status=1)
    assert [bool(result["error"]) for result in results] == [False, True, False]
    jobs = json.loads(Path("out/a.manifest.json").read_text())["jobs"]
    assert "damaged" in jobs[1]["error"] and jobs[2]["scene"]["seed"] == 3
    assert jobs[2]["digest"] == vkbrot.info("out/a-3.png")["digest"]
    sheet = np.asarray(Image.open("out/a.contact.png"))
    assert sheet[:256, :256].max() > 200 and sheet[:256, 256:].max() < 50


def test_jobs_that_differ_in_tone_share_a_trace_and_finished_jobs_are_skipped():
    source = scene_file(sweep={"tone.gamma": [1, 2]})
    assert [result["traced"] for result in cli_json("render", source)] == [4 * ROUND, 0]
    assert vkbrot.info("out/a-2.film")["scene"]["tone"]["gamma"] == 2
    written = Path("out/a-1.png").stat().st_mtime_ns
    Path("out/a-2.png").unlink()
    assert "had its counts" in cli("render", source).stdout
    assert Path("out/a-1.png").stat().st_mtime_ns == written and Path("out/a-2.png").exists()
    cli("render", source, "-o", "out/a-{tone.gamma}.png", "--set", "output.depth=8")
    assert Path("out/a-1.png").stat().st_mtime_ns != written


def test_a_killed_batch_does_only_what_is_missing():
    source = scene_file(sweep={"seed": list(range(4 * THREADS))})  # Far more than run at once.
    process = spawn("render", source)
    wait_for(Path("out/a-1.png").exists, process)
    process.kill()
    process.communicate()
    results = cli_json("render", source)
    assert results[1]["traced"] == 0 < results[-1]["traced"]
    unbroken = cli_json("render", source, "-o", "other/{seed}.film")
    assert [x["digest"] for x in results] == [x["digest"] for x in unbroken]


def test_calls_share_one_device_and_a_batch_classifies_once_and_leaks_nothing(monkeypatch):
    take_context(choose()[0]).close()
    made = {Device: [], Samples: []}
    for kind, instances in made.items():

        def note(self, *arguments, instances=instances, real=kind.__init__):
            instances.append(self)
            real(self, *arguments)

        monkeypatch.setattr(kind, "__init__", note)
    vkbrot.run([scene(seed=n, samples=1).named(f"job{n}") for n in range(6)])
    assert len(made[Samples]) == 1
    vkbrot.render(scene())
    take_context(choose()[0]).close()
    assert [device.live_objects for device in made[Device]] == [0]


@pytest.mark.parametrize("stage", ["Saving", "Developing"])
def test_a_job_is_traced_while_another_is_saved_or_developed(stage):
    """Either may get the device first. The other then waits, or a GPU would finish it too soon."""
    held, went_on, totals = Event(), Event(), []
    scenes = [scene(seed=n, samples=n * ROUND).named(f"job{n}") for n in (4, 5)]

    def progress(name, done, total):
        if name == stage:
            held.set()
            assert went_on.wait(60)
        elif name == "Tracing" and done:
            totals.append(total)
            if total != totals[0] and held.wait(60):
                went_on.set()

    assert [result.error for result in vkbrot.run(scenes, progress=progress)] == [None, None]
    assert went_on.is_set()
