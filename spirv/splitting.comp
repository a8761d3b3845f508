#version 450
// The splitting sampler, for views so small that hardly any c drawn at random would reach them.
//
// A level is a box round the view, and a least length of orbit. The boxes close in first, and then
// the length rises. A *seed* is an orbit that belongs to its level. It starts a chain of moves among
// such orbits (moves.glsl), and each state of the chain that belongs to the next level is a seed
// there. The states of the last level are plotted.
// Level 0 draws c from the whole source, and makes no moves.
//
// One pipeline runs the last level. Another runs all the others together, from one queue.
#include "scene.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"

layout(constant_id = 70) const bool IS_LAST_LEVEL = false;
layout(constant_id = 71) const bool HOLOMORPHIC = false; // The formula has a complex derivative.
layout(constant_id = 72) const bool MIXES_PARTS = false; // The projection mixes re with im.
layout(constant_id = 73) const bool HAS_ANCHORS = false; // Some level of this pipeline is wide.

#include "point.glsl"
#include "boxes.glsl"
#include "moves.glsl"

struct Seed {
    point c;
    point z, previous; // If its chain has not moved c, its orbit goes on from here,
    uvec2 key;
    uint step;         // at this step. Else this is 0.
    uint level;
};

// A chain's phases. For each move it goes from MOVING to DECIDING, and perhaps on to PLOTTING.
const uint IDLE = 0, MOVING = 1, SEEKING = 2, FOLLOWING = 3, DECIDING = 4, PLOTTING = 5;
const uint ANCHORING = 6; // Before its first move, if it needs a later anchor.

struct Chain {
    Visit state;
    Visit other; // The orbit under test, or the one that is being plotted.
    Runner runner;
    Box box;
    real2 next_reach;
    uint least_escape, next_least_escape, halvings;
    flag is_fan, is_wide;
    uvec2 key;
    uint phase;
    uint level, moves, moves_made;
    uint stay;   // The moves for which it has been in its state, which is that state's weight.
    uint work;
    uint weight, segment; // Of the orbit that is being plotted.
    flag is_detached;
};

