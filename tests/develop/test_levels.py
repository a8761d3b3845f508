import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from developing import RAMP, clouds, developed
from helpers import ROOT, cli, cli_json, film_of, names_in, scene, scene_file

import vkbrot
from vkbrot import InputError
from vkbrot.scene.animation import Timeline
from vkbrot.scene.level_track import LevelTrack
from vkbrot.scene.levels import Levels

TONES = [{}, {"curve": "equalize", "black": 5}, {"palette": "turbo"}]


def test_levels_are_densities_for_each_unit_of_area():
    film = film_of(RAMP, tone={"gamma": 2.2, "exposure": -2})
    per_area = film.density()[0, 0] / (3.2 / 8) ** 2
    row = developed(film, tone__levels=[[per_area[1000], per_area[3000]]])[0, :, 0]
    assert not row[:1001].any() and row[1002] > 0
    assert row[3000] == pytest.approx(1.055 * 0.25 ** (1 / 2.4) - 0.055, abs=1e-3)


@pytest.mark.parametrize("tone", TONES, ids=str)
def test_a_panel_with_the_levels_of_the_whole_matches_it(tone):
    counts, layers = clouds(300, 60, 2, scale=10**5), [{"escape": 9}, {"escape": [10, 99]}]
    counts[0] *= np.arange(300) + 30
    whole = developed(film_of(counts, "whole.film", tone=tone, layers=layers))
    shutil.copy("x.tif", "whole.tif")
    panel = film_of(counts[:, :, :100], tone=tone, layers=layers)
    assert np.abs(developed(panel) - whole[:, :100]).mean() > 0.03
    told = [cli_json("info", name)[0]["levels"] for name in ("whole.film", "whole.tif")]
    assert told[0] == told[1] and isinstance(told[0], list) == (not tone)
    for levels in "whole.film", "whole.tif", json.dumps(told[0]):
        cli("develop", panel.path, "-o", "panel.tif", "--set", f"tone.levels={levels}")
        stored = vkbrot.Scene.load("panel.tif").tone.levels
        assert np.abs(developed(panel, tone__levels=stored) - whole[:, :100]).max() < 0.01


def test_a_render_stores_the_levels_of_another_film_and_not_its_name():
    whole = vkbrot.render(scene(), "whole.film")
    cli("render", scene_file(view={"span": 1}, tone={"levels": "whole.film"}))
    levels = vkbrot.info(whole)["levels"]
    shutil.rmtree("whole.film")
    assert vkbrot.info("out/a.film")["levels"] == vkbrot.info("out/a.png")["levels"] == levels
    assert b"whole" not in Path("out/a.film/zarr.json").read_bytes()


@pytest.mark.parametrize(
    ("levels", "message"),
    [
        ([[0, 1]], "for 1 layers, and the scene has 2"),
        ([[0, 1], [3, 2]], "a white above it"),
        ({"layers": [[0, 1]] * 2, "hues": [1, 0]}, "from the least to the greatest"),
        ("stedy", "not auto, steady"),
        ("missing.film", "there is no film here"),
        (ROOT / "tests/fixtures/format-1.png", "recorded no levels"),
    ],
)
def test_bad_levels_are_refused_before_any_work(levels, message):
    with pytest.raises(InputError, match=message):
        vkbrot.run(scene(tone={"levels": levels}))
    assert not Path("out").exists()


def test_black_auto_takes_away_fog_and_leaves_a_figure_on_a_dark_ground():
    foggy = film_of(clouds(60, 60, 1, scale=10**4) + 10**5, "a.film")
    assert developed(foggy, tone__black="auto").std() > 1.7 * developed(foggy).std()
    figure = vkbrot.render(scene(size=64))
    assert np.abs(developed(figure, tone__black="auto") - developed(figure)).mean() < 0.02


def test_steady_levels_turn_a_jump_into_a_glide_and_pass_over_a_dark_layer():
    measured = [
        Levels(((0, 1 + 9 * (n > 8)), (0, 1 + 4 * (n > 3))), ((0, 1),) * 2, (0, 1))
        for n in range(17)
    ]
    track = LevelTrack(measured, np.array([[True, n > 3] for n in range(17)]))
    first, second = np.transpose([track.at(x).layers for x in np.linspace(0, 1, 100)])[1]
    assert first[[0, -1]] == pytest.approx([1, 10], rel=0.01)
    assert (np.diff(first) >= 0).all() and np.diff(np.log(first)).max() < 0.1
    assert second == pytest.approx(5)


