"""The kernels that develop, each against its twin on the host."""

from contextlib import contextmanager

import numpy as np
import pytest
from developing import clouds
from helpers import film_of
from PIL.Image import Resampling

from vkbrot import Scene
from vkbrot.develop import resampling
from vkbrot.develop.blocks import LARGEST, Block
from vkbrot.develop.developer import Developer
from vkbrot.develop.device import check, filters
from vkbrot.develop.device.engine import DeviceEngine, densities
from vkbrot.develop.device.recording import Recording
from vkbrot.develop.device.workspace import Workspace
from vkbrot.develop.engine import HOST, Target, Treatment
from vkbrot.develop.levels import levels_of
from vkbrot.develop.negative import Negative
from vkbrot.develop.resampling import Resizing
from vkbrot.develop.tone import ToneMap
from vkbrot.film.stored import StoredFilm
from vkbrot.scene.loading import presets
from vkbrot.scene.named_looks import LOOKS
from vkbrot.scene.window import Window

NOISE = np.random.default_rng(0).random((2, 45, 70), np.float32)
BANDS = {"escape": [9, 999], "count": 3}
TONES = [
    {"curve": "equalize", "black": 10, "gamma": 3, "saturation": 1.5},
    {"curve": "log", "colormap": "inferno", "clarity": 1, "glow": 1},
    {"curve": "asinh", "palette": "viridis", "exposure": 8},
    {"paper": "white", "glow": 0.6},
    {"paper": "transparent", "palette": ["#203060", "#602020"], "denoise": 1},
]


def film_with(size=(91, 70), layers=BANDS, scale=20, **keys):
    count = len(Scene.read({"layers": layers}, "test").layers)
    counts = clouds(*size, count, scale=scale)
    counts[:, :12, :30] = 0
    return StoredFilm.open(film_of(counts, layers=layers, **keys).path)


def on_the_device(context, step):
    with context.shared(Workspace).recording() as recording:
        return recording.download_planes(step(recording))


def rows_of(film, engine, bits, region=None):
    tile_rows = Developer(film, engine).tile_rows(region or film.picture, bits)
    return [np.vstack(x) for x in zip(*(row.pixels.values() for row in tile_rows), strict=True)]


def assert_alike(context, film, region=None):
    """Within one step of 255, and far nearer before the dither."""
    engines = HOST, DeviceEngine(context)
    host, device = (rows_of(film, engine, [8, 16, 32], region) for engine in engines)
    assert host[0].std() > 2
    assert np.abs(host[0].astype(int) - device[0]).max() <= 1
    assert np.abs(host[1].astype(int) - device[1]).max() <= 128
    assert np.allclose(device[2], host[2], rtol=0.01, atol=1e-3)


@pytest.mark.parametrize("how", [Resampling.BILINEAR, Resampling.BICUBIC])
@pytest.mark.parametrize(
    ("size", "box"),
    [((9, 7), None), ((150, 133), None), ((1, 1), None), ((41, 90), (3.3, 0.25, 66.5, 45))],
)
def test_resizing_is_pillows(context, how, size, box):
    resizing = Resizing(size, how, box)
    found = on_the_device(context, lambda x: filters.upload_resized(x, NOISE, resizing))
    assert np.allclose(found, resampling.resized(NOISE, resizing), rtol=0, atol=2e-6)


@pytest.mark.parametrize("sigma", [0.05, 1.3, 2, 9, 200])
def test_blurs_are_the_hosts(context, sigma):
    found = on_the_device(context, lambda x: filters.blurred(x, x.upload_planes(NOISE), sigma))
    assert np.allclose(found, resampling.blurred(NOISE, sigma), rtol=0, atol=2e-6)


def test_densities_are_right_past_32_bits(context):
    counts = (np.uint64(3) ** np.arange(40, dtype=np.uint64)).reshape(2, 4, 5)
    found = on_the_device(context, lambda x: densities(x, x.upload(counts), 2, (5, 4), 2**40))
    assert np.allclose(found, counts / 2**40, rtol=1e-6, atol=0)


@pytest.mark.parametrize(
    ("layers", "strengths", "keys"),
    [
        ([{}], [0.3], {"size": (1100, 3)}),
        ([{"escape": 999}, {"escape": 99}, {"escape": 9}], [1, 0, 0.5], {"scale": 0.3}),
        (BANDS | {"count": 8}, [1] * 8, {"size": (30, 20)}),
    ],
)
@pytest.mark.parametrize("has_specks", [False, True])
def test_denoising_is_the_hosts(context, layers, strengths, keys, has_specks):
    negative = Negative(film := film_with(layers=layers, **keys))
    denoiser = negative.denoiser(strengths, film.picture.width)._replace(has_specks=has_specks)
    raw = negative.overview
    found = on_the_device(
        context, lambda x: filters.denoised(x, x.upload_planes(raw), film.picture, denoiser)
    )
    wanted, tolerance = denoiser.denoised_whole(raw), 2e-4 * raw.mean()
    assert np.abs(found - wanted).max() < tolerance < np.abs(raw - wanted).max() / 100


