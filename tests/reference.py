"""Recipe 1 in plain NumPy, from docs/reproducibility.md: no bands, no survey, no parking.

It takes a scene's values, but nothing that vkbrot derives from them, except an adaptive plan.
"""

import hashlib
import struct

import mpmath
import numpy as np

U32, U64 = np.uint32, np.uint64
R2 = (0xC13FA9A902A6328F, 0x91E10DA5C79E7B1D)


def scramble(x):
    x = (x ^ x >> U32(16)) * U32(0x7FEB352D)
    x = (x ^ x >> U32(15)) * U32(0x846CA68B)
    return x ^ x >> U32(16)


def uniform_cells(scene, mirrored):
    side = 64
    while 2 * side <= min(2 * min(scene.trim), 4096):
        side *= 2
    columns, rows = np.meshgrid(np.arange(side), np.arange(side // 2 if mirrored else 0, side))
    size = 2**32 // side
    return np.stack([columns.ravel() * size + size // 2, rows.ravel() * size], 1).astype(U32)


def draw(cells, seed, rounds, real):
    """Each sample's c, and how often the square was halved to make its cell."""
    half = cells[:, 0] & (~cells[:, 0] + U32(1))
    depth = (31 - np.log2(half)).astype(U64)[:, None]
    key = struct.unpack_from("<2I", hashlib.sha256(str(seed).encode()).digest())
    is_halved = (cells[:, 1:] >> 9 & 1).astype(U64)
    a, b = cells[:, 0] ^ U32(key[0]), cells[:, 1] ^ U32(key[1])
    a = a + scramble(b)
    b = b + scramble(a)
    a = a + scramble(b)
    passes = [32 * number + k for number in rounds for k in range(32)]
    parts = []
    corners, depths = (cells[:, 0] - half, cells[:, 1] & ~U32(512)), (depth, depth + is_halved)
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


def advance(scene, x, y, cx, cy):
    if scene.formula == "burning-ship":
        x, y = abs(x), abs(y)
    if scene.formula == "tricorn":
        y = -y
    u, v = x, y
    for bit in bin(scene.power)[3:]:
        u, v = u * u - v * v, (u + u) * v
        if bit == "1":
            u, v = u * x - v * y, u * y + v * x
    return u + cx, v + cy


def orbits(scene, cx, cy, last_steps):
    """Yields each step's number, orbits, points and escapes, until all have ended."""
    real, alive = cx.dtype.type, np.arange(len(cx))
    x, y = (np.full(len(cx), part, real) for part in scene.start)
    step = 0
    while len(alive):
        step += 1
        x, y = advance(scene, x, y, cx, cy)
        escaped = ~(x * x + y * y <= real(scene.bailout * scene.bailout))
        yield step, alive, x, y, escaped
        if not (keep := ~escaped & (last_steps > step)).all():
            alive, x, y, cx, cy, last_steps = (a[keep] for a in (alive, x, y, cx, cy, last_steps))


def escape_steps(scene, cx, cy, limit):
    steps, candidates = np.full(len(cx), 2**40), np.arange(len(cx))
    if (scene.formula, scene.power, scene.start) == ("mandelbrot", 2, (0, 0)):
        x, y2 = cx - 0.25, cy * cy
        q = x * x + y2
        inside = (q * (q + x) - 0.25 * y2 < 0) | ((cx + 1) * (cx + 1) + y2 < 0.0625)
        candidates = np.flatnonzero(~inside)
    limits = np.full(len(candidates), limit)
    for step, alive, _, _, escaped in orbits(scene, cx[candidates], cy[candidates], limits):
        steps[candidates[alive[escaped]]] = step
    return steps


def cos_and_sin(degrees):
    with mpmath.workdps(50):
        turns = mpmath.mpf(degrees % 360) / 180
        return float(mpmath.cospi(turns)), float(mpmath.sinpi(turns))


class Camera:
    def __init__(self, scene, real, mirrored):
        self.real, self.view, self.size = real, scene.view, scene.pixels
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
        if mirrored and separate and scene.view.center[1] == 0 and scene.view.rotate % 90 == 0:
            self.folded_axis = 0 if scene.view.rotate % 180 else 1

    def pixels(self, x, y, cx, cy):
        """Columns and rows, as floats that may be far outside the picture."""
        real, (cos, sin) = self.real, self.turn
        dx, dy = (
            (m[0] * x + m[1] * y) + (m[2] * cx + m[3] * cy) - real(center)
            for m, center in zip(self.matrix, self.view.center, strict=True)
        )
        for axis, (a, b) in enumerate([(cos, sin), (sin, -cos)]):
            offset = dx * real(a * self.scale) + dy * real(b * self.scale)
            if axis == self.folded_axis:
                offset = abs(offset)
            side = self.size[axis]
            yield np.floor(offset + real(side % 2 / 2)).astype(np.float64) + side // 2


def counts(scene, rounds, *, precision="single", cells=None, finest_depth=None, window=None):
    real = np.float64 if precision == "double" else np.float32
    mirrored = scene.formula != "burning-ship" and scene.start[1] == 0
    cells = uniform_cells(scene, mirrored) if cells is None else cells
    cx, cy, halvings = draw(cells, scene.seed, rounds, real)
    weights = U64(2) ** (U64(2 * finest_depth if finest_depth else halvings.max()) - halvings)
    camera = Camera(scene, real, mirrored)
    left, top, width, height = window or (0, 0, *scene.pixels)
    film = np.zeros((len(scene.layers), height, width), U64)
    ranges = [(x.trapped + 1, 2**40) if x.trapped else x.escape or (1, 1000) for x in scene.layers]
    ends = [x.trapped or high for x, (_, high) in zip(scene.layers, ranges, strict=True)]

    def images(x, y, cx, cy):
        place = list(camera.pixels(x, y, cx, cy))
        yield tuple(place)
        if (axis := camera.folded_axis) is not None:
            place[axis] = camera.size[axis] - 1 - place[axis]
            yield tuple(place)
        elif mirrored:
            yield tuple(camera.pixels(x, -y, cx, -cy))

    with np.errstate(all="ignore"):
        steps = escape_steps(scene, cx, cy, max(ends))
        for plane, layer, (low, high), end in zip(film, scene.layers, ranges, ends, strict=True):
            first, last = layer.points or (2, end)
            mine = np.flatnonzero((low <= steps) & (steps <= high))
            lasts = np.full(len(mine), min(last, end))
            for step, alive, x, y, _ in orbits(scene, cx[mine], cy[mine], lasts):
                which = mine[alive]
                for column, row in images(x, y, cx[which], cy[which]) if step >= first else ():
                    column, row = column - left, row - top
                    seen = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                    at = row[seen].astype(int), column[seen].astype(int)
                    np.add.at(plane, at, weights[which[seen]])
    return film
