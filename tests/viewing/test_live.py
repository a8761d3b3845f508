import time
from threading import Event

import numpy as np
import pytest
from helpers import scene_file, wait_for
from viewfinder_client import connected, pixels_of

import vkbrot
from vkbrot.errors import DeviceLostError
from vkbrot.schedule.protocol import GivenUpError
from vkbrot.viewing import camera

ELSEWHERE = {"center": [0.1, 0.2], "span": 2, "rotate": 0}


def has_stopped(worker):
    batches = len(worker.batches)
    time.sleep(0.3)
    return len(worker.batches) == batches


def test_a_picture_sharpens_until_it_is_clean_and_a_new_tone_traces_nothing(visit, fake_device):
    (client := visit(size="600x400")).watch(300, 200)
    dim, batches = client.picture(is_last=True), len(fake_device.batches)
    widths = [pixels_of(x["files"][-1]).shape[1] for x in client.all("picture")]
    assert widths[0] < widths[-1] == 300
    client.change(tone={"exposure": 1})
    bright = client.picture(is_last=True)
    assert pixels_of(bright["files"][-1]).mean() > 1.1 * pixels_of(dim["files"][-1]).mean()
    assert has_stopped(fake_device) and len(fake_device.batches) == batches
    client.last("look", lambda x: x["name"] == client.state["looks"][-1])


def test_it_traces_only_while_a_page_is_looking(serve, fake_device, monkeypatch):
    monkeypatch.setattr(camera, "CLEAN_NOISE", -1)
    with connected(serve(samples="1e12")) as client:
        assert has_stopped(fake_device) and not fake_device.batches
        client.watch(40, 30)
        wait_for(lambda: len(fake_device.batches) > 5)
        client.ask("rest")
        wait_for(lambda: has_stopped(fake_device), seconds=20)
        client.watch(40, 30)
        batches = len(fake_device.batches)
        wait_for(lambda: len(fake_device.batches) > batches + 1)
    wait_for(lambda: has_stopped(fake_device), seconds=20)


def test_the_controls_answer_while_a_batch_hangs_and_a_change_gives_it_up(visit, fake_device):
    is_hanging, is_given_up = Event(), Event()

    def hang(worker, item):
        if item.recipe.rotate == 90:
            is_hanging.set()
            assert is_given_up.wait(30)
            raise GivenUpError

    fake_device.before_batch, fake_device.give_up = hang, is_given_up.set
    (client := visit()).watch(40, 30)
    assert is_hanging.wait(30)
    client.change(look="gold")
    assert client.state["look"] == "gold" and not is_given_up.is_set()
    client.change(view=ELSEWHERE)
    assert client.picture()["center"] == ELSEWHERE["center"]


def test_a_lost_device_is_shown_and_recovered_from(visit, fake_device):
    def fail_once(worker, item):
        worker.before_batch = lambda *_: None
        raise DeviceLostError("The device was reset.")

    fake_device.before_batch = fail_once
    (client := visit()).watch(40, 30)
    assert client.next("trouble")["message"] == "The device was reset."
    assert client.picture(is_last=True) and client.last("trouble")["message"] is None


@pytest.mark.parametrize(
    "keys",
    [
        {"view": {"center": "-0.6+0.3i", "span": 1.4, "rotate": 30}, "tone": {"look": "ember"}},
        {"view": {"center": "-1.15+0.25i", "span": 0.1}, "bleed": 6},
    ],
    ids=["uniform", "adaptive"],
)
def test_the_paper_shows_what_a_render_makes(visit, device, monkeypatch, keys):
    monkeypatch.setattr(camera, "CLEAN_NOISE", 0.15)
    keys = {"size": "60x40", "samples": "1500/px", **keys}
    (client := visit(worker=device, **keys)).watch(200, 140, margin=30)
    shown = pixels_of(client.picture(is_last=True)["files"][-1])
    rendered = np.asarray(vkbrot.render(vkbrot.Scene.load(scene_file(**keys))).image(), float)
    assert shown.shape == rendered.shape and 20 < rendered.mean() < 230
    assert shown.mean() == pytest.approx(rendered.mean(), rel=0.15)

    def distance(picture):
        """It compares blocks, since the page's noise depends on the device's speed."""
        return np.abs((picture - rendered)[:40, :60].reshape(10, 4, 15, 4, 3).mean((1, 3))).mean()

    assert distance(shown) < distance(shown[::-1]) / 2


def test_a_variation_is_offered_and_a_click_goes_to_it(visit, device):
    (client := visit(worker=device, formula="phoenix")).watch(40, 30)
    before = client.state
    client.ask("variations")
    assert pixels_of(client.next("suggestion")["files"][0]).std() > 5
    client.ask("go", suggestion=0)
    client.ask("dismiss")
    assert client.state["parameters"] != before["parameters"] and client.state["can_undo"]
