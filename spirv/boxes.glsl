// The nested boxes of the splitting sampler, and an orbit's way through one of them.
// All of this belongs to the recipe, but for how many steps are taken at a time.

const uint MAX_LEVELS = 80;

struct Level {
    real2 reach;        // Of its box, from the view's centre.
    real fewest_values; // An orbit is too steep if fewer values of its anchor span that reach.
    uint least_escape;  // Its orbits last at least this many steps.
    uint moves;         // Of each of its chains.
    uint halvings;      // Move n reaches as far as the box, halved as often as byte n % 4 says.
    bool is_fan;        // Then every move starts from the seed.
    bool is_wide;       // Then a steep orbit gets a later anchor, and else it is detached.
};

// How a point adds to the point shown: each part to the same part, and each to the other.
struct Weights {
    point straight, crossed;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Boxes {
    FormulaNumbers numbers;
    Weights of_z, of_c;
    point center;       // The view's. With the mirror, it is taken above the real axis,
    real center_height; // this far,
    real center_side;   // and this is 1, or -1 if it truly lies below.
    uint first_step;    // Before it, no point of a projection enters a box.
    uint last_step;     // Of the longest layer.
    Level levels[MAX_LEVELS];
};

// Copies that `open_boxes` makes once, and that are never changed.
FormulaNumbers numbers;
Weights of_z, of_c;
point center;
real center_height, center_side;
uint first_step, last_step;

void open_boxes(Boxes boxes) {
    numbers.start = boxes.numbers.start;
    [[unroll]] for (uint n = 0; n < MAX_PARAMETERS; n++) numbers.parameters[n] = boxes.numbers.parameters[n];
    of_z = Weights(boxes.of_z.straight, boxes.of_z.crossed);
    of_c = Weights(boxes.of_c.straight, boxes.of_c.crossed);
    center = boxes.center;
    center_height = boxes.center_height;
    center_side = boxes.center_side;
    first_step = boxes.first_step;
    last_step = boxes.last_step;
}

point weighted(point number, Weights weights) {
    point total = product_by_parts(number, weights.straight);
    if (MIXES_PARTS) total = sum(total, product_by_parts(with_parts_swapped(number), weights.crossed));
    return total;
}

// The boxes lie in the plane of this point.
point shown(point z, point c) {
    if (!PROJECTED) return z;
    return sum(weighted(z, of_z), weighted(c, of_c));
}

// With the mirror, a point below the real axis stands for its mirror image.
real2 offset_of(point z, point c) {
    point seen = shown(z, c);
    return rounded(difference(MIRRORED ? above_axis(seen) : seen, center));
}

bool is_in_box(real2 offset, real2 reach) { return all(lessThan(abs(offset), reach)); }

// A point that is far from the box may get any offset outside it, if that saves long multiplications.
real2 offset_if_near(point z, point c, real2 reach) {
#ifdef EXTENDED
    const real ROUGHNESS = 1.0 / 512.0; // Above the error of a projection in floats, up to 2^11.
    if (PROJECTED && !is_in_box(distances_from_center(projected(roughly(z), roughly(c))), reach + ROUGHNESS)) return real2(1e30);
#endif
    return offset_of(z, c);
}

// The offset of a box's lower edge. With the mirror, the real axis cuts it off.
real bottom_of(real2 reach) { return MIRRORED ? max(-reach.y, -center_height) : -reach.y; }

// The number that a chain moves. It is c, at step 0, unless c has too few digits to aim the orbit.
// Then it is a later z, which moves as a change in c's missing digits would move it.
struct Anchor {
    point at;
    point previous; // The z before it, which stays where it is.
    uint step;
};

// How a point of an orbit moves when the anchor moves along re, and along im.
struct Slope {
    real2 along_re, along_im;
};

const Slope UNIT_SLOPE = Slope(real2(1.0, 0.0), real2(0.0, 1.0)), NO_SLOPE = Slope(real2(0.0), real2(0.0));

real area_ratio(Slope slope) {
    precise real determinant = slope.along_re.x * slope.along_im.y - slope.along_re.y * slope.along_im.x;
    return determinant;
}

real steepness(Slope slope) { return max(norm(slope.along_re), norm(slope.along_im)); }

// Past this steepness, neighbouring values of c have unrelated orbits, and the slope stays as it is.
const real STEEPEST = 1.0 / (1048576.0 * POINT_SPACING * POINT_SPACING);

Slope with_right_angle(real2 along_re) { return Slope(along_re, real2(-along_re.y, along_re.x)); }

Slope first_slope(real2 c) {
    Arguments given = arguments(first_state(scene.start), c, NO_OFFSET, 1.0);
    return HOLOMORPHIC ? with_right_angle(start_derivative(given))
                       : Slope(start_derivative(given), start_derivative_along_im(given));
}

// `dc` is 1 if c is the anchor, and else 0.
Slope next_slope(Slope slope, Slope previous, State state, real2 c, real dc) {
    real2 along_re = step_derivative(arguments(state, c, State(slope.along_re, previous.along_re), dc));
    if (HOLOMORPHIC) return with_right_angle(mix(slope.along_re, along_re, bvec2(norm(slope.along_re) < STEEPEST)));
    real2 along_im = step_derivative_along_im(arguments(state, c, State(slope.along_im, previous.along_im), dc));
    bvec2 goes_on = bvec2(steepness(slope) < STEEPEST);
    return Slope(mix(slope.along_re, along_re, goes_on), mix(slope.along_im, along_im, goes_on));
}

// From the slope of z, that of the point shown.
Slope shown_slope(Slope slope, real dc) {
    if (!PROJECTED) return slope;
    real4 re = scene.shown_re, im = scene.shown_im;
    real2 of_zr = real2(re.x, im.x), of_zi = real2(re.y, im.y);
    precise real2 along_re = (of_zr * slope.along_re.x + of_zi * slope.along_re.y) + dc * real2(re.z, im.z);
    precise real2 along_im = (of_zr * slope.along_im.x + of_zi * slope.along_im.y) + dc * real2(re.w, im.w);
    return Slope(along_re, along_im);
}

// What an orbit does in one box.
struct Visit {
    point c;
    Anchor anchor;
    point entry;     // The first z that is shown in the box,
    point previous;  // the z before it,
    Slope slope;     // and the slope of the point shown there.
    uint entry_step; // 0 if it never enters.
    uint exit_step;  // That of its last point in the box.
    uint escape;     // The step of its escape, or NEVER.
    flag enters_next_box;
};

const uint NEVER = ~0u;

bool moves_c(Visit visit) { return !HAS_ANCHORS || visit.anchor.step == 0; }

point moving_number(Visit visit) { return HAS_ANCHORS ? visit.anchor.at : visit.c; }

Anchor at_the_entry(Visit visit) { return Anchor(visit.entry, visit.previous, visit.entry_step); }

real2 entry_offset(Visit visit) { return offset_of(visit.entry, visit.c); }

bool enters_as_mirror_image(Visit visit) { return MIRRORED && is_below_axis(shown(visit.entry, visit.c)); }

// An orbit under way. `z` has not been looked at yet.
struct Runner {
    point z, previous;
    point cycle_point, cycle_previous;
    Slope previous_slope;
    uint step;
};

void mark_cycle_point(inout Runner runner) {
    runner.cycle_point = runner.z;
    runner.cycle_previous = runner.previous;
}

void take_step(inout Runner runner, point c) {
    point next = next_point(runner.z, runner.previous, c, numbers);
    runner.previous = runner.z;
    runner.z = next;
    runner.step++;
}

void take_step(inout Runner runner, point c, inout Slope slope, real dc) {
    Slope next = next_slope(slope, runner.previous_slope, State(rounded(runner.z), rounded(runner.previous)), rounded(c), dc);
    runner.previous_slope = slope;
    slope = next;
    take_step(runner, c);
}

bool is_at_its_end(Runner runner) { return either(is_outside_bailout(runner.z), runner.step >= last_step); }

// Called after each run of steps. Tells whether the orbit has come back to an earlier point.
bool has_cycled(inout Runner runner, uint step_before) {
    bool is_back = both(runner.z == runner.cycle_point, !HAS_PREVIOUS || runner.previous == runner.cycle_previous);
    if (passes_power_of_two(step_before, runner.step)) mark_cycle_point(runner);
    return FINDS_CYCLES && is_back;
}

// A z moves at most about this far. Further apart, orbits are not spread evenly enough.
const real LONGEST_MOVE_OF_Z = 1.0 / 1024.0;

// A change in c would move the previous z too. An orbit forgets that it did not, as fast as its slope
// grows. So with `previous`, no chain is detached, and the slope grows at least this much after an anchor.
const real LEAST_GROWTH = 32.0;

// The search for a later anchor marks a z each time that the slope has grown enough for such a move
// to span the box. The last mark but one will do. The visit's own anchor holds the last.
void mark_if_steep(inout Runner runner, inout Visit visit, inout Anchor found, real2 reach) {
    precise real enough = max(max(reach.x, reach.y) * (1.0 / LONGEST_MOVE_OF_Z), HAS_PREVIOUS ? LEAST_GROWTH : 0.0);
    precise real squared = enough * enough;
    if (steepness(visit.slope) < squared) return;
    Anchor mark = Anchor(runner.z, runner.previous, runner.step);
    found = (found.step == 0) ? mark : visit.anchor;
    visit.anchor = mark;
    visit.slope = UNIT_SLOPE;
    runner.previous_slope = NO_SLOPE;
}

// A lane takes its steps in runs, and checks for a cycle after each.
const uint STEPS_IN_A_RUN = (STEPS_BETWEEN_TESTS < 16) ? STEPS_BETWEEN_TESTS : 16;

// Takes an orbit some steps towards its entry into the box. Tells whether the search is over.
bool seek_entry(inout Runner runner, inout Visit visit, real2 reach, bool seeks_anchor, inout Anchor found) {
    uint step_before = runner.step;
    for (uint k = 0; k < STEPS_IN_A_RUN; k++) {
        bool is_inside = is_in_box(offset_if_near(runner.z, visit.c, reach), reach);
        if (PROJECTED) is_inside = both(is_inside, runner.step >= first_step);
        if (either(is_inside, is_at_its_end(runner))) {
            mark_cycle_point(runner);
            visit.entry = runner.z;
            visit.previous = runner.previous;
            visit.entry_step = is_inside ? runner.step : 0;
            return true;
        }
        take_step(runner, visit.c, visit.slope, real(moves_c(visit)));
        if (seeks_anchor) mark_if_steep(runner, visit, found, reach);
    }
    return has_cycled(runner, step_before);
}

// Takes an orbit that has entered the box some steps further. Tells whether it has ended.
bool follow(inout Runner runner, inout Visit visit, real2 reach, real2 next_reach) {
    uint step_before = runner.step;
    for (uint k = 0; k < STEPS_IN_A_RUN; k++) {
        real2 offset = offset_if_near(runner.z, visit.c, reach);
        if (IS_LAST_LEVEL) visit.exit_step = is_in_box(offset, reach) ? runner.step : visit.exit_step;
        else visit.enters_next_box |= flag(is_in_box(offset, next_reach));
        if (is_at_its_end(runner)) {
            if (is_outside_bailout(runner.z)) visit.escape = runner.step;
            return true;
        }
        take_step(runner, visit.c);
    }
    if (!has_cycled(runner, step_before)) return false;
    visit.exit_step = last_step;
    return true;
}
