import pytest
from helpers import scene

from vkbrot import Scene
from vkbrot.exploring.tidy import tidy
from vkbrot.viewing.controls import Controls
from vkbrot.viewing.requests import Change
from vkbrot.viewing.scene_files import viewable


@pytest.fixture
def changed(fake_device):
    def change(start, *steps):
        controls = Controls(start, fake_device.adapter)
        for fields in steps:
            start = controls.changed(start, Change(type="change", **fields))
        return start

    return change


def test_a_formula_gains_and_loses_parameters_and_keeps_the_view(changed):
    start = scene(power=3, view={"center": 0.1, "span": 2, "rotate": 10})
    typed = changed(start, {"formula": "z^2 + a*conj(z) + c"}, {"parameters": {"a": "0.2-0.1i"}})
    assert typed.parameters == {"a": (0.2, -0.1)} and typed.view == start.view
    assert changed(typed, {"formula": "z^2 + b*z + c"}).parameters == {"b": (0.5, 0)}


def test_a_name_brings_its_own_start_and_view_and_an_edit_of_it_keeps_them(changed):
    julia = changed(scene(view={"span": 0.5}, bailout=9), {"formula": "julia"})
    assert (julia.start, julia.view.span, julia.bailout) == ("c", 2.8, 2)
    cubed = changed(julia, {"formula": "z^3 + a"})
    assert (cubed.start, cubed.view.span, cubed.parameters) == ("c", 2.8, julia.parameters)


@pytest.mark.parametrize(
    ("layers", "steps", "ranges"),
    [
        ([{"escape": 10000}, {"escape": 100}], (1, 100), [(1, 100), (1, 10)]),
        ([{"escape": [1, 10]}, {"escape": [11, 100]}], (400, 4), [(4, 40), (41, 400)]),
        ([{"escape": [50, 50]}], (20, 70), [(20, 70)]),
        ([{"escape": [10, 20]}, {"escape": [21, 900]}], (7, 7), [(7, 7), (7, 7)]),
    ],
)
def test_the_layers_keep_their_places_in_a_new_range(changed, layers, steps, ranges):
    assert [x.escape for x in changed(scene(layers=layers), {"steps": steps}).layers] == ranges


def test_a_series_of_layers_stays_one_and_a_trapped_layer_follows_the_range(changed):
    stretched = changed(Scene.load("lotus"), {"steps": (20, 5000)})
    assert tidy(stretched)["layers"] == {"escape": [20, 5000], "count": 7}
    assert changed(scene(layers={"trapped": 50}), {"steps": (50, 900)}).layers[0].trapped == 900
    assert changed(scene(layers={"trapped": 50}), {"steps": (9, 50)}).layers[0].trapped == 9


def test_a_scenes_own_look_can_be_had_back(changed):
    own = scene(tone={"palette": ["red", "white"], "glow": 0.7, "exposure": 1})
    assert changed(own, {"look": "etching"}, {"look": "own"}).tone == own.tone
    plain = changed(own, {"look": "etching"}, {"look": "plain"}).tone
    assert (plain.palette, plain.paper, plain.exposure) == (None, None, 1)


def test_a_zoom_goes_through_each_sampler_and_precision_and_stops_at_the_limit(changed):
    start = viewable(scene(size=1024, recipe=1, sampler="uniform", precision="single"))
    views = ({"center": (-1.25, 0.1), "span": 10.0**-n, "rotate": 0} for n in range(20))
    recipes = [changed(start, {"view": view}).to_recipe() for view in views]
    assert {x.sampler for x in recipes} == {"uniform", "adaptive", "splitting"}
    assert {x.precision for x in recipes} == {"single", "extended", "double"}
    assert 1 < recipes[-1].span / recipes[-1].least_span("double") < 1.1


def test_fit_finds_the_figure_again(changed):
    fitted = changed(scene(view={"center": 30, "span": 1e-4}), {"view": "fit"})
    assert abs(fitted.view.center[0]) < 1 < fitted.view.span < 5


def test_an_animation_is_viewed_as_its_first_frame():
    still = viewable(scene(animate={"values": {"view.rotate": "20 + 360*t"}}))
    assert (still.animate, still.view.rotate) == (None, 20)
