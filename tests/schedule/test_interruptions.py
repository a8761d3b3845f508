"""Kills, signals and lost devices cost no more than the rounds since the last checkpoint."""

import os
import random
import signal
import time
from pathlib import Path
from threading import Event

import numpy as np
import pytest
from helpers import (
    ROUND,
    cli,
    cli_json,
    film_of,
    names_in,
    scene,
    scene_file,
    spawn,
    wait_for,
)

import vkbrot
from vkbrot.errors import DeviceLostError
from vkbrot.trace.histogram import Histogram
from vkbrot.trace.pilot import Pilot
from vkbrot.trace.tracer import CellTracer

KILLS = int(os.environ.get("VKBROT_TEST_KILLS", "4"))


def manifest_text():
    manifest = Path("a.film/zarr.json")
    return manifest.read_text() if manifest.exists() else None


def test_a_render_killed_at_random_moments_has_the_digest_of_an_unbroken_one():
    source, chance = scene_file(samples=10**6 * ROUND), random.Random(0)
    for _ in range(KILLS):
        before = manifest_text()
        process = spawn("render", source, "-o", "a.film", "--checkpoint", "5ms")
        wait_for(lambda before=before: manifest_text() != before, process)
        time.sleep(chance.uniform(0, 0.06))
        process.kill()
        process.communicate()
    samples = vkbrot.info("a.film")["samples"] + 3 * ROUND
    (resumed,) = cli_json("render", scene_file(samples=samples), "-o", "a.film")
    assert resumed["traced"] == 3 * ROUND
    assert resumed["digest"] == vkbrot.render(scene(samples=samples)).digest
    assert names_in("a.film") == ["counts", "hashes", "overview", "zarr.json"]
    assert names_in() == ["a.film", "a.yaml"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_film_and_says_how_to_go_on(number):
    process = spawn(
        "render", scene_file(samples=10**6 * ROUND), "-o", "a.film", "--checkpoint", "0.2s"
    )
    wait_for(manifest_text, process)
    assert "Another run is writing" in cli("render", "a.yaml", "-o", "a.film", status=1).stderr
    process.send_signal(number)
    _, errors = process.communicate()
    assert process.returncode == 130
    assert "Stopping" in errors and "same command" in errors and "vkbrot develop a.film" in errors
    facts = vkbrot.info("a.film")
    assert facts["samples"] > 0 and not facts["complete"]


SLOW = {"formula": "burning-ship", "layers": [{"trapped": 10**8}]}  # A round would take hours.


def tracing(**keys):
    process = spawn("render", scene_file(**keys), "-o", "a.film")
    while "Tracing on" not in process.stderr.readline():
        assert process.poll() is None
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_that_is_sent_twice_at_once_still_saves_the_film(number):
    process = tracing(samples=10**6 * ROUND)
    time.sleep(1)
    for pause in (0, 0.002, 0.02, 0.6 * (number == signal.SIGTERM)):
        time.sleep(pause)
        process.send_signal(number)
    assert "is saved" in process.communicate()[1] and process.returncode == 130
    assert vkbrot.info("a.film")["samples"] > 0


@pytest.mark.parametrize("signals", [1, 2])
def test_a_round_that_would_take_hours_is_given_up(signals):
    process = tracing(**SLOW)
    for _ in range(signals):
        time.sleep(0.7)
        process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130 and names_in() == ["a.yaml"]


@pytest.mark.parametrize("histograms", [1, 2])
def test_giving_up_a_slow_round_keeps_the_finished_ones(monkeypatch, histograms):
    real, memory = CellTracer.trace, vkbrot.check(scene())[0]["memory"]

    def trace(tracer, rounds, into):
        real(tracer, rounds, into)
        time.sleep(0.06)
        if 2 in rounds:
            os.kill(os.getpid(), signal.SIGTERM)
            while True:
                real(tracer, rounds, into)

    with monkeypatch.context() as patch, pytest.raises(vkbrot.Interrupted):
        patch.setattr(CellTracer, "trace", trace)
        patch.setattr("vkbrot.stopping.GRACE_SECONDS", 0.2)
        for module in "worker", "queue":
            patch.setattr(f"vkbrot.schedule.{module}.BATCH_SECONDS", 0.01)
        vkbrot.render(scene(), "a.film", memory=histograms * memory)
    assert vkbrot.info("a.film")["digest"] == vkbrot.render(scene(samples=2 * ROUND)).digest


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg", "a.exr", "a.dzi"])
def test_ctrl_c_while_a_picture_is_written_stops_it_and_leaves_nothing(name):
    def interrupt(stage, done, total):
        if done > 0:
            os.kill(os.getpid(), signal.SIGINT)

    film = film_of(np.ones((1, 2000, 64)))
    with pytest.raises(KeyboardInterrupt):
        film.develop(name, progress=interrupt)
    assert names_in() == ["made.film"]


@pytest.mark.parametrize(
    ("kind", "call"), [(Pilot, "findings"), (CellTracer, "trace"), (Histogram, "read")]
)
def test_a_device_that_is_lost_at_any_stage_is_tried_again(monkeypatch, kind, call):
    zoom = scene(
        size=24, samples=1, view={"center": [-1.15, 0.25], "span": 0.1}, sampler="adaptive"
    )
    wanted, real, faults = vkbrot.render(zoom).digest, getattr(kind, call), [1]

    def failing(*arguments):
        if faults and faults.pop():
            raise DeviceLostError("Lost.")
        return real(*arguments)

    monkeypatch.setattr(kind, call, failing)
    assert vkbrot.render(zoom).digest == wanted and not faults


def test_a_checkpoint_is_saved_while_the_next_rounds_are_traced():
    saving, went_on = Event(), Event()

    def progress(name, done, total):
        if name == "Saving" and not saving.is_set():
            saving.set()
            assert went_on.wait(60)
        elif name == "Tracing" and done > ROUND and saving.wait(60):
            went_on.set()

    film = vkbrot.render(scene(), checkpoint="1ms", progress=progress)
    assert film.digest == vkbrot.render(scene()).digest
