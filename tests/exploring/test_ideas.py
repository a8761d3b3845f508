"""The scenes that are tried, and how they are written."""

from itertools import chain, islice

import pytest
import yaml

from vkbrot import Scene
from vkbrot.exploring.families import FAMILIES, inventions
from vkbrot.exploring.search import starting_point
from vkbrot.exploring.tidy import scene_text, tidy
from vkbrot.exploring.variations import variations


def read(idea):
    """From its text, as a pick is."""
    tree = idea.tree | {"view": {"center": 0, "span": 3} | idea.tree["view"]}
    return Scene.load(idea.for_the_sketch | yaml.safe_load(scene_text(tree)))


def test_the_first_runs_have_every_family_and_all_are_scenes():
    runs = list(islice(inventions(0), len(FAMILIES)))
    assert {run[0].kind for run in runs} == {family.kind for family in FAMILIES}
    formulas = [read(run[0]).to_recipe().formula for run in runs]
    assert {formula.is_mirrored for formula in formulas} == {True, False}
    assert runs == list(islice(inventions(0), len(runs))) != list(islice(inventions(1), len(runs)))


@pytest.mark.parametrize("preset", ["moth", "lotus"])
def test_variations_change_parameters_terms_projections_layers_and_looks(preset):
    parent = Scene.load(preset)
    ideas = list(chain(*(run[:1] for run in islice(variations(parent, 0), 30))))
    scenes = list(map(read, ideas))
    for key in "formula", "parameters", "layers", "tone":
        assert any(x.resolved(1).get(key) != parent.resolved(1).get(key) for x in scenes)
    assert any(any(x.to_recipe().projection) for x in scenes)
    near = [x for x, idea in zip(scenes, ideas, strict=True) if idea.kind == "near"]
    assert all(
        (x.selections, x.tone.palette) == (parent.selections, parent.tone.palette) for x in near
    )


@pytest.mark.parametrize("preset", ["lotus", "butterfly", "dragon", "anti", "burning-ship"])
def test_a_tidy_scene_is_the_same_picture_also_from_a_resolved_one(preset):
    scene = Scene.load(preset, {"size": "A4", "samples": "300/px"})
    for source in scene, scene.with_rounds(scene.rounds):
        tree = yaml.safe_load(scene_text(tidy(source)))
        assert Scene.load(tree).resolved(1) == scene.resolved(1)
        assert not tree.keys() & {"sampler", "precision", "recipe", "seed", "output"}
        assert tree["samples"].endswith("/px")


def test_a_resolved_scene_is_written_as_briefly_as_it_was_typed():
    text = """\
formula: z^6 + a*conj(z) + c
parameters: {a: -0.95+0.1i}
view: {center: -0.03, span: 2.4}
samples: 2000/px
layers: {escape: [6, 400], count: 5}
tone: {look: orchid, gamma: 1.2}
"""
    resolved = Scene.load(yaml.safe_load(text)).with_rounds(1)
    assert scene_text(tidy(resolved.changed({"samples": "2000/px"}))) == text


def test_exploring_starts_from_the_first_frame_with_no_fixed_levels_and_no_idle_angles():
    moving = {"frames": 4, "values": {"parameters.a": "0.5 + t", "view.projection.zr_cr": "30 + t"}}
    scene = Scene.load("moth", {"animate": moving, "tone.levels": [[0, 1]] * 3})
    tree = tidy(starting_point(scene))
    assert tree["parameters"] == {"a": 0.5} and "levels" not in tree["tone"]
    assert tree["view"]["projection"] == {"zr_cr": 30}


def test_a_tidy_scene_keeps_every_digit_of_its_start():
    scene = Scene.load("moth", {"start": [0.125, -0.004]})
    assert Scene.load(yaml.safe_load(scene_text(tidy(scene)))).start == (0.125, -0.004)
