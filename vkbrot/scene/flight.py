"""The path of a smooth animation's centre and span.

As van Wijk and Nuij show in "Smooth and efficient zooming and panning", the eye judges a move by
its length in views, and by that measure the shortest way between two views is a geodesic of
hyperbolic space, whose height is the span. It backs out between two deep places, and in a dive it
comes over its target early. To pass through a key with no corner, each stretch is a cubic Bezier
curve that is made of such geodesics.
"""

from bisect import bisect_right
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext
from itertools import pairwise

from vkbrot.scene.tracks import Key, Track

# A place is (re, im, span). A move has the same three parts, in units of the place's span.
Vector = tuple[Decimal, ...]

_CONTEXT = Context(prec=80)  # A path between two deep zooms needs twice the digits of either.
_PANNING = 2  # The cost of panning by one span, relative to zooming by a factor of e.
_MOST_SWERVE = Decimal("0.25")  # How far a curve's handle may lie from its stretch's geodesic.
_PLACES_TRIED = 64
_AT_REST = (Decimal(0),) * 3


class Flight:
    def __init__(self, center: Track, span: Track, *, loop: bool) -> None:
        with localcontext(_CONTEXT):
            keys = _keys_of_both(center, span)
            self._moments = [key.at for key in keys]
            stretches = list(pairwise(keys))
            velocities = []
            for number, key in enumerate(keys):
                before = stretches[number - 1] if number or loop else None
                after = stretches[number % len(stretches)] if key.at < 1 or loop else None
                velocities.append(_AT_REST if key.eases else _velocity(before, after))
            self._curves = []
            for (a, b), (out, into) in zip(stretches, pairwise(velocities), strict=True):
                third = Decimal(b.at - a.at) / 3
                handles = _moved(a.value, _times(out, third)), _moved(b.value, _times(into, -third))
                self._curves.append([a.value, *handles, b.value])

    def at(self, moment: float) -> dict[str, object]:
        number = min(bisect_right(self._moments, moment), len(self._curves)) - 1
        begin, end = self._moments[number : number + 2]
        part, places = Decimal((moment - begin) / (end - begin)), self._curves[number]
        with localcontext(_CONTEXT):
            while len(places) > 1:
                places = [_between(a, b, part) for a, b in pairwise(places)]
            re, im, span = places[0]
            center = [float(re / _PANNING), float(im / _PANNING)]
        return {"view.center": center, "view.span": float(f"{span:.12g}")}


def _keys_of_both(center: Track, span: Track) -> list[Key]:
    """Merges the keys of centre and span.

    A key with only a span gets the centre at which the path to the next key has that span.
    """
    eases = {key.at for key in (*center.keys, *span.keys) if key.eases}
    places = {
        at: (*(Decimal(x) * _PANNING for x in value), Decimal(span.at(at)))
        for at, value, _ in center.keys
    }
    for at, height, _ in (key for key in span.keys if key.at not in places):
        number = center.stretch_at(at)
        begin, end = (key.at for key in center.keys[number : number + 2])
        due, tried = Decimal((at - begin) / (end - begin)), []
        for part in (Decimal(step) / _PLACES_TRIED for step in range(_PLACES_TRIED + 1)):
            re, im, there = _between(places[begin], places[end], part)
            tried.append((abs((there / Decimal(height)).ln()) + abs(part - due) / 2, re, im))
        places[at] = (*min(tried)[1:], Decimal(height))
    return [Key(at, places[at], at in eases) for at in sorted(places)]


def _velocity(before: Sequence[Key] | None, after: Sequence[Key] | None) -> Vector:
    """Returns the velocity at the key between two stretches. It is lower at a sharp turn."""
    stretches = [stretch for stretch in (before and before[::-1], after) if stretch]
    sides = [_times(_move(a.value, b.value), 1 / Decimal(b.at - a.at)) for a, b in stretches]
    if len(sides) == 1:
        return sides[0]
    if not all(speeds := list(map(_length, sides))):
        return _AT_REST
    first, second = (_times(side, 1 / speed) for side, speed in zip(sides, speeds, strict=True))
    re, im, zoom = ((a + b) / 2 for a, b in zip(first, second, strict=True))
    heading = re, im, zoom if first[2] * second[2] > 0 else Decimal(0)  # It must not overshoot.
    speed = 2 / (1 / speeds[0] + 1 / speeds[1])
    for (a, b), direction in zip(stretches, (first, second), strict=True):
        along = sum(x * y for x, y in zip(heading, direction, strict=True))
        if (squared := _length(heading) ** 2 - along * along) > 0:
            # Geodesics diverge exponentially, so a long handle would swerve far off.
            longest = (1 + _MOST_SWERVE / squared.sqrt()).ln()
            speed = min(speed, 3 * longest / Decimal(abs(b.at - a.at)) / _length(heading))
    return _times(heading, speed)


def _between(a: Vector, b: Vector, part: Decimal) -> Vector:
    return b if part == 1 else _moved(a, _times(_move(a, b), part))


def _move(a: Vector, b: Vector) -> Vector:
    """Returns the move along the geodesic from a to b."""
    re, im = b[0] - a[0], b[1] - a[1]
    near, far = _length((re, im, b[2] - a[2])), _length((re, im, b[2] + a[2]))
    if not near:
        return _AT_REST
    distance = ((near + far) ** 2 / (4 * a[2] * b[2])).ln()
    direction = 2 * a[2] * re, 2 * a[2] * im, re * re + im * im + b[2] ** 2 - a[2] ** 2
    return _times(direction, distance / (near * far))


def _moved(place: Vector, move: Vector) -> Vector:
    if not (distance := _length(move)):
        return place
    (re, im, zoom), growth = _times(move, 1 / distance), distance.exp()
    cosh, sinh = (growth + 1 / growth) / 2, (growth - 1 / growth) / 2
    span = place[2] / (cosh - zoom * sinh)
    return place[0] + re * span * sinh, place[1] + im * span * sinh, span


def _times(vector: Vector, factor: Decimal) -> Vector:
    return tuple(part * factor for part in vector)


def _length(vector: Vector) -> Decimal:
    return sum((part * part for part in vector), Decimal(0)).sqrt()
