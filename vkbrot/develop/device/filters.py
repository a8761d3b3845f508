"""The twins of `resampling.py` and `denoise.py`."""

import numpy as np
from PIL.Image import Resampling

from vkbrot.develop.blocks import largest_blocks_of
from vkbrot.develop.color import Planes
from vkbrot.develop.denoise import SCALES, Denoiser
from vkbrot.develop.device.recording import DevicePlanes, Recording
from vkbrot.develop.resampling import Blur, Resizing
from vkbrot.scene.window import Window

_ROUGH_BITS = np.uint32(0xFFFFF000)  # A float with only these is exactly multiplied by a place.


def resized(recording: Recording, planes: DevicePlanes, resizing: Resizing) -> DevicePlanes:
    if not resizing.changes(planes.size):
        return planes
    result = recording.planes(planes.number, resizing.size)
    _resize(recording, planes, result, resizing)
    return result


def upload_resized(recording: Recording, planes: Planes, resizing: Resizing) -> DevicePlanes:
    """The device never holds more than the result and the planes as they are."""
    if not resizing.changes(planes.shape[:0:-1]):
        return recording.upload_planes(planes)
    result = recording.planes(len(planes), resizing.size)
    with recording.temporaries():
        _resize(recording, recording.upload_planes(planes), result, resizing)
    return result


def _resize(
    recording: Recording, source: DevicePlanes, result: DevicePlanes, resizing: Resizing
) -> None:
    box = np.array(resizing.box or (0, 0, *source.size), np.float32)
    scale = (box[2:] - box[:2]).astype(float) / resizing.size
    rough = (scale.astype(np.float32).view(np.uint32) & _ROUGH_BITS).view(np.float32)
    recording.dispatch(
        "resize",
        result,
        resized=result,
        source=source,
        corner=box[:2].tolist(),
        rough_scale=rough.tolist(),
        rest_of_scale=(scale - rough).tolist(),
        is_bicubic=resizing.how == Resampling.BICUBIC,
    )


def blurred(recording: Recording, planes: DevicePlanes, sigma: float) -> DevicePlanes:
    size, weights = Blur.of(sigma, planes.size)
    small = resized(recording, planes, Resizing(size, Resampling.BILINEAR))
    result, reach = recording.planes(planes.number, size), len(weights) // 2
    by_distance = weights[reach:].tolist()
    recording.dispatch(
        "blur", result, blurred=result, source=small, reach=reach, weights=by_distance
    )
    return resized(recording, result, Resizing(planes.size, Resampling.BILINEAR))


def denoised(
    recording: Recording, layers: DevicePlanes, part: Window, denoiser: Denoiser
) -> DevicePlanes:
    """Returns a part of the layers. Where they lack its margin, they are mirrored."""
    clean = recording.planes(layers.number, (part.width, part.height))
    for block in largest_blocks_of(part):
        with recording.temporaries():
            bands = _clean_bands(recording, layers, block.grown(denoiser.margin), denoiser)
            recording.dispatch(
                "layers",
                DevicePlanes(0, layers.number, block.width, block.height),
                clean=clean,
                raw=layers,
                bands=bands,
                corner_in_clean=(block.left - part.left, block.top - part.top),
                corner_in_raw=(block.left, block.top),
                margin=denoiser.margin,
                unit=denoiser.unit,
                parts=[
                    sum(1 << band for band in denoiser.bands_in(layer)) if strength else 0
                    for layer, strength in enumerate(denoiser.strengths)
                ],
            )
    return clean


def _clean_bands(
    recording: Recording, layers: DevicePlanes, window: Window, denoiser: Denoiser
) -> DevicePlanes:
    number, size = layers.number, (window.width, window.height)
    pyramid = recording.planes(number * (1 + len(SCALES)), size)
    bands, *smoothed = (pyramid.part(first, number) for first in range(0, pyramid.number, number))
    recording.dispatch(
        "bands",
        bands,
        bands=bands,
        layers=layers,
        corner=(window.left, window.top),
        over_unit=1 / denoiser.unit,
        has_specks=denoiser.has_specks,
        inner=[-1 if band.inner is None else band.inner for band in sorted(denoiser.bands)],
    )
    for scale, source, result in zip(SCALES, [bands, *smoothed], smoothed, strict=False):
        recording.dispatch("smooth", result, smoothed=result, source=source, gap=scale.gap)

    surprises, next_surprises = (recording.planes(len(SCALES), size) for _ in range(2))
    for band, next_band in zip([None, *denoiser.bands], [*denoiser.bands, None], strict=True):
        recording.dispatch(
            "denoise",
            bands.part(0),
            bands=pyramid,
            surprises=surprises,
            next_surprises=next_surprises,
            layers=number,
            layer=band.layer if band else -1,
            next_layer=next_band.layer if next_band else -1,
            noises=[denoiser.noise_of(band, scale) for scale in SCALES] if band else [],
            spacings=[scale.window[0] for scale in SCALES],
        )
        surprises, next_surprises = next_surprises, surprises
    return bands
