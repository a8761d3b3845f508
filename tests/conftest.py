import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from fakes import FakeExecutor, FakeWorker
from helpers import HAS_VALIDATION, Child, scene, scene_file

import vkbrot
from vkbrot.gpu.adapter import choose
from vkbrot.gpu.context import Context
from vkbrot.progress import log
from vkbrot.schedule.local import LocalExecutor

if HAS_VALIDATION:
    os.environ["VK_INSTANCE_LAYERS"] = "VK_LAYER_KHRONOS_validation"
    os.environ["VK_LAYER_ENABLES"] = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
# Each test has a cache folder of its own, but compiled shaders and lists of fonts may be kept.
os.environ.setdefault("MESA_SHADER_CACHE_DIR", str(Path.home() / ".cache"))
os.environ.setdefault("__GL_SHADER_DISK_CACHE_PATH", str(Path.home() / ".cache"))  # NVIDIA's.
os.environ.setdefault("MPLCONFIGDIR", str(Path.home() / ".cache" / "matplotlib"))
# Under nohup, children would inherit an ignored signal. They do not inherit a handler.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def checks(tmp_path_factory):
    """The driver's checks. All tests share them, or every render would run one."""
    (checks := tmp_path_factory.mktemp("cache") / "vkbrot" / "checks").mkdir(parents=True)
    # With no Vulkan, only the tests that trace fail.
    with pytest.MonkeyPatch.context() as patch, suppress(vkbrot.DeviceError):
        patch.setenv("XDG_CACHE_HOME", str(checks.parents[1]))
        vkbrot.render(scene())
    return checks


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


@pytest.fixture
def slow_device(monkeypatch):
    """In place of this machine's devices, one that takes 5 s for a round by its own clock."""
    executor = FakeExecutor(worker := FakeWorker(seconds_per_round=5))
    monkeypatch.setattr(LocalExecutor, "start", lambda *_: executor)
    return worker


@pytest.fixture
def night():
    """A folder of three scenes, and of files that are none."""
    Path("night").mkdir()
    for seed, name in enumerate(["ant.yaml", "bee.YML", "cat.yaml"]):
        scene_file(f"night/{name}", seed=seed)
    Path("night/notes.txt").write_text("not a scene")
    Path("night/.ant.yaml").write_text("an editor's: [")
    return "night"


@pytest.fixture(scope="session")
def context():
    with Context(choose()[0]) as opened:
        yield opened
    assert opened.device.live_objects == 0
