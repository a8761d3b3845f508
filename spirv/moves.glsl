// A move of a Metropolis chain, among the orbits that enter a box. It belongs to the recipe.
//
// A move aims the orbit's entry at a random point of the box, by one Newton step in c. If the entry
// is so sensitive that c has too few digits for that, the chain is *detached* from c: it sets the
// entry itself, as a change in c's missing digits would.

const real FEWEST_VALUES_OF_C = 16.0; // From the middle of a box to its edge.
const real SHORT_MOVE = 1.0 / 16.0;   // Of the box.
const real LONGEST_DETACHED_MOVE = 1.0 / 1024.0; // Further apart, entries are not spread evenly enough.
const real LEAST_AREA_RATIO = 1.0 / 1152921504606846976.0; // 2^-60

// A hash of a key and a number. A chain's key depends on its ancestors, never on its place in a queue.
uvec2 derived_key(uvec2 key, uint number) {
    key.x += scramble(key.y + number);
    key.y += scramble(key.x);
    key.x += scramble(key.y);
    return key;
}

// Between 0 and 1.
real fraction_of(uint bits) {
    precise real fraction = real((bits >> 8) | 1u) * (1.0 / 16777216.0);
    return fraction;
}

// The offsets that a move may aim at.
struct Range {
    real2 low, high;
};

// Some orbits can take only short moves, and would otherwise stay where they are and leave a speck.
Range range_of(Visit visit, real2 reach, bool is_short, bool is_detached) {
    precise real2 most = is_short ? (reach * SHORT_MOVE) : reach;
    if (is_detached) most = min(most, LONGEST_DETACHED_MOVE);
    if (most == reach) return Range(real2(-reach.x, bottom_of(reach)), reach);
    precise real2 low = offset_of(visit.entry) - most, high = offset_of(visit.entry) + most;
    return Range(low, high);
}

real2 target_in(Range range, uvec2 key) {
    precise real2 target = range.low + real2(fraction_of(key.x), fraction_of(key.y)) * (range.high - range.low);
    return target;
}

bool is_too_steep(Slope slope, real2 reach) {
    precise real finest_move = FEWEST_VALUES_OF_C * POINT_SPACING;
    precise real squared_shift = steepness(slope) * (finest_move * finest_move);
    precise real squared_reach = min(reach.x, reach.y) * min(reach.x, reach.y);
    return squared_shift > squared_reach;
}

bool can_move(Visit visit, real2 reach) {
    return !is_too_steep(visit.slope, reach) && abs(area_ratio(visit.slope)) > LEAST_AREA_RATIO;
}

// Devices divide differently, so this takes Newton steps from a guess, as formula/elementary.py does.
real reciprocal(real x) {
    precise real size = abs(x);
    precise real guess = real(intBitsToFloat(0x7ef311c7 - floatBitsToInt(float(size))));
    [[unroll]] for (uint k = 0; k < 3; k++) guess *= 2.0 - size * guess;
    return (x < 0.0) ? -guess : guess;
}

real2 on_the_side_of(point entry, real2 offset) { return is_mirror_image(entry) ? conjugate(offset) : offset; }

// The change in c that takes the entry to the target, to first order.
real2 newton_step(Visit visit, real2 target) {
    precise real2 wanted = on_the_side_of(visit.entry, target - offset_of(visit.entry));
    real2 a = visit.slope.along_re, b = visit.slope.along_im;
    precise real2 change = real2(b.y * wanted.x - b.x * wanted.y, a.x * wanted.y - a.y * wanted.x);
    change *= reciprocal(area_ratio(visit.slope));
    return change;
}

point detached_entry(Visit visit, real2 target) {
    point entry = sum(center, point_of(target));
    return is_mirror_image(visit.entry) ? mirror_image(entry) : entry;
}

// The Metropolis-Hastings rule, which keeps c uniform over the orbits that enter the box. A move
// must be one that could be made backwards, and the two directions are then made equally likely.
bool accepts(Visit from, Visit to, real2 reach, bool is_short, uvec2 key) {
    Range range = range_of(to, reach, is_short, false);
    real2 back = rounded(difference(from.c, to.c));
    precise real2 shift = to.slope.along_re * back.x + to.slope.along_im * back.y;
    precise real2 aim = offset_of(to.entry) + on_the_side_of(to.entry, shift);
    bool is_reversible = can_move(to, reach) && is_mirror_image(to.entry) == is_mirror_image(from.entry)
                      && is_within(aim, range.low, range.high);
    precise real threshold = fraction_of(scramble(key.x ^ key.y)) * abs(area_ratio(from.slope));
    return is_reversible && threshold < abs(area_ratio(to.slope));
}

bool is_in_source(real2 c) {
    precise real2 offset = c - scene.source_center;
    return is_in_box(offset, real2(2.0 * scene.source_scale));
}

// With a margin, since in extended precision c is rounded for this.
bool is_surely_in_bulbs(real2 c) {
    precise real2 from_bulb = real2(c.x + 1.0, c.y);
    const real MARGIN = 1.0 / 65536.0;
    return HAS_BULBS && (cardioid(c) < -MARGIN || norm(from_bulb) < 0.0625 - MARGIN);
}
