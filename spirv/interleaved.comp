#version 450
// The fast kernel for two-pass cells. Read two_pass.comp first: this does the same work, in an order
// that keeps a subgroup's lanes busy although orbits differ in length a thousandfold.
//
// Each lane has an orbit just drawn, some under test and one being plotted. An orbit that is ready
// moves on to any lane of the subgroup with an empty slot for it. The subgroup tests, or plots,
// until too many lanes are idle, and then refills them.
#include "scene.glsl"
#include "orbit.glsl"
#include "plot.glsl"
#include "batch.glsl"
#include "subgroup.glsl"
#include "plot_blocks.glsl"

const uint DRAWN_SLOT = 0, PLOTTED_SLOT = 1; // The tested orbits' slots follow.
layout(constant_id = 140) const uint EXTRA_SLOTS = 2;
#include "suspend.glsl"

// The state of a lane.
Orbit drawn, tested[ORBITS_UNDER_TEST], plotted;
Subgroup subgroup;
bool can_draw;
int iterations_left; // The same in all lanes of a subgroup.
uint hits_plotted = 0;

// Merging counts in ones and ignores pages, so the host turns it off where that would matter.
void add_to_pixel(uvec2 pixel, uint plane, Deposit deposit) {
    uint counter = counter_of(pixel, plane), amount = deposit.weight;
    if (MERGE_ADDS != 0 && gl_SubgroupSize <= 32 && amount == 1) amount = length_of_run(counter);
    if (amount != 0) add_to_counter(page_of(pixel), counter, amount);
}

// Ends an iteration of a loop. Tells whether more lanes than the threshold have work for another.
bool is_worth_going_on(bool has_work, uint threshold) {
    iterations_left--;
    return both(iterations_left > 0, lanes_with(has_work) > threshold);
}

void test_until_refill(uint threshold) {
    Segment current[ORBITS_UNDER_TEST];
    uint ends[ORBITS_UNDER_TEST]; // Of an orbit's blocks; 0 once it has escaped or cycled.
    bool has_cycled[ORBITS_UNDER_TEST];
    bool may_be_lean = true;
    [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
        current[v] = segments[tested[v].segment];
        ends[v] = is_testing(tested[v]) ? end_of_blocks(tested[v], current[v]) : 0;
        has_cycled[v] = false;
        if (both(is_testing(tested[v]), is_at_an_axis(tested[v].c, 0.0))) may_be_lean = false;
    }

    bool has_work;
    do {
        State ahead[ORBITS_UNDER_TEST];
        [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) ahead[v] = tested[v].now;
        if (AXIS_MARGIN_BITS == 0 || may_be_lean) {
            // The orbits' steps alternate, so that one can run while another waits for its result.
            [[unroll]] for (uint k = 0; k < STEPS_BETWEEN_TESTS; k++) {
                [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
                    ahead[v] = lean_step_in_block(ahead[v], tested[v].c, k == 0);
                }
            }
        } else {
            [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
                ahead[v] = after_block(ahead[v], tested[v].c, STEPS_BETWEEN_TESTS);
            }
        }

        has_work = false;
        [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
            if (tested[v].step + STEPS_BETWEEN_TESTS <= ends[v]) {
                has_cycled[v] = take_block(tested[v], ahead[v], STEPS_BETWEEN_TESTS);
                if (either(has_cycled[v], has_escaped(ahead[v].z))) ends[v] = 0;
            }
            has_work = either(has_work, tested[v].step + STEPS_BETWEEN_TESTS <= ends[v]);
        }
    } while (is_worth_going_on(has_work, threshold));

    [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
        bool is_out_of_blocks = tested[v].step + STEPS_BETWEEN_TESTS > ends[v];
        if (both(is_testing(tested[v]), is_out_of_blocks)) conclude_blocks(tested[v], current[v], has_cycled[v]);
    }
}

void plot_until_refill(uint threshold) {
    Segment segment = segments[plotted.segment];
    uint planes = planes_of(segment, plotted);
    bool stays = plotted.step < segment.last_step;
    do {
        if (ZOOM_STRIDE > 0 && plot_block(subgroup, hits_plotted, plotted, segment, planes, stays)) {
            stays = both(goes_on(plotted, segment.last_step), !is_deferred(plotted));
        } else {
            for (uint k = 0; both(stays, k < STEPS_BETWEEN_VOTES); k++) stays = plot_step(plotted, segment, planes);
        }
    } while (is_worth_going_on(stays, threshold));
    conclude_plotting(plotted, segment);
}

// Starts the orbits that are offered afresh in empty slots, in any lane. Tells how many stay empty.
uint compact(inout Orbit from, bool is_offered, inout Orbit to) {
    Pairing pairing = pair_up(subgroup, is_offered, is_done(to));
    uint giver = pairing.giver;
    Orbit given = new_orbit(
        subgroupShuffle(from.c, giver),
        subgroupShuffle(from.segment, giver),
        subgroupShuffle(from.weight, giver),
        subgroupShuffle(splits_weight(from), giver)
    );
    if (pairing.takes) to = given;
    if (pairing.gives) from.segment = DONE;
    return pairing.left_wanting;
}

// A subgroup draws for all its lanes at once, which costs no more than drawing for one.
void refill(inout Orbit slot) {
    while (compact(drawn, !is_done(drawn), slot) > 0) {
        if (iterations_left <= 0 || lanes_with(can_draw) == 0) return;
        iterations_left--;
        if (can_draw) can_draw = draw(drawn);
    }
}

void trace() {
    for (iterations_left = push.iterations; iterations_left > 0;) {
        uint idle_plotters;
        [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
            idle_plotters = compact(tested[v], is_past_testing(tested[v]), plotted);
        }

        // Plotting waits until every lane has an orbit for it, or no more can come.
        uint testers = 0;
        if (idle_plotters > 0) {
            bool has_work = false;
            [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) {
                refill(tested[v]);
                has_work = either(has_work, !is_done(tested[v]));
            }
            testers = lanes_with(has_work);
        }
        uint plotters = subgroup.lanes - idle_plotters;

        if (testers > 0) test_until_refill(testers * SKIM_QUORUM / 100);
        else if (plotters > 0) plot_until_refill(plotters * WALK_QUORUM / 100);
        else return;
        if (is_deferred(plotted)) queue_for_splitting(plotted);
    }
}

// What an orbit does not need in its slot is suspended as constants, which frees registers.
Orbit without_laps(Orbit orbit) {
    orbit.cycle_step = 0;
    orbit.laps = 1;
    return orbit;
}

void main() {
    drawn = resumed(DRAWN_SLOT);
    plotted = resumed(PLOTTED_SLOT);
    [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) tested[v] = resumed(EXTRA_SLOTS + v);
    can_draw = !is_beyond_batch(push.status.drawn);
    start_gathering_hits();
    empty_the_lists();
    subgroup = claim_lane_slots();

    trace();

    if (!PLOTS_TRAPPED) plotted.cycle_point = NO_POINT;
    suspend(DRAWN_SLOT, restarted(drawn));
    suspend(PLOTTED_SLOT, plotted);
    [[unroll]] for (uint v = 0; v < ORBITS_UNDER_TEST; v++) suspend(EXTRA_SLOTS + v, without_laps(tested[v]));
    close_the_lists();
}
