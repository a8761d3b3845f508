"""Crops, smaller copies, and the files that a print shop asks for."""

import io
import tracemalloc
from pathlib import Path

import numpy as np
import OpenEXR
import pypdf
import pypdfium2
import pytest
import pyvips
import tifffile
from developing import RAMP, clouds, developed, write_cmyk_profile
from helpers import cli, cli_json, film_of, scene_file
from PIL import Image, ImageCms

import vkbrot
from vkbrot import InputError
from vkbrot.develop.shrinking import AREA, shrunk

TINTED = [{"color": color} for color in ("red", "lime", "blue")]


def pixels_in(path):
    return pyvips.Image.new_from_buffer(Path(path).read_bytes(), "", fail_on="warning").numpy()


@pytest.mark.parametrize("center", [0, [0, 0.1]], ids=["mirrored", "plain"])
def test_a_crop_is_that_part_of_the_whole_picture(center):
    half, tone = clouds(1101, 530, 2, scale=20), {"look": "ember", "denoise": 0.5}
    film = film_of(half + half[:, :, ::-1], tone=tone, view={"center": center})
    crops = [(500, 505, 30, 25), (1000, 0, 101, 3), (300, 511, 700, 2), (550, 7, 1, 1)]
    film.develop("a.tif", *({"path": f"{n}.tif", "crop": crop} for n, crop in enumerate(crops)))
    whole = tifffile.imread("a.tif").astype(int)
    for n, (left, top, width, height) in enumerate(crops):
        part = whole[top : top + height, left : left + width]
        assert np.abs(tifffile.imread(f"{n}.tif") - part).max() < 64


def test_a_smaller_copy_is_averaged_in_linear_light_and_prints_as_large():
    film = film_of(np.tile([0, 100], (1, 40, 40)), tone={"colormap": "gray", "exposure": 20})
    assert developed(film, {"size": 20}) == pytest.approx(np.full((10, 20, 3), 0.7354), abs=1e-3)
    assert tifffile.TiffFile("x.tif").pages[0].get_resolution() == pytest.approx((75, 75))
    assert developed(film, {"size": "0.1in", "crop": [0, 0, 40, 40]}).shape == (30, 30, 3)
    assert tifffile.TiffFile("x.tif").pages[0].get_resolution() == pytest.approx((300, 300))
    film.develop({"path": "a.exr", "size": [40, 5]})
    assert OpenEXR.File("a.exr").channels()["RGB"].pixels == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize("size", [(1, 1), (7, 5), (22, 16), (23, 17), (3, 17)])
def test_each_pixel_of_a_smaller_copy_is_the_mean_of_just_its_area(size):
    light = np.random.default_rng(0).random((17, 23, 3), np.float32)
    fine = light.repeat(size[1], axis=0).repeat(size[0], axis=1)
    expected = fine.reshape(size[1], 17, size[0], 23, 3).mean(axis=(1, 3))
    strips = np.split(light, [1, 2, 9, 16])
    assert np.vstack(list(shrunk(strips, (23, 17), size, AREA))) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize(("depth", "is_cmyk"), [(8, False), (16, False), (8, True)])
def test_a_pdf_holds_the_very_pixels_with_its_boxes_and_its_output_intent(depth, is_cmyk):
    film = film_of(clouds(70, 50), layers=TINTED, size=[60, 40], bleed=5, dpi=36)
    keys = {"depth": depth} | ({"profile": "shop.icc"} if is_cmyk else {})
    profile = write_cmyk_profile()
    film.develop({"path": "a.pdf"} | keys, {"path": "a.tif"} | keys)
    reader = pypdf.PdfReader(io.BytesIO(Path("a.pdf").read_bytes()), strict=True)
    (page,) = reader.pages
    assert list(page.mediabox) == list(page.bleedbox) == [0, 0, 140, 100]
    assert list(page.trimbox) == [10, 10, 130, 90]
    (image,) = (x.get_object() for x in page["/Resources"]["/XObject"].values())
    pixels = tifffile.imread("a.tif")
    assert image.get_data() == pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
    intent = reader.trailer["/Root"]["/OutputIntents"][0]["/DestOutputProfile"]
    assert (intent.get_data() == profile) == is_cmyk and intent["/N"] == 3 + is_cmyk
    assert b"GTS_PDFXVersion" not in Path("a.pdf").read_bytes()
    shown = pypdfium2.PdfDocument(Path("a.pdf").read_bytes())[0].render(0.5, rev_byteorder=True)
    assert np.abs(shown.to_numpy()[..., :3] / 255 - developed(film)).mean() < (
        0.2 if is_cmyk else 0.01
    )


def test_a_pdf_wider_than_200_inches_has_larger_units():
    film_of(RAMP, dpi=10).develop("a.pdf")
    (page,) = pypdf.PdfReader(io.BytesIO(Path("a.pdf").read_bytes())).pages
    assert page.mediabox.width <= 14400 and page.mediabox.width * page.user_unit == 400 * 72


@pytest.mark.parametrize(
    "output", [{"path": "a.pdf", "depth": 16}, {"path": "a.png", "size": 3000}], ids=str
)
def test_writing_holds_a_small_part_of_a_tall_picture(output, monkeypatch):
    monkeypatch.setattr("vkbrot.parallel.THREADS", 1)
    monkeypatch.setattr("vkbrot.develop.finishing._PIXELS_IN_A_STRIP", 2**15)
    film = film_of(np.random.default_rng(0).poisson(9, (1, 50_000, 128)), layers={"color": "tan"})
    film.develop({"path": "first" + Path(output["path"]).suffix, "crop": [0, 0, 1, 1]})
    tracemalloc.start()
    try:
        film.develop(output)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50_000 * 128 * 6 / 2


