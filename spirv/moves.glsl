// A move of a Metropolis chain, among the orbits that enter a box. It belongs to the recipe.
//
// A move aims the orbit's entry at a random point of the box, by one Newton step of its anchor.
// In a narrow box, a chain whose c has too few digits for that is *detached*: it sets the entry itself.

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

struct Box {
    real2 reach;
    real fewest_values;
};

// The offsets that a move may aim at.
struct Range {
    real2 low, high;
};

// Short moves find and fill a small copy in a wide box. Some orbits can take no others, and would
// otherwise stay where they are and leave a speck.
Range range_of(Visit visit, real2 reach, uint halvings, bool is_detached) {
    precise real2 most = reach * real(power_of_two(-int(halvings)));
    if (is_detached) most = min(most, LONGEST_MOVE_OF_Z);
    bool can_aim = !(PROJECTED && is_detached);
    if (can_aim && most == reach) return Range(real2(-reach.x, bottom_of(reach)), reach);
    precise real2 low = entry_offset(visit) - most, high = entry_offset(visit) + most;
    return Range(low, high);
}

real2 target_in(Range range, uvec2 bits) {
    precise real2 target = range.low + real2(fraction_of(bits.x), fraction_of(bits.y)) * (range.high - range.low);
    return target;
}

// The targets of a fan lie on grids of 4 by 4, each shifted at random. The next box is a quarter as
// wide, so it gets one target of each grid, and hardly any seed's line dies out or doubles by luck.
uvec2 bits_in_a_fan(uvec2 key, uint move) {
    uint place = move - 1;
    return derived_key(key, ~(place / 16)) + (uvec2(place, place / 4) << 30);
}

bool is_too_steep(Slope slope, Box box) {
    precise real finest_move = box.fewest_values * POINT_SPACING;
    precise real squared_shift = steepness(slope) * (finest_move * finest_move);
    precise real squared_reach = min(box.reach.x, box.reach.y) * min(box.reach.x, box.reach.y);
    return squared_shift > squared_reach;
}

bool can_move(Visit visit, Box box) {
    return !is_too_steep(visit.slope, box) && abs(area_ratio(visit.slope)) > LEAST_AREA_RATIO;
}

// Devices divide differently, so this takes Newton steps from a guess, as formula/elementary.py does.
real reciprocal(real x) {
    precise real size = abs(x);
    precise real guess = real(intBitsToFloat(0x7ef311c7 - floatBitsToInt(float(size))));
    [[unroll]] for (uint k = 0; k < 3; k++) guess *= 2.0 - size * guess;
    return (x < 0.0) ? -guess : guess;
}

real2 on_the_side_of(Visit visit, real2 offset) { return enters_as_mirror_image(visit) ? conjugate(offset) : offset; }

// The change in the anchor that takes the entry to the target, to first order.
real2 newton_step(Visit visit, real2 target) {
    precise real2 wanted = on_the_side_of(visit, target - entry_offset(visit));
    real2 a = visit.slope.along_re, b = visit.slope.along_im;
    precise real2 change = real2(b.y * wanted.x - b.x * wanted.y, a.x * wanted.y - a.y * wanted.x);
    change *= reciprocal(area_ratio(visit.slope));
    return change;
}

// A projection may hide a part of z, so no z need reach the target. Then z itself takes the step.
point detached_entry(Visit visit, real2 target) {
    precise real2 change = target - entry_offset(visit);
    if (PROJECTED) return sum(visit.entry, point_of(change));
    point entry = sum(center, point_of(target));
    return enters_as_mirror_image(visit) ? mirror_image(entry) : entry;
}

// The Metropolis-Hastings rule, which keeps c uniform over the orbits that enter the box. A move
// must be one that could be made backwards, and the two directions are then made equally likely.
bool accepts(Visit from, Visit to, Box box, uint halvings, uvec2 key) {
    Range range = range_of(to, box.reach, halvings, false);
    real2 back = rounded(difference(moving_number(from), moving_number(to)));
    precise real2 shift = to.slope.along_re * back.x + to.slope.along_im * back.y;
    precise real2 aim = entry_offset(to) + on_the_side_of(to, shift);
    bool is_reversible = can_move(to, box) && enters_as_mirror_image(to) == enters_as_mirror_image(from)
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