layout(buffer_reference, std430, buffer_reference_align = 8) buffer Seeds { Seed at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Chains { Chain at[]; };

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Tally {
    uint taken;    // Draws and seeds that chains have started from.
    uint ready;    // The seeds that were in the queue when the dispatch began,
    uint queued;   // and those now. Past the capacity they are only counted, and the host tries again.
    uint finished; // The same for `output_seeds`.
    uint work;     // Of the chains that have ended, for the pilot.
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

uint halvings_of_move(Chain chain) { return low_bits(chain.halvings >> (chain.moves_made % 4 * 8), 8); }

bool is_wide(Chain chain) { return HAS_ANCHORS && bool(chain.is_wide); }

bool is_fan(Chain chain) { return !IS_LAST_LEVEL && bool(chain.is_fan); }

bool is_detached(Chain chain) { return bool(chain.is_detached); }

// Seeds.

// A round's draws follow Roberts's R2 sequence, from a start of its own.
Seed drawn_seed(uint index) {
    const uvec2 R2 = uvec2(0xc13fa9a9u, 0x91e10da5u);
    uint draw = push.first_draw + index * push.draw_stride, place = draw % push.draws_per_round;
    uvec2 round_key = derived_key(push.key, push.rounds.at[draw / push.draws_per_round]);
    uvec2 units = (round_key + place * R2) | 1u;
    if (MIRRORED) units.y |= ONE_HALF;
    return Seed(point_of(in_source(in_plane(units))), center, point(0), derived_key(round_key, place), 0, 0);
}

// The state becomes a seed of the next level, if it belongs there.
void pass_on(Chain chain, Visit state) {
    if (IS_LAST_LEVEL || !bool(state.enters_next_box) || state.escape < chain.next_least_escape) return;
    Anchor start = is_detached(chain) ? at_the_entry(state) : state.anchor;
    Seed seed = Seed(state.c, start.at, HAS_PREVIOUS ? start.previous : point(0), key_of_move(chain), start.step, chain.level + 1);
    if (seed.level == push.output_level) {
        uint place = atomicAdd(push.tally.finished, 1u);
        if (place < push.capacity) push.output_seeds.at[place] = seed;
    } else {
        uint place = atomicAdd(push.tally.queued, 1u);
        if (place < push.capacity) push.queue.at[place] = seed;
    }
}

// Testing an orbit.

// From its start if the anchor's step is 0, and else from the anchor.
void begin_test(inout Chain chain, point c, Anchor start) {
    real2 rounded_c = rounded(c);
    Slope slope = UNIT_SLOPE;
    chain.runner = Runner(start.at, start.previous, start.at, start.previous, NO_SLOPE, start.step);
    if (start.step == 0) {
        start.at = c;
        chain.runner.z = first_point(c, numbers);
        chain.runner.previous = point(0);
        slope = first_slope(rounded_c);
        take_step(chain.runner, c, slope, 1.0);
        mark_cycle_point(chain.runner);
    }
    chain.other = Visit(c, start, start.at, start.previous, slope, 0, 0, NEVER, flag(false));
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
    chain.box = Box(push.boxes.levels[seed.level].reach, push.boxes.levels[seed.level].fewest_values);
    chain.next_reach = push.boxes.levels[seed.level + 1].reach;
    chain.least_escape = push.boxes.levels[seed.level].least_escape;
    chain.next_least_escape = push.boxes.levels[seed.level + 1].least_escape;
    chain.moves = push.boxes.levels[seed.level].moves;
    chain.halvings = push.boxes.levels[seed.level].halvings;
    chain.is_fan = flag(push.boxes.levels[seed.level].is_fan);
    chain.moves_made = chain.stay = chain.work = 0;
    chain.is_wide = flag(push.boxes.levels[seed.level].is_wide);
    chain.is_detached = flag(seed.step != 0 && !is_wide(chain));
    begin_test(chain, seed.c, Anchor(seed.z, seed.previous, seed.step));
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
    chain.runner.previous = chain.state.previous;
    chain.runner.step = chain.state.entry_step;
    chain.segment = segment_for(chain.state.escape);
    chain.weight = chain.stay;
    chain.stay = 0;
    chain.phase = (chain.segment == DONE) ? MOVING : PLOTTING;
}

// `offset` is that of z or of its mirror image, whichever is shown above the axis.
void plot_offset(real2 offset, point z, point c, Deposit deposit) {
    real2 near = real2(offset.x, center_side * offset.y);
    bool shows_the_image = MIRRORED && is_below_axis(shown(z, c)) != (center_side < 0.0);
    if (HAS_SECTORS && shows_the_image != is_past_the_fold(near)) deposit = of_the_image(deposit);
    plot_at(place_of(near), deposit);
    if (!MIRRORED || FOLDED || OFF_AXIS) return;
    precise real across_the_axis = offset.y + 2.0 * center_height;
    plot_at(place_of(real2(offset.x, -center_side * across_the_axis)), of_the_image(deposit));
}

const uint STEPS_TO_A_POINT = 8;

void plot_some_steps(inout Chain chain) {
    Segment segment = segments[chain.segment];
    precise real2 from_source_center = rounded(chain.other.c) - scene.source_center;
    uint planes = planes_of(segment, layers_by_angle(from_source_center));
    uint end = min(segment.last_step, chain.other.exit_step);
    for (uint k = 0; both(k < STEPS_BETWEEN_VOTES, chain.runner.step <= end); k++) {
        // Few points are in view, so lanes look for their next ones first, and then plot together.
        real2 offset = offset_if_near(chain.runner.z, chain.other.c, chain.box.reach);
        for (uint j = 0; both(both(j < STEPS_TO_A_POINT, chain.runner.step < end), !is_in_box(offset, chain.box.reach)); j++) {
            take_step(chain.runner, chain.other.c);
            offset = offset_if_near(chain.runner.z, chain.other.c, chain.box.reach);
        }
        if (both(is_in_box(offset, chain.box.reach), is_wanted(chain.runner.step, segment))) {
            plot_offset(offset, chain.runner.z, chain.other.c, Deposit(planes, chain.weight));
        }
        take_step(chain.runner, chain.other.c);
    }
    if (chain.runner.step > segment.last_step) chain.segment = segment.on_end;
    if (either(chain.segment == DONE, chain.runner.step > chain.other.exit_step)) chain.phase = MOVING;
}

// The chain.

void propose(inout Chain chain) {
    chain.moves_made++;
    Range range = range_of(chain.state, chain.box.reach, halvings_of_move(chain), is_detached(chain));
    real2 target = target_in(range, is_fan(chain) ? bits_in_a_fan(chain.key, chain.moves_made) : key_of_move(chain));
    point c = chain.state.c;
    Anchor start = Anchor(detached_entry(chain.state, target), chain.state.previous, chain.state.entry_step);
    if (!is_detached(chain)) {
        real2 change = newton_step(chain.state, target);
        real longest = 4.0 * (moves_c(chain.state) ? scene.source_scale : LONGEST_MOVE_OF_Z);
        if (!can_move(chain.state, chain.box) || !is_in_box(change, real2(longest))) {
            chain.other.entry_step = 0;
            chain.phase = DECIDING;
            return;
        }
        start = chain.state.anchor;
        start.at = off_the_axes(sum(moving_number(chain.state), point_of(change)));
        if (moves_c(chain.state)) c = start.at;
    }
    begin_test(chain, c, start);
}

void move_on(inout Chain chain) {
    if (chain.moves_made < chain.moves) propose(chain);
    else if (IS_LAST_LEVEL && chain.stay > 0) begin_plotting(chain);
    else chain.phase = IDLE;
    if (!IS_LAST_LEVEL && chain.phase == IDLE && chain.work > 0) atomicAdd(push.tally.work, chain.work);
}

// About the steps that a test takes. When a cycle is found depends on the tuning, so that is a guess.
uint work_of(Visit tested, uint least_escape) {
    if (tested.entry_step == 0) return 0;
    uint steps = (tested.escape == NEVER) ? min(last_step, 1024 + 4 * least_escape) : tested.escape;
    return min(steps, 1u << 14); // So that the pilot's sum fits a word.
}

// The orbit under test has ended. The first of a chain is its seed's own.
void decide(inout Chain chain) {
    Visit tested = chain.other;
    bool qualifies = tested.entry_step != 0 && tested.escape >= chain.least_escape
                  && (PLOTS_TRAPPED || tested.escape != NEVER);
    chain.phase = MOVING;
    if (chain.moves_made == 0) {
        chain.state = tested;
        if (!is_wide(chain) && is_too_steep(tested.slope, chain.box)) chain.is_detached = flag(true);
        if (chain.level == 0 && qualifies) pass_on(chain, tested);
        return;
    }
    bool is_accepted = qualifies && (is_detached(chain)
        ? (tested.entry_step == chain.state.entry_step)
        : accepts(chain.state, tested, chain.box, halvings_of_move(chain), key_of_move(chain)));
    if (IS_LAST_LEVEL && is_accepted && chain.stay > 0) begin_plotting(chain);
    Visit reached = is_accepted ? tested : chain.state;
    if (!is_fan(chain)) chain.state = reached;
    chain.stay++;
    if (!IS_LAST_LEVEL) chain.work += work_of(tested, chain.least_escape);
    pass_on(chain, reached);
}

// A seed's own test comes first. If that is too steep, the orbit is run once more to find a later
// anchor, which `state` holds meanwhile, and is then tested from there.
void end_seeking(inout Chain chain) {
    Visit seen = chain.other;
    chain.other.slope = shown_slope(seen.slope, real(moves_c(seen)));
    bool has_anchor = HAS_ANCHORS && chain.phase == ANCHORING;
    bool wants_anchor = is_wide(chain) && chain.moves_made == 0 && seen.anchor.step < seen.entry_step
                     && is_too_steep(chain.other.slope, chain.box);
    chain.phase = (seen.entry_step != 0) ? FOLLOWING : DECIDING;
    if (!has_anchor && !wants_anchor) return;
    Anchor found = (chain.state.anchor.step == 0) ? at_the_entry(seen) : chain.state.anchor;
    begin_test(chain, seen.c, has_anchor ? found : seen.anchor);
    chain.state.anchor.step = 0;
    if (!has_anchor) chain.phase = ANCHORING;
}

// What a formula has no use for is stored as constants, so the compiler drops it everywhere.
Chain trimmed(Chain chain) {
    if (HAS_PREVIOUS) return chain;
    chain.state.previous = chain.state.anchor.previous = point(0);
    chain.other.previous = chain.other.anchor.previous = point(0);
    chain.runner.previous = chain.runner.cycle_previous = point(0);
    chain.runner.previous_slope = NO_SLOPE;
    return chain;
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
        bool seeks_anchor = HAS_ANCHORS && chain.phase == ANCHORING;
        if ((chain.phase == SEEKING || seeks_anchor)
            && seek_entry(chain.runner, chain.other, chain.box.reach, seeks_anchor, chain.state.anchor)) {
            end_seeking(chain);
        }
        // Most lanes are in this phase, and wait while the others have their turn. So it may take several runs.
        for (uint k = 0; both(k < STEPS_BETWEEN_TESTS, chain.phase == FOLLOWING); k += STEPS_IN_A_RUN) {
            if (follow(chain.runner, chain.other, chain.box.reach, chain.next_reach)) chain.phase = DECIDING;
        }
        if (chain.phase == DECIDING) decide(chain);
        if (IS_LAST_LEVEL && chain.phase == PLOTTING) plot_some_steps(chain);
    }

    bool is_running = chain.phase != IDLE;
    if (is_running || was_running) push.chains.at[gl_GlobalInvocationID.x] = trimmed(chain);
    if (is_running != was_running) atomicAdd(push.tally.running[uint(IS_LAST_LEVEL)], is_running ? 1u : -1u);
}