@pytest.mark.parametrize("keys", [{"depth": 8}, {"depth": 16}, {"profile": "shop.icc"}], ids=str)
def test_every_compression_of_a_tiff_holds_the_same(keys):
    write_cmyk_profile()
    film, tags = (
        film_of(clouds(70, 50), layers=TINTED, dpi=254),
        {"deflate": 8, "lzw": 5, "none": 1},
    )
    film.develop(*({"path": f"{name}.tif", "compression": name} | keys for name in tags))
    profile = tifffile.TiffFile("none.tif").pages[0].iccprofile
    for name, tag in tags.items():
        with tifffile.TiffFile(f"{name}.tif") as file:
            assert (file.pages[0].compression, file.pages[0].iccprofile) == (tag, profile)
            assert file.pages[0].get_resolution() == pytest.approx((254, 254))
        assert np.array_equal(pixels_in(f"{name}.tif"), tifffile.imread("none.tif"))
        assert vkbrot.info(f"{name}.tif")["digest"] == film.digest


def test_a_proof_shows_a_profiles_colours_in_srgb_and_the_intent_changes_them():
    write_cmyk_profile()
    film, shop = film_of(RAMP, layers={"color": "blue"}), {"profile": "shop.icc", "depth": 8}
    film.develop({"path": "inks.tif"} | shop, {"path": "proof.png", "proof": True} | shop)
    with Image.open("inks.tif") as inks:
        srgb = ImageCms.createProfile("sRGB")
        expected = np.asarray(ImageCms.profileToProfile(inks, "shop.icc", srgb, 1, "RGB"), int)
    proof = Image.open("proof.png")
    assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(proof.info["icc_profile"]))
    assert np.abs(proof - expected).mean() < 2 < np.abs(proof - 255 * developed(film)).mean() / 5
    (preview,) = film.develop({"path": "b.png", "proof": True} | shop, preview=True)
    assert np.abs(Image.open(preview) - expected[::2, ::2]).mean() < 3
    relative, absolute = (
        developed(film, {"profile": "shop.icc", "intent": x}) for x in ("relative", "absolute")
    )
    assert np.abs(relative - absolute).mean() > 0.01


@pytest.mark.parametrize(
    ("keys", "ground"),
    [
        ({"layers": TINTED, "tone": {"glow": 0.1}}, "black"),
        ({"layers": [{"color": "#101828"}] * 3}, "white"),
        ({"tone": {"colormap": "ink"}}, "white"),
        ({"tone": {"look": "etching"}}, "white"),
    ],
)
def test_a_transparent_picture_over_its_ground_is_the_opaque_one(keys, ground):
    counts = clouds(200, 50)
    counts[:, :, :100] = 0
    film = film_of(counts, **keys)
    opaque = developed(film, tone__paper=ground)
    lzw = {"path": "lzw.tif", "compression": "lzw"}
    film.develop("a.png", "a.tif", lzw, changes={"tone.paper": "transparent"})
    assert tifffile.TiffFile("a.tif").pages[0].extrasamples == (2,)
    for name in "a.png", "a.tif", "lzw.tif":
        colors, alpha = np.split(pixels_in(name) / 65535, [3], axis=2)
        assert not alpha[:, 0].any() and alpha.max() > 0.7
        assert colors * alpha + (ground == "white") * (1 - alpha) == pytest.approx(opaque, abs=1e-3)


def test_a_transparent_exr_has_its_light_multiplied_by_its_alpha():
    film = film_of(RAMP, layers={"color": "orange"}, tone={"exposure": 1})
    film.develop("a.exr")
    film.develop("b.exr", changes={"tone.paper": "transparent"})
    light = OpenEXR.File("a.exr").channels()["RGB"].pixels
    with_alpha = OpenEXR.File("b.exr").channels()["RGBA"].pixels
    assert np.array_equal(with_alpha, np.dstack([light, np.minimum(light.max(axis=2), 1)]))


@pytest.mark.parametrize(
    ("output", "tone", "message"),
    [
        ({"path": "a.png", "crop": [90, 0, 20, 20]}, {}, "outside the picture, which is 101x63"),
        ({"path": "a.png", "crop": [0, 0, "2cm", 5]}, {}, "a crop is in pixels"),
        ({"path": "a.png", "size": 500}, {}, "not a smaller copy"),
        ({"path": "a.npy", "size": 5}, {}, "files take a size"),
        ({"path": "a.png", "compression": "lzw"}, {}, "only .tif files"),
        ({"path": "a.png", "proof": True}, {}, "needs a `profile`"),
        ("a.jpg", {"paper": "transparent"}, "cannot hold a transparent ground"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_before_any_tracing(output, tone, message):
    with pytest.raises(InputError, match=message):
        vkbrot.run(vkbrot.Scene.load(scene_file(output=output, tone=tone)))
    assert not Path("a.film").exists()


def test_a_render_writes_a_file_again_only_if_its_crop_has_changed():
    def written(crop):
        cli("render", scene_file(), "-o", "a.pdf", "--set", f"output.crop={crop}")
        return Path("a.pdf").stat().st_mtime_ns

    assert written("[0,0,9,9]") == written("0, 0, 9, 9") != written("[1,0,9,9]")
    assert cli_json("info", "a.pdf")[0]["complete"]
