"""Borders and captions."""

import hashlib
import shutil
import tracemalloc
from pathlib import Path

import matplotlib
import numpy as np
import OpenEXR
import pypdf
import pypdfium2
import pytest
import tifffile
from developing import clouds, developed, write_cmyk_profile
from helpers import cli, cli_json, film_of, names_in, scene, scene_file
from PIL import Image

import vkbrot
from vkbrot import InputError, Scene
from vkbrot.develop.color import srgb
from vkbrot.develop.device.engine import DeviceEngine
from vkbrot.develop.engine import HOST
from vkbrot.develop.outputs import image_of
from vkbrot.develop.poster.fonts import outlines_of
from vkbrot.develop.poster.outlines import coverage
from vkbrot.develop.shrinking import LANCZOS, shrunk
from vkbrot.film.stored import StoredFilm
from vkbrot.jobs.job import job_of
from vkbrot.scene.caption import Run, filled, text_of
from vkbrot.scene.changes import parse_change
from vkbrot.scene.window import Window

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
PAPER = np.array([0xFA, 0xF5, 0xEA]) / 255


def inked(width=200, height=280, **keys):
    """A film that leaves no pixel in the paper's colour."""
    counts = np.full((1, height, width), 100)
    return film_of(counts, layers=[{"color": "navy"}], tone={"paper": "#faf5ea"}, **keys)


def box_of(pixels, paper=PAPER):
    rows, columns = np.nonzero(np.abs(pixels - paper).max(axis=2) > 1e-6)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def lines_of(caption, **keys):
    (output,) = scene(output={"path": "a.png", "caption": caption}, **keys).outputs
    return list(map(text_of, output.lines))


@pytest.mark.parametrize("margin", ["10%", 20, "2mm", "0.2cm"])
def test_the_picture_keeps_its_shape_and_hangs_from_the_top_margin(margin):
    pixels = developed(inked(dpi=254), {"margin": margin})
    assert (pixels.shape, box_of(pixels)) == ((280, 200, 3), [20, 20, 180, 244])
    assert box_of(developed(inked(280, 200, dpi=254), {"margin": margin})) == [28, 20, 252, 180]


def test_the_margin_is_measured_from_the_trim_and_the_bleed_is_paper():
    film = inked(220, 300, size=[200, 280], bleed=10, dpi=72)
    assert box_of(developed(film, {"margin": "10%"})) == [30, 30, 190, 254]
    film.develop("plain.pdf", {"path": "a.pdf", "margin": "10%", "caption": "Title"})
    plain, poster = (pypdf.PdfReader(x).pages[0] for x in ("plain.pdf", "a.pdf"))
    assert (poster.trimbox, poster.bleedbox) == (plain.trimbox, plain.bleedbox)


def test_all_of_the_picture_is_shown_and_none_of_its_bleed():
    film = film_of(clouds(1120, 620, 1, scale=1e4), size=[1100, 600], bleed=10)
    whole = Image.fromarray(developed(film)[10:-10, 10:-10, 0].astype(np.float32))
    expected = np.asarray(whole.resize((880, 480), Image.Resampling.LANCZOS)).clip(0, 1)
    assert np.abs(developed(film, {"margin": 60})[70:550, 120:1000, 0] - expected).max() < 1e-4


@pytest.mark.parametrize("size", [(150, 300), (149, 299), (91, 181)])
def test_strips_join_with_no_seam(size):
    rows = np.random.default_rng(0).integers(20000, 40000, (300, 150, 3), np.uint16)
    strips = np.split(rows, [1, 2, 70, 73, 299])
    joined = np.vstack(list(shrunk(strips, (150, 300), size, LANCZOS)))
    whole = Image.fromarray(rows[:, :, 1].astype(np.float32)).resize(size, Image.Resampling.LANCZOS)
    assert np.abs(joined[:, :, 1] - np.asarray(whole)).max() < 0.1


def test_a_caption_is_centred_in_the_foot_and_changes_nothing_else():
    film = inked(600, 840)
    bare, titled = (developed(film, {"margin": 60, "caption": x}) for x in ("", "HOH\nHOOOH"))
    assert (bare[:732] == titled[:732]).all()
    left, top, right, bottom = box_of(titled[732:])
    assert abs(left + right - 600) <= 2 and top > 15 and bottom < 108 - 25
    assert titled[732:].min() < 0.3


