#version 450
// The plain way to trace a Buddhabrot, and the kernel to read first. Each thread draws a sample,
// tests its orbit to learn which layers want it, and then replays it to plot its points.
//
// It uses no subgroup operation, so it runs on any device. interleaved.comp gives the same counts
// sooner, by keeping more of a GPU's lanes busy.
#include "scene.glsl"
#include "orbit.glsl"
#include "plot.glsl"
#include "batch.glsl"

layout(constant_id = 140) const uint EXTRA_SLOTS = 0; // A thread has one orbit: ORBITS_UNDER_TEST is 1.
#include "suspend.glsl"

void add_to_pixel(uvec2 pixel, uint plane, Deposit deposit) {
    add_to_counter(page_of(pixel), counter_of(pixel, plane), deposit.weight);
}

// Takes an orbit under test up to STEPS_BETWEEN_TESTS steps further.
void test_some_steps(inout Orbit orbit) {
    Segment segment = segments[orbit.segment];
    bool has_cycled = false;
    if (orbit.step + STEPS_BETWEEN_TESTS <= end_of_blocks(orbit, segment)) {
        State ahead = orbit.now;
        if (is_at_an_axis(orbit.c, 0.0)) ahead = after_block(ahead, orbit.c, STEPS_BETWEEN_TESTS);
        else [[unroll]] for (uint k = 0; k < STEPS_BETWEEN_TESTS; k++) ahead = lean_step_in_block(ahead, orbit.c, k == 0);
        has_cycled = take_block(orbit, ahead, STEPS_BETWEEN_TESTS);
        if (!has_cycled && goes_on(orbit, segment.last_step)) return;
    }
    conclude_blocks(orbit, segment, has_cycled);
}

// Takes an orbit that is being plotted up to STEPS_BETWEEN_VOTES steps further.
void plot_some_steps(inout Orbit orbit) {
    Segment segment = segments[orbit.segment];
    uint planes = planes_of(segment, orbit);
    bool stays = true;
    for (uint k = 0; both(stays, k < STEPS_BETWEEN_VOTES); k++) stays = plot_step(orbit, segment, planes);
    conclude_plotting(orbit, segment);
}

void main() {
    Orbit orbit = resumed(0);
    empty_the_lists();

    // A driver kills a dispatch that runs too long, so an orbit may take several.
    for (int iteration = 0; iteration < push.iterations; iteration++) {
        if (is_done(orbit) && !draw(orbit)) break;
        if (is_testing(orbit)) {
            test_some_steps(orbit);
            if (is_past_testing(orbit)) orbit = restarted(orbit);
        }
        if (is_plotting(orbit)) plot_some_steps(orbit);
        if (is_deferred(orbit)) queue_for_splitting(orbit);
    }

    suspend(0, orbit);
    close_the_lists();
}
