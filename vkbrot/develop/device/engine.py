"""The heavy steps of developing, on a device."""

from collections.abc import Sequence
from functools import partial

from vkbrot.develop.blocks import Block
from vkbrot.develop.color import Planes
from vkbrot.develop.device.filters import denoised, upload_resized
from vkbrot.develop.device.recording import DevicePlanes, Foreign, Recording
from vkbrot.develop.device.tone import DeviceTone, Near
from vkbrot.develop.device.workspace import Workspace
from vkbrot.develop.engine import Engine, Target, Treatment
from vkbrot.develop.negative import Negative
from vkbrot.develop.resampling import part_of
from vkbrot.develop.surroundings import Surroundings
from vkbrot.develop.tone import ToneMap
from vkbrot.film.held import HeldFilm
from vkbrot.gpu.context import Context
from vkbrot.scene.window import Window


class DeviceEngine(Engine):
    """`held` is the film to be developed, if this device holds its counts."""

    def __init__(self, context: Context, held: HeldFilm | None = None) -> None:
        self._workspace, self._held = context.shared(Workspace), held

    @property
    def holds_the_counts(self) -> bool:
        return self._held is not None

    def denoised_meter(self, negative: Negative, strengths: Sequence[float]) -> Planes:
        denoiser = negative.meter_denoiser(strengths)
        with self._workspace.recording() as recording:
            raw = recording.upload_planes(negative.meter)
            clean = denoised(recording, raw, Window(0, 0, *raw.size), denoiser)
            return recording.download_planes(clean)

    def surroundings(self, negative: Negative, tone_map: ToneMap) -> Surroundings:
        with self._workspace.recording() as recording:
            raw = upload_resized(recording, negative.overview, negative.to_the_guide)
            guide = denoised(recording, raw, Window(0, 0, *raw.size), negative.guide_denoiser)
            near = DeviceTone(recording, tone_map).surroundings(guide)
            found = [recording.download_planes(x) if x.number else None for x in near]
        return Surroundings(*found)

    def develop(self, block: Block, treatment: Treatment, targets: Sequence[Target]) -> None:
        picture, denoiser, tone_map, surroundings = treatment
        with self._workspace.recording() as recording:
            known = block.window.grown(treatment.margin)
            if block.read and self._held:
                known = known.overlap(picture) or known
                density = _held_density(recording, self._held, known)
            else:
                density = recording.upload_planes(block.with_margin(treatment.margin, picture))
            if denoiser:
                left, top = block.window.left - known.left, block.window.top - known.top
                part = block.window._replace(left=left, top=top)
                density = denoised(recording, density, part, denoiser)
            near = {
                name: upload_resized(recording, *part_of(planes, block.window, picture))
                for name, planes in surroundings._asdict().items()
                if planes is not None
            }
            tone = DeviceTone(recording, tone_map)
            light = tone.light(density, Near(**near))
            for target in targets:
                tone.encode(light, block.window, target)


def densities(
    recording: Recording, counts: int, layers: int, size: tuple[int, int], weight: int
) -> DevicePlanes:
    """Divides the 64-bit counts at an address by their weight."""
    result = recording.planes(layers, size)
    recording.dispatch("densities", result, densities=result, counts=counts, one_count=1 / weight)
    return result


def _held_density(recording: Recording, film: HeldFilm, window: Window) -> DevicePlanes:
    counts = recording.allocate(8 * (layers := film.shape[0]) * window.area)
    reading = partial(film.histogram.record_reading, address=counts, window=window)
    recording.steps.append(Foreign(reading, layers * window.area))
    return densities(recording, counts, layers, (window.width, window.height), film.weight)
