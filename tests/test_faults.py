"""Interruptions, and machines that are not as they should be."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import HAS_VALIDATION, ROUND, cli, cli_json, scene, scene_file, spawn, wait_for

import vkbrot
from vkbrot.errors import DeviceLostError
from vkbrot.gpu.adapter import hidden_gpu_hint
from vkbrot.trace.exposure import Exposure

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
    assert sorted(os.listdir("a.film")) == ["counts", "hashes", "overview", "zarr.json"]  # noqa: PTH208


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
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


def test_a_second_signal_leaves_without_the_rounds_in_flight():
    layers = [{"trapped": 10**8}]  # A round of this would take hours.
    process = spawn("render", scene_file(layers=layers), "-o", "a.film")
    while "Tracing on" not in process.stderr.readline():
        assert process.poll() is None
    time.sleep(2)
    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(0.2)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130 and not Path("a.film").exists()


def test_a_lost_device_is_retried_from_the_last_checkpoint(monkeypatch, caplog):
    wanted, real_add, calls = vkbrot.render(scene()).digest, Exposure.add, []

    def add(exposure, rounds):
        real_add(exposure, rounds)
        calls.append(list(rounds))
        if len(calls) == 2:
            raise DeviceLostError("Lost.")

    monkeypatch.setattr(Exposure, "add", add)
    assert vkbrot.render(scene(), checkpoint="1ms").digest == wanted
    assert calls[2][0] == calls[1][0] == 1 and "last checkpoint" in caplog.text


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
    assert "1 GB free" in cli("render", "grey", "--set", "size=40000", status=2).stderr
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert "not writable" in cli("render", "grey", status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["file"]


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.exr", "a.npy"])
def test_a_disk_that_fills_leaves_the_old_picture_and_no_draft(name):
    cli("render", scene_file(), "-o", name)
    before = Path(name).read_bytes()
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))  # noqa: E731
    process = spawn("develop", "a.film", "-o", name, "--set", "tone.gamma=2", preexec_fn=limit)
    assert "File too large" in process.communicate()[1] and process.returncode == 1
    assert Path(name).read_bytes() == before and not list(Path().glob(".draft*"))


@pytest.mark.skipif(not HAS_VALIDATION, reason="the validation layer is not installed")
def test_the_validation_layer_that_watches_these_tests_sees_a_missing_barrier():
    script = """
from vkbrot.gpu import adapter, device, stream
stream.Commands._wait = lambda self: None
with device.Device(adapter.choose()[0]) as opened, stream.Stream(opened) as queue:
    with queue.submission() as commands:
        commands.clear(queue.status)
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "SYNC-HAZARD" in output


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
    ],
    ids=lambda command: command[:45],
)
def test_a_bad_argument_exits_2_with_one_line(command):
    assert cli(*command.split(), status=2).stderr.count("\n") == 1


def test_a_name_stays_text_in_the_terminal():
    errors = cli("info", "[red]\x1b[2J.png", status=2).stderr
    assert "[red]\\x1b[2J.png" in errors
