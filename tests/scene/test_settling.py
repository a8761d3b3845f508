"""What a scene is given when its formula comes with no start, source, bailout or view."""

import logging

import numpy as np
import pytest
from helpers import cli, scene, scene_file

import vkbrot
from vkbrot import InputError, Scene
from vkbrot.scene.animation import Timeline

NOVA = "z - (z^3 - 1)/(3z^2) + c"
VEILS = {"escape": [6, 100]}


def orbit_keys(made):
    return made.start, made.source.span, made.bailout


@pytest.mark.parametrize(
    ("formula", "start"),
    [
        ("z^-2 + c", "c"),
        ("z^2 + c/z^2", "sqrt(sqrt(c))"),
        ("c*z*log(z)", "exp(-1)"),
        (NOVA, (1, 0)),
    ],
)
def test_a_formula_that_is_black_from_0_gets_a_start_that_gives_a_picture(formula, start, caplog):
    with caplog.at_level(logging.INFO, "vkbrot"):
        made = scene(formula=formula, size=32, samples=1, layers=VEILS)
    assert made.start == start and "chosen start: " in caplog.text
    assert (vkbrot.render(made).counts() > 0).mean() > 0.5


def test_a_formula_with_no_orbits_is_refused_and_the_rest_of_its_sweep_is_not():
    source = scene_file(sweep={"formula": ["0*z*c", "z^3 - z + c"]})
    errors = cli("check", source, status=2).stderr
    assert errors.count("found no orbits") == 1 and "'0*z*c'" in errors


@pytest.mark.parametrize(
    ("formula", "scale_of_z", "scale_of_c"),
    [("z^2/4 + c", 4, 4), ("z^2 + c/4", 1, 4), ("z^2/50 + c", 50, 50), ("z^2 + 100c", 1, 0.01)],
)
def test_a_scaled_mandelbrot_set_gets_a_source_and_a_bailout_that_hold_it(
    formula, scale_of_z, scale_of_c
):
    made = scene(formula=formula)
    (re, im), reach = made.source.center, made.source.span / 2
    assert re - reach < -1.8 * scale_of_c and re + reach > 0.5 * scale_of_c and im == 0
    assert reach < 8 * scale_of_c and 1.8 * scale_of_z < made.bailout < 8 * scale_of_z
    assert "edge" not in cli("check", scene_file(formula=formula)).stderr


@pytest.mark.parametrize(
    ("formula", "center", "span"),
    [("z^3 - z + c", -0.01, 2.3), ("z^2 + c*conj(z) + c", 0.1, 3.1), ("z^2 + z + c", -0.87, 2.4)],
)
def test_a_formula_that_the_defaults_serve_keeps_them_and_its_released_view(formula, center, span):
    made = Scene.read({"formula": formula}, "")
    assert orbit_keys(made) == ((0, 0), 4, 2)
    assert (made.view.center, made.view.span) == ((center, 0), span)


def test_what_is_given_or_stored_is_never_settled():
    given = scene(formula="z^-2 + c", start=0, bailout=2, source={"span": 4})
    assert orbit_keys(given) == orbit_keys(Scene.read(given.resolved(1), "")) == ((0, 0), 4, 2)
    assert scene(formula="z^2/4 + c", bailout=3).bailout == 3


def test_what_was_settled_follows_a_change_of_formula_and_no_other():
    made = scene(formula="z^-2 + c", bailout=9)
    assert made.changed({"size": "9x90"}).view == made.view
    assert made.changed({"formula": NOVA}) == scene(formula=NOVA, bailout=9)
    assert made.changed({"start": 2}).changed({"formula": "lambda"}).start == (2, 0)


def test_a_sweep_or_an_animation_of_parameters_is_settled_once():
    keys = {"formula": "a*z^2 + c", "parameters": {"a": 1}}
    swept = Scene.load_all(scene_file(**keys, sweep={"parameters.a": [1, 0.25]}))
    timeline = Timeline(scene(**keys, animate={"keys": [{"at": 1, "parameters": {"a": 0.25}}]}))
    for first, last in swept, (timeline.at(0), timeline.at(1)):
        assert (orbit_keys(first), first.view) == (orbit_keys(last), last.view)
        assert first.bailout >= 8


def test_a_sweep_over_formulas_fits_each_job_as_if_it_were_alone():
    formulas = ["z^3 - z + c", "z^2/4 + c", "lambda"]
    *typed, named = Scene.load_all(scene_file(sweep={"formula": formulas}))
    alone = [scene(formula=formula, view="fit") for formula in formulas[:2]]
    assert [x.resolved(1) for x in typed] == [x.resolved(1) for x in alone]
    assert named.view == scene(formula="lambda").view


@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "z^3 + 0.9conj(z) + c"},
        {"formula": "z^2 + c*conj(z) + c", "size": "96x48", "view": {"fit": True, "rotate": 30}},
        {"view": {"fit": True, "projection": {"zr_cr": -90, "zi_ci": -90}}},
    ],
    ids=str,
)
def test_a_fitted_view_holds_the_figure_and_is_filled_by_it(keys):
    made = scene(**{"size": 64, "samples": 1, "view": "fit", "layers": VEILS} | keys)
    wide = vkbrot.render(made.changed({"view.span": 2 * made.view.span})).counts()[0]
    height, width = wide.shape
    inside = wide[height // 4 : -height // 4, width // 4 : -width // 4]
    is_bright = inside > 0.05 * np.percentile(inside, 99)
    tips = 0.15 * np.percentile(inside, 99)
    assert inside.sum() > 0.85 * wide.sum() and (wide > tips).sum() == (inside > tips).sum()
    assert max(is_bright.any(axis=0).mean(), is_bright.any(axis=1).mean()) > 0.7


def test_fit_replaces_an_inherited_view_and_is_stored_as_numbers():
    fitted = Scene.load("compass", {"view": "fit"})
    assert fitted.view.span != Scene.load("compass").view.span and fitted.view.rotate == 0
    assert Scene.load(scene_file(extends="compass", view={"fit": True}, layers=None)).view.fit
    assert Scene.load(scene_file(view="fit"), {"view.rotate": 30}).view.fit
    assert set(fitted.resolved(1)["view"]) == {"center", "span", "rotate", "projection"}
    assert scene(view={"fit": True, "center": 1}).view.span > scene(view="fit").view.span + 1


def test_an_animation_is_fitted_once_for_its_whole_turn():
    keys = {"formula": "sin(z) + c", "size": "30x90", "view": "fit"}
    turning = scene(**keys, animate={"keys": [{"at": 1, "view": {"rotate": 180}}]})
    assert Timeline(turning).at(1).view.span == turning.view.span > 1.3 * scene(**keys).view.span
    with pytest.raises(InputError, match="a key cannot be fitted"):
        scene(animate={"keys": [{"at": 1, "view": "fit"}]})
