from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from developing import RAMP, clouds, developed
from helpers import cli, cli_json, film_of, names_in, scene
from PIL import Image

import vkbrot
from vkbrot import InputError, Scene
from vkbrot.scene.named_looks import LOOKS

SERIES = {"escape": [10, 10000], "count": 3}
RICH = {"palette": ["blue", "lime", "red"], "clarity": 1, "glow": 1}


def test_a_count_of_layers_shares_out_the_orbits_in_geometric_steps_and_is_stored_expanded():
    stored = scene(layers=SERIES | {"gain": 2}).resolved(1)["layers"]
    assert [x["escape"] for x in stored] == [[10, 100], [101, 1000], [1001, 10000]]
    assert len({x["color"] for x in stored}) == 3 and {x["gain"] for x in stored} == {2}
    assert not any("count" in layer for layer in stored)
    split = vkbrot.render(scene(layers={"escape": [5, 300], "count": 4}, samples=1)).counts()
    whole = vkbrot.render(scene(layers={"escape": [5, 300]}, samples=1)).counts()
    assert split.any(axis=(1, 2)).all() and np.array_equal(split.sum(axis=0), whole[0])


@pytest.mark.parametrize("escape", [(1, 9), (1, 1000), (20, 27), (99_999_000, 10**8), (1, 10**8)])
def test_eight_layers_leave_no_gap_and_none_is_empty(escape):
    ranges = [x.escape for x in scene(layers={"escape": escape, "count": 8}).layers]
    assert (ranges[0][0], ranges[-1][1], len(ranges)) == (*escape, 8)
    assert all(a[1] + 1 == b[0] <= b[1] for a, b in pairwise(ranges))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"layers": {"count": 9}}, "Write 1 to 8"),
        ({"layers": [{"count": 5}, {"count": 4}]}, "1 to 8 layers, not 9"),
        ({"layers": {"escape": [5, 7], "count": 4}}, "too few for 4 layers"),
        ({"layers": {"trapped": 50, "count": 2}}, "can only be split with by: angle"),
        ({"tone": {"palette": "fire", "colormap": "ice"}}, "Keep one"),
        ({"tone": {"look": "embers"}}, r"Did you mean ember\?"),
    ],
)
def test_keys_that_cannot_be_met_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        scene(**keys)


def test_a_scene_with_no_new_key_is_stored_with_none():
    released = {"curve", "gamma", "exposure", "black", "white", "denoise", "saturation"}
    assert set(scene().resolved(1)["tone"]) == released


@pytest.mark.parametrize("order", [1, -1])
def test_a_palette_runs_from_short_orbits_to_long_however_little_the_mean_layer_varies(order):
    tilt = np.tile(np.linspace(-0.05, 0.05, 300), (20, 1))
    layers = [{"escape": [2, 20]}, {"escape": [21, 200]}][::order]
    film = film_of((10**6 * np.array([1 - tilt, 1 + tilt]))[::order], layers=layers)
    row = developed(film, tone__palette=RICH["palette"])[0]
    assert row[[0, 150, 299]].argmax(axis=1).tolist() == [2, 1, 0]
    assert np.sort(row[[0, 150, 299]])[:, 1].max() < 0.3


def test_a_lone_layer_takes_its_hue_from_its_brightness():
    row = developed(film_of(RAMP), tone__palette=["blue", "red"])[0]
    assert row[[1000, 3900]].argmax(axis=1).tolist() == [2, 0]


def test_clarity_deepens_fine_structure_and_glow_spills_from_highlights():
    counts = np.full((1, 200, 200), 10**5)
    counts[:, :, :100] += (10**4 * np.sin(np.arange(100))).astype(int)
    counts[:, 90:110, 140:160] *= 3
    film = film_of(counts)
    plain, clear, glowing = (developed(film, tone=x) for x in ({}, {"clarity": 1}, {"glow": 1}))
    assert clear[:, :80].std() > 2 * plain[:, :80].std()
    assert clear[0, 199] == pytest.approx(plain[0, 199], abs=0.002)
    spilt = (glowing - plain)[100, :, 0]
    assert spilt[162] > 2 * spilt[175] and spilt[175] > spilt[199] >= 0


def test_palette_clarity_and_glow_do_not_lift_noise_into_grain():
    means = clouds(300, 300, scale=10**6) / 10**6
    films = [
        film_of(np.random.default_rng(n).poisson(means * 40), f"{n}.film", layers=SERIES)
        for n in range(2)
    ]

    def grain(**tone):
        a, b = (developed(film, tone=tone) for film in films)
        return np.diff(a - b, axis=1).std() / a.mean()

    assert grain(**RICH) < 1.3 * grain()
    assert grain(clarity=1) < 1.15 * grain()


def test_a_poster_has_no_seams_and_looks_like_its_preview_and_like_a_smaller_render():
    poster = film_of(clouds(4200, 560, 2, scale=10**6), "a.film", tone=RICH, layers=[{}, {}])
    pixels = developed(poster)
    for axis in 0, 1:
        bends = np.abs(np.diff(pixels, 2, axis)).mean(axis=(1 - axis, 2))
        assert bends[510:512].max() < 1.5 * bends[490:530].mean()
    shrunk = pixels.reshape(140, 4, 1050, 4, 3).mean(axis=(1, 3))
    preview = np.asarray(Image.open(poster.develop(preview=True)[0])) / 255
    small = film_of(clouds(1050, 140, 2, scale=10**6), tone=RICH, layers=[{}, {}])
    assert max(np.abs(x - shrunk).mean() for x in (preview, developed(small))) < 0.015
    assert np.abs(developed(small, tone__clarity=0) - shrunk).mean() > 0.02


