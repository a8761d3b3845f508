import json
import random
from pathlib import Path

import numpy as np
import pytest
import pyvips
from developing import RAMP, developed
from helpers import cli, cli_json, film_of, scene
from PIL import GimpGradientFile

from vkbrot import InputError, Scene
from vkbrot.record.embedding import as_xmp
from vkbrot.scene.changes import parse_change

FILES = {
    "a.map": "  0   0   0  Lava, by someone in 1991\r\n255\t0\t0\r\n\r\n256 255 255 ;white\r\n\x1a",
    "a.gpl": "GIMP Palette\nName: Café\nColumns: 3\n#\n0 0 0\tBlack\n255 0 0 1st\n255 255 255\n",
    "a.ggr": "GIMP Gradient\nName: Wheel\n1\n0 0.5 1 1 0 0 1 1 0 0 1 0 1\n",
    "a.ugr": (
        '; Two {of them}\nFirst {\ngradient:\n  title="One" smooth=no index=0 color=255\n'
        "  index=200\n  color=16711680\nopacity:\n  smooth=no index=0 opacity=255\n}\n\n"
        "Second one {\ngradient:\n index=-100 color=65280 index=100 color=0\n}\n"
    ),
}


def colors_of(value):
    return scene(tone={"colormap": value}).tone.colormap


@pytest.fixture
def files():
    for name, text in FILES.items():
        Path(name).write_bytes(text.encode("cp1252"))


def test_the_files_of_fractint_gimp_and_ultra_fractal_are_read(files):
    assert colors_of("a.map") == colors_of("a.gpl") == ("#000000", "#ff0000", "#ffffff")
    assert colors_of("a.ggr")[::85] == ("#ff0000", "#00ff00", "#0000ff", "#ff0000")
    first = colors_of("a.ugr#first")
    assert first == colors_of("a.ugr#One") and (first[0], first[128]) == ("#ff0000", "#0000ff")
    assert colors_of("a.ugr#Second one")[192] == "#00fe00"


@pytest.mark.parametrize("blend", range(5))
def test_a_gimp_gradient_blends_as_pillow_has_it(blend):
    Path("a.ggr").write_text(
        f"GIMP Gradient\n2\n0 0.1 0.4 0 0.2 1 1 1 0.5 0 1 {blend} 0\n"
        f"0.4 0.9 1 0 0 0 1 0.3 1 0.6 1 {blend} 0 0 0\n"
    )
    with Path("a.ggr").open("rb") as file:
        theirs = np.frombuffer(GimpGradientFile.GimpGradientFile(file).getpalette()[0], np.uint8)
    ours = np.frombuffer(bytes.fromhex("".join(colors_of("a.ggr")).replace("#", "")), np.uint8)
    assert np.abs(theirs.reshape(-1, 4)[:, :3].ravel() - ours.astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("a.ugr", "holds 2 gradients. Name one: 'a.ugr#first'"),
        ("a.ugr#frist", r"Did you mean first\?"),
        ("a.map#x", "holds one gradient"),
        ("b.map", "no such file"),
        ("a.cpt", "not a file of a known kind"),
        ("infrno", r"Did you mean inferno\?"),
        ([[0, "red"], "blue"], "every colour a position, or none"),
        ([[0.5, "red"], [0.2, "blue"]], "must rise from 0 to 1"),
    ],
)
def test_a_bad_gradient_is_refused_with_its_cause(value, message, files):
    with pytest.raises(InputError, match=message):
        colors_of(value)


def test_only_the_first_256_rows_of_a_map_count_and_all_those_of_a_palette():
    for name in "a.map", "a.gpl":
        Path(name).write_text("0 0 255\n" * 256 + "255 0 0\n" * 100, "utf-8-sig")
    assert colors_of("a.map") == ("#0000ff",) * 256 and colors_of("a.gpl")[-1] == "#ff0000"


def test_a_gimp_gradient_may_have_exponents():
    Path("a.ggr").write_text("GIMP Gradient\n1\n0 0.5 1 1.5e-05 0 1 1 1 2E-07 0 1 0 0\n")
    assert colors_of("a.ggr")[::255] == ("#0000ff", "#ff0000")


