"""The splitting sampler in plain NumPy, from docs/reproducibility.md: no queues, no cycle check.

A pair of arrays is a complex number. In extended precision a point's parts are int64 counts of
2^-52. It takes a formula's routines from vkbrot, which tests/test_formulas.py holds to mpmath.
"""

import hashlib
import math
import struct
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
from reference import U32, U64, Camera, cos_and_sin, in_source, longest_orbit, scramble, selections

NEVER = 2**40


def fixed_product(a, b):
    """As whole numbers, but of the two low words only the upper halves are multiplied."""
    (a_high, a_low), (b_high, b_low) = ((x >> 32, x & 0xFFFFFFFF) for x in (a, b))
    crosses = a_high * b_low, b_high * a_low, (a_low >> 16) * (b_low >> 16)
    carried = sum(x & 0xFFFFF for x in crosses) >> 20
    return (a_high * b_high << 12) + sum(x >> 20 for x in crosses) + carried


FIXED = {"add": np.add, "subtract": np.subtract, "negate": np.negative, "abs": np.abs}
FIXED |= {"multiply": fixed_product, "twice": lambda a: a + a}


class Arithmetic:
    def __init__(self, formula, precision):
        self.formula, self.is_fixed = formula, precision == "extended"
        self.real = np.float64 if precision == "double" else np.float32
        self.spacing = 2.0**-23 if precision == "single" else 2.0**-52
        self.routines = formula.compiled(precision)

    def exactly(self, pair):
        parts = [round(x * 2**52) for x in pair] if self.is_fixed else pair
        return np.array(parts, np.int64 if self.is_fixed else self.real)[:, None]

    def point(self, reals):
        return (reals.astype(float) * 2**52).astype(np.int64) if self.is_fixed else reals

    def rounded(self, z):
        if not self.is_fixed:
            return z
        low = z.astype(np.int32)
        high = ((z - low) >> 32).astype(self.real)
        return (high + low.astype(self.real) * self.real(2.0**-32)) * self.real(2.0**-20)

    def has_escaped(self, z):
        x, y = (z >> 32).astype(self.real) * self.real(2.0**-20) if self.is_fixed else z
        return ~(x * x + y * y <= self.real(self.formula.bailout**2))

    def value(self, name, z, c):
        if not self.is_fixed:
            return self.run(f"{name}_value", z, c)
        parameters = [self.exactly(value) for _, value in self.formula.parameters]
        routine, values = getattr(self.formula.compiled_to_fixed_point(), f"fixed_{name}"), []
        for operation, operands, value in routine.operations:
            if operation == "input":
                values.append({"z": [z], "c": [c], "parameters": parameters}[value[0]])
                values[-1] = values[-1][value[1] if value[0] == "parameters" else 0][value[-1]]
            elif operation == "constant":
                values.append(np.array([round(value * 2**52)]))
            else:
                values.append(FIXED[operation](*(values[x] for x in operands)))
        return np.array([values[x] + 0 * c[0] for x in routine.outputs])

    def run(self, name, z, c, **more):
        inputs = {"z": z, "c": c, "parameters": [x for _, x in self.formula.parameters]} | more
        return np.array([x + np.zeros_like(c[0]) for x in getattr(self.routines, name).run(inputs)])

    def slope(self, name, slope, z, c):
        """The derivative along re, and under it the one along im."""
        a = self.run(f"{name}_derivative", z, c, dz=slope[:2], dc=1)
        if self.formula.is_holomorphic:
            return np.array([*a, -a[1], a[0]])
        return np.array([*a, *self.run(f"{name}_derivative_along_im", z, c, dz=slope[2:], dc=1)])


def steepness(slope):
    return np.maximum(slope[0] ** 2 + slope[1] ** 2, slope[2] ** 2 + slope[3] ** 2)


def area_ratio(slope):
    return slope[0] * slope[3] - slope[1] * slope[2]


def derived(key, number):
    x = key[0] + scramble(key[1] + np.asarray(number, U32))
    y = key[1] + scramble(x)
    return np.array([x + scramble(y), y])


def taken(group, which):
    return SimpleNamespace(**{name: x[..., which] for name, x in vars(group).items()})


