#version 450
// Plots the deferred samples. Such a sample is rare and heavy, and alone it would leave a bright
// speck. So it splits its weight among its peers: those points of a small lattice around it that come
// into view too, and would choose the same lattice. Each of them would do the same for it, so the
// density stays unbiased. All of this belongs to the recipe.
#include "scene.glsl"
#include "orbit.glsl"
#include "plot.glsl"
#include "derivative.glsl"
#include "deferred.glsl"

layout(push_constant) uniform Push {
    Status status;
    Samples deferred;
    real squared_spread; // The most that a step of the lattice may move a point in view.
} push;

// A workgroup has a thread for each lattice point of each of its samples. The host reads this.
layout(constant_id = 141) const uint THREADS = 64;
const uint PEER_WORDS = THREADS / 32;
const int ALONE = -1; // The level of an orbit that does not split its weight.

shared uint peer_bits[PEER_WORDS]; // One for each thread.

void add_to_pixel(uvec2 pixel, uint plane, Deposit deposit) {
    add_to_counter(page_of(pixel), counter_of(pixel, plane), deposit.weight);
}

// The orbit of c at its escape, on its first plot segment. It is DONE if it does not escape soon.
Orbit tested(real2 c) {
    const uint LAST_STEP = LATEST_SPLIT_ESCAPE + LONGEST_BLOCK;
    Orbit orbit = new_orbit(c, in_bulbs(c) ? DONE : FIRST_SEGMENT, 0, false);
    while (is_testing(orbit) && orbit.step < LAST_STEP) {
        Segment segment = segments[orbit.segment];
        test_each_step(orbit, min(segment.last_step, LAST_STEP));
        orbit.segment = next_segment(orbit, segment);
    }
    if (!has_escaped(orbit.now.z)) orbit.segment = DONE;
    return orbit;
}

// The step of an orbit's lattice is 2^level finest ones, by dz/dc at its first point in view.
int level_of(Orbit escaped, int highest) {
    if (escaped.step > LATEST_SPLIT_ESCAPE) return ALONE;
    State dz_dc = first_dz_dc(escaped.c, power_of_two(FINEST_EXPONENT));
    for (Orbit orbit = restarted(escaped); !is_done(orbit);) {
        Segment segment = segments[orbit.segment];
        dz_dc = next_dz_dc(dz_dc, orbit.now, orbit.c, power_of_two(FINEST_EXPONENT));
        take_step(orbit);
        if (is_wanted(orbit.step, segment) && is_near_view(orbit.now.z)) {
            int level = (exponent_of(push.squared_spread) - exponent_of(norm(dz_dc.z))) >> 1;
            return clamp(level, 0, highest);
        }
        orbit.segment = next_segment(orbit, segment);
    }
    return ALONE;
}

void plot_orbit(Orbit orbit) {
    uint layers = layers_by_angle(orbit.c);
    while (!is_done(orbit)) {
        Segment segment = segments[orbit.segment];
        plot_step(orbit, segment, planes_of(segment, layers));
        orbit.segment = next_segment(orbit, segment);
    }
}

// How many threads below this one found a peer.
uint peers_below(uint thread) {
    uint count = 0;
    [[unroll]] for (uint word = 0; word < PEER_WORDS; word++) {
        int bits_below = clamp(int(thread - 32 * word), 0, 32);
        count += bitCount(bitfieldExtract(peer_bits[word], 0, bits_below));
    }
    return count;
}

void main() {
    uint thread = gl_LocalInvocationID.x;
    uint point = thread % LATTICE_POINTS;
    uint first_thread = thread - point; // Of this sample.
    uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
    uint queued = push.status.deferred;
    if (group * THREADS / LATTICE_POINTS >= queued) return;
    if (thread < PEER_WORDS) peer_bits[thread] = 0;
    barrier();

    uint number = (group * THREADS + thread) / LATTICE_POINTS;
    Sample heavy = push.deferred.at[min(number, queued - 1)];

    // The lattice is no larger than the cell, and so small that no part of a point is 0.
    int side_bits = findMSB(LATTICE_POINTS) / 2;
    uint side = 1u << side_bits;
    int cell_height_exponent = 2 - int(scene.finest_depth) + findMSB(heavy.weight) / 2;
    int highest_level = min(cell_height_exponent, -10) - side_bits - FINEST_EXPONENT;
    Orbit orbit = tested(heavy.c);
    int level = level_of(orbit, highest_level);
    int step_exponent = FINEST_EXPONENT + max(level, 0);

    precise real2 in_steps = floor(heavy.c * power_of_two(-step_exponent));
    precise real2 own_place = in_steps - floor(in_steps * power_of_two(-side_bits)) * real(side);
    precise real2 c = heavy.c + (real2(point % side, point / side) - own_place) * power_of_two(step_exponent);
    uint own_point = uint(own_place.y) * side + uint(own_place.x);

    bool is_peer = point == own_point;
    if (!is_peer && level != ALONE) {
        orbit = tested(c);
        is_peer = level_of(orbit, highest_level) == level;
    }
    if (is_peer) atomicOr(peer_bits[thread / 32], 1u << (thread % 32));
    barrier();
    if (!is_peer || number >= queued) return;

    // The remainder goes round from the sample itself, so that no peer is favoured.
    uint peers = peers_below(first_thread + LATTICE_POINTS) - peers_below(first_thread);
    uint rank = (peers_below(thread) + peers - peers_below(first_thread + own_point)) % peers;
    uint weight = heavy.weight / peers + uint(rank < heavy.weight % peers);
    if (weight != 0) plot_orbit(new_orbit(c, orbit.segment, weight, false));
}