PASTED = [
    "linear-gradient(#000, red 20%, #00f, white)",
    "linear-gradient(90deg, rgba(0,0,0,1) 0%, rgb(255, 0, 0) 20%, #0000ffff 60%, #fff 100%);",
    "background: linear-gradient(to right,\n  black, hsl(0 100% 50%) 20%,\n  blue 60%, white);",
    "[[black, 0], [#f00, 0.2], [60%, blue], [white, 100%]]",
    "[black, #f00 20%, blue, white]",
]


@pytest.mark.parametrize("typed", PASTED)
def test_a_gradient_may_be_pasted_from_css_or_have_its_colours_first(typed):
    Path("s.yaml").write_text(f"tone:\n  palette: {typed}\n---\ntone: {{palette: {typed}}}")
    scenes = [
        *Scene.load_all("s.yaml"),
        scene().changed(dict([parse_change(f"tone.palette={typed}")])),
    ]
    for each in scenes:
        positions, colors = zip(*each.tone.palette, strict=True)
        assert positions == pytest.approx([0, 0.2, 0.6, 1])
        assert colors == ("#000000", "#ff0000", "#0000ff", "#ffffff")


def test_a_map_of_fractions_is_not_misread_as_black():
    Path("a.map").write_text("0 0 0\n1 1 0.5\n")
    with pytest.raises(InputError, match=r"a\.map:2"):
        colors_of("a.map")


def test_no_mangled_gradient_gives_a_traceback():
    chance, refused = random.Random(2), 0
    for name, text in [*FILES.items()] * 40:
        at = chance.randrange(len(text))
        scrap = chance.choice(["", "-", "9", "{", "}", "\n", " ", ".", "\0", "nan"])
        Path(name).write_bytes((text[:at] + scrap + text[at + chance.choice([0, 1, 9]) :]).encode())
        try:
            assert len(colors_of(name + "#first" * name.endswith("ugr"))) >= 2
        except InputError:
            refused += 1
    assert 20 < refused < 150


def test_a_well_known_map_is_found_in_any_case_and_the_released_ones_are_as_they_were():
    assert colors_of("RdBu_r") == colors_of("rdbu")[::-1] and colors_of("turbo")[0] == "#30123b"
    assert colors_of("inferno")[::4] == ("#000004", "#bc3754", "#fcffa4")


def test_stops_have_their_positions_and_may_be_typed_without_quotes():
    Path("s.yaml").write_text(
        "tone:\n  colormap: [[0, #000], [20%, #ff0000], [0.2, blue], [1, blue]]"
    )
    stops = Scene.load("s.yaml").tone.colormap
    assert stops == ((0, "#000000"), (0.2, "#ff0000"), (0.2, "#0000ff"), (1, "#0000ff"))
    row = developed(film_of(RAMP), tone__colormap=stops, tone__gamma=1)[0]
    assert row[400] == pytest.approx([0.5, 0, 0], abs=0.01) and row[810].tolist() == [0, 0, 1]


def test_a_gradient_is_found_beside_its_scene_and_stored_as_its_colours():
    Path("sub").mkdir()
    Path("sub/a.ugr").write_text(FILES["a.ugr"])
    Path("sub/s.yaml").write_text("size: 8\nsamples: 1\ntone:\n  palette: a.ugr#First")
    cli("render", "sub/s.yaml")
    cli("develop", "out/s.film", "-o", "b.png", "--set", "tone.colormap=sub/a.ugr#First")
    Path("sub/a.ugr").unlink()
    first, second = (cli_json("info", x)[0]["scene"]["tone"] for x in ("out/s.png", "b.png"))
    assert first["palette"] == second["colormap"] and "palette" not in second
    assert "ugr" not in json.dumps(first)


@pytest.mark.parametrize(
    "keys",
    [
        {"tone": {"palette": "a.map"}},
        {"tone": {"levels": "made.film"}},
        {"layers": [{"tone": {"colormap": "a.map"}}]},
    ],
    ids=str,
)
def test_a_scene_in_a_picture_cannot_have_a_gradient_or_levels_read(keys, files):
    film_of(np.ones((2, 2, 2)))
    picture, record = (
        pyvips.Image.black(2, 2).copy(),
        {"format": 1, "scene": scene().given() | keys},
    )
    picture.set_type(pyvips.GValue.blob_type, "xmp-data", as_xmp(record))
    picture.pngsave("gift.png")
    assert "vkbrot did not write it" in cli("check", "gift.png", status=2).stderr
