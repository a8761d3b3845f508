"""Machines that are not as they should be."""

import sys
from pathlib import Path

import pytest
from helpers import (
    HAS_VALIDATION,
    cli,
    scene_file,
    spawn,
)

from vkbrot.gpu.instance import hidden_gpu_hint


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


@pytest.mark.skipif(not HAS_VALIDATION, reason="no validation layer fits this driver")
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
