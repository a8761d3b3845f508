"""The twins of `tone.py`, `mix.py` and `surroundings.py`."""

from typing import Any, NamedTuple

import numpy as np

from vkbrot.develop.color import dither
from vkbrot.develop.device.filters import blurred, resized
from vkbrot.develop.device.recording import (
    DevicePlanes,
    Dispatch,
    Download,
    Recording,
    aligned,
    kernel,
)
from vkbrot.develop.engine import Target
from vkbrot.develop.palette import Row, Wheel
from vkbrot.develop.surroundings import CLARITY_SIZES, GLOW, to_the_glow
from vkbrot.develop.table import Table
from vkbrot.develop.tone import ToneMap
from vkbrot.scene.window import Window

_NO_TABLE = dict.fromkeys(["values", "first", "steps", "shift", "channels"], 0)
_NO_PALETTE: dict[str, Any] = {"pale": (0, 0, 0)} | dict.fromkeys(
    ["deep", "paling", "steps", "least_hue", "steps_per_hue", "trust"], 0
)


class Near(NamedTuple):
    """Surroundings on the device. What a tone has no use for has no size."""

    gain: DevicePlanes = DevicePlanes()
    hue: DevicePlanes = DevicePlanes()
    glow: DevicePlanes = DevicePlanes()


class DeviceTone:
    """A tone map in one recording."""

    def __init__(self, recording: Recording, tone_map: ToneMap) -> None:
        self._recording, self._tone_map = recording, tone_map
        block = kernel("light").pack("Tone", self._members())
        self._address = recording.upload(np.frombuffer(block, np.uint8))

    def surroundings(self, guide: DevicePlanes) -> Near:
        recording, tone = self._recording, self._tone_map.tone
        planes = 1, 1, self._tone_map.mix.dimensions
        level, logarithm, hue = (recording.planes(number, guide.size) for number in planes)
        recording.dispatch(
            "mix", level, level=level, logarithm=logarithm, hue=hue, guide=guide, tone=self._address
        )
        near = Near(hue=hue) if tone.palette else Near()
        if tone.clarity:
            near = near._replace(gain=self._clarity_gain(level, logarithm))
        if tone.glow:
            near = near._replace(glow=self._glow_round(self.light(guide, near)))
        return near

    def light(self, density: DevicePlanes, near: Near) -> DevicePlanes:
        light = self._recording.planes(3, density.size)
        self._recording.dispatch(
            "light",
            light.part(0),
            light=light,
            density=density,
            tone=self._address,
            **near._asdict(),
        )
        return light

    def encode(self, light: DevicePlanes, window: Window, target: Target) -> None:
        """`window` is the light's place in the picture."""
        recording, (pixels, part, is_flipped, corner) = self._recording, target
        words = aligned(pixels[0].nbytes, 4) // 4
        rows = recording.allocate(4 * words * part.height)
        first_column = part.right - 1 if is_flipped else part.left
        push = {
            "rows": rows,
            "light": light.pushed,
            "dither": recording.upload(dither()) if pixels.itemsize == 1 else 0,
            "corner_in_light": (first_column - window.left, part.top - window.top),
            "corner_in_dither": corner,
            "direction": -1 if is_flipped else 1,
            "width": part.width,
            "bits": 8 * pixels.itemsize,
            "words_in_a_row": words,
            "can_pass_white": self._tone_map.can_pass_white,
        }
        recording.steps.append(Dispatch("encode", words, part.height, push))
        recording.downloads.append(Download(rows, pixels))

    def _clarity_gain(self, level: DevicePlanes, logarithm: DevicePlanes) -> DevicePlanes:
        recording, side = self._recording, min(level.size)
        gain = recording.planes(1, level.size)
        with recording.temporaries():
            recording.dispatch(
                "clarity",
                gain,
                gain=gain,
                level=level,
                logarithm=logarithm,
                blurs=[blurred(recording, logarithm, x * side).pushed for x in CLARITY_SIZES],
                clarity=self._tone_map.tone.clarity,
            )
        return gain

    def _glow_round(self, light: DevicePlanes) -> DevicePlanes:
        recording, ground = self._recording, self._tone_map.ground.ravel().tolist()
        recording.dispatch("spill", light.part(0), light=light, ground=ground)
        small = resized(recording, light, to_the_glow(*light.size))
        blurs = [blurred(recording, small, size * min(small.size)).pushed for size in GLOW]
        amounts = [self._tone_map.tone.glow * amount for amount in GLOW.values()]
        recording.dispatch("glow", small, glow=small, blurs=blurs, amounts=amounts)
        return small

    def _members(self) -> dict[str, Any]:
        """Uploads the tables, and returns the members of the block in spirv/develop/tone.glsl."""
        tone_map, mix = self._tone_map, self._tone_map.mix
        tables = {table: self._table(table) for table in set(tone_map.curves)}
        curves = dict(enumerate(tables[table] for table in tone_map.curves))
        layers = [
            {
                "curve": curves.get(index, _NO_TABLE),
                "tint": tone_map.tints[index].tolist() if tone_map.tints else (0, 0, 0),
                "black": mix.blacks[index],
                "scale": mix.scales[index],
                "weight": weight,
                "position": (*mix.positions.get(index, ()), 0, 0)[:2],
            }
            for index, weight in enumerate(mix.weights)
        ]
        return {
            "layer_count": len(layers),
            "black": mix.black,
            "has_lone_layer": len(mix.positions) == 1,
            "is_round": mix.dimensions == 2,
            "is_inked": tone_map.is_inked,
            "paper": tone_map.paper.tolist(),
            "saturation": tone_map.tone.saturation,
            "colormap": self._table(tone_map.colormap) if tone_map.colormap else _NO_TABLE,
            "palette": self._palette(),
            "layers": layers,
        }

    def _table(self, table: Table) -> dict[str, int]:
        return {
            "values": self._recording.upload(table.values),
            "first": table.first,
            "steps": table.values.shape[-1],
            "shift": table.shift,
            "channels": table.values.size // table.values.shape[-1],
        }

    def _palette(self) -> dict[str, Any]:
        if not (palette := self._tone_map.palette):
            return _NO_PALETTE
        members = _NO_PALETTE | {
            "deep": self._recording.upload(palette.deep),
            "paling": self._recording.upload(palette.paling),
            "steps": palette.deep.shape[1],
            "trust": palette.trust,
        }
        if isinstance(palette, Wheel):
            return members | {"pale": palette.pale.tolist()}
        assert isinstance(palette, Row)
        return members | {"least_hue": palette.least_hue, "steps_per_hue": palette.steps_per_hue}
