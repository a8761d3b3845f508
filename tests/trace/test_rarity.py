"""A zoom's sampler is chosen by a pilot when its job starts, and the choice then stays."""

import pytest
from helpers import cli, cli_json, scene, scene_file

import vkbrot
from vkbrot.gpu import adapter
from vkbrot.trace.rarity import choose_sampler

BRIGHT = {"size": 16, "view": {"center": "-0.5+0.5i", "span": 0.6}, "samples": 1}
FAINT = {"size": 16, "view": {"center": "1.2+0.6i", "span": 0.1}, "samples": 1}
LONG = [{"escape": [50, 300]}]
EDGE_ON = {"center": "0.2+0.5i", "projection": {"zr_cr": 90}}
TINY = {"center": "-0.1+0.3i", "span": 0.008}


@pytest.fixture
def lose_vulkan(monkeypatch):
    def no_adapters():
        raise vkbrot.DeviceError("There is no Vulkan.")

    return lambda: monkeypatch.setattr(adapter, "adapters", no_adapters)


@pytest.mark.parametrize(
    ("keys", "sampler"),
    [
        (BRIGHT, "adaptive"),
        (FAINT, "splitting"),
        (BRIGHT | {"view": EDGE_ON | {"span": 0.02}}, "adaptive"),
        (BRIGHT | {"view": EDGE_ON | {"span": 0.002}}, "splitting"),
        (BRIGHT | {"layers": LONG}, "splitting"),
        (BRIGHT | {"view": TINY, "source": TINY, "layers": [{"trapped": 9}]}, "adaptive"),
    ],
)
def test_the_choice_follows_the_wanted_light_and_not_the_span(context, keys, sampler):
    chosen = scene(**keys).with_a_sampler(lambda x: choose_sampler(context, context.stream, x))
    resolved = chosen.resolved(1)
    assert (resolved["sampler"], resolved["recipe"]) == (sampler, 3)
    assert vkbrot.Scene.read(resolved, "again").resolved(1) == resolved


@pytest.mark.parametrize(("keys", "sampler"), [(BRIGHT, "adaptive"), (FAINT, "splitting")])
def test_a_job_that_has_begun_needs_no_device_to_know_its_sampler(lose_vulkan, keys, sampler):
    path = scene_file(**keys)
    assert cli_json("check", path)[0]["sampler"] == sampler
    cli("render", path)
    lose_vulkan()
    assert "recipe" not in cli("render", path, "--set", "tone.gamma=2").stderr
    assert vkbrot.Scene.load("out/a.png").sampler == sampler
    cli("verify", "out/a.png", "--scene", path, "--set", "tone.gamma=2")
    assert cli_json("check", path)[0]["sampler"] == sampler
    assert cli_json("check", path, "--set", "seed=1")[0]["sampler"] == "auto"


def test_an_adaptive_film_of_an_earlier_release_goes_on_unless_the_scene_names_recipe_3():
    path = scene_file(**FAINT)
    cli("render", path, "--set", "recipe=2")
    assert "goes on in recipe 1" in cli("render", path).stderr
    cli("render", path, "--set", "recipe=3")
    assert vkbrot.Film.open("out/a.film").scene.sampler == "splitting"


def test_a_stored_scene_chooses_afresh_in_another_view():
    cli("render", scene_file(size=16, samples=1))
    deep = {"view.span": 1e-6}
    scene_file("b.yaml", extends="out/a.png", view={"span": 1e-6})
    load = vkbrot.Scene.load
    for made in load("out/a.png", deep), load("out/a.film").changed(deep), load("b.yaml"):
        assert made.needs_a_pilot and made.to_recipe().precision == "extended"
    assert load("out/a.png", deep | {"sampler": "uniform"}).to_recipe().sampler == "uniform"
    assert load("out/a.png", {"seed": 1}).sampler == "uniform"