@pytest.mark.parametrize("counts", [np.zeros((2, 3, 3)), np.ones((1, 1, 1)), np.ones((3, 1, 70))])
@pytest.mark.filterwarnings("error")
def test_every_key_copes_with_a_blank_a_flat_and_a_tiny_film(counts):
    tone = RICH | {"black": "auto", "denoise": 1, "curve": "equalize"}
    assert developed(film_of(counts), tone=tone).any() == counts.any()


def test_a_look_replaces_what_is_inherited_and_yields_to_keys_beside_it():
    def tone_of(text, **changes):
        Path("s.yaml").write_text(text)
        return Scene.load("s.yaml", {f"tone.{key}": x for key, x in changes.items()}).tone

    ember = scene(tone={"look": "Ember"}).tone
    Path("base.yaml").write_text("tone: {colormap: ice, clarity: 0.1, gamma: 2}")
    for tone in (
        tone_of("extends: base.yaml\ntone: {glow: 0.9, look: ember}"),
        tone_of("extends: base.yaml\ntone: {glow: 0.9}", look="ember"),
        tone_of("extends: base.yaml\ntone: {glow: 0.9}\nsweep: {tone.look: [ember]}"),
        Scene.load("base.yaml").changed({"tone.glow": 0.9, "tone.look": "ember"}).tone,
    ):
        assert (tone.palette, tone.clarity) == (ember.palette, ember.clarity)
        assert (tone.colormap, tone.gamma, tone.glow) == (None, 2, 0.9)
    assert Scene.load("anti", {"tone.look": "ember"}).tone.palette == ember.palette
    assert scene(tone={"look": "ember", "palette": None}).tone.palette is None
    assert "look" not in scene(tone={"look": "ember"}).resolved(1)["tone"]


def test_all_the_looks_differ_and_make_a_contact_sheet():
    vkbrot.render(scene(), "a.film")
    *paths, sheet = cli_json("develop", "a.film", "--look", "all")[0]["outputs"]
    assert paths == [f"a-{name}.preview.png" for name in LOOKS] and len(paths) >= 8
    pictures = [np.asarray(Image.open(path), float) for path in paths]
    assert all(np.abs(a - b).max() > 40 for a, b in combinations(pictures, 2))
    assert sheet == "a.looks.contact.png" and Image.open(sheet).width == 4 * 512


def test_a_sheet_of_crops_shows_the_crops_and_a_preview_says_that_it_does_not():
    film_of(clouds(40, 40))
    command = "develop", "made.film", "--look", "etching", "--look", "cyanotype"
    assert "ignores the crop" in cli(*command, "--set", "output.crop=[0,0,40,10]").stderr
    cli(*command, "--set", "output.crop=[0,0,40,10]", "-o", "a.png")
    sheet = Image.open("made.looks.contact.png")
    assert sheet.getpixel((256, 50)) == (24, 24, 24) != sheet.getpixel((256, 256))


def test_looks_come_from_names_files_sweeps_and_pictures_and_changes_come_last():
    film = film_of(clouds(40, 30), layers=SERIES, tone={"gamma": 2})
    Path("bare.yaml").write_text("glow: 0.5\nlayers: [{color: pink}]")
    Path("swept.yaml").write_text("tone: {look: gold}\nsweep: {tone.clarity: [0.1, 0.2]}")
    assert film.develop("p.png", looks="silver") == [Path("p.png")]
    looks = "ember", "bare.yaml", "swept.yaml", "p.png"
    film.develop("o/a.png", looks=looks, changes={"tone.exposure": 1})
    names = ["a-bare.png", "a-ember.png", "a-p.png", "a-swept-0.1.png", "a-swept-0.2.png"]
    assert names_in("o") == [*names, "made.looks.contact.png"]
    bare, _, silver, _, swept = scenes = [vkbrot.info(f"o/{name}")["scene"] for name in names]
    assert {(x["tone"]["exposure"], x["tone"]["gamma"]) for x in scenes} == {(1, 2)}
    assert (bare["tone"]["glow"], bare["layers"][0]["color"]) == (0.5, "#ffc0cb")
    assert silver["tone"]["palette"] == LOOKS["silver"]["palette"]
    assert (swept["tone"]["palette"], swept["tone"]["clarity"]) == (LOOKS["gold"]["palette"], 0.2)


@pytest.mark.parametrize(
    ("look", "message"),
    [
        ("embr", "Did you mean ember?"),
        ("gold", "written twice"),
        ("s.yaml", "Changing seed"),
        ("b.gpl", "tone.palette=b.gpl"),
    ],
)
def test_a_bad_look_is_refused_before_any_is_written(look, message):
    film_of(RAMP)
    Path("s.yaml").write_text("sweep: {seed: [0, 1]}")
    told = cli("develop", "made.film", "--look", "gold", "--look", look, "-o", "o/a.png", status=2)
    assert message in told.stderr and not Path("o").exists()
