#version 450
// The splitting sampler, for views so small that hardly any c drawn at random would reach them.
//
// Nested boxes close in on the view, one for each level. A *seed* is an orbit that enters its level's
// box. It starts a chain of moves among such orbits (moves.glsl), and each state of the chain that
// enters the next box is a seed of the next level. The states of the last level are plotted.
// Level 0 draws c from the whole source, and makes no moves.
//
// One pipeline runs the last level. Another runs all the others together, from one queue.
#include "scene.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"

layout(constant_id = 70) const bool IS_LAST_LEVEL = false;
layout(constant_id = 71) const bool HOLOMORPHIC = false; // The formula has a complex derivative.

#include "point.glsl"
#include "boxes.glsl"
#include "moves.glsl"

struct Seed {
    point c;
    point z;   // If it is detached, its orbit goes on from here,
    uvec2 key;
    uint step; // at this step. Else this is 0.
    uint level;
};

// A chain's phases. For each move it goes from MOVING to DECIDING, and perhaps on to PLOTTING.
const uint IDLE = 0, MOVING = 1, SEEKING = 2, FOLLOWING = 3, DECIDING = 4, PLOTTING = 5;

struct Chain {
    Visit state;
    Visit other; // The orbit under test, or the one that is being plotted.
    Runner runner;
    real2 reach, next_reach;
    uvec2 key;
    uint phase;
    uint level, moves, moves_made;
    uint stay;   // The moves for which it has been in its state, which is that state's weight.
    uint weight, segment; // Of the orbit that is being plotted.
    bool is_detached;
};

