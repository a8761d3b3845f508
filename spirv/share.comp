#version 450
// Plots the samples of sharing cells that came into view. Such a sample is rare and heavy, and alone
// it would leave a bright speck. So it divides its weight among its peers: those points of a small
// lattice around it that come into view too, and would choose the same lattice. Each of them would
// do the same for it, so the density stays unbiased. All of this belongs to the recipe.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "plot.glsl"
#include "drift.glsl"

layout(push_constant) uniform Push {
    Samples to_share;
    real squared_spread; // The most that a step of the lattice may move a point in view.
} push;

const int ALONE = -1;
const uint WORDS = 2; // A workgroup is 64 threads: SHARERS for each of its samples.

shared uint peers[WORDS];

// The first leg that plots the orbit, if it escapes within these steps.
uint test(real2 c, out uint steps) {
    real2 z = frame.start;
    uint leg = in_bulbs(c) ? DONE : FIRST_LEG;
    for (steps = 1; leg != DONE && leg < frame.first_plot_leg && steps <= LONGEST_SHARED + LONGEST_LEAP; steps++) {
        z = advance(z, c);
        if (has_escaped(z)) return frame.legs[leg].on_escape;
        if (steps == frame.legs[leg].last_step) leg = frame.legs[leg].on_end;
    }
    return DONE;
}

// The step of an orbit's lattice is 2^level finest ones, by the drift of its first point in view.
int level_of(real2 c, int highest, out uint first_leg) {
    uint steps, leg = first_leg = test(c, steps);
    real2 z = frame.start, drift = real2(0.0);
    for (uint step = 1; leg != DONE && step <= steps && steps <= LONGEST_SHARED; step++) {
        drift = drift_after(drift, z, power_of_two(FINEST_STEP));
        z = advance(z, c);
        if (step >= frame.first_point && frame.legs[leg].planes != 0 && is_near_view(z))
            return clamp(exponent_of(push.squared_spread) - exponent_of(norm(drift)) >> 1, 0, highest);
        if (step == frame.legs[leg].last_step) leg = frame.legs[leg].on_end;
    }
    return ALONE;
}

void plot_orbit(real2 c, uint leg, uint weight) {
    real2 z = frame.start;
    for (uint step = 1; leg != DONE; step++) {
        z = advance(z, c);
        if (step >= frame.first_point && frame.legs[leg].planes != 0) plot(z, c, frame.legs[leg].planes, weight);
        leg = has_escaped(z) ? DONE : step == frame.legs[leg].last_step ? frame.legs[leg].on_end : leg;
    }
}

// How many threads below this one found a peer.
uint peers_below(uint thread) {
    uint count = 0;
    [[unroll]] for (uint word = 0; word < WORDS; word++)
        count += bitCount(bitfieldExtract(peers[word], 0, clamp(int(thread - 32 * word), 0, 32)));
    return count;
}

void main() {
    uint me = gl_LocalInvocationID.x, point = me % SHARERS, first = me - point;
    uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x, number = (group * 64 + me) / SHARERS;
    uint queued = frame.status.at[TO_SHARE];
    if (group * 64 / SHARERS >= queued) return;
    if (me < WORDS) peers[me] = 0;
    barrier();

    // The lattice is no larger than the cell, and so small that no part of a point is 0.
    Sample heavy = push.to_share.at[min(number, queued - 1)];
    int side_bits = findMSB(SHARERS) / 2, height_bits = 2 - int(frame.finest_depth) + findMSB(heavy.weight) / 2;
    int highest = min(height_bits, -10) - side_bits - FINEST_STEP;
    uint leg, side = 1u << side_bits;
    int level = level_of(heavy.c, highest, leg), step_bits = FINEST_STEP + max(level, 0);

    precise real2 steps = floor(heavy.c * power_of_two(-step_bits));
    precise real2 own = steps - floor(steps * power_of_two(-side_bits)) * real(side);
    precise real2 c = heavy.c + (real2(point % side, point / side) - own) * power_of_two(step_bits);
    uint own_point = uint(own.y) * side + uint(own.x);
    bool is_peer = point == own_point || level != ALONE && level_of(c, highest, leg) == level;
    if (is_peer) atomicOr(peers[me / 32], 1u << me % 32);
    barrier();
    if (!is_peer || number >= queued) return;

    // The remainder goes round from the sample itself, so that no peer is favoured.
    uint count = peers_below(first + SHARERS) - peers_below(first);
    uint rank = (peers_below(me) + count - peers_below(first + own_point)) % count;
    plot_orbit(c, leg, heavy.weight / count + uint(rank < heavy.weight % count));
    report_meters();
}
