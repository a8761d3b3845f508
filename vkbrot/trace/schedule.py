"""Layers as a schedule of segments for an orbit to follow, and the planes that it adds to.

The test segments end at the layers' escape limits, so the one on which an orbit escapes tells which
layers want it. Each leads to a chain of plot segments, which end at those layers' point limits.
A band is the points that one set of layers wants; a layer is then the sum of some bands.
docs/architecture.md works through an example.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from vkbrot.scene.recipe import MAX_STEPS, Selection
from vkbrot.trace.kernels import fact

DONE, FIRST_SEGMENT = fact("DONE"), fact("FIRST_SEGMENT")


class Segment(NamedTuple):
    """Mirrors the struct of this name in spirv/scene.glsl."""

    last_step: int
    planes: int
    on_end: int
    on_escape: int


class Part(NamedTuple):
    """A schedule of its own for the orbits of one test segment, so they can be traced apart."""

    first_segment: int
    last_step: int


@dataclass(frozen=True)
class Schedule:
    segments: tuple[Segment, ...]
    parts: tuple[Part, ...]  # Those that plot. Trapped orbits have none.
    first_point: int
    first_plot_segment: int
    trapped_segment: int
    is_banded: bool  # Else each layer has a plane, and a point is added to several.
    planes: int
    planes_of_layers: tuple[int, ...]  # A bit for each plane.


class _Escapes(NamedTuple):
    """The orbits that escape after one step, and by another."""

    after: int
    until: int


class _Stretch(NamedTuple):
    """Steps of an orbit whose points the same layers want."""

    last_step: int
    layers: int  # A bit for each.


@lru_cache(256)
def make_schedule(layers: tuple[Selection, ...], *, allow_bands: bool = True) -> Schedule:
    first_point = min(layer.points[0] for layer in layers)
    tests = _tests(layers)
    never = _Escapes(tests[-1].until, MAX_STEPS + 1)
    chains = [_chain(layers, first_point, escapes) for escapes in (*tests, never)]

    bands = sorted({stretch.layers for chain in chains for stretch in chain} - {0})
    has_sectors = any(layer.angle for layer in layers)  # The kernels then pick among the layers.
    is_banded = allow_bands and not has_sectors and len(bands) <= len(layers) + 1
    if not is_banded:
        bands = [1 << index for index in range(len(layers))]

    # First come the tests, then two segments for each one's part, and then the chains.
    first_plot_segment = FIRST_SEGMENT + 3 * len(tests)
    plot_segments: list[Segment] = []
    chain_starts = []
    for chain in chains:
        chain_starts.append(first_plot_segment + len(plot_segments) if chain else DONE)
        for stretch in chain:
            following = first_plot_segment + len(plot_segments) + 1
            is_band = is_banded and stretch.layers
            planes = bands.index(stretch.layers) + 1 if is_band else stretch.layers
            on_end = DONE if stretch is chain[-1] else following
            plot_segments.append(Segment(stretch.last_step, planes, on_end, DONE))
    *starts_on_escape, trapped_segment = chain_starts

    test_segments: list[Segment] = []
    for test, on_escape in zip(tests, starts_on_escape, strict=True):
        on_end = trapped_segment if test is tests[-1] else FIRST_SEGMENT + len(test_segments) + 1
        test_segments.append(Segment(test.until, 0, on_end, on_escape))

    parts = []
    for test, on_escape in zip(tests, starts_on_escape, strict=True):
        too_soon = FIRST_SEGMENT + len(test_segments)  # An orbit that escapes on it is dropped.
        in_time = too_soon + 1
        test_segments.append(Segment(test.after, 0, in_time, DONE))
        test_segments.append(Segment(test.until, 0, DONE, on_escape))
        if on_escape != DONE:
            parts.append(Part(too_soon if test.after else in_time, test.until))

    return Schedule(
        segments=(Segment(0, 0, DONE, DONE), *test_segments, *plot_segments),
        parts=tuple(parts),
        first_point=first_point,
        first_plot_segment=first_plot_segment,
        trapped_segment=trapped_segment,
        is_banded=is_banded,
        planes=len(bands),
        planes_of_layers=tuple(
            sum(1 << plane for plane, band in enumerate(bands) if band & (1 << index))
            for index in range(len(layers))
        ),
    )


def _tests(layers: Sequence[Selection]) -> list[_Escapes]:
    """Lists the ranges of escape steps within which no layer tells one orbit from another."""
    limits = {0}
    for layer in layers:
        limits |= {layer.escape[0] - 1, layer.escape[1]} if layer.escape else {layer.trapped or 0}
    return [_Escapes(after, until) for after, until in pairwise(sorted(limits))]


def _chain(layers: Sequence[Selection], first_point: int, escapes: _Escapes) -> list[_Stretch]:
    wanted_steps = {
        index: (layer.points[0], min(layer.points[1], escapes.until))
        for index, layer in enumerate(layers)
        if layer.points[0] <= escapes.until and _wants(layer, escapes)
    }

    def layers_at(step: int) -> int:
        return sum(1 << n for n, (first, last) in wanted_steps.items() if first <= step <= last)

    ends = {end for first, last in wanted_steps.values() for end in (first - 1, last)}
    return [_Stretch(end, layers_at(end)) for end in sorted(ends) if end >= first_point]


def _wants(layer: Selection, escapes: _Escapes) -> bool:
    if layer.escape:
        return layer.escape[0] <= escapes.until <= layer.escape[1]
    return escapes.after >= (layer.trapped or 0)
