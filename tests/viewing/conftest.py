from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from fakes import FakeWorker
from helpers import scene_file
from viewfinder_client import connected

from vkbrot import Scene
from vkbrot.develop.device.choice import Engines
from vkbrot.gpu.adapter import choose
from vkbrot.schedule.settings import Settings
from vkbrot.schedule.worker import DeviceWorker
from vkbrot.trace.memory import DeviceMemory
from vkbrot.trace.plan import uniform_plan
from vkbrot.viewing.camera import Camera
from vkbrot.viewing.darkroom import Darkroom
from vkbrot.viewing.scene_files import SceneFiles, viewable
from vkbrot.viewing.server import serving
from vkbrot.viewing.session import Session


class FakeDevice(FakeWorker):
    adapter = SimpleNamespace(name="fake", is_cpu=True, has_float64=True)

    def plan(self, recipe):
        return uniform_plan(recipe)

    def choose_sampler(self, recipe):
        return "adaptive"

    def close(self):
        pass

    def build_ahead(self, recipe, tuning):
        pass


@pytest.fixture
def fake_device():
    return FakeDevice()


@pytest.fixture
def device():
    adapter = choose()[0]
    with closing(DeviceWorker(adapter, DeviceMemory.of(adapter))) as worker:
        yield worker


@pytest.fixture
def serve(fake_device):
    """Starts a viewfinder on a.yaml, and gives its address. By default it needs no Vulkan."""
    with ExitStack() as owned:

        def start(output=None, worker=fake_device, **keys):
            scene = Scene.load(scene_file(**keys))
            darkroom = Darkroom(owned.enter_context(closing(Engines())))
            files = SceneFiles(scene, {}, output)
            session = Session(viewable(scene), files, Camera(worker), darkroom, Settings())
            return owned.enter_context(serving(session, 0))

        yield start


@pytest.fixture
def visit(serve):
    """Starts a viewfinder, and gives a client of its socket."""
    with ExitStack() as owned:
        yield lambda **keys: owned.enter_context(connected(serve(**keys)))