def test_steady_levels_do_not_lag_at_the_end_of_a_rise():
    measured = [Levels(((0, 1.2**n),), ((0, 1),), (0, 1)) for n in range(17)]
    track = LevelTrack(measured, np.ones((17, 1), bool))
    assert track.at(1).layers[0][1] == pytest.approx(1.2**16, rel=0.05)


def test_steady_frames_carry_their_levels_whatever_their_number_and_a_new_tone_traces_nothing():
    def render(frames, **tone):
        dive = {"frames": frames, "keys": [{"at": 1, "view": {"span": 1}}]}
        keys = {"size": 24, "samples": 1, "tone": {"levels": "steady"} | tone, "animate": dive}
        return cli_json("render", scene_file(**keys, output=["f.png", "films/{frame}.film"]))[0]

    render(2)
    last, probes = vkbrot.info("f-0001.png"), sorted(Path("f.frames/probes").glob("*/counts/c*"))
    written = [path.stat().st_mtime_ns for path in probes]
    assert last["scene"]["tone"]["levels"] == last["levels"] != vkbrot.info("f-0000.png")["levels"]
    assert render(3)["traced"] and vkbrot.info("f-0002.png")["levels"] == last["levels"]
    assert render(3)["samples"] == 0
    again = render(3, palette="fire")
    assert again["traced"] == 0 < again["samples"] and len(names_in("films")) == 3
    assert vkbrot.info("f-0002.png")["scene"]["tone"]["levels"]["hues"]
    assert probes and written == [path.stat().st_mtime_ns for path in probes]


@pytest.mark.parametrize("eases", [(True, False), (False, True), (True, True)])
def test_motion_comes_to_rest_at_a_key_that_eases(eases):
    keys = [{"at": 0, "ease": eases[0]}, {"at": 1, "ease": eases[1], "view": {"rotate": 190}}]
    timeline = Timeline(scene(animate={"keys": keys}))
    angles = [timeline.at(moment).view.rotate for moment in np.linspace(0, 1, 51).tolist()]
    steps = np.diff(angles)
    assert (angles[0], angles[-1]) == (90, 190) and (steps > 0).all()
    assert steps[[0, -1]] == pytest.approx([0 if x else 2 for x in eases], abs=0.15)


def test_keys_may_change_the_look_but_not_the_levels():
    keys = [{"at": 0.5, "tone": {"look": "gold"}}, {"at": 1, "tone": {"colormap": "ice"}}]
    timeline = Timeline(scene(tone={"colormap": "fire"}, animate={"keys": keys}))
    early, middle, end = (timeline.at(moment).tone for moment in (0.25, 0.5, 1))
    assert early.colormap == scene(tone={"colormap": "fire"}).tone.colormap
    assert early.clarity == middle.clarity / 2 > 0 and middle.palette and end.colormap
    with pytest.raises(InputError, match="cannot set `levels`"):
        scene(animate={"keys": [{"at": 1, "tone": {"levels": [0, 1]}}]})


def test_steady_levels_fit_a_dim_zoom_where_a_small_adaptive_picture_is_nearly_empty():
    view = {"center": "0+1i", "span": 0.011}
    still = scene(size=64, view=view, layers=[{"escape": [33, 300]}], samples=1)
    true = vkbrot.render(still.changed({"sampler": "splitting", "samples": 4e6})).density()
    moving = {"tone.levels": "steady", "animate": {"frames": 1, "keys": [{"at": 1}]}}
    vkbrot.run(still.changed(moving | {"output": "f.png"}))
    ((_, white),) = vkbrot.info("f-0000.png")["scene"]["tone"]["levels"]
    assert 1 < white / (true.sum() / 0.011**2) < 3


@pytest.mark.parametrize(("span", "fog_is_faint"), [(0.01, True), (3, False)])
def test_a_small_bright_subject_of_a_zoom_stands_out_of_a_faint_fog(span, fog_is_faint):
    counts = np.full((1, 100, 100), 1000)
    counts[0, 50:52, 50:52] = 200_000
    film = film_of(counts, view={"center": [0, 0.1], "span": span}, sampler="uniform")
    grey = np.asarray(film.image().convert("L"))
    assert grey[50, 50] == 255 and (10 < grey[0, 0] < 60 if fog_is_faint else grey[0, 0] > 200)
