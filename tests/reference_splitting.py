"""Recipes 2 and 3 in plain NumPy, from docs/reproducibility.md: no queues, no cycle check.

A pair of arrays is a complex number. In extended precision a point's parts are int64 counts of
2^-52. It takes a formula's routines from vkbrot, which tests/test_formulas.py holds to mpmath.
"""

import hashlib
import struct
from collections import namedtuple
from fractions import Fraction
from itertools import cycle, pairwise
from types import SimpleNamespace

import numpy as np
from reference import (
    U32,
    U64,
    Camera,
    cos_and_sin,
    in_source,
    is_in_sector,
    longest_orbit,
    scramble,
    selections,
)

NEVER = 2**40
# A move reaches as far as the box over each of the `parts` in turn.
Level = namedtuple("Level", "box least parts is_fan is_wide")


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

    def product_by_parts(self, a, b):
        return fixed_product(a, b) if self.is_fixed else a * b

    def rounded(self, z):
        if not self.is_fixed:
            return z
        low = z.astype(np.int32)
        high = ((z - low) >> 32).astype(self.real)
        return (high + low.astype(self.real) * self.real(2.0**-32)) * self.real(2.0**-20)

    def has_escaped(self, z):
        x, y = (z >> 32).astype(self.real) * self.real(2.0**-20) if self.is_fixed else z
        return ~(x * x + y * y <= self.real(self.formula.bailout**2))

    def value(self, name, z, c, previous=None):
        if not self.is_fixed:
            return self.run(f"{name}_value", z, c, previous=previous)
        parameters = [self.exactly(value) for _, value in self.formula.parameters]
        routine, values = getattr(self.formula.compiled_to_fixed_point(), f"fixed_{name}"), []
        for operation, operands, value in routine.operations:
            if operation == "input":
                inputs = {"z": [z], "previous": [previous], "c": [c], "parameters": parameters}
                values.append(inputs[value[0]])
                values[-1] = values[-1][value[1] if value[0] == "parameters" else 0][value[-1]]
            elif operation == "constant":
                values.append(np.array([round(value * 2**52)]))
            else:
                values.append(FIXED[operation](*(values[x] for x in operands)))
        return np.array([values[x] + 0 * c[0] for x in routine.outputs])

    def run(self, name, z, c, **more):
        inputs = {"z": z, "c": c, "parameters": [x for _, x in self.formula.parameters]} | more
        return np.array([x + np.zeros_like(c[0]) for x in getattr(self.routines, name).run(inputs)])

    def slope(self, name, slope, z, c, dc=1, previous=None, previous_slope=(0, 0, 0, 0)):
        """The derivative along re, and under it the one along im."""

        def along(routine, rows):
            offsets = {"dz": slope[rows], "d_previous": previous_slope[rows], "dc": dc}
            return self.run(f"{name}_{routine}", z, c, previous=previous, **offsets)

        a = along("derivative", slice(2))
        if self.formula.is_holomorphic:
            return np.array([*a, -a[1], a[0]])
        return np.array([*a, *along("derivative_along_im", slice(2, 4))])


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


def either(which, a, b):
    return SimpleNamespace(
        **{name: np.where(which, x, vars(b)[name]) for name, x in vars(a).items()}
    )


def joined(groups):
    names = vars(groups[0])
    return SimpleNamespace(**{n: np.concatenate([vars(x)[n] for x in groups], -1) for n in names})


