import colorsys
import io
import json
import os
import random
import struct
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import OpenEXR
import png
import pytest
import pyvips
import tifffile
from developing import RAMP, clouds, developed, write_cmyk_profile
from helpers import cli, cli_json, film_of, names_in, scene, scene_file
from PIL import Image, ImageCms

import vkbrot
from vkbrot import InputError
from vkbrot.develop import blocks
from vkbrot.develop.curves import Curve, light_table
from vkbrot.develop.denoise import without_specks
from vkbrot.develop.negative import Negative
from vkbrot.film.stored import StoredFilm
from vkbrot.record.embedding import as_xmp
from vkbrot.scene.window import Window


@pytest.fixture(scope="module")
def rough_and_smooth():
    return [vkbrot.render(scene(size=128, samples=f"{n}/px")) for n in (256, 4096)]


def test_16_bit_files_carry_their_depth_dpi_and_profile_and_resolve_a_dark_ramp():
    film_of(RAMP, dpi=254).develop("a.png", "a.tif")
    _, _, rows, facts = png.Reader("a.png").read()
    pixels = np.array(list(rows)).reshape(8, 4000, 3)
    assert (facts["bitdepth"], facts["physical"].x) == (16, 10000)
    with tifffile.TiffFile("a.tif") as file:
        assert np.array_equal(file.asarray(), pixels)
        assert file.pages[0].get_resolution() == pytest.approx((254, 254))
        profile = file.pages[0].tags["InterColorProfile"].value
    assert len(np.unique(pixels[pixels < 65535 / 16])) > 256
    for data in profile, Image.open("a.png").info["icc_profile"]:
        assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(data))


def test_8_bit_files_are_dithered_and_keep_black():
    film = film_of(np.tile(np.arange(600), (1, 256, 1)))
    film.develop({"path": "a.png", "depth": 8}, {"path": "a.tif", "depth": 8}, "a.jpg")
    exact, dithered = developed(film) * 255, np.asarray(Image.open("a.png"))
    assert np.array_equal(dithered, tifffile.imread("a.tif"))
    assert np.abs(dithered.mean(axis=0) - exact[0]).max() < 0.15 and not dithered[:, 0].any()
    with Image.open("a.jpg") as jpeg:
        assert jpeg.info["dpi"] == pytest.approx((300, 300)) and jpeg.info["icc_profile"]
        assert np.abs(np.asarray(jpeg) - exact).mean() < 1


def test_exr_holds_linear_light_past_white():
    film_of(RAMP).develop("a.exr", changes={"tone.gamma": 2.2, "tone.white": 50})
    light = OpenEXR.File("a.exr").channels()["RGB"].pixels[0, :, 0]
    assert light == pytest.approx(np.arange(4000) / 2000, abs=1e-3)
    srgb = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329)
    assert OpenEXR.File("a.exr").header()["chromaticities"] == pytest.approx(srgb)


@pytest.mark.parametrize("depth", [8, 16])
def test_readers_that_did_not_write_them_agree_on_a_picture_of_many_strips(depth):
    counts = np.random.default_rng(0).poisson(np.linspace(1, 300, 700), (3, 600, 700))
    film = film_of(counts, layers=[{}] * 3, tone={"denoise": 0.1})
    film.develop({"path": "a.png", "depth": depth}, {"path": "a.tif", "depth": depth}, "a.jpg")
    as_png, as_tiff = (
        pyvips.Image.new_from_file(x, fail_on="warning").numpy() for x in ("a.png", "a.tif")
    )
    assert as_png.std() > 2**depth / 10 and np.array_equal(as_png, as_tiff)
    assert np.abs(np.asarray(Image.open("a.jpg")) / 255 - as_png / (2**depth - 1)).mean() < 0.03
    for name in "a.png", "a.tif", "a.jpg":
        xmp = Image.open(name).info["xmp"]
        assert xmp.startswith(b"<?xpacket begin=") and xmp.endswith(b'<?xpacket end="w"?>')
        assert "digest" in "".join(ElementTree.fromstring(xmp).itertext())