@pytest.mark.parametrize("margin", [None, 0, "1%"])
def test_a_caption_makes_room_for_itself_and_a_long_line_shrinks(margin):
    pixels = developed(inked(600, 600), {"margin": margin, "caption": ["W" * 200, "gj" * 100]})
    is_paper = (np.abs(pixels - PAPER).max(axis=2) < 1e-6).all(axis=1)
    foot = 300 + is_paper[300:].argmax()
    left, top, right, bottom = box_of(pixels[foot:])
    assert 29 <= left < 60 and 540 < right <= 571 and top > 5 and foot + bottom < 592


def test_every_format_has_the_same_poster():
    write_cmyk_profile()
    film, keys = inked(400, 560, dpi=72), {"margin": "10%", "caption": "Title\n{formula}"}
    names = "a.png", "a.jpg", "a.pdf", "a.exr", "a.dzi"
    film.develop(
        *({"path": x} | keys for x in names), {"path": "a.tif", "profile": "shop.icc"} | keys
    )
    expected = developed(film, keys)
    light = OpenEXR.File("a.exr").channels()["RGB"].pixels
    found = [
        *(np.asarray(Image.open(x)) / 255 for x in ("a.png", "a.jpg", "a_files/10/0_0.jpg")),
        np.asarray(pypdfium2.PdfDocument("a.pdf")[0].render().to_pil()) / 255,
        srgb(light) / 65535,
    ]
    for pixels in found:
        assert np.abs(pixels - expected[: len(pixels)])[490:].max() < 0.1
    assert np.ptp(tifffile.imread("a.tif")[490:, :, 3]) > 30000
    assert all(x["ok"] for x in vkbrot.verify([*names, "a.tif"]))


def test_a_device_makes_the_same_poster(context):
    film = StoredFilm.open(film_of(clouds(150, 210), tone={"look": "ember"}).path)
    (output,) = film.scene.changed({"output": {"depth": 8, "caption": "Title"}}).outputs
    host, device = (
        np.asarray(image_of(film, output, x), int) for x in (HOST, DeviceEngine(context))
    )
    assert np.abs(host - device).max() <= 1
    assert (host[190:] == device[190:]).all() and host[190:].max() > 50


def test_a_border_is_transparent_if_the_ground_is_and_the_caption_is_not():
    film = film_of(np.full((1, 560, 400), 100), tone={"paper": "transparent"})
    alpha = developed(film, {"margin": 40, "caption": "Title"})[:, :, 3]
    assert alpha[:40].max() == alpha[:, :40].max() == 0 and alpha[490:].max() > 0.8


def test_under_a_colour_map_the_border_is_its_ground_unless_a_paper_is_named():
    film = film_of(clouds(40, 40, 1), tone={"colormap": ["#102030", "white"]})
    assert developed(film, {"margin": 5})[0, 0] * 255 == pytest.approx([16, 32, 48])
    assert developed(film, {"margin": 5}, tone__paper="#faf5ea")[0, 0] == pytest.approx(PAPER)


def test_a_smaller_copy_and_a_preview_are_the_same_poster():
    film, keys = inked(dpi=254), {"margin": "2mm", "caption": "Title"}
    assert box_of(developed(film, keys | {"size": 140})[:123]) == [10, 10, 90, 122]
    poster = scene(size="A0", output={"path": "a.pdf", "margin": "84.1mm", "caption": "{size}"})
    (preview,) = job_of(poster, preview=True).outputs
    assert preview.margin == pytest.approx(0.1, abs=1e-3)
    assert text_of(preview.lines[0]) == "9933 \u00d7 14043"


def test_memory_does_not_grow_with_a_posters_height():
    def peak_of(strips):
        rows = (np.zeros((64, 400, 3), np.uint16) for _ in range(strips))
        tracemalloc.start()
        for _ in shrunk(rows, (400, 64 * strips), (360, 57 * strips), LANCZOS):
            pass
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_of(400) < 400 * 64 * 400 * 3 * 4 / 3


def test_a_caption_shows_the_scenes_values():
    keys = {"view": {"center": [-0.5, -1e-7], "span": 2}, "tone": {"look": "ember"}, "power": 3}
    assert lines_of(
        ["{name}: {View.Centre}", "{view.span} {tone.look} {layers.1.escape}"], **keys
    ) == [
        "scene: \u22120.5 \u2212 1 \u00d7 10\u22127i",
        "2 ember 10, 60",
    ]
    assert lines_of("{formula}; {parameters}", formula="julia") == ["z2 + a; a = \u22120.4 + 0.6i"]
    assert lines_of("{formula}", power=3) == ["z3 + c"]
    (tower,) = filled("{formula}", {"formula": "z^2^3", "power": 2})
    assert tower == (Run("z", "italic"), Run("^2", "upright"), Run("3", "raised"))
    (line,) = filled("{formula}", {"formula": "z^(2.5) + 1e-3", "power": 2})
    assert line == (Run("z", "italic"), Run("2.5", "raised"), Run(" + 1e\u22123", "upright"))