class Splitting:
    def __init__(self, scene, precision):
        self.scene, self.formula = scene, scene.to_recipe().formula
        self.numbers = Arithmetic(self.formula, precision)
        self.real, self.matrix = self.numbers.real, Camera(scene, float, False).matrix
        self.is_projected = any(angle % 360 for _, angle in scene.view.projection)
        mixes_parts = self.matrix[0, 1::2].any() or self.matrix[1, ::2].any()
        self.mirrored = self.formula.is_mirrored and not mixes_parts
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
        everywhere, *outer, view = (
            x.astype(self.real)[:, None] for x in (np.full(2, 1e30), *boxes)
        )
        lengths = [min(max(low, first) for low, _, first, _ in selections(scene))]
        while lengths[0] >= 5:
            lengths.insert(0, lengths[0] * 5 // 8)
        (a, b), (c, d) = self.matrix[:, :2] + self.matrix[:, 2:]
        plots_z1 = any(first == 1 for _, _, first, _ in selections(scene))
        self.first_step = 1 if plots_z1 or abs(a * d - b * c) >= 1 / 16 else 2
        self.anchored = 0
        self.work = 0  # The steps of all moves so far, as the pilot counts them.
        self.draws = Level(everywhere, 1, [1], False, False)
        if scene.recipe == 2:
            levels = [(x, 1, [1], False) for x in outer] + [(view, 1, [1, 16], False)]
        else:
            levels = [(x, 1, [1], True) for x in outer]
            levels += [(view, x, [1, 4, 16, 64], False) for x in (1, *lengths[1:])]
        widest_detached = 0 if self.formula.has_previous else 2.0**-10
        self.levels = [Level(*x, scene.recipe > 2 and x[0].max() > widest_detached) for x in levels]
        self.least_growth = 32 if self.formula.has_previous else 0

    def turn(self):
        return cos_and_sin(self.scene.view.rotate)

    def shown(self, z, c):
        if not self.is_projected:
            return z
        times = self.numbers.product_by_parts
        zr, zi, cr, ci = map(self.numbers.exactly, self.matrix.T)
        return (times(z[0], zr) + times(z[1], zi)) + (times(c[0], cr) + times(c[1], ci))

    def shown_slope(self, slope, dc):
        if not self.is_projected:
            return slope
        zr, zi, cr, ci = self.matrix.T.astype(self.real)[:, :, None]
        along_re, along_im = (zr * x + zi * y for x, y in (slope[:2], slope[2:]))
        return np.array([*(along_re + dc * cr), *(along_im + dc * ci)])

    def offset(self, z, c):
        x, y = self.shown(z, c)
        return self.numbers.rounded(np.array([x, abs(y) if self.mirrored else y]) - self.center)

    def entry_offset(self, visits):
        return self.offset(visits.entry, visits.c)

    def sides(self, visits):
        """A factor that takes an offset to the side of the axis where the entry is shown."""
        is_below = (self.shown(visits.entry, visits.c)[1] < 0) & self.mirrored
        return np.array([np.ones(len(is_below)), np.where(is_below, -1, 1)], self.real)

    def can_be_drawn(self, c):
        source = self.scene.source
        offsets = c - np.array(source.center, self.real)[:, None]
        x, y_squared, margin = c[0] - self.real(0.25), c[1] * c[1], 2.0**-16
        q = x * x + y_squared
        in_bulbs = q * (q + x) - self.real(0.25) * y_squared < -margin
        in_bulbs |= (c[0] + 1) * (c[0] + 1) + y_squared < 0.0625 - margin
        in_bulbs &= self.formula.has_bulbs and not self.keeps_trapped
        return (abs(offsets) < self.real(source.span / 2)).all(axis=0) & ~in_bulbs

    def visits(self, c, z, previous, step, level, following, marks=False):
        """What orbits do in a box. Each starts from its anchor z, unless its step is 0.

        With `marks`, the result has a later anchor in place of that.
        """
        numbers, count = self.numbers, c.shape[1]
        rounded_c = numbers.rounded(c)
        start = np.array(self.formula.start_number, self.real)[:, None]
        slope = numbers.slope("start", np.zeros((4, count), self.real), start, rounded_c)
        first = numbers.value("start", numbers.exactly(self.formula.start_number), c)
        unit, dc = np.array([[1], [0], [0], [1]], self.real), (step == 0).astype(self.real)
        found = SimpleNamespace(
            c=c, anchor=np.where(step == 0, c, z), anchor_step=step * (not marks)
        )
        previous, previous_slope = np.where(step == 0, 0, previous), np.zeros_like(slope)
        found.before_anchor, found.before_entry, before_mark = (previous.copy() for _ in range(3))
        z, is_new, slope = (
            np.where(step == 0, first, z),
            step == 0,
            np.where(step == 0, slope, unit),
        )
        found.entry, found.entry_step = z.copy(), np.zeros(count, int)
        mark, mark_step = z.copy(), np.zeros(count, int)
        found.escape, found.enters_next = np.full(count, NEVER), np.zeros(count, bool)
        alive = np.flatnonzero(self.can_be_drawn(rounded_c))
        z, previous, step, is_new = z[:, alive], previous[:, alive], step[alive], is_new[alive]
        while len(alive):
            distances = abs(self.offset(z, c[:, alive]))
            enters = (distances < level.box).all(axis=0) & (step >= self.first_step)
            enters &= found.entry_step[alive] == 0
            found.entry[:, alive[enters]], found.entry_step[alive[enters]] = (
                z[:, enters],
                step[enters],
            )
            found.before_entry[:, alive[enters]] = previous[:, enters]
            found.enters_next[alive] |= (distances < following.box).all(axis=0) & (
                step >= self.first_step
            )
            has_escaped = numbers.has_escaped(z) & ~is_new
            found.escape[alive[has_escaped]] = step[has_escaped]
            keep = ~has_escaped & (step < self.limit)
            alive, z, step, was_new = alive[keep], z[:, keep], step[keep] + 1, is_new[keep]
            is_new, previous = np.zeros(len(alive), bool), previous[:, keep]
            seeks = found.entry_step[alive] == 0
            seeks &= steepness(slope[:, alive]) < (2.0**-10 / numbers.spacing) ** 2
            i = alive[seeks]
            rounded_z, rounded_previous = (numbers.rounded(x[:, seeks]) for x in (z, previous))
            more = rounded_c[:, i], dc[i], rounded_previous, previous_slope[:, i]
            previous_slope[:, i] = slope[:, i]
            slope[:, i] = numbers.slope("step", slope[:, i], rounded_z, *more)
            z, previous = numbers.value("step", z, c[:, alive], previous), z
            if marks:
                enough = max(level.box.max() * 1024, self.least_growth)
                is_marked = steepness(slope[:, alive]) >= enough**2
                is_marked &= (found.entry_step[alive] == 0) & ~was_new
                i, here, now = alive[is_marked], z[:, is_marked], step[is_marked]
                found.anchor[:, i] = np.where(mark_step[i] > 0, mark[:, i], here)
                before = previous[:, is_marked]
                found.before_anchor[:, i] = np.where(mark_step[i] > 0, before_mark[:, i], before)
                before_mark[:, i], previous_slope[:, i] = before, 0
                found.anchor_step[i] = np.where(mark_step[i] > 0, mark_step[i], now)
                mark[:, i], mark_step[i], slope[:, i], dc[i] = here, now, unit, 0
        found.qualifies = (found.entry_step > 0) & ((found.escape < NEVER) | self.keeps_trapped)
        found.qualifies &= found.escape >= level.least
        found.enters_next &= found.escape >= following.least
        found.slope = self.shown_slope(slope, dc)
        steps = np.where(
            found.escape < NEVER, found.escape, min(self.limit, 1024 + 4 * level.least)
        )
        found.work = np.minimum(steps, 2**14) * (found.entry_step > 0)
        return found

    def is_too_steep(self, visits, level):
        values = 256 if level.box.max() > 2.0**-10 else min(max(min(self.scene.trim), 16), 256)
        finest = self.real((16 if self.scene.recipe == 2 else values) * self.numbers.spacing)
        return steepness(visits.slope) * (finest * finest) > level.box.min() * level.box.min()

    def can_move(self, visits, level):
        return ~self.is_too_steep(visits, level) & (abs(area_ratio(visits.slope)) > 2.0**-60)

    def fraction(self, bits):
        return (bits >> U32(8) | U32(1)).astype(self.real) * self.real(2.0**-24)

    def newton_steps(self, state, targets):
        x, y = (targets - self.entry_offset(state)) * self.sides(state)
        ratio, slope = area_ratio(state.slope), state.slope
        guess = (0x7EF311C7 - abs(ratio).astype(np.float32).view(np.int32)).view(np.float32)
        guess = guess.astype(self.real)
        for _ in range(3):
            guess = guess * (2 - abs(ratio) * guess)
        changes = np.array([slope[3] * x - slope[2] * y, slope[0] * y - slope[1] * x])
        return changes * np.where(ratio < 0, -guess, guess)

    def ranges(self, visits, is_detached, box, part):
        most = np.where(is_detached, np.minimum(box / part, 2.0**-10), box / part)
        is_whole = (most == box).all(axis=0) & ~(is_detached & self.is_projected)
        offsets = self.entry_offset(visits)
        low = np.array([-box[0], np.maximum(-box[1], -self.height) if self.mirrored else -box[1]])
        return np.where(is_whole, low, offsets - most), np.where(is_whole, box, offsets + most)

    def moved(self, state, key, bits, part, level, following):
        """The states after a move, each as a seed too. `bits` say where it aims."""
        numbers, box, is_detached = self.numbers, level.box, state.is_detached
        low, high = self.ranges(state, is_detached, box, part)
        targets = low + self.fraction(bits) * (high - low)
        changes = self.newton_steps(state, targets)
        moves_c = state.anchor_step == 0
        longest = np.where(moves_c, self.real(self.scene.source.span), self.real(2.0**-8))
        moves = self.can_move(state, level) & (abs(changes) < longest).all(axis=0) & ~is_detached
        anchor = state.anchor + numbers.point(np.where(moves, changes, 0))
        if not numbers.is_fixed:
            anchor = np.where(moves & (abs(anchor) < 2.0**-50), self.real(2.0**-50), anchor)
        c = np.where(moves_c, anchor, state.c)
        if self.is_projected:
            entries = state.entry + numbers.point(targets - self.entry_offset(state))
        else:
            entries = (self.center + numbers.point(targets)) * self.sides(state).astype(c.dtype)
        steps = np.where(is_detached, state.entry_step, state.anchor_step)
        z = np.where(is_detached, entries, anchor)
        new = self.visits(c, z, state.before_anchor, steps, level, following)
        self.work += int(new.work[moves | is_detached].sum())

        x, y = numbers.rounded(state.anchor - new.anchor)
        aims = self.entry_offset(new) + (new.slope[:2] * x + new.slope[2:] * y) * self.sides(new)
        low, high = self.ranges(new, is_detached, box, part)
        accepts = moves & self.can_move(new, level) & ((low <= aims) & (aims < high)).all(axis=0)
        accepts &= self.sides(new)[1] == self.sides(state)[1]
        chance = self.fraction(scramble(key[0] ^ key[1]))
        accepts &= chance * abs(area_ratio(state.slope)) < abs(area_ratio(new.slope))
        accepts = new.qualifies & np.where(is_detached, new.entry_step == state.entry_step, accepts)
        reached = either(accepts, new, state)
        reached.key, reached.is_detached = key, is_detached
        reached.z = np.where(is_detached, reached.entry, reached.anchor)
        reached.step = np.where(is_detached, reached.entry_step, reached.anchor_step)
        return reached

    def first_states(self, seeds, level, following):
        z, previous, step = seeds.z.copy(), seeds.before_anchor.copy(), seeds.step.copy()
        while True:
            state = self.visits(seeds.c, z, previous, step, level, following)
            is_steep = self.is_too_steep(state, level)
            state.is_detached = ((step > 0) | is_steep) & (not level.is_wide)
            if not (level.is_wide and (i := is_steep & (step < state.entry_step)).any()):
                return state
            start = (x[..., i] for x in (seeds.c, z, previous, step))
            later = self.visits(*start, level, following, marks=True)
            previous[:, i] = np.where(
                later.anchor_step > 0, later.before_anchor, later.before_entry
            )
            z[:, i] = np.where(later.anchor_step > 0, later.anchor, later.entry)
            step[i] = np.where(later.anchor_step > 0, later.anchor_step, later.entry_step)
            self.anchored += np.count_nonzero(i)

    def states(self, seeds, level, following, moves):
        """Every state of the seeds' chains."""
        state = self.first_states(seeds, level, following)
        if level.is_fan:
            which, place = np.divmod(np.arange(len(seeds.step) * moves, dtype=U32), moves)
            keys, on_a_grid = seeds.key[:, which], np.array([place, place // 4]) << 30
            bits = derived(keys, ~(place // 16)) + on_a_grid
            fan = taken(state, which)
            return self.moved(fan, derived(keys, place + 1), bits, 1, level, following)
        found = []
        for move, part in zip(range(1, moves + 1), cycle(level.parts)):
            key = derived(seeds.key, move)
            found.append(state := self.moved(state, key, key, part, level, following))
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
        found = self.visits(c, c, c, np.zeros(len(places), int), self.draws, self.levels[0])
        found.key, found.step = derived(derived(round_keys, places), 0), np.zeros(len(places), int)
        found.z = c
        return taken(found, found.qualifies & found.enters_next)

    def passed_on(self, seeds, level, following, moves):
        states = self.states(seeds, level, following, moves)
        return taken(states, states.enters_next)

    def last_states(self, rounds, draws, moves):
        seeds = self.drawn(self.scene.seed, rounds, draws)
        used = [pair for pair in zip(self.levels, moves, strict=True) if pair[1]]
        for (level, count), (following, _) in pairwise(used):
            seeds = self.passed_on(seeds, level, following, count)
        level, count = used[-1]
        return self.states(seeds, level, level, count)

    def counts(self, rounds, draws, moves):
        scene, (width, height) = self.scene, self.scene.pixels
        film = np.zeros((len(scene.layers), height, width), U64)
        with np.errstate(all="ignore"):
            states = self.last_states(rounds, draws, moves)
            self.detached = np.count_nonzero(states.is_detached)
            z, step, c, escape = states.entry, states.entry_step, states.c, states.escape
            previous, source = (
                states.before_entry,
                np.array(scene.source.center, self.real)[:, None],
            )
            while len(step):
                is_in_box = (abs(offsets := self.offset(z, c)) < self.levels[-1].box).all(axis=0)
                is_below = (self.shown(z, c)[1] < 0) & self.mirrored
                for plane, layer, steps in zip(film, scene.layers, selections(scene), strict=True):
                    low, high, first, last = steps
                    i = (low <= escape) & (escape <= high) & (first <= step) & (step <= last)
                    i &= is_in_box
                    from_center = self.numbers.rounded(c[:, i]) - source
                    own, image = (is_in_sector(layer.angle, *from_center, x) for x in (0, 1))
                    for column, row, is_flipped in self.pixels(offsets[:, i]):
                        seen = (column >= 0) & (column < width) & (row >= 0) & (row < height)
                        seen &= np.where(is_flipped ^ is_below[i], image, own)
                        np.add.at(plane, (row[seen].astype(int), column[seen].astype(int)), 1)
                keep = step < np.minimum(escape, self.limit)
                step, c, escape = step[keep] + 1, c[:, keep], escape[keep]
                z, previous = (
                    self.numbers.value("step", z[:, keep], c, previous[:, keep]),
                    z[:, keep],
                )
        return film

    def pixels(self, offsets):
        """Columns, rows, and whether they show the offsets' mirror images."""
        camera = Camera(self.scene, self.real, self.mirrored)
        camera.view, camera.matrix = SimpleNamespace(center=(0, 0)), np.eye(2, 4, dtype=self.real)
        (x, y), side = offsets, -1 if self.mirrored and self.scene.view.center[1] < 0 else 1
        place = list(camera.pixels(x, side * y, 0 * x, 0 * x))
        if (axis := camera.folded_axis) is not None:
            yield *place, camera.is_past_the_fold
            place[axis] = camera.size[axis] - 1 - place[axis]
            yield *place, ~camera.is_past_the_fold
        else:
            yield *place, side < 0
            if self.mirrored:
                yield *camera.pixels(x, -side * (y + 2 * self.height), 0 * x, 0 * x), side > 0

    def findings(self, most_seeds):
        """For each level, the seeds and the steps that come of a trial in the one before."""
        findings, seeds = [], None
        with np.errstate(all="ignore"):
            for before, level in pairwise([self.draws, *self.levels]):
                found, trials, wanted, self.work = [], 0, 512, 0
                while sum(len(x.step) for x in found) < wanted // 2:
                    if seeds is None:
                        draws = 2**14 << len(found) * (self.levels[-1].least > 1)
                        new, trials = self.drawn(0, [len(found)], draws), trials + draws
                    else:
                        other = taken(seeds, slice(None))
                        other.key = seeds.key ^ np.array([[len(found)], [0]], U32)
                        new = self.passed_on(other, before, level, 16)
                        trials += 16 * len(seeds.step)
                    found.append(taken(new, np.lexsort(new.key)))
                    steps = 16 + Fraction(self.work, trials)
                    if self.levels[-1].least > 1:
                        wanted = min(max(2**18 // steps, 512), most_seeds)
                seeds = joined(found)
                firsts = np.unique(np.vstack([seeds.c, seeds.z]), axis=1, return_index=True)[1]
                seeds = taken(seeds, np.sort(firsts)[:wanted] if level.is_fan else slice(wanted))
                findings.append((Fraction(sum(len(x.step) for x in found), trials), steps))
        return findings
