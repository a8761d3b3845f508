"""The page in a real Chromium, served by the command."""

import io
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, scene_file, spawn
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from vkbrot import Scene

WINDOW, MIDDLE = {"width": 700, "height": 368}, (200, 184)  # The frame is 300 pixels a side.


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.fail("These tests need chromium, which `make test` installs on Debian.")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """No script may fail in it, and it may ask for nothing that its server does not have."""
    faults = []
    with browser.new_context(viewport=WINDOW, has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda x: "Policy" in x.text and faults.append(x.text))
        page.on("response", lambda x: x.ok or faults.append(x.url))
        yield page
    assert not faults


def wait_until(page, phase):
    expect(page.locator("body")).to_have_attribute("data-picture", phase)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def small(image):
    return np.asarray(image.convert("RGB").resize((30, 30), Image.Resampling.BOX), float)


def frame_of(page):
    page.wait_for_timeout(300)  # For the last picture to fade in.
    shot = page.screenshot(clip={"x": 50, "y": 34, "width": 300, "height": 300})
    return Image.open(io.BytesIO(shot))


def test_what_is_dragged_zoomed_edited_and_saved_renders_as_the_page_showed_it(page):
    view = {"center": -0.4, "span": 3, "rotate": 90}
    path = scene_file("<b>it's.yaml", size=120, samples="400/px", view=view)
    server = spawn("view", path, "--port", 0, "--no-browser", "-o", "my poster.yaml")
    page.goto(server.stdout.readline().strip())
    expect(page.locator("#name")).to_have_text("<b>it's")

    drag(
        page, MIDDLE, (230, 204)
    )  # The picture goes right and down: the centre, to less im and re.
    expect(page.locator("#place")).to_contain_text("centre -0.6-0.3i")
    page.mouse.move(260, 184)
    page.mouse.wheel(0, -np.log(1.5) / 0.002)  # The point under it, -0.6+0.3i, stays there.
    expect(page.locator("#place")).to_contain_text("centre -0.6-0.1i    span 2")
    for key in "]]]":
        page.keyboard.press(key)
    page.fill("#formula", "z^2 + c + <img src=x>")
    expect(page.locator("#formula-error mark")).to_have_text("i")
    expect(page.locator("#formula-error pre")).to_have_text("z^2 + c + <img src=x>")
    page.fill("#formula", "z^2 + a*conj(z) + c")
    page.fill(".pad input", "0.3+0.1i")
    page.click("#looks [title=ember]")
    page.click("#looks [title=glacier]")
    page.keyboard.press("Control+z")
    page.get_by_label("Exposure").fill("0.5")
    wait_until(page, "finished")
    page.reload()
    wait_until(page, "finished")
    shown = small(frame_of(page))

    Path("my poster.yaml").write_text("# Mine.")
    page.click("#save")
    page.get_by_text("Replace", exact=True).click()
    expect(page.locator("#commands p").first).to_contain_text("about")
    plain, poster = map(shlex.split, page.locator("#commands button").all_inner_texts())
    server.send_signal(signal.SIGINT)
    expect(page.locator("#notice")).to_contain_text("connection is lost")
    assert "Traceback" not in server.communicate()[1] and server.returncode == 130

    saved = Scene.load("my poster.yaml")
    assert (saved.view.rotate, saved.parameters) == (105, {"a": (0.3, 0.1)})
    assert saved.tone.exposure == 0.5 and "look: ember" in Path("my poster.yaml").read_text()
    assert poster[:5] == [*plain, "--size", "7016x7016"]
    cli(*plain[1:])
    rendered = small(Image.open("out/my poster.png"))
    assert np.abs(shown - rendered).mean() < 3 < np.abs(shown - np.roll(rendered, 1, axis=0)).mean()


def test_a_pinch_zooms_and_turns_and_the_limit_is_told(page, serve):
    page.goto(serve(size=120, view={"center": 0, "span": 2, "rotate": 0}))
    expect(page.locator("#place")).to_contain_text("span 2")
    touches = page.context.new_cdp_session(page)
    for kind, steps in ("touchStart", [(30, 0)]), ("touchMove", [(42, 42), (0, 60)]):
        for x, y in steps:
            points = [{"x": MIDDLE[0] + way * x, "y": MIDDLE[1] + way * y} for way in (1, -1)]
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#place")).to_contain_text("centre 0    span 1")
    expect(page.locator("#turn output")).to_have_text("90°")
    page.mouse.move(*MIDDLE)
    page.mouse.wheel(0, -20000)
    expect(page.locator("#notice")).to_contain_text("This is the limit")


def test_the_picture_moves_with_no_server_and_the_change_arrives_once_it_is_back(page, serve):
    sockets, is_cut = [], False

    def through_a_tunnel(socket):
        if is_cut:
            socket.close()
        else:
            sockets.append(socket)
            socket.connect_to_server()

    page.route_web_socket("**/socket?*", through_a_tunnel)
    page.goto(serve(size=120))
    wait_until(page, "finished")
    before, is_cut = np.asarray(frame_of(page), float), True
    sockets[0].close()
    expect(page.locator("#notice")).to_contain_text("connection is lost")
    drag(page, MIDDLE, (240, 184))
    after = np.asarray(frame_of(page), float)
    assert (
        np.abs(after - before)[100:].mean()
        > 5
        > np.abs(after[:, 40:] - before[:, :-40])[100:].mean()
    )
    is_cut = False
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#undo")).to_be_enabled()
    wait_until(page, "finished")
