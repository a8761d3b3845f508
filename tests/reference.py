"""Recipe 1 in plain NumPy, from docs/reproducibility.md: no bands, no classifying, no suspending.

It takes a scene's values, but nothing that vkbrot derives from them, except an adaptive plan,
and the routines of a formula that is not classic, which tests/test_formulas.py holds to mpmath.
"""

import hashlib
import math
import struct

import mpmath
import numpy as np

U32, U64 = np.uint32, np.uint64
R2 = (0xC13FA9A902A6328F, 0x91E10DA5C79E7B1D)


def scramble(x):
    x = (x ^ x >> U32(16)) * U32(0x7FEB352D)
    x = (x ^ x >> U32(15)) * U32(0x846CA68B)
    return x ^ x >> U32(16)


def is_mirrored(scene):
    if typed := typed_formula(scene):
        return typed.is_mirrored
    return scene.formula != "burning-ship" and scene.start[1] == scene.source.center[1] == 0


def typed_formula(scene):
    is_classic = scene.formula in ("mandelbrot", "burning-ship", "tricorn") and not scene.power % 1
    return None if is_classic and not isinstance(scene.start, str) else scene.to_recipe().formula


def run(formula, routine, z, c, **more):
    compiled = formula.compiled("single" if c[0].dtype == np.float32 else "double")
    inputs = {"z": z, "c": c, "parameters": [value for _, value in formula.parameters]} | more
    return [part + np.zeros_like(c[0]) for part in getattr(compiled, routine).run(inputs)]


def in_source(scene, cx, cy):
    """The numbers at these places of the square -2..2."""
    if (scene.source.center, scene.source.span) == ((0, 0), 4):
        return cx, cy
    real, pairs = cx.dtype.type, zip(scene.source.center, (cx, cy), strict=True)
    parts = (real(center) + part * real(scene.source.span / 4) for center, part in pairs)
    return [np.where(abs(part) < 2.0**-50, real(2.0**-50), part) for part in parts]


def followed_by(scene, state, z):
    """A state is z, and then the z of one step before if the formula reads that."""
    has_previous = (typed := typed_formula(scene)) and typed.has_previous
    return np.array([*z, *state[:2]] if has_previous else z)


def start_of(scene, cx, cy):
    if typed := typed_formula(scene):
        z = run(typed, "start_value", typed.start_number, in_source(scene, cx, cy))
    else:
        z = [np.full(len(cx), part, cx.dtype) for part in scene.start]
    return followed_by(scene, np.zeros_like(z), z)


