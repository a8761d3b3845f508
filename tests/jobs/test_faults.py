"""Interruptions, and machines that are not as they should be."""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    HAS_VALIDATION,
    ROUND,
    cli,
    cli_json,
    film_of,
    names_in,
    scene,
    scene_file,
    spawn,
    spawn_on_a_full_disk,
    wait_for,
)

import vkbrot
from vkbrot.errors import DeviceLostError
from vkbrot.gpu.instance import hidden_gpu_hint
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


def test_a_preview_shortens_orbits_that_would_hold_it_up():
    layers = [{"trapped": 10**8, "points": [10**7, 10**8]}, {"escape": [50, 10**8]}]
    source = scene_file(size=16, samples=1, layers=layers)
    assert "layers[0].trapped as 1000" in cli("render", source, "--preview").stderr
    trapped, escaping = vkbrot.info("out/a.preview.png")["scene"]["layers"]
    assert trapped["points"] == [100, 1000] and escaping["escape"] == [50, 100_000]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg", "a.exr", "a.dzi"])
def test_ctrl_c_while_a_picture_is_written_stops_it_and_leaves_nothing(name):
    def interrupt(stage, done, total):
        if done > 0:
            os.kill(os.getpid(), signal.SIGINT)

    film = film_of(np.ones((1, 2000, 64)))
    with pytest.raises(KeyboardInterrupt):
        film.develop(name, progress=interrupt)
    assert names_in() == ["made.film"]


def test_a_lost_device_is_retried_as_long_as_there_is_progress_between_the_losses(monkeypatch):
    long, real, calls = scene(samples=12 * ROUND), CellTracer.trace, []

    def trace(tracer, rounds, into):
        real(tracer, rounds, into)
        calls.append(rounds)
        if len(calls) % period == 0:
            raise DeviceLostError("Lost.")

    wanted, period = vkbrot.render(long).digest, 3
    monkeypatch.setattr(CellTracer, "trace", trace)
    assert vkbrot.render(long, checkpoint="0.1ms").digest == wanted and len(calls) >= 15
    period = 1
    with pytest.raises(DeviceLostError):
        vkbrot.render(long)


@pytest.mark.parametrize(("kind", "call"), [(Pilot, "findings"), (Histogram, "read")])
def test_a_device_that_is_lost_while_planning_or_saving_is_retried_too(monkeypatch, kind, call):
    zoom = scene(size=24, samples=1, view={"center": [-1.15, 0.25], "span": 0.1})
    wanted, real, faults = vkbrot.render(zoom).digest, getattr(kind, call), [1]

    def failing(*arguments):
        if faults and faults.pop():
            raise DeviceLostError("Lost.")
        return real(*arguments)

    monkeypatch.setattr(kind, call, failing)
    assert vkbrot.render(zoom).digest == wanted and not faults


def test_with_no_driver_render_exits_3_and_develop_still_works():
    cli("render", scene_file())
    bare = os.environ | dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], "/none.json")
    process = spawn("render", "a.yaml", "--set", "seed=1", env=bare)
    assert "no working driver" in process.communicate()[1] and process.returncode == 3
    assert vkbrot.info("out/a.film")["scene"]["seed"] == 0
    process = spawn("render", "a.yaml", "--set", "tone.gamma=2", "-o", "out/a.jpg", env=bare)
    assert process.wait() == 0, process.communicate()
    assert Path("out/a.jpg").exists()


def test_with_no_loader_the_message_says_what_to_install():
    Path("vulkan.py").write_text("raise OSError('Cannot find Vulkan SDK version.')")
    process = spawn("devices")
    assert "loader is not installed" in process.communicate()[1] and process.returncode == 3


def test_a_gpu_that_a_container_hides_is_noticed():
    assert hidden_gpu_hint(Path()) is None
    Path("nvidia0").touch()
    assert "NVIDIA_DRIVER_CAPABILITIES" in hidden_gpu_hint(Path())


