"""The driver check of the kernels that develop: a small film must come out as on the host."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.developer import Developer
from vkbrot.develop.device.engine import DeviceEngine, densities
from vkbrot.develop.device.recording import kernel_files
from vkbrot.develop.device.workspace import Workspace
from vkbrot.develop.engine import HOST, Engine
from vkbrot.film.partial import Counts
from vkbrot.film.rounds import Rounds
from vkbrot.film.stored import StoredFilm
from vkbrot.gpu.context import Context
from vkbrot.gpu.verdicts import remembered
from vkbrot.progress import log
from vkbrot.scene.model import Scene

_RIGHT = "right"
_SIZE = 121, 90
_SCENE = {
    "size": list(_SIZE),
    "view": {"center": [-0.5, 0], "span": 0.5},
    "layers": [{"escape": 900}, {"escape": 90}, {"escape": [901, 2000]}],
    "sampler": "adaptive",
    "samples": 1,
}
_CHANGES: list[dict[str, Any]] = [
    {"tone": {"look": "ember", "denoise": 0.5}},
    {"tone": {"paper": "white", "glow": 0.5, "saturation": 1.2}},
    {"tone": {"colormap": ["navy", "orange"], "clarity": 0.5}},
    {"tone": {"look": "opal"}, "layers": {"count": 3, "by": "angle"}},
]


def develops_correctly(context: Context) -> bool:
    """Runs the check. A pass is remembered for the driver, and a failure is tried again."""

    def find_out() -> str:
        log.info("Checking once that %s develops pictures correctly.", context.adapter.name)
        return _RIGHT if passes(context) else "wrong"

    kernels = hashlib.sha256(b"".join(path.read_bytes() for path in kernel_files())).hexdigest()
    return remembered(context.adapter, kernels, find_out, [_RIGHT]) == _RIGHT


def passes(context: Context) -> bool:
    y, x = np.mgrid[: _SIZE[1], : _SIZE[0]]
    waves = [np.sin(x / 9 + n) * np.cos(y / 7 - n) for n in range(3)]
    counts = np.random.default_rng(0).poisson(8 * np.exp(2 * np.array(waves))).astype(np.uint64)
    counts += counts[:, :, ::-1]  # The scene is its own mirror image.
    counts[0] += counts[1]
    counts *= np.uint64(2**28 + 1)
    with context.shared(Workspace).recording() as recording:
        on_the_device = densities(recording, recording.upload(counts), 3, _SIZE, 7)
        density = recording.download_planes(on_the_device)
    films = [_film_of(counts, changes) for changes in _CHANGES]
    return np.allclose(density, counts / 7, rtol=1e-6) and all(
        np.abs(_pixels(film, DeviceEngine(context)) - _pixels(film, HOST)).max() <= 1
        for film in films
    )


def _film_of(counts: Counts, changes: dict[str, Any]) -> StoredFilm:
    """The film is so small that its overview is all that is read."""
    blank = StoredFilm.blank(Path(), Scene.read(_SCENE | changes, "the device check"))
    film = blank.changed(ledger=blank.ledger.with_added(blank.picture, Rounds.first(1), []))
    vars(film).update(overview=counts)
    return film


def _pixels(film: StoredFilm, engine: Engine) -> NDArray[np.float64]:
    """Returns the picture at each depth, and a thumbnail, all in steps of 8 bits."""
    developer = Developer(film, engine)
    (tile_row,) = developer.tile_rows(film.picture, [8, 16, 32])
    light, srgb = tile_row.pixels[32], tile_row.pixels[16]
    found = tile_row.pixels[8], srgb / 257, 255 * light / (1 + light), developer.thumbnail(50)
    return np.concatenate([x.ravel() for x in found], dtype=float)
