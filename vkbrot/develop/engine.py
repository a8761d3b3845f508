"""The heavy steps of developing, on the host. `device/engine.py` is their twin."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vkbrot.develop.blocks import Block
from vkbrot.develop.color import Planes, dithered
from vkbrot.develop.denoise import Denoiser
from vkbrot.develop.negative import Negative
from vkbrot.develop.surroundings import Surroundings, clarity_gain, glow_round, spilt
from vkbrot.develop.tone import ToneMap
from vkbrot.parallel import in_order
from vkbrot.scene.window import Window


class Treatment(NamedTuple):
    """What is done to every block of a picture."""

    picture: Window
    denoiser: Denoiser | None
    tone_map: ToneMap
    surroundings: Surroundings

    @property
    def margin(self) -> int:
        return self.denoiser.margin if self.denoiser else 0


class Target(NamedTuple):
    """Where a part of a block goes."""

    # By row, column and channel. Floats get linear light, and integers sRGB, dithered for 8 bits.
    pixels: NDArray[Any]
    part: Window  # In the picture.
    is_flipped: bool  # From left to right.
    corner: tuple[int, int]  # The place of `pixels` in their file, which decides the dither.


class Engine:
    """Develops on the host. It has no state, so any threads and pictures may share it."""

    @property
    def holds_the_counts(self) -> bool:
        """Tells whether the engine can develop blocks that have not been read from the film."""
        return False

    def denoised_meter(self, negative: Negative, strengths: Sequence[float]) -> Planes:
        denoiser = negative.meter_denoiser(strengths)._replace(has_sudden_specks=True)
        rows = negative.meter[:, ::16]  # At some sizes, resizing does not treat both halves alike.
        is_mirrored = negative.is_mirrored and np.allclose(rows, rows[:, :, ::-1], 1e-6, 0)
        return denoiser.denoised_whole(negative.meter, is_mirrored=is_mirrored)

    def surroundings(self, negative: Negative, tone_map: ToneMap) -> Surroundings:
        """Works out the surroundings for the whole picture."""
        tone, guide = tone_map.tone, negative.guide
        level, hue = tone_map.mix.level_and_hue(guide)
        found = Surroundings(
            gain=clarity_gain(level, tone.clarity) if tone.clarity else None,
            hue=hue if tone.palette else None,
        )
        if not tone.glow:
            return found
        whole, spilling = Window(0, 0, *level.shape[::-1]), np.empty((3, *level.shape), np.float32)

        def spill(piece: Window) -> None:
            light = tone_map.light(guide[piece.within(whole)], found.within(piece, whole))
            spilling[piece.within(whole)] = spilt(light - tone_map.ground)

        list(in_order(spill, list(whole.pieces())))
        return found._replace(glow=glow_round(spilling, tone.glow))

    def develop(self, block: Block, treatment: Treatment, targets: Sequence[Target]) -> None:
        picture, denoiser, tone_map, surroundings = treatment
        density = block.with_margin(treatment.margin, picture)
        if denoiser:
            density = denoiser.denoised(density)
        light = tone_map.light(density, surroundings.within(block.window, picture))
        wants_srgb = any(target.pixels.dtype != np.float32 for target in targets)
        srgb = tone_map.encoded(light) if wants_srgb else light
        for pixels, part, is_flipped, corner in targets:
            planes: NDArray[Any] = light if pixels.dtype == np.float32 else srgb
            planes = planes[part.within(block.window)]
            if is_flipped:
                planes = planes[:, :, ::-1]
            if pixels.dtype == np.uint8:
                planes = dithered(planes, corner)
            for channel, plane in enumerate(planes):
                pixels[:, :, channel] = plane


HOST = Engine()