@pytest.mark.parametrize("space", ["LAB", "XYZ"])
def test_a_profile_whose_colours_no_file_can_hold_is_refused_in_a_preview_too(space):
    Path("odd.icc").write_bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile(space)).tobytes())
    film_of(RAMP)
    output = "-o", "a.tif", "--set", "output.profile=odd.icc"
    for command in ("develop", "made.film"), ("render", "grey"):
        for preview in (), ("--preview",):
            assert "odd.icc" in cli(*command, *output, *preview, status=2).stderr


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="it lists open files through /proc")
def test_no_file_is_open_when_it_is_moved_or_removed(monkeypatch):
    """Windows would refuse."""
    moved = []

    def watched(real):
        def call(path, *arguments, **options):
            if not str(path).endswith(".lock") and "dir_fd" not in options:
                moved.append(source := os.path.realpath(path))
                held = []
                for link in Path("/proc/self/fd").iterdir():
                    with suppress(OSError):  # Another thread has closed it.
                        held.append(link.readlink())
                assert not any(x.is_relative_to(source) for x in held), source
                assert not arguments or Path(arguments[0]).resolve() not in held
            return real(path, *arguments, **options)

        return call

    for name in "replace", "rename", "unlink":
        monkeypatch.setattr(os, name, watched(getattr(os, name)))
    outputs = [f"-oa.{suffix}" for suffix in ("png", "tif", "jpg", "exr", "dzi", "npy", "pdf")]
    for seed in 1, 2:
        cli("render", scene_file(seed=seed), *outputs)
    assert len(moved) > 20


def test_a_deep_zoom_pyramid_has_every_level_and_replaces_the_last():
    film = film_of(np.tile(np.arange(1100), (1, 600, 1)))
    for _ in range(2):
        film.develop("a.dzi")
    assert 'Width="1100"' in Path("a.dzi").read_text()
    assert len(list(Path("a_files/11").iterdir())) == 6
    assert Image.open("a_files/0/0_0.jpg").size == (1, 1)
    assert names_in() == ["a.dzi", "a_files", "made.film"]


def test_a_profile_converts_to_cmyk():
    profile, film = write_cmyk_profile(), film_of(RAMP)
    film.develop({"path": "a.tif", "profile": "shop.icc"}, {"path": "a.jpg", "profile": "shop.icc"})
    with tifffile.TiffFile("a.tif") as file:
        assert file.pages[0].tags["InterColorProfile"].value == profile
        ink = file.asarray()[0] / 65535
    assert ink.shape == (4000, 4) and ink[0, 3] > 0.9 and ink[-1].sum() < 0.8
    assert Image.open("a.jpg").mode == "CMYK"
    with pytest.raises(InputError, match="cannot hold CMYK"):
        film.develop({"path": "a.png", "profile": "shop.icc"})
    with pytest.raises(InputError, match="not an ICC profile"):
        film.develop({"path": "a.tif", "profile": "a.jpg"})


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg", "exr", "pdf"])
def test_a_picture_carries_the_scene_that_makes_it_again(suffix):
    (first,) = cli_json("render", scene_file(tone={"gamma": 1.7}), "-o", f"é <1>.{suffix}")
    (again,) = cli_json("render", f"é <1>.{suffix}", "-o", f"b/b.{suffix}")
    (facts,) = cli_json("info", f"b/b.{suffix}")
    assert again["traced"] == first["traced"]
    assert first["digest"] == again["digest"] == facts["digest"]
    assert facts["scene"]["tone"]["gamma"] == 1.7 and facts["scene"]["recipe"] == 1


def test_a_scene_in_a_picture_cannot_name_a_file():
    tree = scene().resolved(1) | {"output": "../evil.png", "extends": "/etc/passwd"}
    picture = pyvips.Image.black(2, 2).copy()
    picture.set_type(pyvips.GValue.blob_type, "xmp-data", as_xmp({"format": 1, "scene": tree}))
    picture.pngsave("gift.png")
    assert cli_json("render", "gift.png")[0]["outputs"] == ["out/gift.png"]


def test_no_mangled_picture_gives_a_traceback():
    names = ["a.png", "a.tif", "a.jpg", "a.exr", "a.pdf"]
    film_of(np.ones((1, 4, 4))).develop(*names)
    chance, refused = random.Random(4), 0
    for name in names * 75:
        data = bytearray(Path(name).read_bytes())
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        Path("x" + name).write_bytes(
            data[: chance.choice([len(data), chance.randrange(len(data))])]
        )
        try:
            json.dumps(vkbrot.info("x" + name))
        except InputError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize("size", [(1030, 530), (512, 1025), (3, 2), (520, 41)])
def test_blocks_cover_a_picture_once_and_each_has_its_true_margin(size):
    picture, margin = Window(0, 0, *size), 26
    planes = np.random.default_rng(0).random((2, *size[::-1]), np.float32)
    padded = np.pad(planes, [(0, 0), (margin, margin), (margin, margin)], mode="symmetric")
    covered = np.zeros_like(planes)
    for block in blocks.blocks_of(picture, margin, picture, lambda x: planes[x.within(picture)]):
        covered[block.window.within(picture)] += 1
        wanted = padded[block.window.grown(margin).within(picture.grown(margin))]
        assert np.array_equal(block.with_margin(margin, picture), wanted)
    assert (covered == 1).all()


