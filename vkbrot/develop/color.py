"""Between linear light and the values of an sRGB picture."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.table import Table, tabulated
from vkbrot.scene.gradients import Gradient, stops_of

Plane = NDArray[np.float32]  # By row and column.
Planes = NDArray[np.float32]  # By layer or by channel, then row and column.
Rows = NDArray[Any]  # By row, column and channel: sRGB in 8 or 16 bits, or linear light as float32.

FULL = 65535  # White, in 16 bits.
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_KNEE = 0.5  # Light above this is compressed,
_BLEACH = 0.25  # and loses saturation at this rate, as on film.
_DITHER_SIDE = 256


def srgb(light: Planes) -> NDArray[np.uint16]:
    light = np.minimum(light, 1)
    values = np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    encoded: NDArray[np.uint16] = (values * FULL + 0.5).astype(np.uint16)
    return encoded


@cache
def srgb_table() -> Table:
    """Returns `srgb` as a table, which is quicker for many pixels."""
    return tabulated(srgb, 2.0**-21, 1.0, bits=14)


@cache
def dither() -> NDArray[np.uint32]:
    """Returns a square of noise, one 8-bit step strong, that is repeated over a picture."""
    return np.random.default_rng(0).integers(0, 257, (_DITHER_SIDE, _DITHER_SIDE), np.uint32)


def dithered(planes: NDArray[np.uint16], corner: tuple[int, int]) -> NDArray[np.uint8]:
    """Rounds to 8 bits, up or down at random in proportion, so that no gradient shows steps."""
    (left, top), (height, width) = corner, planes.shape[1:]
    noise = dither().take(np.arange(top, top + height), axis=0, mode="wrap")
    values: NDArray[np.uint32] = planes + noise.take(
        np.arange(left, left + width) % _DITHER_SIDE, 1
    )
    values //= 257
    return values.astype(np.uint8)


def decoded(values: Planes) -> Planes:
    """Converts sRGB values from 0 to 1 into linear light."""
    return np.where(values < 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def values_of(color: str) -> Planes:
    return (np.frombuffer(bytes.fromhex(color[1:]), np.uint8) / 255).astype(np.float32)


@cache
def linear(color: str) -> Planes:
    return decoded(values_of(color))


def along(gradient: Gradient, place: NDArray[np.floating]) -> Planes:
    """Returns the gradient's light at places from 0 to 1, by channel."""
    positions, colors = zip(*stops_of(gradient), strict=True)
    channels = np.transpose([values_of(color) for color in colors])
    return decoded(np.array([np.interp(place, positions, x) for x in channels], np.float32))


def shoulder(light: Planes) -> Planes:
    """Leaves light below the knee as it is, and brings the rest smoothly up to 1."""
    excess = np.maximum(light - _KNEE, 0)
    softened: Planes = np.minimum(light, _KNEE) + excess / (1 + excess / (1 - _KNEE))
    return softened


def rolled_off(light: Planes) -> Planes:
    """Scales all channels alike and mixes in grey, neither of which turns the hue."""
    peak = np.maximum(light.max(axis=0), 1e-30)
    kept = 1 / (1 + _BLEACH * np.maximum(peak - _KNEE, 0) ** 2 / (peak + 1))
    brightness = shoulder(peak)
    kept *= brightness
    rolled: Planes = light * (kept / peak)
    rolled += brightness - kept
    return rolled


def saturated(light: Planes, saturation: float) -> Planes:
    """Changes the saturation in place."""
    if saturation != 1:
        weights = (LUMINANCE * (1 - saturation)).tolist()
        grey = weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2]
        light *= saturation
        light += grey
        np.maximum(light, 0, out=light)
    return light
