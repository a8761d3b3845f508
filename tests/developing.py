"""What the tests of tone and of picture files share."""

from pathlib import Path

import numpy as np
import pyvips
import tifffile

RAMP = np.tile(np.arange(4000), (1, 8, 1))


def developed(film, output=None, **changes):
    """From 0 to 1. In the name of a change, __ stands for a dot."""
    dotted = {key.replace("__", "."): value for key, value in changes.items()}
    film.develop({"path": "x.tif"} | (output or {}), changes=dotted)
    return tifffile.imread("x.tif") / 65535


def clouds(width, height, layers=3, seed=0, scale=200):
    """Noisy counts, with structure at several sizes that is the same at any width and height."""
    y, x = (np.mgrid[:height, :width] + 0.5) / min(width, height)
    waves = [
        np.sin(7 * x + 2 * n) * np.cos(5 * y - n) + 0.4 * np.sin(40 * x + 31 * y + n)
        for n in range(layers)
    ]
    return np.random.default_rng(seed).poisson(scale * np.exp(waves))


def write_cmyk_profile(name="shop.icc"):
    inks = pyvips.Image.black(1, 1, bands=3).icc_transform("cmyk", input_profile="srgb")
    Path(name).write_bytes(profile := inks.get("icc-profile-data"))
    return profile