def test_an_unknown_device_exits_3_with_a_list_of_the_known():
    assert "The devices are 0: " in cli("render", "grey", "--device", "abacus", status=3).stderr


def test_too_little_device_memory_names_the_remedy(monkeypatch):
    from vkbrot.gpu.binding import vk

    def refuse(*_):
        raise vk.VkErrorOutOfDeviceMemory

    monkeypatch.setattr(vk, "vkAllocateMemory", refuse)
    assert "--memory" in cli("render", scene_file(), status=3).stderr


def test_what_cannot_be_written_is_refused_before_any_work(monkeypatch):
    Path("file").touch()
    assert "not a folder" in cli("render", "grey", "-o", "file/a.png", status=2).stderr
    assert "65500" in cli("render", "grey", "--set", "size=65501x2", "-o", "a.jpg", status=2).stderr
    usage = shutil.disk_usage(".")._replace(free=10**9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "1.0 GB free" in cli("render", "grey", "--set", "size=40000", status=2).stderr
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "not writable" in cli("render", "grey", status=2).stderr
    assert names_in() == ["file"]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg", "a.exr", "a.npy"])
def test_a_disk_that_fills_leaves_the_old_picture_and_no_draft(name):
    cli("render", scene_file(), "-o", name)
    before = Path(name).read_bytes()
    process = spawn_on_a_full_disk("develop", "a.film", "-o", name, "--set", "tone.gamma=2")
    errors = process.communicate()[1]
    assert errors.split()[1].startswith(name) and "None" not in errors and process.returncode == 1
    assert "File too large" in errors or "Is the disk full?" in errors
    assert Path(name).read_bytes() == before and not list(Path().glob(".draft*"))


@pytest.mark.skipif(not HAS_VALIDATION, reason="the validation layer is not installed")
def test_the_validation_layer_is_heard_from_a_child_process_that_leaves_out_a_barrier(capfd):
    script = """
from vkbrot.gpu import adapter, context, stream
stream.Commands._wait = lambda self: None
with context.Context(adapter.choose()[0]) as opened:
    with opened.stream.submission(lambda *_: None) as commands:
        commands.clear(opened.stream.status)
"""
    spawn(command=[sys.executable, "-c", script]).communicate()
    assert "SYNC-HAZARD" in capfd.readouterr().out


@pytest.mark.parametrize(
    "command",
    [
        "info ~nobody-at-all/a.png",
        "develop ~nobody-at-all/a.film -o a.png",
        "render grey --tuning ~nobody-at-all/best.yaml",
        "render grey --tuning " + "workgroup_size=0," * 30,
        "render grey --cluster bogus://x",
        "render grey --preview --shard 2/3",
        "render grey --shard 4/3",
        "render grey --memory lots",
        "render grey --checkpoint 0",
        "render grey -o a.mp4",
        "merge a.film -o b.film",
        "presets gray",
        "render grey -o caf\udce9.png",
        "render grey --tuning .",
        "tune --sampler abacus",
    ],
    ids=lambda command: command[:45],
)
def test_a_bad_argument_exits_2_with_one_line(command):
    assert cli(*command.split(), status=2).stderr.count("\n") == 1


def test_the_disk_check_covers_the_disk_of_every_output(monkeypatch):
    if Path("/dev/shm").stat().st_dev == Path().stat().st_dev:
        pytest.skip("there is no second disk")
    real = shutil.disk_usage
    monkeypatch.setattr(
        shutil, "disk_usage", lambda x: real(x)._replace(free=99) if "shm" in str(x) else real(x)
    )
    assert (
        "in /dev/shm"
        in cli("check", "grey", "-o", "a.film", "-o", "/dev/shm/a.png", status=2).stderr
    )


def test_a_name_stays_text_in_the_terminal():
    errors = cli("info", "[red]\x1b[2J.png", status=2).stderr
    assert "[red]\\x1b[2J.png" in errors
