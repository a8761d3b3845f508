import os
from pathlib import Path

import pytest
from helpers import HAS_VALIDATION

from vkbrot.gpu.adapter import choose
from vkbrot.gpu.device import Device
from vkbrot.progress import log

if HAS_VALIDATION:
    os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
    os.environ["VK_LAYER_ENABLES"] = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
# Each test has a cache folder of its own, but compiled shaders may be shared.
os.environ.setdefault("MESA_SHADER_CACHE_DIR", str(Path.home() / ".cache"))


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, capfd):
    """An empty working folder and cache; and nothing may wake the validation layer."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    yield
    assert "Validation" not in "".join(capfd.readouterr())


@pytest.fixture(scope="session")
def device():
    with Device(choose()[0]) as opened:
        yield opened
    assert opened.live_objects == 0
