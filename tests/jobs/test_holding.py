"""Pictures that are developed from a device's own counts, while those are saved or only hashed."""

import errno
import logging
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import names_in, scene
from PIL import Image

import vkbrot
from vkbrot.develop.device.engine import DeviceEngine
from vkbrot.errors import DeviceError, DeviceLostError, VkbrotError
from vkbrot.film.journal import Journal
from vkbrot.trace.histogram import Histogram

LOOK = {"tone": {"look": "ember", "denoise": 0.3}}
WIDE = {"size": "2101x19", "samples": 1, "layers": [{"escape": 30}, {"escape": [5, 12]}]}
BY_NOISE = {"samples": None, "noise": "30%"}  # It is traced in several steps.


@pytest.fixture
def on_the_device(monkeypatch):
    """Even a CPU device develops. Gives the blocks that it has, of films with these tones."""
    monkeypatch.setattr("vkbrot.develop.device.choice._USES_CPU_DEVICES", True)
    vkbrot.run(scene(samples=1, output="checked/a.png"))
    return calls_of(monkeypatch, DeviceEngine, "develop")


def calls_of(monkeypatch, owner, name, failure=None, times=10**6):
    calls, real = [], getattr(owner, name)

    def call(self, *arguments, **options):
        calls.append(arguments)
        if failure and len(calls) <= times:
            raise failure
        return real(self, *arguments, **options)

    monkeypatch.setattr(owner, name, call)
    return calls


def assert_as_from_the_film(result):
    film, picture = vkbrot.Film.open(result.film), vkbrot.info(result.outputs[0])
    assert result.traced and result.digest == film.digest == picture["digest"]
    assert picture["levels"] == vkbrot.info(result.film)["levels"]
    assert all(verdict["ok"] for verdict in vkbrot.verify([result.film, *result.outputs]))
    pixels = np.asarray(Image.open(result.outputs[0]), int)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vkbrot.develop.device.choice._COUNTS_WORTH_OPENING", 2**99)
        patch.setattr("vkbrot.develop.device.choice.has_an_idle_context", lambda: False)
        assert pixels.std() > 2 and np.abs(pixels - np.asarray(film.image())).max() <= 1


@pytest.mark.parametrize("keys", [{}, WIDE, WIDE | {"view": {"center": [-0.5, 0.1], "rotate": 9}}])
def test_a_picture_from_the_histogram_is_that_of_the_film_and_never_stale(on_the_device, keys):
    outputs = [{"path": "a.png", "depth": 8}, "a.jpg", "a.pdf", "a.npy"]
    (result,) = vkbrot.run(wanted := scene(**LOOK, **keys, output=outputs))
    assert on_the_device and all(block.read for block, _, _ in on_the_device)
    assert_as_from_the_film(result)
    written = Path("a.png").stat().st_mtime_ns
    assert not vkbrot.run(wanted)[0].traced and Path("a.png").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("keys", "memory"), [({}, None), (WIDE, None), (WIDE, "200kB"), (BY_NOISE, None)]
)
def test_counts_that_are_not_kept_are_never_written(monkeypatch, keys, memory):
    digest = vkbrot.render(scene(**keys)).digest
    written = calls_of(monkeypatch, Journal, "write")
    (result,) = vkbrot.run(
        wanted := scene(**LOOK, **keys, output="a.png"), drop_films=True, memory=memory
    )
    assert result.traced and not written and not Path("a.film").exists()
    assert result.digest == digest == vkbrot.info("a.png")["digest"]
    assert not vkbrot.run(wanted)[0].traced


def test_quick_frames_are_never_written_as_films(monkeypatch):
    written = calls_of(monkeypatch, Journal, "write")
    animate = {"frames": 2, "keys": [{"at": at, "view": {"span": 3 - at}} for at in (0, 1)]}
    (result,) = vkbrot.run(scene(animate=animate, output="f/{frame}.png"))
    assert result.traced and not written and len(list(Path("f").glob("*.png"))) == 2


@pytest.mark.parametrize("keys", [{}, BY_NOISE])
def test_counts_that_would_not_be_kept_are_saved_if_their_picture_fails(monkeypatch, keys):
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        calls_of(patch, vkbrot.develop.formats.picture.Picture, "as_written", full)
        vkbrot.run(scene(**keys, output="a.png"), drop_films=True)
    (result,) = vkbrot.run(scene(**keys, output="a.png"), drop_films=True)
    assert result.complete and not result.traced and not Path("a.film").exists()


def test_a_frame_that_turns_out_slow_leaves_the_memory_for_the_disk(slow_device):
    animate = {"frames": 2, "keys": [{"at": at, "view": {"span": 3 - at}} for at in (0, 1)]}
    vkbrot.run(scene(animate=animate, samples=None, time="16s", output="f/{frame}.png"))
    films = list(map(vkbrot.Film.open, Path().rglob("*.film")))
    digests = {vkbrot.info(path)["digest"] for path in Path("f").glob("*.png")}
    assert len(films) == 2 and {vkbrot.info(film)["digest"] for film in films} == digests


def test_no_picture_takes_its_place_if_its_film_cannot_be_saved(on_the_device, monkeypatch):
    calls_of(monkeypatch, Journal, "commit", OSError(errno.ENOSPC, "No space left"))
    with pytest.raises(VkbrotError, match=r"a\.film could not be saved: No space left"):
        vkbrot.run(scene(output=["out/a.png", "out/a.npy", "out/a.dzi"]))
    assert not names_in("out")


@pytest.mark.parametrize("drop_films", [False, True])
def test_counts_that_are_lost_with_their_device_are_traced_again(
    on_the_device, monkeypatch, caplog, drop_films
):
    digest = vkbrot.render(scene()).digest
    calls_of(monkeypatch, Histogram, "read", DeviceLostError("It was reset."), 1 + drop_films)
    (result,) = vkbrot.run(scene(output="a.png"), drop_films=drop_films)
    assert result.traced and result.digest == digest == vkbrot.info("a.png")["digest"]
    assert "It was reset." in caplog.text


@pytest.mark.parametrize("step", ["surroundings", "develop"])
def test_the_host_takes_over_from_a_device_that_fails(on_the_device, monkeypatch, caplog, step):
    calls_of(monkeypatch, DeviceEngine, step, DeviceError("It ran out of memory."))
    (result,) = vkbrot.run(scene(**LOOK, **WIDE, output={"path": "a.png", "depth": 8}))
    assert caplog.text.count("cannot develop pictures") == 1
    assert_as_from_the_film(result)


def test_the_host_develops_for_a_driver_that_fails_the_check(on_the_device, monkeypatch, caplog):
    monkeypatch.setattr("vkbrot.develop.device.check._RIGHT", "never seen")
    monkeypatch.setattr("vkbrot.develop.device.check.passes", lambda context: False)
    with caplog.at_level(logging.WARNING):
        (result,) = vkbrot.run(scene(**LOOK, output={"path": "a.png", "depth": 8}))
    assert "fails the driver check" in caplog.text and not on_the_device
    assert_as_from_the_film(result)


def test_a_film_on_disk_is_developed_on_a_device_that_is_open(on_the_device):
    film = vkbrot.render(scene(**LOOK))
    assert film.image().size == (101, 63) and on_the_device
