"""Layers as a route of legs for an orbit to follow, and the planes of counters that it adds to.

The test legs end at the layers' escape limits, so the leg on which an orbit escapes tells which
layers want it. Each leads to a chain of plot legs, which end at those layers' point limits.
A part is a route of its own for the orbits of one test leg, so that they can be traced apart.
A band is the points that one set of layers wants; a layer is then the sum of some bands.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from vkbrot.scene.recipe import MAX_STEPS, Selection

DONE, FIRST_LEG = 0, 1


class Leg(NamedTuple):
    last_step: int
    planes: int
    on_end: int
    on_escape: int


class Part(NamedTuple):
    first_leg: int
    last_step: int


@dataclass(frozen=True)
class Route:
    legs: tuple[Leg, ...]
    parts: tuple[Part, ...]  # Those that plot. Trapped orbits have none.
    first_point: int
    first_plot_leg: int
    trapped_leg: int
    is_banded: bool  # Else each layer has a plane, and a point is added to several.
    planes: int
    planes_of_layers: tuple[int, ...]  # A bit for each plane.


def plan_route(layers: Sequence[Selection], *, allow_bands: bool = True) -> Route:
    first_point = min(layer.points[0] for layer in layers)
    limits = {0, *(layer.trapped or 0 for layer in layers)}
    limits.update(*((x.escape[0] - 1, x.escape[1]) for x in layers if x.escape))
    tests = list(pairwise(sorted(limits)))
    outcomes = [*tests, (max(limits), MAX_STEPS + 1)]
    chains = [_chain(layers, first_point, after, until) for after, until in outcomes]

    bands = sorted({wanted for chain in chains for _, wanted in chain} - {0})
    is_banded = allow_bands and len(bands) <= len(layers) + 1
    if not is_banded:
        bands = [1 << index for index in range(len(layers))]

    first_plot_leg = FIRST_LEG + 3 * len(tests)
    plot_legs: list[Leg] = []
    starts = []
    for chain in chains:
        starts.append(first_plot_leg + len(plot_legs) if chain else DONE)
        for last_step, wanted in chain:
            following = DONE if last_step == chain[-1][0] else first_plot_leg + len(plot_legs) + 1
            planes = bands.index(wanted) + 1 if is_banded and wanted else wanted
            plot_legs.append(Leg(last_step, planes, following, DONE))
    test_legs = [
        Leg(until, 0, number + 1 if number < len(tests) else starts[-1], starts[number - 1])
        for number, (_, until) in enumerate(tests, FIRST_LEG)
    ]
    parts = []
    for (after, until), start in zip(tests, starts, strict=False):
        last = FIRST_LEG + len(test_legs) + 1
        test_legs += [Leg(after, 0, last, DONE), Leg(until, 0, DONE, start)]
        if start != DONE:
            parts.append(Part(last - 1 if after else last, until))
    return Route(
        legs=(Leg(0, 0, DONE, DONE), *test_legs, *plot_legs),
        parts=tuple(parts),
        first_point=first_point,
        first_plot_leg=first_plot_leg,
        trapped_leg=starts[-1],
        is_banded=is_banded,
        planes=len(bands),
        planes_of_layers=tuple(
            sum(1 << plane for plane, band in enumerate(bands) if band >> index & 1)
            for index in range(len(layers))
        ),
    )


def _chain(
    layers: Sequence[Selection], first_point: int, after: int, until: int
) -> list[tuple[int, int]]:
    """For orbits that escape in (after, until]: each leg's last step, and a bit for its layers."""
    spans = {
        index: (layer.points[0], min(layer.points[1], until))
        for index, layer in enumerate(layers)
        if layer.points[0] <= until and _wants(layer, after, until)
    }
    ends = {end for first, last in spans.values() for end in (first - 1, last)}
    return [
        (end, sum(1 << index for index, (first, last) in spans.items() if first <= end <= last))
        for end in sorted(ends)
        if end >= first_point
    ]


def _wants(layer: Selection, after: int, until: int) -> bool:
    if layer.escape:
        return layer.escape[0] <= until <= layer.escape[1]
    return after >= (layer.trapped or 0)