@pytest.mark.parametrize("width", [1100, 1025])
def test_developing_half_of_a_mirrored_picture_gives_the_whole(width, monkeypatch):
    # One engine makes both, since `equalize` magnifies their rounding in so even a picture.
    monkeypatch.setattr("vkbrot.develop.device.choice.is_for_developing", lambda _: False)
    half = np.random.default_rng(0).poisson(np.linspace(0.1, 30, width), (2, 530, width))
    counts, tone = half + half[:, :, ::-1], {"denoise": 0.8, "curve": "equalize"}
    mirrored = film_of(counts, "a.film", tone=tone, view={"center": 0})
    assert StoredFilm.open(mirrored.path).recipe.is_folded
    assert np.abs(developed(mirrored) - developed(film_of(counts, tone=tone))).max() < 1e-3
    Path("a.film/counts/c.1.1.2").unlink()
    assert "c.1.1.2" in cli("develop", "a.film", "-o", "a.png", status=2).stderr


@pytest.mark.parametrize("shape", ["gamma", "log", "asinh", "equalize"])
def test_a_curves_table_gives_what_its_formula_does(shape):
    curve = Curve(shape, gamma=0.8, exposure=1, ranks=(0, 0.1, 0.3, 1), gain=1.5)
    levels = np.geomspace(1e-6, 50, 999, dtype=np.float32)
    assert light_table(curve)(levels) == pytest.approx(curve.amount(levels), rel=1e-3)


def test_the_budget_does_not_change_the_tone(rough_and_smooth):
    rough, smooth = (developed(film).mean() for film in rough_and_smooth)
    assert rough == pytest.approx(smooth, rel=0.02)


def test_denoise_brings_a_short_render_nearer_to_a_long_one():
    short, long = (vkbrot.render(scene(size=256, samples=f"{n}/px")) for n in (128, 1536))
    target = developed(long)
    plain, cleaned = (
        np.square(developed(short, tone__denoise=x) - target).mean() for x in (0, 0.5)
    )
    assert cleaned < 0.6 * plain


def test_denoise_beats_open_image_denoise_on_a_small_nebulabrot():
    """It left 0.69 of the raw error there. This reference is short, and adds some of its own."""
    short, long = (
        vkbrot.render(vkbrot.Scene.load("nebulabrot", {"size": 250, "samples": n, "seed": seed}))
        for n, seed in [(4.19e6, 11), (6e7, 12)]
    )
    target = developed(long, tone__denoise=0)
    raw, clean = (np.std(developed(short, tone__denoise=x) - target) for x in (0, 1))
    assert clean < 0.69 * raw


def test_denoise_leaves_a_layer_that_opts_out_and_invents_nothing_in_an_unlike_layer():
    stripes = np.tile(np.arange(64) % 8 < 2, (64, 1)) * 4000 + 1000
    counts = np.random.default_rng(0).poisson([stripes, np.full((64, 64), 3000)])
    layers = [{"escape": [10, 20], "color": "red"}, {"escape": [21, 50], "color": "blue"}]
    film = film_of(counts, layers=layers, tone={"gamma": 2.2, "exposure": -2})
    raw, clean = developed(film), developed(film, tone__denoise=1)
    assert np.ptp(clean[..., 2].mean(axis=0)) < 0.01 < 0.2 < np.ptp(clean[..., 0].mean(axis=0))
    partly = developed(film, tone__denoise=1, **{"layers.0.tone.denoise": 0})
    assert np.array_equal(partly[..., 0], raw[..., 0]) and (partly != raw).any()


@pytest.mark.parametrize("layers", [1, 8])
def test_denoising_shows_no_seam_between_tiles(layers):
    film = film_of(clouds(600, 40, layers, scale=5), layers={"escape": [9, 999], "count": layers})
    negative = Negative(StoredFilm.open(film.path))
    denoiser = negative.denoiser([1] * layers, 600)
    padded = np.pad(negative.overview, [(0, 0), *[(denoiser.margin,) * 2] * 2], mode="symmetric")
    at_once = denoiser.denoised(padded)
    assert np.array_equal(denoiser.denoised_whole(negative.overview), at_once)
    assert not np.allclose(at_once, negative.overview, rtol=0.1, atol=0)


def test_denoise_removes_an_adaptive_samplers_specks_and_keeps_a_thin_line():
    counts = np.full((40, 40), 1000)
    counts[10] = 5000
    clean = counts.copy()
    counts[25, 7] = counts[30, 30] = counts[30, 31] = 10**5
    assert np.array_equal(without_specks(counts.astype(np.float32)), clean[1:-1, 1:-1])


def test_a_preview_has_the_tone_of_the_shrunk_poster_and_touches_nothing_else():
    smooth = np.outer(np.hanning(600), np.hanning(4200)) * 400
    film = film_of(np.random.default_rng(0).poisson(smooth)[None])
    poster = developed(film)
    Path("a.png").write_text("the poster")
    assert film.develop("a.png", preview=True) == [Path("a.preview.png")]
    preview = np.asarray(Image.open("a.preview.png")) / 255
    assert preview.shape == (150, 1050, 3) and Path("a.png").read_text() == "the poster"
    assert preview.mean() == pytest.approx(poster.mean(), rel=0.02)


