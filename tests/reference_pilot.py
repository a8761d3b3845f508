"""The adaptive plan's pilot in plain NumPy, one orbit step at a time."""

import numpy as np
from reference import (
    U32,
    U64,
    Camera,
    advance,
    draw_passes,
    escape_steps,
    exponent,
    first_dz_dc,
    in_bulbs,
    is_mirrored,
    longest_orbit,
    next_dz_dc,
    selections,
    start_of,
    typed_formula,
)


def outcomes(scene, cx, cy, longest):
    """The steps that the test takes, in blocks of 16, and whether each orbit escaped."""
    x, y, *_ = state = start_of(scene, cx, cy)
    earlier = np.full_like(state, 1e30)
    steps, cycled = np.zeros(len(cx), int), in_bulbs(scene, cx, cy)
    escaped = np.zeros(len(cx), bool)
    for done in range(16, longest + 16, 16):
        running = ~cycled & ~escaped
        for step in range(16):  # Only a classic orbit can come back unnoticed.
            is_held = (x * x + y * y > scene.bailout**2) & bool(step and typed_formula(scene))
            x, y, *_ = state = np.where(is_held, state, advance(scene, state, cx, cy))
        steps[running] = done
        escaped |= running & ~(x * x + y * y <= scene.bailout**2)
        cycled |= running & ~escaped & (state == earlier).all(axis=0)
        if done.bit_count() == 1:
            earlier = state
    steps[escaped] = escape_steps(scene, cx[escaped], cy[escaped], longest + 16)
    return steps, escaped


def findings(scene, cells, passes, precision):
    """For each cell, a sample's mean cost, hits and near misses. No orbit may pass 16384 steps."""
    real, (width, height) = np.float64 if precision == "double" else np.float32, scene.pixels
    half = (cells[:, 0] & (~cells[:, 0] + U32(1))).astype(np.float64) / 2**30
    cx, cy, _ = draw_passes(cells, (0, 0), range(passes), real)
    scouts = np.tile(np.arange(passes) < passes // 4, len(cells))
    middles = cells[:, 0] / 2**30 - 2, cells[:, 1] / 2**30 - 2 + half
    last_bit = 2.0**-62 if real is np.float64 else 2.0**-30
    cx, cy = (
        np.where(scouts, part + (part - np.repeat(middle + last_bit, passes).astype(real)), part)
        for part, middle in zip((cx, cy), middles, strict=True)
    )

    longest, layers = longest_orbit(scene), list(selections(scene))
    has_trapped = any(high == 2**40 for _, high, _, _ in layers)
    shortest = min(longest + 1 if high == 2**40 else low for low, high, _, _ in layers)
    with np.errstate(all="ignore"):
        steps, escaped = outcomes(scene, cx, cy, longest)
    wanted = ~escaped | ((steps >= shortest) & (steps <= longest))
    points = np.where(escaped, steps * (wanted | (steps >= 16)), longest * has_trapped)

    pixel_area = (scene.view.span / min(scene.trim)) ** 2
    view_area = real((width**2 + height**2) * pixel_area / 4)
    even_spread = real(2 * pixel_area * 2048 / passes)
    spacing = np.repeat(2 * half / 2 ** ((passes.bit_length() - 1) // 2), passes).astype(real)
    camera = Camera(scene, real, is_mirrored(scene))
    signs = (1, -1) if is_mirrored(scene) and camera.folded_axis is None else (1,)
    state, offsets = start_of(scene, cx, cy), first_dz_dc(scene, cx, cy, spacing)
    hits, sixteenths, near = *np.zeros((2, len(cx)), int), np.zeros(len(cx), np.float32)
    with np.errstate(all="ignore"):
        for step in range(1, points.max() + 1):
            u, v, *_ = offsets = next_dz_dc(scene, offsets, state, cx, cy, spacing)
            x, y, *_ = state = advance(scene, state, cx, cy)
            counts = (step <= points) & (step >= min(first for _, _, first, _ in layers))
            extent = np.minimum(u * u + v * v, 1) + view_area
            nearness = 2.0 ** np.maximum(exponent(view_area) - exponent(extent), -32)
            noise = 1 << np.clip((exponent(u * u + v * v) - exponent(even_spread) + 8) >> 1, 0, 4)
            for sign in signs:
                column, row = camera.pixels(x, sign * y, cx, sign * cy)
                seen = counts & (column >= 0) & (column < width) & (row >= 0) & (row < height)
                hits, sixteenths = hits + seen, sixteenths + seen * noise
                dx, dy = x - real(scene.view.center[0]), sign * y - real(scene.view.center[1])
                is_near = counts & (dx * dx + dy * dy < 2 * extent)
                near += np.where(is_near, nearness, 0).astype(np.float32)

    costs = 30 + steps + points + 16 * hits
    sums = [costs, sixteenths * (wanted & ~scouts), (near.astype(float) * 2**32).astype(U64)]
    by_cell = np.array([x.reshape(-1, passes).sum(axis=1) for x in sums], float).T
    return by_cell * (np.array([1, 1 / 12, 2.0**-32]) / passes)
