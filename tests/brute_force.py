"""Densities as the plainest program finds them: random c, complex float64, and no shortcut."""

import numpy as np
import pytest

import vkbrot

BLOCKS = 6  # Along a side of the picture.
_RUNS = 16


def _one_run(scene, step, c):
    """By layer and block. The view must be square, with `rotate: 0`, and the start a number."""
    longest = max(layer.trapped or layer.escape[1] for layer in scene.layers)
    alive, escapes, points = np.arange(len(c)), np.full(len(c), np.inf), []
    z, previous = np.full(len(c), complex(*scene.start)), np.zeros(len(c), complex)
    for number in range(1, longest + 1):
        z, previous = step(z, c[alive], previous), z
        points.append((z, alive, np.full(len(z), number)))
        stays = abs(z) <= scene.bailout
        escapes[alive[~stays]] = number
        alive, z, previous = alive[stays], z[stays], previous[stays]
    z, orbit, number = map(np.concatenate, zip(*points, strict=True))
    z = (z - complex(*scene.view.center)) / scene.view.span
    angle = np.angle(c - complex(*scene.source.center), deg=True)
    for layer in scene.layers:
        low, high = (layer.trapped + 1, np.inf) if layer.trapped else layer.escape
        start, end = layer.angle or (0, 360)
        is_wanted = (low <= escapes) & (escapes <= high)
        is_wanted &= (angle - start) % 360 < ((end - start) % 360 or 360)
        mine = z[is_wanted[orbit] & (number > 1) & (number <= (layer.trapped or high))]
        yield np.histogram2d(-mine.imag, mine.real, BLOCKS, [(-0.5, 0.5)] * 2)[0] / len(c)


def assert_the_same_density(scene, step, samples=200_000, slack=0.02):
    """`step` takes z, c and the previous z. `slack` is for the noise of vkbrot's own render."""
    chance, source = np.random.default_rng(0), scene.source
    places = chance.uniform(-0.5, 0.5, (_RUNS, samples // _RUNS, 2)) @ [1, 1j]
    runs = [list(_one_run(scene, step, complex(*source.center) + x * source.span)) for x in places]
    wanted, error = np.mean(runs, axis=0), np.std(runs, axis=0, ddof=1) / _RUNS**0.5
    density = vkbrot.render(scene).density()
    found = density.reshape(len(density), BLOCKS, -1, BLOCKS, len(density[0]) // BLOCKS).sum((2, 4))
    allowed = 6 * error + slack * wanted + 10 / samples
    assert (abs(found - wanted) <= allowed).all()
    assert found.sum() / wanted.sum() == pytest.approx(1, abs=0.03 + slack)
    assert (abs(found[:, ::-1, ::-1] - wanted) > allowed).any(), "the comparison cannot fail"
