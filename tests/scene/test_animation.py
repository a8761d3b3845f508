"""The scenes of an animation's frames."""

import cmath
import math
import random
from pathlib import Path

import numpy as np
import pytest
from helpers import scene

from vkbrot import Scene
from vkbrot.errors import InputError
from vkbrot.formula.syntax import parse
from vkbrot.scene import exact
from vkbrot.scene.animation import Timeline
from vkbrot.scene.level_track import LevelTrack
from vkbrot.scene.levels import Levels

MOTH = {
    "formula": "z^3 + a*conj(z) + c",
    "parameters": {"a": 0.9},
    "view": {"center": 0, "span": 3},
}
HEART, STAR = [-1.999491441126, 0], [-1.26238, 0.40817]


def timeline(of=(), **animate):
    return Timeline(scene(**dict(of), animate=animate))


def path_of(line, key, steps=200):
    return np.array([line.values_at(step / steps)[key] for step in range(steps + 1)])


def speeds_beside(line, key, before, after, step=1e-6):
    a, b, c, d = (line.values_at(x)[key] for x in (before - step, before, after, after + step))
    return np.subtract(b, a) / step, np.subtract(d, c) / step


def views(*keys):
    return [{"at": at, "view": view} for at, view in keys]


@pytest.mark.parametrize(
    ("loop", "angles"), [(False, [0, 120, 240, 360]), (True, [0, 90, 180, 270])]
)
@pytest.mark.parametrize("smooth", [False, True])
def test_a_loop_shows_no_frame_twice(loop, smooth, angles):
    keys = views((0, {"rotate": 0}), (1, {"rotate": 360}))
    line = timeline(frames=4, loop=loop, smooth=smooth, keys=keys)
    assert [line.frame(number).view.rotate for number in range(4)] == pytest.approx(angles)


@pytest.mark.parametrize("smooth", [False, True])
def test_a_loop_keeps_its_speed_across_the_join(smooth):
    keys = views((0, {"rotate": 0}), (0.3, {"rotate": 200}), (1, {"rotate": 360}))
    arriving, leaving = speeds_beside(
        timeline(loop=True, smooth=smooth, keys=keys), "view.rotate", 1, 0
    )
    assert arriving == pytest.approx(leaving, rel=1e-3) and leaving > 200


def test_a_loop_goes_back_to_its_start_or_warns_that_it_jumps(caplog):
    (line := timeline(loop=True, keys=views((0.5, {"span": 1})))).check()
    assert path_of(line, "view.span", 2).tolist() == [3.2, 1, 3.2] and not caplog.text
    timeline(frames=2, loop=True, keys=views((1, {"span": 1, "rotate": 270}))).check()
    assert "the view.span that it begins with, so its loop jumps" in caplog.text


def test_steady_levels_run_on_across_a_loops_join():
    whites = [1, *np.geomspace(2, 50, 15), 1]
    measured = [Levels(((0, white),), ((0, 1),), (0, 1)) for white in whites]
    track = LevelTrack(measured, np.ones((17, 1), bool), loops=True)
    before, at, after = (track.at(x).layers[0][1] for x in (0.99, 0, 0.01))
    assert track.at(1) == track.at(0) and before / at == pytest.approx(at / after, rel=0.02)


def test_a_duration_stands_for_frames_and_each_withdraws_the_other():
    timed = scene(animate={"duration": "10s", "values": {"view.rotate": "360t"}})
    assert timed.animate.frames == 300
    assert timed.changed({"animate.fps": 24}).animate.frames == 240
    assert timed.changed({"animate.frames": 2}).changed({"animate.fps": 5}).animate.frames == 2


@pytest.mark.parametrize(
    ("shutter", "fps"), [(0.25, 24), ("25%", "24fps"), ("90deg", "24 FPS"), ("90\u00b0", "48/2")]
)
def test_the_shutter_and_the_frame_rate_may_be_written_as_on_a_camera(shutter, fps):
    animate = scene(animate={"shutter": shutter, "fps": fps, "values": {"power": "2+t"}}).animate
    assert (animate.shutter, animate.fps) == (0.25, 24)


@pytest.mark.parametrize("seed", range(6))
def test_smooth_values_pass_through_their_keys_with_no_corner_and_no_overshoot(seed):
    chance = random.Random(seed)
    moments = [0, *sorted(x / 20 for x in chance.sample(range(1, 20), 4)), 1]
    glows = [chance.choice([0, 1, chance.random()]) for _ in moments]
    keys = [{"at": at, "tone": {"glow": glow}} for at, glow in zip(moments, glows, strict=True)]
    line = timeline(smooth=True, keys=keys)
    assert [line.values_at(at)["tone.glow"] for at in moments] == glows
    for at in moments[1:-1]:
        arriving, leaving = speeds_beside(line, "tone.glow", at, at)
        assert arriving == pytest.approx(leaving, abs=0.01)
    for step, glow in enumerate(path_of(line, "tone.glow")[:-1]):
        stretch = glows[np.searchsorted(moments, step / 200, "right") - 1 :][:2]
        assert min(stretch) - 1e-12 <= glow <= max(stretch) + 1e-12


def test_four_smooth_keys_make_a_circle_and_not_a_diamond():
    keys = [{"at": n / 4, "parameters": {"a": a}} for n, a in enumerate([1, "i", -1, "-i"])]
    line = timeline(MOTH, smooth=True, loop=True, keys=keys)
    assert np.hypot(*path_of(line, "parameters.a").T).min() > 0.97


