// The nested boxes of the splitting sampler, and an orbit's way through one of them.
// All of this belongs to the recipe, but for how many steps are taken at a time.

const uint MAX_LEVELS = 32;

struct Level {
    real2 reach; // Of its box, from the view's centre.
    uint moves;  // Of each of its chains.
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Boxes {
    FormulaNumbers numbers;
    point center;       // The view's. With the mirror, it is taken above the real axis,
    real center_height; // this far,
    real center_side;   // and this is 1, or -1 if it truly lies below.
    uint last_step;     // Of the longest layer.
    Level levels[MAX_LEVELS];
};

// Copies that `open_boxes` makes once, and that are never changed.
FormulaNumbers numbers;
point center;
real center_height, center_side;
uint last_step;

void open_boxes(Boxes boxes) {
    numbers.start = boxes.numbers.start;
    [[unroll]] for (uint n = 0; n < MAX_PARAMETERS; n++) numbers.parameters[n] = boxes.numbers.parameters[n];
    center = boxes.center;
    center_height = boxes.center_height;
    center_side = boxes.center_side;
    last_step = boxes.last_step;
}

// With the mirror, a point below the real axis stands for its mirror image.
real2 offset_of(point z) { return rounded(difference(MIRRORED ? above_axis(z) : z, center)); }

bool is_mirror_image(point z) { return MIRRORED && is_below_axis(z); }

bool is_in_box(real2 offset, real2 reach) { return all(lessThan(abs(offset), reach)); }

// The offset of a box's lower edge. With the mirror, the real axis cuts it off.
real bottom_of(real2 reach) { return MIRRORED ? max(-reach.y, -center_height) : -reach.y; }

// How a point of an orbit moves when c moves along re, and along im.
struct Slope {
    real2 along_re, along_im;
};

real area_ratio(Slope slope) {
    precise real determinant = slope.along_re.x * slope.along_im.y - slope.along_re.y * slope.along_im.x;
    return determinant;
}

real steepness(Slope slope) { return max(norm(slope.along_re), norm(slope.along_im)); }

// Past this steepness, neighbouring values of c have unrelated orbits, and the slope stays as it is.
const real STEEPEST = 1.0 / (1048576.0 * POINT_SPACING * POINT_SPACING);

Arguments for_slope(real2 z, real2 c, real2 dz) { return arguments(first_state(z), c, first_state(dz), 1.0); }

Slope with_right_angle(real2 along_re) { return Slope(along_re, real2(-along_re.y, along_re.x)); }

Slope first_slope(real2 c) {
    Arguments given = for_slope(scene.start, c, real2(0.0));
    return HOLOMORPHIC ? with_right_angle(start_derivative(given))
                       : Slope(start_derivative(given), start_derivative_along_im(given));
}

Slope next_slope(Slope slope, real2 z, real2 c) {
    real2 along_re = step_derivative(for_slope(z, c, slope.along_re));
    if (HOLOMORPHIC) return with_right_angle(mix(slope.along_re, along_re, bvec2(norm(slope.along_re) < STEEPEST)));
    real2 along_im = step_derivative_along_im(for_slope(z, c, slope.along_im));
    bvec2 goes_on = bvec2(steepness(slope) < STEEPEST);
    return Slope(mix(slope.along_re, along_re, goes_on), mix(slope.along_im, along_im, goes_on));
}

// What an orbit does in one box.
struct Visit {
    point c;
    point entry;     // Its first point in the box,
    Slope slope;     // and the slope there.
    uint entry_step; // 0 if it never enters.
    uint exit_step;  // That of its last point in the box.
    uint escape;     // The step of its escape, or NEVER.
    bool enters_next_box;
};

const uint NEVER = ~0u;

// An orbit under way. `z` has not been looked at yet.
struct Runner {
    point z;
    point cycle_point;
    uint step;
};

void take_step(inout Runner runner, point c) {
    runner.z = next_point(runner.z, point(0), c, numbers);
    runner.step++;
}

bool is_at_its_end(Runner runner) { return either(is_outside_bailout(runner.z), runner.step >= last_step); }

// Called after each run of steps. Tells whether the orbit has come back to an earlier point.
bool has_cycled(inout Runner runner, uint step_before) {
    bool is_back = FINDS_CYCLES && runner.z == runner.cycle_point;
    if (passes_power_of_two(step_before, runner.step)) runner.cycle_point = runner.z;
    return is_back;
}

// Takes an orbit some steps towards its entry into the box. Tells whether the search is over.
bool seek_entry(inout Runner runner, inout Visit visit, real2 reach) {
    uint step_before = runner.step;
    real2 rounded_c = rounded(visit.c);
    for (uint k = 0; k < STEPS_BETWEEN_TESTS; k++) {
        bool is_inside = is_in_box(offset_of(runner.z), reach);
        if (either(is_inside, is_at_its_end(runner))) {
            visit.entry = runner.cycle_point = runner.z;
            visit.entry_step = is_inside ? runner.step : 0;
            return true;
        }
        visit.slope = next_slope(visit.slope, rounded(runner.z), rounded_c);
        take_step(runner, visit.c);
    }
    return has_cycled(runner, step_before);
}

// Takes an orbit that has entered the box some steps further. Tells whether it has ended.
bool follow(inout Runner runner, inout Visit visit, real2 reach, real2 next_reach) {
    uint step_before = runner.step;
    for (uint k = 0; k < STEPS_BETWEEN_TESTS; k++) {
        real2 offset = offset_of(runner.z);
        if (IS_LAST_LEVEL) visit.exit_step = is_in_box(offset, reach) ? runner.step : visit.exit_step;
        else visit.enters_next_box = either(visit.enters_next_box, is_in_box(offset, next_reach));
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
