import os
from pathlib import Path

import pytest
from helpers import HAS_VALIDATION, Child, scene

import vkbrot
from vkbrot.gpu.adapter import choose
from vkbrot.gpu.context import Context
from vkbrot.progress import log

if HAS_VALIDATION:
    os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
    os.environ["VK_LAYER_ENABLES"] = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
# Each test has a cache folder of its own, but compiled shaders and lists of fonts may be kept.
os.environ.setdefault("MESA_SHADER_CACHE_DIR", str(Path.home() / ".cache"))
os.environ.setdefault("MPLCONFIGDIR", str(Path.home() / ".cache" / "matplotlib"))


@pytest.fixture(scope="session")
def checks(tmp_path_factory):
    """The driver's checks. All tests share them, or every render would run one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache := tmp_path_factory.mktemp("cache")))
        vkbrot.render(scene())
    return cache / "vkbrot" / "checks"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, capfd, checks):
    """An empty working folder and cache; and nothing may wake the validation layer.

    It prints to standard output. Child processes either write to this one's, or are made by
    helpers.spawn, which passes on what it reads from them.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    (tmp_path / ".cache" / "vkbrot").mkdir(parents=True)
    (tmp_path / ".cache" / "vkbrot" / "checks").symlink_to(checks)
    monkeypatch.setattr(log, "handlers", [])
    monkeypatch.setattr(log, "propagate", True)
    yield
    Child.end_all()
    assert "Validation" not in "".join(capfd.readouterr())


@pytest.fixture(scope="session")
def context():
    with Context(choose()[0]) as opened:
        yield opened
    assert opened.device.live_objects == 0