@pytest.mark.parametrize("on_the_way", [[], [(0.6, {"span": 1e-3})]])
def test_a_smooth_dive_brings_its_target_to_the_middle_early_and_keeps_it_there(on_the_way):
    line = timeline(smooth=True, keys=views(*on_the_way, (1, {"center": HEART, "span": 2e-8})))
    spans = path_of(line, "view.span", 50)
    offsets = np.hypot(*(path_of(line, "view.center", 50) - HEART).T) / spans
    assert offsets[0] > 0.49 and offsets[12:].max() < 0.03 and (np.diff(spans[5:]) < 0).all()
    assert spans[-1] == 2e-8 and offsets[-1] == 0 and (not on_the_way or spans[30] == 1e-3)


def test_between_two_deep_places_it_backs_out_and_goes_in_again():
    keys = views((0, {"center": HEART, "span": 1e-7}), (1, {"center": STAR, "span": 1e-7}))
    line = timeline(smooth=True, keys=keys)
    spans, centers = path_of(line, "view.span"), path_of(line, "view.center")
    assert spans.max() == spans[100] == pytest.approx(math.dist(HEART, STAR))
    steps = np.hypot(2 * np.hypot(*np.diff(centers, axis=0).T) / spans[1:], np.diff(np.log(spans)))
    assert steps.max() < 1.2 * steps.min()


def test_a_flight_through_several_places_has_no_corner_and_does_not_stray():
    places = [(0, -0.4, 3), (0.2, "-1+0.3i", 0.5), (0.5, STAR, 1e-3), (0.75, HEART, 1e-5)]
    keys = views(*((at, {"center": center, "span": span}) for at, center, span in places))
    line = timeline(smooth=True, loop=True, keys=keys)
    for at, _, span in places:
        assert line.values_at(at)["view.span"] == span
        for key in "view.center", "view.span":
            arriving, leaving = speeds_beside(line, key, at or 1, at)
            assert arriving / span == pytest.approx(leaving / span, abs=0.02)
    assert path_of(line, "view.span").min() == 1e-5
    assert np.abs(path_of(line, "view.center")).max() < 2.1


def test_a_smooth_pan_within_the_view_keeps_its_span():
    line = timeline(smooth=True, keys=views((1, {"center": 0.5})))
    assert line.at(0.5).view.span == 3.2 and line.at(0.5).view.center == pytest.approx((0.05, 0))


def test_values_are_expressions_in_t():
    values = {
        "parameters.a": "0.9*exp(2*pi*i*t)",
        "view": {"span": "3*0.5^(4t)", "projection.zr_cr": "90 sin(pi t)"},
        "layers[1].gain": "sqrt(t)",
        "tone.glow": "sin(2*pi*t)",
    }
    frame = timeline(MOTH, frames=4, loop=True, values=values).frame(2)
    assert frame.parameters == {"a": (-0.9, 0)} and frame.view.projection.zr_cr == 90
    assert (frame.view.span, frame.tone.glow, frame.layers[1].gain) == (0.75, 0, math.sqrt(0.5))


@pytest.mark.parametrize(
    "name", ["sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
)
@pytest.mark.parametrize("number", ["0.7", "-2", "-1.5+0.4i", "0.3-4i"])
def test_functions_agree_with_pythons_and_do_not_call_its_libm(name, number, monkeypatch):
    expected = getattr(cmath, name)(complex(number.replace("i", "j")))
    for module in math, cmath, np:
        for function in "exp", "log", "sin", "cos":
            monkeypatch.delattr(module, function)
    value = exact.value_of(parse(f"{name}(t*({number}))", frozenset("t")), 1)
    monkeypatch.undo()
    assert complex(*value) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("how", [{"values": {"power": "2 + t"}}, {"keys": {"at": 1, "power": 3}}])
def test_the_power_moves_within_one_view(how):
    frames = list(map(timeline(frames=3, **how).frame, range(3)))
    assert [frame.power for frame in frames] == [2, 2.5, 3]
    assert len({(x.view.center, x.view.span, x.view.rotate, x.bailout) for x in frames}) == 1


@pytest.mark.parametrize(
    ("animate", "message"),
    [
        ({}, "nothing moves"),
        ({"frames": 3, "duration": 1, "values": {"power": 2}}, "each set the length"),
        ({"duration": "2h", "values": {"power": 2}}, "216000 frames"),
        ({"values": {"seed": "t"}}, "seed: this cannot move"),
        ({"values": {"tone.glwo": "t"}}, "Did you mean glow"),
        ({"values": {"view.span": "1 + x"}}, "only variable .* is t"),
        ({"values": {"view.span": "1/t"}}, "view.span: at t = 0, it divides by zero"),
        ({"values": {"view.span": "exp(i*t)"}}, "it is complex"),
        ({"values": {"tone.glow": "2t"}}, "out of range.* at t = 0.5"),
        ({"values": {"parameters.b": "t"}}, "moves b, which is not in `parameters`"),
        ({"values": {"layers.2.gain": "t"}}, "the last layer is 1"),
        ({"values": {"view.span": "t"}, "keys": views((1, {"span": 1}))}, "sets view.span too"),
    ],
)
def test_a_bad_animation_is_refused_with_its_cause(animate, message):
    with pytest.raises(InputError, match=message):
        timeline(**animate).check()


def test_a_value_that_leaves_its_range_is_traced_to_its_file():
    Path("spin.yaml").write_text("animate: {frames: 3, values: {view.span: 1 - 2t}}")
    with pytest.raises(InputError, match=r"^spin.yaml: animate.values: view.span: .* t = 0.5 "):
        Timeline(Scene.load("spin.yaml")).check()
