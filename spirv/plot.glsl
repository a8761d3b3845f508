// From the points of an orbit to adds in the histogram.
#include "view.glsl"
#include "histogram.glsl"
#include "wedges.glsl"

// What a point leaves in the histogram.
struct Deposit {
    uint planes; // From `planes_of`.
    uint weight;
};

Deposit of_the_image(Deposit deposit) { return Deposit(sets_of_the_image(deposit.planes), deposit.weight); }

// Adds to memory are what limits a GPU, and each kernel has its own way to make fewer.
void add_to_pixel(uvec2 pixel, uint plane, Deposit deposit);

void plot_at(real2 place, Deposit deposit) {
    if (!in_window(place)) return;
    uvec2 pixel = uvec2(ivec2(floor(place)) - scene.origin);
    if (BANDED) {
        add_to_pixel(pixel, deposit.planes - 1, deposit);
        return;
    }
    for (uint planes = own_set(deposit.planes); planes != 0; planes &= planes - 1) {
        add_to_pixel(pixel, findLSB(planes), deposit);
    }
}

void plot_with_mirror_image(real2 z, real2 c, Deposit deposit) {
    bool shows_the_image = either(OFF_AXIS && (z.y < 0.0) != BELOW_AXIS, is_past_the_fold(from_center(z, c)));
    if (HAS_SECTORS && shows_the_image) deposit = of_the_image(deposit);
    if (OFF_AXIS) z.y = BELOW_AXIS ? -abs(z.y) : abs(z.y); // The one of the two that can be in view.
    plot_at(on_canvas(z, c), deposit);
    if (MIRRORED && !FOLDED && !OFF_AXIS) plot_at(on_canvas(conjugate(z), conjugate(c)), of_the_image(deposit));
}

void plot_point(real2 z, real2 c, Deposit deposit) {
    if (!NARROW_VIEW || is_near_view(z)) plot_with_mirror_image(z, c, deposit);
}

bool is_wanted(uint step, Segment segment) {
    uint first_wanted = (segment.planes != 0) ? scene.first_point : ~0u;
    return step >= first_wanted;
}

// In floating point a trapped orbit soon repeats exactly. The rest of its segment is then whole laps
// of one cycle, so it skips all but the last of them, and plots that with the weight of all.
void skip_laps(inout Orbit orbit, Segment segment) {
    if (is_same(orbit.now, orbit.cycle_point)) {
        uint period = orbit.step - orbit.cycle_step;
        bool is_all_wanted = orbit.step >= scene.first_point;
        uint most_laps = is_all_wanted ? ((1u << 30) / orbit.weight) : 1; // A deposit must fit a word.
        orbit.laps = clamp((segment.last_step - orbit.step) / period, 1, most_laps);
        orbit.step += (orbit.laps - 1) * period;
        orbit.cycle_step = orbit.step;
    } else if (orbit.laps == 1 && orbit.step > orbit.cycle_step + orbit.cycle_step / 8 + 3) {
        orbit.cycle_point = orbit.now; // More often than by Brent's method, since a step costs an add.
        orbit.cycle_step = orbit.step;
    }
}

uint planes_of(Segment segment, Orbit orbit) { return planes_of(segment, layers_by_angle(orbit.c)); }

// Takes a step along a plot segment. Tells whether the orbit stays on it.
bool plot_step(inout Orbit orbit, Segment segment, uint planes) {
    take_step(orbit);
    if (is_wanted(orbit.step, segment)) {
        if (!splits_weight(orbit)) {
            plot_point(orbit.now.z, orbit.c, Deposit(planes, orbit.weight * orbit.laps));
        } else if (is_near_view(orbit.now.z)) {
            orbit.segment = DEFERRED;
        }
    }
    if (PLOTS_TRAPPED) skip_laps(orbit, segment);
    return both(goes_on(orbit, segment.last_step), !is_deferred(orbit));
}

void leave_plot_segment(inout Orbit orbit, Segment segment) {
    if (!is_deferred(orbit)) orbit.segment = next_segment(orbit, segment);
}
