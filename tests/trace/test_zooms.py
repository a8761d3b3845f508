"""Zooms as users meet them: their precision, their recipe, and their truth."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, cli, cli_json, names_in, scene, scene_file

import vkbrot
from vkbrot.film.noise import block_sums
from vkbrot.scene.animation import Timeline
from vkbrot.trace.program import require_precision

PROJECTED = {"span": 1e-3, "projection": {"zr_cr": 9}}
PERIOD_5 = {"center": -1.985441, "span": 0.000214, "rotate": 0}


def zoom(span, **keys):
    return scene(**{"size": 1024, "view": {"center": "-1.25+0.3i", "span": span}} | keys)


@pytest.mark.parametrize(
    ("span", "keys", "settled"),
    [
        (0.01, {}, (1, "adaptive", "double")),
        (0.01, {"recipe": 2}, (1, "adaptive", "double")),
        (0.009, {"recipe": 2}, (2, "splitting", "extended")),
        (0.009, {"size": 200}, (3, "splitting", "single")),
        (0.009, {}, (3, "splitting", "extended")),
        (2e-8, {}, (3, "splitting", "extended")),
        (1e-10, {}, (3, "splitting", "double")),
        (1e-10, {"precision": "extended"}, (3, "splitting", "extended")),
        (3, {"precision": "extended"}, (3, "splitting", "extended")),
        (1e-6, {"formula": "sine"}, (3, "splitting", "double")),
        (1e-6, {"bailout": 100}, (3, "splitting", "double")),
        (1e-6, {"recipe": 1}, (1, "adaptive", "double")),
        (1e-3, {"sampler": "adaptive"}, (1, "adaptive", "double")),
        (1e-3, {"precision": "single"}, (1, "adaptive", "single")),
        (1, {"view": PROJECTED, "recipe": 2}, (1, "adaptive", "double")),
        (1, {"view": PROJECTED}, (3, "splitting", "double")),
    ],
)
def test_a_scene_resolves_to_the_lowest_recipe_and_precision_that_serve(span, keys, settled):
    given = zoom(span, **keys)
    resolved = given.resolved(1)
    assert (resolved["recipe"], resolved["sampler"], resolved["precision"]) == settled
    assert vkbrot.Scene.read(resolved, "again").to_recipe() == given.to_recipe()


@pytest.mark.parametrize(
    ("span", "keys", "words"),
    [
        (1e-11, {}, "double precision.*limit is a span of 3.1e-11"),
        (1e-11, {"precision": "extended"}, "extended precision.*3.1e-11"),
        (1e-7, {"precision": "single"}, "single precision.*0.016.*precision: auto"),
        (1e-3, {"precision": "single", "sampler": "splitting"}, "single precision"),
        (1e-3, {"recipe": 1, "sampler": "splitting"}, "Set recipe: 3"),
        (1e-3, {"recipe": 4}, "newer vkbrot"),
        (1e-3, {"precision": "extended", "sampler": "adaptive"}, "for the splitting sampler"),
        (1e-3, {"precision": "extended", "formula": "magnet"}, "no division"),
        (1, {"sampler": "splitting", "view": PROJECTED, "recipe": 2}, "for a projection"),
    ],
)
def test_what_is_out_of_reach_is_refused_with_its_limit(span, keys, words):
    with pytest.raises(vkbrot.InputError, match=words):
        zoom(span, **keys)


def test_a_device_with_no_float64_suggests_extended_precision(context):
    adapter = replace(context.adapter, has_float64=False)
    with pytest.raises(vkbrot.DeviceError, match="precision=extended"):
        require_precision(adapter, zoom(1e-10).to_recipe())
    require_precision(adapter, zoom(1e-10, precision="extended").to_recipe())


def test_a_scene_with_no_recipe_goes_on_with_a_released_film_in_its_place():
    shutil.copytree(ROOT / "tests/fixtures/recipe-1-zoom.film", "out/a.film")
    held = vkbrot.Film.open("out/a.film").samples
    keys = {"size": 24, "view": {"center": -1.7549, "span": 0.008}, "layers": [{"escape": 100}]}
    path = scene_file(**keys, samples=2 * held)
    assert "out/a.film goes on in recipe 1" in cli("render", path).stderr
    film = vkbrot.Film.open("out/a.film")
    assert film.digest == vkbrot.render(scene(**keys, samples=2 * held, recipe=1)).digest
    assert names_in("out") == ["a.film", "a.png"]
    cli("render", path, "--force", "--set", "samples=1")
    assert vkbrot.Film.open("out/a.film").scene.recipe == 3


def test_frames_of_recipe_1_are_not_made_again():
    keys = {"size": 8, "samples": 1, "view": {"center": -1.7549, "span": 0.008}, "output": "f.png"}
    path = scene_file(**keys, animate={"frames": 1, "keys": [{"at": 1}]})
    cli("render", path, "--set", "recipe=1")
    assert "goes on in recipe 1" in cli("render", path).stderr
    assert vkbrot.Scene.load("f-0000.png").recipe == 1


def blocks_and_errors(given, seeds=6):
    """The seeds are one batch, so that they share a plan."""
    scenes = [
        given.changed({"seed": n, "output": f"{given.sampler}{n}.film"}) for n in range(seeds)
    ]
    films = (vkbrot.Film.open(result.film) for result in vkbrot.run(scenes))
    sums = [block_sums(film.density(), given.pixels[0] // 2) for film in films]
    return np.mean(sums, axis=0), np.std(sums, axis=0, ddof=1) / seeds**0.5


@pytest.mark.parametrize(
    ("projection", "layers"),
    [
        ({}, [{"escape": 40}, {"trapped": 20}]),
        ({"zr_cr": 10, "zi_ci": -15, "zr_ci": 35, "cr_ci": 50}, [{"escape": [12, 90]}]),
    ],
    ids=["plain", "projected and long"],
)
def test_splitting_has_the_density_of_the_uniform_sampler(projection, layers):
    view = {"center": "-0.7+0.35i", "span": 0.05, "projection": projection}
    given = scene(size=16, view=view, layers=layers, sampler="splitting", samples=1.2e5)
    found, error = blocks_and_errors(given)
    true, its_error = blocks_and_errors(given.changed({"sampler": "uniform", "samples": 3e6}))
    assert (error < 0.06 * true).all()
    assert (abs(found - true) < 4 * np.hypot(error, its_error)).all()


def test_a_zoom_that_recipe_1_leaves_black_has_the_light_of_a_plain_program():
    center, span, side = PERIOD_5["center"], PERIOD_5["span"], 700
    steps = ((np.arange(side) + 0.5) / side - 0.5) * span
    c = (center + steps + 1j * steps[:, None]).ravel()
    z, points, light = np.zeros_like(c), np.zeros(len(c)), 0
    for step in range(1, 201):
        z = z * z + c
        points += (step > 1) & (abs(z.real - center) < span / 2) & (abs(z.imag) < span / 2)
        light += points[has_escaped := abs(z) > 2].sum() * (step >= 60)
        z, c, points = z[~has_escaped], c[~has_escaped], points[~has_escaped]
    given = scene(size=32, view=PERIOD_5, layers=[{"escape": [60, 200]}], samples=6e5)
    assert vkbrot.render(given).density().sum() == pytest.approx(
        light * (span / side / 4) ** 2, rel=0.08
    )


def test_a_dive_moves_its_layers_by_a_steady_factor():
    end = {"at": 1, "view": {"span": 1e-9}, "layers": [{"escape": [100, 30000], "gain": 3}]}
    timeline = Timeline(zoom(1, animate={"frames": 5, "keys": [end]}))
    frames = [timeline.frame(number) for number in range(5)]
    assert frames[2].layers[0].escape == (10, 3000) and frames[2].layers[0].gain == 2
    assert {frame.layers[1].escape for frame in frames} == {(10, 60)}
    recipes = [frame.to_recipe() for frame in frames]
    assert [x.precision for x in recipes] == ["single", *["extended"] * 3, "double"]
    with pytest.raises(vkbrot.InputError, match="has `escape`, so its keys must too"):
        zoom(1, animate={"keys": [{"at": 1, "layers": [{"trapped": 5}]}]})


def test_a_tuning_is_found_for_splitting_and_its_film_is_right():
    path = scene_file(size=16, view=PERIOD_5, samples=2**15, precision="double")
    (tuned,) = cli_json("tune", path, "--trials", 2, "--time", "4s")
    film = vkbrot.Film.open("out/tune/best.film")
    assert tuned["kind"] == "splitting-double" and not tuned["rejected"]
    assert film.samples and vkbrot.verify(film.path, retrace=True)[0]["ok"]


def test_extended_has_the_light_of_double_at_their_limit():
    """With one seed they follow nearly the same chains, so a small bias would show."""
    view = {"center": "0.0000410215115959+1.0000137143576182i", "span": 1e-12}
    given = scene(size=32, view=view, layers=[{"escape": 200}], samples=2e5)
    extended, double = (
        vkbrot.render(given.changed({"precision": name})).density().sum()
        for name in ("extended", "double")
    )
    assert extended == pytest.approx(double, rel=0.02) and double > 0