@pytest.mark.parametrize("is_recorded", [True, False])
def test_the_host_reads_the_levels_of_a_file_and_the_device_any_others(context, is_recorded):
    film = film_with(tone={"look": "ember", "denoise": 1})
    host = Developer(film).levels
    device = Developer(film, DeviceEngine(context), is_recorded=is_recorded).levels
    assert (device == host) == is_recorded
    assert np.allclose(device.layers, host.layers, rtol=1e-4, atol=0)


@pytest.mark.parametrize("look", ["ember", "etching"])
def test_surroundings_are_the_hosts(context, look):
    film = film_with(tone={"look": look, "glow": 0.5})
    tone_map = ToneMap(film.scene, levels_of(negative := Negative(film), film.scene), negative)
    found = DeviceEngine(context).surroundings(negative, tone_map)
    for device, host in zip(found, HOST.surroundings(negative, tone_map), strict=True):
        assert np.abs(device - host).max() < 2e-3 < np.ptp(host) / 20


@pytest.mark.parametrize("tone", [*TONES, *({"look": look} for look in LOOKS)], ids=str)
def test_a_picture_is_the_hosts_in_every_look_and_kind_of_tone(context, tone):
    assert_alike(context, film_with(tone=tone))


@pytest.mark.parametrize("look", ["opal", "etching"])
def test_a_picture_is_the_hosts_with_a_palette_that_is_a_circle(context, look):
    layers = [{"count": 5, "by": "angle"}, {"escape": 9}]
    assert_alike(context, film_with(layers=layers, tone={"look": look}))


@pytest.mark.parametrize("name", presets())
def test_a_picture_is_the_hosts_with_every_presets_layers_and_tone(context, name):
    tree = Scene.load(name).resolved(1)
    assert_alike(context, film_with((61, 40), tree["layers"], tone=tree["tone"]))


def test_a_lone_layer_and_layers_with_tones_of_their_own_are_the_hosts(context):
    assert_alike(context, film_with(layers=[{}], tone={"look": "gold"}))
    own = [{"tone": {"colormap": "magma"}}, {"escape": 9, "tone": {"curve": "log"}}, {"gain": 0}]
    assert_alike(context, film_with(layers=own, path="own.film"))


def test_a_crop_over_the_axis_of_a_large_mirrored_picture_is_the_hosts(context):
    half = clouds(2101, 24, 2, scale=3)
    keys = {"view": {"center": 0}, "tone": {"look": "ember", "denoise": 0.5}}
    film = film_of(half + half[:, :, ::-1], layers=BANDS | {"count": 2}, **keys)
    stored = StoredFilm.open(film.path)
    assert Negative(stored).is_mirrored and stored.reduction == 2
    assert_alike(context, stored, Window(301, 3, 1501, 20))


def test_a_thumbnail_is_the_hosts(context):
    film = film_with(tone={"look": "aurora", "denoise": 0.5})
    host, device = (Developer(film, x).thumbnail(40) for x in (HOST, DeviceEngine(context)))
    assert host.shape == (31, 40, 3) and np.abs(host.astype(int) - device).max() <= 1


class Recorder:
    """It stands in for a context and its workspace, and runs nothing."""

    def shared(self, _):
        return self

    @contextmanager
    def recording(self):
        self.last = Recording(0)
        yield self.last


@pytest.mark.parametrize("size", [(2048, 2048), (2048, 1024), (2048, 1025), (100_000, 50_000)])
def test_the_largest_work_fits_the_scratch_memory_in_short_submissions(size):
    small = film_with(layers=BANDS | {"count": 8}, tone={"look": "ember", "denoise": 1})
    negative = Negative(small)
    tone_map = ToneMap(small.scene, levels_of(negative, small.scene), negative)
    denoiser = negative.denoiser([1] * 8, 91)
    negative.film = StoredFilm.blank(small.path, small.scene.changed({"size": list(size)}))
    negative.overview = np.broadcast_to(np.float32(0), negative.film.layouts["overview"].shape)
    engine = DeviceEngine(recorder := Recorder())
    surroundings = engine.surroundings(negative, tone_map)
    threads = [sum(step.threads for step in steps) for steps in recorder.last.submissions(cores=8)]
    assert max(threads) < 2**26 < sum(threads)

    pixels = np.empty((LARGEST.height, LARGEST.width, 3), np.float32)
    block = Block(LARGEST, (), lambda x: np.empty((8, x.height, x.width), np.float32))
    treatment = Treatment(negative.film.picture, denoiser, tone_map, surroundings)
    engine.develop(block, treatment, [Target(pixels, LARGEST, False, (0, 0))] * 6)
    assert len(recorder.last.downloads) == 6


def test_the_driver_check_passes_and_would_see_a_wrong_kernel(context, monkeypatch):
    assert check.passes(context)
    monkeypatch.setattr("vkbrot.develop.device.tone.CLARITY_SIZES", (0.001, 0.003, 0.01, 0.06))
    assert not check.passes(context)