layout(buffer_reference, std430, buffer_reference_align = 16) buffer Seeds { Seed at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Chains { Chain at[]; };

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Tally {
    uint taken;    // Draws and seeds that chains have started from.
    uint ready;    // The seeds that were in the queue when the dispatch began,
    uint queued;   // and those now. Past the capacity they are only counted, and the host tries again.
    uint finished; // The same for `output_seeds`.
    uint running[2]; // Chains of the other levels, and of the last.
};

layout(push_constant) uniform Push {
    Tally tally;
    Boxes boxes;
    Chains chains;       // One for each thread, as the last dispatch left it.
    Seeds queue;
    Seeds output_seeds;  // For those of output_level, where this run stops.
    Words rounds;
    uvec2 key;           // From the scene's seed.
    uint draws_per_round;
    uint first_draw, draw_stride, draws;
    uint capacity, output_level;
    int iterations;
} push;

void add_to_pixel(uvec2 pixel, uint plane, Deposit deposit) {
    add_to_counter(page_of(pixel), counter_of(pixel, plane), deposit.weight);
}

uvec2 key_of_move(Chain chain) { return derived_key(chain.key, chain.moves_made); }

bool is_short_move(Chain chain) { return IS_LAST_LEVEL && chain.moves_made % 2 == 0; }

// Seeds.

// A round's draws follow Roberts's R2 sequence, from a start of its own.
Seed drawn_seed(uint index) {
    const uvec2 R2 = uvec2(0xc13fa9a9u, 0x91e10da5u);
    uint draw = push.first_draw + index * push.draw_stride, place = draw % push.draws_per_round;
    uvec2 round_key = derived_key(push.key, push.rounds.at[draw / push.draws_per_round]);
    uvec2 units = (round_key + place * R2) | 1u;
    if (MIRRORED) units.y |= ONE_HALF;
    return Seed(point_of(in_source(in_plane(units))), center, derived_key(round_key, place), 0, 0);
}

void pass_on(Chain chain) {
    uint level = chain.level + 1;
    uvec2 key = key_of_move(chain);
    uint step = chain.is_detached ? chain.state.entry_step : 0;
    if (level == push.output_level) {
        uint place = atomicAdd(push.tally.finished, 1u);
        if (place < push.capacity) push.output_seeds.at[place] = Seed(chain.state.c, chain.state.entry, key, step, level);
    } else {
        uint place = atomicAdd(push.tally.queued, 1u);
        if (place < push.capacity) push.queue.at[place] = Seed(chain.state.c, chain.state.entry, key, step, level);
    }
}

// Testing an orbit.

// From its start if `step` is 0, and else from z.
void begin_test(inout Chain chain, point c, point z, uint step) {
    real2 rounded_c = rounded(c);
    Slope slope = first_slope(rounded_c);
    chain.runner = Runner(z, z, step);
    if (step == 0) {
        chain.runner.z = first_point(c, numbers);
        slope = next_slope(slope, rounded(chain.runner.z), rounded_c);
        take_step(chain.runner, c);
        chain.runner.cycle_point = chain.runner.z;
    }
    chain.other = Visit(c, z, slope, 0, 0, NEVER, false);
    bool is_ruled_out = !is_in_source(rounded_c) || (!PLOTS_TRAPPED && is_surely_in_bulbs(rounded_c));
    chain.phase = is_ruled_out ? DECIDING : SEEKING;
}

// Tells whether there was a draw or a seed left.
bool start_chain(inout Chain chain, uint available) {
    uint index = atomicAdd(push.tally.taken, 1u);
    if (index >= available) {
        atomicAdd(push.tally.taken, -1u);
        return false;
    }
    Seed seed;
    if (!IS_LAST_LEVEL && index < push.draws) seed = drawn_seed(index);
    else seed = push.queue.at[index - push.draws];
    chain.key = seed.key;
    chain.level = seed.level;
    chain.reach = push.boxes.levels[seed.level].reach;
    chain.next_reach = push.boxes.levels[seed.level + 1].reach;
    chain.moves = push.boxes.levels[seed.level].moves;
    chain.moves_made = chain.stay = 0;
    chain.is_detached = seed.step != 0;
    begin_test(chain, seed.c, seed.z, seed.step);
    return true;
}

// Plotting.

// The first plot segment of an orbit.
uint segment_for(uint escape) {
    if (escape == NEVER) return scene.trapped_segment;
    uint segment = FIRST_SEGMENT;
    while (segments[segment].last_step < escape) segment = segments[segment].on_end;
    return segments[segment].on_escape;
}

// Of the state that the chain is leaving. Nothing before its entry is in view.
void begin_plotting(inout Chain chain) {
    chain.other.c = chain.state.c;
    chain.other.exit_step = chain.state.exit_step;
    chain.runner.z = chain.state.entry;
    chain.runner.step = chain.state.entry_step;
    chain.segment = segment_for(chain.state.escape);
    chain.weight = chain.stay;
    chain.stay = 0;
    chain.phase = (chain.segment == DONE) ? MOVING : PLOTTING;
}

// The scene's `center` is 0 here, since these are offsets already.
void plot_offset(real2 offset, Deposit deposit) {
    plot_at(on_canvas(real2(offset.x, center_side * offset.y), real2(0.0)), deposit);
    if (!MIRRORED || FOLDED || OFF_AXIS) return;
    precise real across_the_axis = offset.y + 2.0 * center_height;
    plot_at(on_canvas(real2(offset.x, -center_side * across_the_axis), real2(0.0)), deposit);
}

const uint STEPS_TO_A_POINT = 8;

void plot_some_steps(inout Chain chain) {
    Segment segment = segments[chain.segment];
    uint end = min(segment.last_step, chain.other.exit_step);
    for (uint k = 0; both(k < STEPS_BETWEEN_VOTES, chain.runner.step <= end); k++) {
        // Few points are in view, so lanes look for their next ones first, and then plot together.
        real2 offset = offset_of(chain.runner.z);
        for (uint j = 0; both(both(j < STEPS_TO_A_POINT, chain.runner.step < end), !is_in_box(offset, chain.reach)); j++) {
            take_step(chain.runner, chain.other.c);
            offset = offset_of(chain.runner.z);
        }
        if (both(is_in_box(offset, chain.reach), is_wanted(chain.runner.step, segment))) {
            plot_offset(offset, Deposit(segment.planes, chain.weight));
        }
        take_step(chain.runner, chain.other.c);
    }
    if (chain.runner.step > segment.last_step) chain.segment = segment.on_end;
    if (either(chain.segment == DONE, chain.runner.step > chain.other.exit_step)) chain.phase = MOVING;
}

// The chain.

void propose(inout Chain chain) {
    chain.moves_made++;
    Range range = range_of(chain.state, chain.reach, is_short_move(chain), chain.is_detached);
    real2 target = target_in(range, key_of_move(chain));
    point c = chain.state.c;
    if (!chain.is_detached) {
        real2 change = newton_step(chain.state, target);
        if (!can_move(chain.state, chain.reach) || !is_in_box(change, real2(4.0 * scene.source_scale))) {
            chain.other.entry_step = 0;
            chain.phase = DECIDING;
            return;
        }
        c = off_the_axes(sum(c, point_of(change)));
    }
    begin_test(chain, c, detached_entry(chain.state, target), chain.is_detached ? chain.state.entry_step : 0);
}

void move_on(inout Chain chain) {
    if (chain.moves_made < chain.moves) propose(chain);
    else if (IS_LAST_LEVEL && chain.stay > 0) begin_plotting(chain);
    else chain.phase = IDLE;
}

// The orbit under test has ended. The first of a chain is its seed's own.
void decide(inout Chain chain) {
    Visit tested = chain.other;
    bool qualifies = tested.entry_step != 0 && (PLOTS_TRAPPED || tested.escape != NEVER);
    chain.phase = MOVING;
    if (chain.moves_made == 0) {
        chain.state = tested;
        chain.is_detached = chain.is_detached || is_too_steep(tested.slope, chain.reach);
        if (!IS_LAST_LEVEL && chain.level == 0 && qualifies && tested.enters_next_box) pass_on(chain);
        return;
    }
    bool is_accepted = chain.is_detached
        ? (tested.entry_step == chain.state.entry_step)
        : accepts(chain.state, tested, chain.reach, is_short_move(chain), key_of_move(chain));
    if (qualifies && is_accepted) {
        if (IS_LAST_LEVEL && chain.stay > 0) begin_plotting(chain);
        chain.state = tested;
    }
    chain.stay++;
    if (!IS_LAST_LEVEL && chain.state.enters_next_box) pass_on(chain);
}

void main() {
    open_boxes(push.boxes);
    uint available = push.draws + min(push.tally.ready, push.capacity);
    Chain chain = push.chains.at[gl_GlobalInvocationID.x];
    bool was_running = chain.phase != IDLE;

    // A driver kills a dispatch that runs too long, so a chain may take many.
    for (int iteration = 0; iteration < push.iterations; iteration++) {
        if (chain.phase == MOVING) move_on(chain);
        if (chain.phase == IDLE && !start_chain(chain, available)) break;
        if (chain.phase == SEEKING && seek_entry(chain.runner, chain.other, chain.reach)) {
            chain.phase = (chain.other.entry_step != 0) ? FOLLOWING : DECIDING;
        }
        if (chain.phase == FOLLOWING && follow(chain.runner, chain.other, chain.reach, chain.next_reach)) {
            chain.phase = DECIDING;
        }
        if (chain.phase == DECIDING) decide(chain);
        if (IS_LAST_LEVEL && chain.phase == PLOTTING) plot_some_steps(chain);
    }

    bool is_running = chain.phase != IDLE;
    if (is_running || was_running) push.chains.at[gl_GlobalInvocationID.x] = chain;
    if (is_running != was_running) atomicAdd(push.tally.running[uint(IS_LAST_LEVEL)], is_running ? 1u : -1u);
}