@pytest.mark.parametrize("typed", ["Étude #3", "#3", "\n    - Étude\n    - no. #3"])
def test_a_hash_that_may_be_part_of_a_caption_is_refused(typed):
    Path("a.yaml").write_text(f"output:\n  caption: {typed}\n", "utf-8")
    with pytest.raises(InputError, match="is '#3' a comment, or a part of the caption"):
        Scene.load("a.yaml")
    Path("a.yaml").write_text("output:\n  caption: Étude # 3\n  margin: none #bare\n", "utf-8")
    (output,) = Scene.load("a.yaml").outputs
    assert (output.caption, output.margin.amount) == ("Étude", 0)


def test_an_image_in_memory_can_be_a_poster():
    film, keys = inked(), {"margin": "10%", "caption": "Title"}
    film.develop({"path": "a.png", "depth": 8} | keys)
    image = film.image({f"output.{key}": value for key, value in keys.items()})
    assert np.array_equal(image, Image.open("a.png")) and not np.array_equal(image, film.image())
    with pytest.raises(InputError, match="U\\+84EE"):
        film.image({"output.caption": "\u84ee"})


@pytest.mark.parametrize("look", [[], ["--look=ember"]])
def test_a_poster_that_is_developed_over_itself_is_kept_and_its_caption_is_told_of(look):
    cli("render", scene_file(output={"path": "a.png", "caption": "Title"}))
    assert "typed: Title" in cli("info", "a.png").stdout
    poster = Path("a.png").read_bytes()
    told = cli("develop", "a.png", "-o", "a.png", *look).stderr
    assert "but not its caption" in told
    assert Path("a.old1.png").read_bytes() == poster != Path("a.png").read_bytes()


@pytest.mark.parametrize("look", [[], ["--look=ember"]])
def test_a_picture_that_gives_the_levels_is_kept_under_any_look(look):
    cli("render", scene_file(output="a.png"))
    old = Path("a.png").read_bytes()
    changes = "--set=tone.levels=a.png", "--set=tone.exposure=1"
    cli("develop", "a.film", "-o", "a.png", *changes, *look)
    assert Path("a.old1.png").read_bytes() == old != Path("a.png").read_bytes()


def test_a_render_says_when_another_output_leaves_out_the_caption():
    name = scene_file(output={"path": "a.png", "caption": "Title", "margin": "9%"})
    assert "with its caption and margin" in cli("render", name, "-o", "b.png").stderr
    assert "caption" not in cli("render", name, "--set", "output.path=c.png").stderr


def test_check_takes_the_short_options_of_render():
    (job,) = cli_json("check", scene_file(), "--size=40x30", "--samples=1e6", "--look=ember")
    assert job["pixels"] == [40, 30] and job["samples"] >= 1e6


def test_typed_text_stays_text():
    typed = r"$x^2$ <b>a</b> &amp; %s \alpha {{seed}} it's - 100%"
    (output,) = scene(output={"path": "a.png", "caption": typed}).outputs
    assert output.lines == ((Run(typed.replace("{{seed}}", "{seed}")),),)


@pytest.mark.parametrize(
    ("typed", "lines"),
    [
        ("Study #3: {seed}, [late]", ["Study #3: 0, [late]"]),
        ("{seed}", ["0"]),
        (r"One\nTwo", ["One", "Two"]),
        ("[{seed}, 1e9]", ["0", "1e9"]),
        ("'in quotes'", ["in quotes"]),
        ("null", []),
    ],
)
def test_a_caption_after_set_is_read_as_people_type_it(typed, lines):
    loaded = Scene.load(scene_file(output="a.png"), dict([parse_change(f"output.caption={typed}")]))
    assert list(map(text_of, loaded.outputs[0].lines)) == lines


def test_a_caption_follows_a_sweep_a_change_and_an_animations_frames():
    output = {"path": "{name}.png", "caption": "{name} {tone.look} {seed}"}
    first, _ = Scene.load_all(scene_file(output=output, sweep={"tone.look": ["ember", "etching"]}))
    assert text_of(first.changed({"seed": 4}).outputs[0].lines[0]) == "a-ember ember 4"
    moving = {"frames": 3, "values": {"view.rotate": "20*t"}}
    job = job_of(scene(animate=moving, output={"path": "f.png", "caption": "{view.rotate}"}))
    assert text_of(job.frame(1).outputs[0].lines[0]) == "10"