def uniform_cells(scene, mirrored):
    side = 64
    while 2 * side <= min(2 * min(scene.trim), 4096):
        side *= 2
    columns, rows = np.meshgrid(np.arange(side), np.arange(side // 2 if mirrored else 0, side))
    size = 2**32 // side
    return np.stack([columns.ravel() * size + size // 2, rows.ravel() * size], 1).astype(U32)


def draw(cells, seed, rounds, real):
    key = struct.unpack_from("<2I", hashlib.sha256(str(seed).encode()).digest())
    return draw_passes(cells, key, [32 * number + k for number in rounds for k in range(32)], real)


def draw_passes(cells, key, passes, real):
    """Each sample's c, and how often the square was halved to make its cell."""
    half = cells[:, 0] & (~cells[:, 0] + U32(1))
    depth = (31 - np.log2(half)).astype(U64)[:, None]
    is_halved = (cells[:, 1:] >> 9 & 1).astype(U64)
    a, b = cells[:, 0] ^ U32(key[0]), cells[:, 1] ^ U32(key[1])
    a = a + scramble(b)
    b = b + scramble(a)
    a = a + scramble(b)
    parts = []
    corners, depths = (cells[:, 0] - half, cells[:, 1] & ~U32(1536)), (depth, depth + is_halved)
    for corner, bits, high, step in zip(corners, depths, (a, b), R2, strict=True):
        shift = np.array([p * step % 2**64 for p in passes], U64)
        jitter = high.astype(U64) << U64(32)
        if real is np.float64:
            jitter |= scramble(~high)
        else:
            shift &= U64(0xFFFFFFFF00000000)
        fixed = corner.astype(U64)[:, None] << U64(32) | (jitter[:, None] + shift) >> bits
        fixed = (fixed ^ U64(2**63)).view(np.int64).ravel()
        if real is np.float64:
            parts.append((fixed | 1).astype(real) * 2.0**-62)
        else:
            parts.append((fixed >> 32 | 1).astype(real) * real(2.0**-30))
    return *parts, np.repeat(sum(depths).ravel(), len(passes))


def raised(scene, x, y, power):
    if scene.formula == "burning-ship":
        x, y = abs(x), abs(y)
    if scene.formula == "tricorn":
        y = -y
    u, v = x, y
    for bit in bin(power)[3:]:
        u, v = u * u - v * v, (u + u) * v
        if bit == "1":
            u, v = u * x - v * y, u * y + v * x
    return u, v


def advance(scene, state, cx, cy):
    cx, cy = in_source(scene, cx, cy)
    if typed := typed_formula(scene):
        z = run(typed, "step_value", state[:2], (cx, cy), previous=state[2:])
        return followed_by(scene, state, z)
    u, v = raised(scene, *state, scene.power)
    return np.array((u + cx, v + cy))


def orbits(scene, cx, cy, last_steps):
    """Yields each step's number, orbits, states and escapes, until all have ended."""
    real, alive = cx.dtype.type, np.arange(len(cx))
    state, step = start_of(scene, cx, cy), 0
    while len(alive):
        step += 1
        x, y, *_ = state = advance(scene, state, cx, cy)
        escaped = ~(x * x + y * y <= real(scene.bailout * scene.bailout))
        yield step, alive, state, escaped
        if not (keep := ~escaped & (last_steps > step)).all():
            alive, cx, cy, last_steps = (a[keep] for a in (alive, cx, cy, last_steps))
            state = state.compress(keep, axis=1)


def points_from(first_step, steps):
    """Yields orbits and points, of many steps at once, which is quicker for long orbits."""
    points, count = [], 0
    for step, alive, state, _ in steps:
        if step >= first_step:
            points.append((alive, *state[:2]))
            count += len(alive)
        if count > 10_000:
            yield map(np.concatenate, zip(*points, strict=True))
            points, count = [], 0
    if points:
        yield map(np.concatenate, zip(*points, strict=True))


def in_bulbs(scene, cx, cy):
    cx, cy = in_source(scene, cx, cy)
    x, y2 = cx - 0.25, cy * cy
    q = x * x + y2
    inside = (q * (q + x) - 0.25 * y2 < 0) | ((cx + 1) * (cx + 1) + y2 < 0.0625)
    return inside & ((scene.formula, scene.power, scene.start) == ("mandelbrot", 2, (0, 0)))


def escape_steps(scene, cx, cy, limit):
    steps, candidates = np.full(len(cx), 2**40), np.flatnonzero(~in_bulbs(scene, cx, cy))
    limits = np.full(len(candidates), limit)
    for step, alive, _, escaped in orbits(scene, cx[candidates], cy[candidates], limits):
        steps[candidates[alive[escaped]]] = step
    return steps


def cos_and_sin(degrees):
    with mpmath.workdps(50):
        turns = mpmath.mpf(degrees % 360) / 180
        return float(mpmath.cospi(turns)), float(mpmath.sinpi(turns))


class Camera:
    def __init__(self, scene, real, mirrored):
        self.scene, self.real, self.view, self.size = scene, real, scene.view, scene.pixels
        self.scale = min(scene.trim) / scene.view.span
        self.turn = cos_and_sin(scene.view.rotate)
        matrix, axes = np.eye(4), ["zr", "zi", "cr", "ci"]
        for plane, angle in scene.view.projection:
            a, b = map(axes.index, plane.split("_"))
            cos, sin = cos_and_sin(angle)
            matrix[[a, b]] = matrix[a] * cos - matrix[b] * sin, matrix[a] * sin + matrix[b] * cos
        self.matrix = matrix[:2].astype(real)
        self.folded_axis = None
        separate = not (matrix[0, 1::2].any() or matrix[1, ::2].any())
        layers = [
            (x, y.selection.angle) for x, y in zip(selections(scene), scene.layers, strict=True)
        ]
        separate &= all((steps, sector and sector.mirrored) in layers for steps, sector in layers)
        if mirrored and separate and scene.view.center[1] == 0 and scene.view.rotate % 90 == 0:
            self.folded_axis = 0 if scene.view.rotate % 180 else 1

    def pixels(self, x, y, cx, cy):
        """Columns and rows, as floats that may be far outside the picture."""
        real, (cos, sin), (cx, cy) = self.real, self.turn, in_source(self.scene, cx, cy)
        dx, dy = (
            (m[0] * x + m[1] * y) + (m[2] * cx + m[3] * cy) - real(center)
            for m, center in zip(self.matrix, self.view.center, strict=True)
        )
        for axis, (a, b) in enumerate([(cos, sin), (sin, -cos)]):
            offset = dx * real(a * self.scale) + dy * real(b * self.scale)
            if axis == self.folded_axis:
                self.is_past_the_fold, offset = offset < 0, abs(offset)
            side = self.size[axis]
            yield np.floor(offset + real(side % 2 / 2)).astype(np.float64) + side // 2


def selections(scene):
    """For each layer, the least and the most steps to escape, and its first and last point."""
    for layer in scene.layers:
        low, high = (layer.trapped + 1, 2**40) if layer.trapped else layer.escape or (1, 1000)
        end = layer.trapped or high
        first, last = layer.points or (2, end)
        yield low, high, first, min(last, end)


def is_in_sector(angle, cx, cy, of_the_image=False):
    """Of places in the square. An image on an edge falls on the side that its sample does."""
    if angle is None or angle[1] - angle[0] == 360:
        return np.full(len(cx), True)
    start, end = (round(x % 360, 9) for x in ((-angle[1], -angle[0]) if of_the_image else angle))

    def is_at_or_past(edge):
        cos, sin = map(cx.dtype.type, cos_and_sin(edge))
        return np.where((cy < 0) == (edge >= 180), cos * cy >= sin * cx, cy < 0)

    is_after, is_before = is_at_or_past(start), ~is_at_or_past(end)
    return is_after & is_before if start < end else is_after | is_before


def exponent(x):
    return np.asarray(x, np.float32).view(np.int32) >> 23


def longest_orbit(scene):
    return max(low - 1 if high == 2**40 else high for low, high, _, _ in selections(scene))


def is_near_view(scene, x, y):
    real, view, (width, height) = x.dtype.type, scene.view, scene.pixels
    cos, sin = map(abs, cos_and_sin(view.rotate))
    sides = np.array([cos * width + sin * height, sin * width + cos * height])
    reach = ((sides * 0.501 + 2) * view.span / min(scene.trim)).astype(real)
    re, im = map(real, view.center)
    dy = abs(y) - abs(im) if is_mirrored(scene) else y - im
    return (abs(x - re) <= reach[0]) & (abs(dy) <= reach[1])


def first_dz_dc(scene, cx, cy, spacing):
    if not (typed := typed_formula(scene)):
        return np.zeros((2, len(cx)), cx.dtype)
    dc, c = spacing * cx.dtype.type(scene.source.span / 4), in_source(scene, cx, cy)
    dz = run(typed, "start_derivative", typed.start_number, c, dz=(0, 0), dc=dc)
    return followed_by(scene, np.zeros_like(dz), dz)


def next_dz_dc(scene, offsets, state, cx, cy, spacing):
    dc = spacing * cx.dtype.type(scene.source.span / 4)
    if typed := typed_formula(scene):
        more = {"previous": state[2:], "dz": offsets[:2], "d_previous": offsets[2:], "dc": dc}
        p, q = run(typed, "step_derivative", state[:2], in_source(scene, cx, cy), **more)
    else:
        p, q = classic_derivative(scene, *offsets, *state, dc)
    offsets = followed_by(scene, offsets, (p, q))
    return np.where(p * p + q * q > 1e8, offsets / 256, offsets)


def classic_derivative(scene, u, v, x, y, spacing):
    if scene.formula == "burning-ship":
        u, v = u * np.sign(x), v * np.sign(y)
    if scene.formula == "tricorn":
        v = -v
    a, b = raised(scene, x, y, scene.power - 1)
    return scene.power * (a * u - b * v) + spacing, scene.power * (a * v + b * u)


def lattice_levels(scene, cx, cy, lattice_points, highest):
    """The level that each orbit's first plotted point near the view gives, or -1."""
    real, span = cx.dtype.type, scene.view.span
    steps = escape_steps(scene, cx, cy, min(longest_orbit(scene), 2048))
    levels, spacing = np.full(len(cx), -1), np.finfo(real).eps
    offsets = first_dz_dc(scene, cx, cy, spacing)
    before = start_of(scene, cx, cy)
    soon = np.flatnonzero(steps <= 2048)
    for step, alive, state, _ in orbits(scene, cx[soon], cy[soon], steps[soon]):
        i = soon[alive]
        offsets[:, i] = next_dz_dc(scene, offsets[:, i], before[:, i], cx[i], cy[i], spacing)
        before[:, i] = state
        wanted = [
            (low <= steps[i]) & (steps[i] <= high) & (first <= step <= last)
            for low, high, first, last in selections(scene)
        ]
        i = i[is_near_view(scene, *state[:2]) & np.any(wanted, axis=0) & (levels[i] < 0)]
        u, v = offsets[:2, i]
        level = exponent(real(span * span / (64 * lattice_points))) - exponent(u * u + v * v) >> 1
        levels[i] = np.clip(level, 0, highest[i])
    return levels


def with_split_weights(scene, lattice_points, cx, cy, weights, halvings):
    """The samples that stand in for these, and their weights."""
    real, side = cx.dtype.type, math.isqrt(lattice_points)
    finest = -np.finfo(real).nmant
    highest = np.minimum(2 - (halvings.astype(int) + 1) // 2, -10) - side.bit_length() + 1 - finest
    levels = lattice_levels(scene, cx, cy, lattice_points, highest)
    yield cx[levels < 0], cy[levels < 0], weights[levels < 0]
    seen = np.flatnonzero(levels >= 0)
    step, points = (2.0 ** (finest + levels[seen, None])).astype(real), np.arange(lattice_points)
    column, row = (np.floor(part[seen, None] / step) % side for part in (cx, cy))
    xs = cx[seen, None] + ((points % side).astype(real) - column) * step
    ys = cy[seen, None] + ((points // side).astype(real) - row) * step
    theirs = lattice_levels(
        scene, xs.ravel(), ys.ravel(), lattice_points, highest[seen].repeat(lattice_points)
    )
    for index, x, y, their, own in zip(
        seen,
        xs,
        ys,
        theirs.reshape(-1, lattice_points),
        (row * side + column).astype(int),
        strict=True,
    ):
        peers = [k for k in np.roll(points, -own) if their[k] == levels[index]]
        each, rest = divmod(int(weights[index]), len(peers))
        yield x[peers], y[peers], (each + (np.arange(len(peers)) < rest)).astype(U64)


def counts(
    scene,
    rounds,
    *,
    precision="single",
    cells=None,
    finest_depth=None,
    lattice_points=1,
    window=None,
):
    real = np.float64 if precision == "double" else np.float32
    mirrored = is_mirrored(scene)
    cells = uniform_cells(scene, mirrored) if cells is None else cells
    cx, cy, halvings = draw(cells, scene.seed, rounds, real)
    weights = U64(2) ** (U64(2 * finest_depth if finest_depth else halvings.max()) - halvings)
    camera = Camera(scene, real, mirrored)
    left, top, width, height = window or (0, 0, *scene.pixels)
    film = np.zeros((len(scene.layers), height, width), U64)

    def images(x, y, cx, cy):
        """Columns, rows, and whether the points there are those of the mirror image."""
        place = list(camera.pixels(x, y, cx, cy))
        if (axis := camera.folded_axis) is not None:
            yield *place, camera.is_past_the_fold
            place[axis] = camera.size[axis] - 1 - place[axis]
            yield *place, ~camera.is_past_the_fold
        else:
            yield *place, False
            if mirrored:
                yield *camera.pixels(x, -y, cx, -cy), True

    with np.errstate(all="ignore"):
        if (splits := np.repeat(cells[:, 1] & 1024 != 0, 32 * len(rounds))).any():
            parts = with_split_weights(
                scene, lattice_points, *(a[splits] for a in (cx, cy, weights, halvings))
            )
            others = cx[~splits], cy[~splits], weights[~splits]
            cx, cy, weights = map(np.concatenate, zip(others, *parts, strict=True))
        steps = escape_steps(scene, cx, cy, longest_orbit(scene))
        for plane, layer, selection in zip(film, scene.layers, selections(scene), strict=True):
            low, high, first, last = selection
            is_wanted, is_image_wanted = (is_in_sector(layer.angle, cx, cy, x) for x in (0, 1))
            mine = np.flatnonzero((low <= steps) & (steps <= high) & (is_wanted | is_image_wanted))
            lasts = np.full(len(mine), last)
            for alive, x, y in points_from(first, orbits(scene, cx[mine], cy[mine], lasts)):
                which = mine[alive]
                for column, row, is_image in images(x, y, cx[which], cy[which]):
                    column, row = column - left, row - top
                    seen = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                    seen &= np.where(is_image, is_image_wanted[which], is_wanted[which])
                    at = row[seen].astype(int), column[seen].astype(int)
                    np.add.at(plane, at, weights[which[seen]])
    return film