def test_render_previews_at_screen_size_and_can_draw_the_grid():
    source = scene_file(size="4000x400", bleed=40, samples="1e8")
    (result,) = cli_json("render", source, "--preview", "--set", "samples=1")
    plain = np.asarray(Image.open("out/a.preview.png"))
    assert result["outputs"] == ["out/a.preview.png"] and plain.shape == (118, 1000, 3)
    cli("render", source, "--grid", "--set", "samples=1")
    assert (
        0.01 < (np.abs(np.asarray(Image.open("out/a.preview.png"), int) - plain) > 20).mean() < 0.3
    )
    assert not Path("out/a.film").exists()


def test_one_hot_pixel_changes_no_other(rough_and_smooth):
    counts = rough_and_smooth[1].counts()
    before = developed(film_of(counts, "a.film"))
    counts[:, 0, 0] = 2**50
    assert np.abs(developed(film_of(counts, "b.film")) - before)[1:].max() < 0.002


def test_layers_mix_in_linear_light_and_highlights_keep_their_hue():
    film = film_of(np.vstack([RAMP, RAMP]))
    halves = developed(film, layers__gain=0.5)
    assert np.allclose(halves, developed(film, **{"layers.1.gain": 0}), atol=1e-4)
    assert np.allclose(halves, developed(film, tone__exposure=-1), atol=1e-4)
    blown = developed(film, layers__color="#ff6000", tone__exposure=4)[0, 1000::500]
    hues = [colorsys.rgb_to_hsv(*((pixel + 0.055) / 1.055) ** 2.4)[0] for pixel in blown]
    assert np.ptp(hues) < 0.002 and (np.diff(blown.sum(axis=1)) > 0).all()


def test_each_tone_key_does_what_it_says():
    film = film_of(RAMP)
    plain = developed(film)[0, :, 0]
    for curve in "log", "asinh":
        assert developed(film, tone__curve=curve)[0, 500, 0] > plain[500] + 0.1
    squared = film_of(RAMP**2, "squared.film")
    assert developed(squared, tone__curve="equalize")[0, 100:3900, 0] == pytest.approx(
        plain[100:3900], abs=0.01
    )
    assert developed(film, **{"layers.0.tone.gamma": 2})[0, 500, 0] > plain[500] + 0.1
    assert not developed(film, tone__black=50)[0, :1990].any()
    assert developed(film, tone__colormap=["blue", "red"])[0, 0].tolist() == [
        0,
        0,
        1,
    ]
    assert np.ptp(developed(film, layers__color="red", tone__saturation=0), axis=2).max() < 1e-4
    ink = developed(film, tone__paper="white", layers__color="black")[0, :, 0]
    assert ink[0] == 1 and ink[-1] < 0.1 and (np.diff(ink) <= 0).all()


def test_develop_refuses_a_change_to_the_counts():
    film_of(RAMP)
    assert (
        "view.span"
        in cli("develop", "made.film", "-o", "a.png", "--set", "view.span=1", status=2).stderr
    )


def test_a_change_of_bleed_is_named_as_that():
    with pytest.raises(InputError, match="Changing bleed changes"):
        film_of(RAMP).develop("a.png", changes={"bleed": 1})


def test_the_library_names_the_remedy_for_a_path_in_the_wrong_place():
    with pytest.raises(InputError, match=r"Film\.develop"):
        vkbrot.render(scene(), "a.png")
    with pytest.raises(TypeError, match=r"Scene\.load"):
        vkbrot.render("grey")


def test_a_rendered_film_keeps_its_scenes_name():
    named = scene().named("moon")
    assert [vkbrot.render(named, x).scene.name for x in (None, "a.film")] == ["moon", "moon"]


def test_a_film_shows_itself_in_a_notebook():
    assert struct.unpack(">2I", film_of(RAMP)._repr_png_()[16:24]) == (768, 2)


def test_an_image_in_memory_has_the_pixels_of_an_8_bit_file():
    film, changes = film_of(clouds(90, 60, 2), layers=[{}, {"escape": 9}]), {"tone.look": "ember"}
    film.develop(
        {"path": "a.png", "depth": 8}, {"path": "b.png", "depth": 8, "size": 30}, changes=changes
    )
    assert np.array_equal(film.image(changes), Image.open("a.png"))
    assert np.array_equal(film.image(changes, 30), Image.open("b.png"))
    assert film.image({"tone.paper": "transparent"}, "45x45").mode == "RGBA"
    assert names_in() == ["a.png", "b.png", "made.film"]
    with pytest.raises(InputError, match="changes the counts"):
        film.image({"seed": 5})