def joined(groups):
    names = vars(groups[0])
    return SimpleNamespace(**{n: np.concatenate([vars(x)[n] for x in groups], -1) for n in names})


class Splitting:
    def __init__(self, scene, precision):
        self.scene, self.formula = scene, scene.to_recipe().formula
        self.numbers = Arithmetic(self.formula, precision)
        self.real, self.mirrored = self.numbers.real, self.formula.is_mirrored
        self.limit, self.keeps_trapped = longest_orbit(scene), any(x.trapped for x in scene.layers)
        re, im = scene.view.center
        self.height = self.real(abs(im) if self.mirrored else im)
        self.center = self.numbers.exactly((re, abs(im) if self.mirrored else im))

        (width, height), pixel = scene.pixels, scene.view.span / min(scene.trim)
        cos, sin = (abs(x * (min(scene.trim) / scene.view.span)) for x in self.turn())
        sides = np.array([cos * width + sin * height, sin * width + cos * height])
        boxes = [sides * (0.501 * pixel * pixel) + 2 * pixel]
        while boxes[0].max() < scene.source.span / 80:
            boxes.insert(0, 4 * boxes[0])
        self.boxes = [x.astype(self.real)[:, None] for x in (np.full(2, 1e30), *boxes)]

    def turn(self):
        return cos_and_sin(self.scene.view.rotate)

    def offset(self, z):
        return self.numbers.rounded(
            np.array([z[0], abs(z[1]) if self.mirrored else z[1]]) - self.center
        )

    def sides(self, z):
        """A factor that takes an offset to the side of the axis where z lies, or back."""
        return np.array(
            [np.ones(z.shape[1]), np.where((z[1] < 0) & self.mirrored, -1, 1)], self.real
        )

    def can_be_drawn(self, c):
        source = self.scene.source
        offsets = c - np.array(source.center, self.real)[:, None]
        x, y_squared, margin = c[0] - self.real(0.25), c[1] * c[1], 2.0**-16
        q = x * x + y_squared
        in_bulbs = q * (q + x) - self.real(0.25) * y_squared < -margin
        in_bulbs |= (c[0] + 1) * (c[0] + 1) + y_squared < 0.0625 - margin
        in_bulbs &= self.formula.has_bulbs and not self.keeps_trapped
        return (abs(offsets) < self.real(source.span / 2)).all(axis=0) & ~in_bulbs

    def visits(self, c, z, step, level):
        """What orbits do in a box. Each starts from z, unless its step is 0."""
        numbers, count = self.numbers, c.shape[1]
        rounded_c, next_box = numbers.rounded(c), self.boxes[min(level + 1, len(self.boxes) - 1)]
        start = np.array(self.formula.start_number, self.real)[:, None]
        slope = numbers.slope("start", np.zeros((4, count), self.real), start, rounded_c)
        first = numbers.value("start", numbers.exactly(self.formula.start_number), c)
        z, is_new, step = np.where(step == 0, first, z), step == 0, step.copy()
        found = SimpleNamespace(c=c, entry=z.copy(), slope=slope, entry_step=np.zeros(count, int))
        found.escape, found.enters_next = np.full(count, NEVER), np.zeros(count, bool)
        alive = np.flatnonzero(self.can_be_drawn(rounded_c))
        z, step, is_new = z[:, alive], step[alive], is_new[alive]
        while len(alive):
            distances = abs(self.offset(z))
            enters = (distances < self.boxes[level]).all(axis=0) & ~is_new
            enters &= found.entry_step[alive] == 0
            found.entry[:, alive[enters]], found.entry_step[alive[enters]] = (
                z[:, enters],
                step[enters],
            )
            found.enters_next[alive] |= (distances < next_box).all(axis=0) & ~is_new
            has_escaped = numbers.has_escaped(z) & ~is_new
            found.escape[alive[has_escaped]] = step[has_escaped]
            keep = ~has_escaped & (step < self.limit)
            alive, z, step, is_new = (
                alive[keep],
                z[:, keep],
                step[keep] + 1,
                np.zeros(keep.sum(), bool),
            )
            seeks = found.entry_step[alive] == 0
            seeks &= steepness(slope[:, alive]) < (2.0**-10 / numbers.spacing) ** 2
            i = alive[seeks]
            slope[:, i] = numbers.slope(
                "step", slope[:, i], numbers.rounded(z[:, seeks]), rounded_c[:, i]
            )
            z = numbers.value("step", z, c[:, alive])
        found.qualifies = (found.entry_step > 0) & ((found.escape < NEVER) | self.keeps_trapped)
        return found

    def is_too_steep(self, visits, box):
        finest = self.real(16 * self.numbers.spacing)
        return steepness(visits.slope) * (finest * finest) > box.min() * box.min()

    def can_move(self, visits, box):
        return ~self.is_too_steep(visits, box) & (abs(area_ratio(visits.slope)) > 2.0**-60)

    def fraction(self, bits):
        return (bits >> U32(8) | U32(1)).astype(self.real) * self.real(2.0**-24)

    def newton_steps(self, state, targets):
        x, y = (targets - self.offset(state.entry)) * self.sides(state.entry)
        ratio, slope = area_ratio(state.slope), state.slope
        guess = (0x7EF311C7 - abs(ratio).astype(np.float32).view(np.int32)).view(np.float32)
        guess = guess.astype(self.real)
        for _ in range(3):
            guess = guess * (2 - abs(ratio) * guess)
        changes = np.array([slope[3] * x - slope[2] * y, slope[0] * y - slope[1] * x])
        return changes * np.where(ratio < 0, -guess, guess)

    def ranges(self, visits, is_detached, level, move):
        box, is_short = self.boxes[level], level == len(self.boxes) - 1 and move % 2 == 0
        most = box / 16 if is_short else box
        most = np.where(is_detached, np.minimum(most, 2.0**-10), most)
        is_whole, offsets = (most == box).all(axis=0), self.offset(visits.entry)
        low = np.array([-box[0], np.maximum(-box[1], -self.height) if self.mirrored else -box[1]])
        return np.where(is_whole, low, offsets - most), np.where(is_whole, box, offsets + most)

    def moved(self, state, is_detached, key, level, move):
        numbers, box = self.numbers, self.boxes[level]
        low, high = self.ranges(state, is_detached, level, move)
        targets = low + self.fraction(key) * (high - low)
        changes = self.newton_steps(state, targets)
        is_near = (abs(changes) < self.real(self.scene.source.span)).all(axis=0)
        moves = self.can_move(state, box) & is_near & ~is_detached
        c = state.c + numbers.point(np.where(moves, changes, 0))
        if not numbers.is_fixed:
            c = np.where(moves & (abs(c) < 2.0**-50), self.real(2.0**-50), c)
        entries = (self.center + numbers.point(targets)) * self.sides(state.entry).astype(c.dtype)
        new = self.visits(c, entries, state.entry_step * is_detached, level)

        x, y = numbers.rounded(state.c - new.c)
        aims = self.offset(new.entry) + (new.slope[:2] * x + new.slope[2:] * y) * self.sides(
            new.entry
        )
        low, high = self.ranges(new, is_detached, level, move)
        accepts = moves & self.can_move(new, box) & ((low <= aims) & (aims < high)).all(axis=0)
        accepts &= self.sides(new.entry)[1] == self.sides(state.entry)[1]
        chance = self.fraction(scramble(key[0] ^ key[1]))
        accepts &= chance * abs(area_ratio(state.slope)) < abs(area_ratio(new.slope))
        accepts = new.qualifies & np.where(is_detached, new.entry_step == state.entry_step, accepts)
        return SimpleNamespace(
            **{n: np.where(accepts, x, vars(state)[n]) for n, x in vars(new).items()}
        )

    def states(self, seeds, level, moves):
        """Every state of the seeds' chains, each as a seed too."""
        state, box = self.visits(seeds.c, seeds.entry, seeds.step, level), self.boxes[level]
        is_detached = (seeds.step > 0) | self.is_too_steep(state, box)
        found = []
        for move in range(1, moves + 1):
            state = self.moved(state, is_detached, key := derived(seeds.key, move), level, move)
            found.append(
                SimpleNamespace(**vars(state), key=key, step=state.entry_step * is_detached)
            )
        return joined(found)

    def drawn(self, seed, rounds, draws):
        """The seeds of level 1."""
        key = np.array(struct.unpack_from("<2I", hashlib.sha256(str(seed).encode()).digest()), U32)
        round_keys = derived(key[:, None], np.repeat(rounds, draws))
        places = np.tile(np.arange(draws, dtype=U32), len(rounds))
        units = round_keys + places * np.array([[0xC13FA9A9], [0x91E10DA5]], U32) | U32(1)
        units[1] |= U32(2**31 * self.mirrored)
        in_square = (units ^ U32(2**31)).view(np.int32).astype(self.real) * self.real(2.0**-30)
        c = self.numbers.point(np.array(in_source(self.scene, *in_square)))
        found = self.visits(c, c, np.zeros(len(places), int), 0)
        found.key, found.step = derived(derived(round_keys, places), 0), np.zeros(len(places), int)
        return taken(found, found.qualifies & found.enters_next)

    def passed_on(self, seeds, level, moves):
        states = self.states(seeds, level, moves)
        return taken(states, states.enters_next)

    def last_states(self, rounds, draws, moves):
        seeds = self.drawn(self.scene.seed, rounds, draws)
        for level, count in enumerate(moves[:-1], 1):
            seeds = self.passed_on(seeds, level, count)
        return self.states(seeds, len(moves), moves[-1])

    def counts(self, rounds, draws, moves):
        scene, (width, height) = self.scene, self.scene.pixels
        film = np.zeros((len(scene.layers), height, width), U64)
        with np.errstate(all="ignore"):
            states = self.last_states(rounds, draws, moves)
            self.detached = np.count_nonzero(states.step)
            z, step, c, escape = states.entry, states.entry_step, states.c, states.escape
            while len(step):
                is_in_box = (abs(offsets := self.offset(z)) < self.boxes[-1]).all(axis=0)
                for plane, (low, high, first, last) in zip(film, selections(scene), strict=True):
                    wanted = (low <= escape) & (escape <= high) & (first <= step) & (step <= last)
                    for column, row in self.pixels(offsets[:, wanted & is_in_box]):
                        seen = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                        np.add.at(plane, (row[seen].astype(int), column[seen].astype(int)), 1)
                keep = step < np.minimum(escape, self.limit)
                step, c, escape = step[keep] + 1, c[:, keep], escape[keep]
                z = self.numbers.value("step", z[:, keep], c)
        return film

    def pixels(self, offsets):
        camera = Camera(self.scene, self.real, self.mirrored)
        camera.view = SimpleNamespace(center=(0, 0))
        (x, y), side = offsets, -1 if self.mirrored and self.scene.view.center[1] < 0 else 1
        yield (place := list(camera.pixels(x, side * y, 0 * x, 0 * x)))
        if (axis := camera.folded_axis) is not None:
            yield [camera.size[axis] - 1 - x if n == axis else x for n, x in enumerate(place)]
        elif self.mirrored:
            yield list(camera.pixels(x, -side * (y + 2 * self.height), 0 * x, 0 * x))

    def plan(self, samples_per_round):
        """The draws, and the moves of each level."""
        yields, seeds = [], None
        with np.errstate(all="ignore"):
            for level in range(len(self.boxes) - 1):
                found, trials = [], 0
                while sum(len(x.step) for x in found) < 256 and len(found) < 256:
                    if seeds is None:
                        new, trials = self.drawn(0, [len(found)], 2**14), trials + 2**14
                    else:
                        other = taken(seeds, slice(None))
                        other.key = seeds.key ^ np.array([[len(found)], [0]], U32)
                        new, trials = (
                            self.passed_on(other, level, 16),
                            trials + 16 * len(seeds.step),
                        )
                    found.append(taken(new, np.lexsort(new.key)))
                seeds = taken(joined(found), slice(512))
                yields.append(Fraction(sum(len(x.step) for x in found), trials))
        growths = ([1] * len(yields) + [2, 2, 2])[-len(yields) :]
        moves = [round(x / y) for x, y in zip(growths[1:], yields[1:], strict=True)] + [64]
        return round(samples_per_round / math.prod([*yields, *moves])), tuple(moves)