def test_in_develop_the_name_is_the_films_under_any_look():
    film = vkbrot.Film.open(inked())
    film.develop({"path": "a.tif", "caption": "{name}"}, looks="ember")
    film.develop({"path": "b.tif", "caption": "made"}, looks="ember")
    assert (tifffile.imread("a.tif") == tifffile.imread("b.tif")).all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"caption": "Lotus \u84ee"}, r"has no '\u84ee' \(U\+84EE CJK UNIFIED IDEOGRAPH-84EE\)"),
        ({"caption": "a\tb"}, r"U\+0009"),
        ({"caption": "\u0416", "font": str(FONTS / "cmr10.ttf")}, "cmr10.ttf has no .*LETTER ZHE"),
        ({"caption": "\u05d0\u05d1 12"}, "mixes right-to-left and left-to-right"),
        ({"caption": "a", "font": "Garamond"}, "no such font"),
        ({"caption": "a", "font": "a.yaml"}, "not a TrueType"),
        ({"font": "a.ttf"}, "needs a `caption`"),
        ({"caption": "{view.spam}"}, "Did you mean {view.span}"),
        ({"caption": "{name.__class__}"}, "has no value"),
        ({"caption": "a { b"}, "no partner"),
        ({"caption": {"a": "b"}}, "in quotes"),
        ({"caption": "a" * 201}, "over 200"),
        ({"caption": list("abcde")}, "at most 4"),
        ({"margin": "50%"}, "under 50%"),
        ({"margin": 0.1}, "needs a unit"),
        ({"margin": "20pt"}, "such as 8%, 20mm"),
        ({"margin": "3cm"}, "leaves no room"),
        ({"margin": 5, "path": "a.npy"}, "take a margin"),
    ],
)
def test_a_poster_that_cannot_be_made_is_refused_before_any_tracing(keys, message):
    name = scene_file(output={"path": "a.png"} | keys)
    for command in vkbrot.check, vkbrot.run:
        with pytest.raises(InputError, match=message):
            command(name)
    assert names_in() == [name]


def test_a_new_margin_caption_or_font_makes_a_picture_stale_and_needs_no_trace():
    def is_made_again():
        stale = not vkbrot.verify("a.png", scene="a.yaml")[0]["ok"]
        assert vkbrot.check("a.yaml")[0]["pending"] == stale
        before = Path("a.png").read_bytes()
        assert cli_json("render", "a.yaml")[0]["traced"] == 0
        assert (Path("a.png").read_bytes() != before) == stale
        return stale

    shutil.copy(FONTS / "DejaVuSans.ttf", "own.ttf")
    cli("render", scene_file(output=(output := {"path": "a.png"})))
    for key, value in {"margin": 6, "caption": "{name} <&> \u00e9", "font": "own.ttf"}.items():
        scene_file(output=(output := output | {key: value}))
        assert is_made_again() and not is_made_again()
    shutil.copy(FONTS / "DejaVuSerif.ttf", "own.ttf")
    assert is_made_again()
    assert names_in() == ["a.film", "a.png", "a.yaml", "own.ttf"]


def test_coverage_is_the_area_within_the_loops_even_where_they_overlap():
    def loop(*corners):
        return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1).astype(float)

    square = loop((0.5, 0.25), (3, 0.25), (3, 2), (0.5, 2))
    expected = np.array([[0.375, 0.75, 0.75, 0], [0.5, 1, 1, 0], [0, 0, 0, 0]])
    assert (coverage(np.vstack([square, square]), Window(0, 0, 4, 3)) == expected).all()
    assert (coverage(square, Window(1, 1, 1, 2)) == expected[1:, 1:2]).all()
    triangle = loop((1, 1), (9, 2), (4, 8))
    assert coverage(triangle, Window(0, 0, 10, 10)).sum() == pytest.approx(26.5, abs=0.01)


def test_type_is_kerned_and_has_the_same_pixels_everywhere():
    def width_of(text):
        return outlines_of((Run(text),), None)[1]

    assert width_of("To") < width_of("T") + width_of("o") - 0.02
    edges, _ = outlines_of((Run("Toffee \u03a9 "), Run("z", "italic"), Run("4", "raised")), None)
    pixels = coverage(edges * 40, Window(0, -40, 240, 60))
    assert hashlib.sha256(pixels.tobytes()).hexdigest()[:16] == "26915f5b5b15f763"
