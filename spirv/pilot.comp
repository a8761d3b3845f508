#version 450
// Estimates, for the adaptive plan, what a cell's samples cost and how much they add to the view.
// The plan decides counts, so this is all exact arithmetic and integer sums, like the tracing.
#include "frame.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "view.glsl"
#include "drift.glsl"

layout(push_constant) uniform Push {
    Pairs cells;
    Quads shifts;     // One for each pass.
    Words findings;   // For each cell three sums of two words: cost, hits times 16, near misses times 2^32.
    real view_area;   // The view's squared radius in the plane.
    real even_spread; // The squared footprint under which samples fall evenly on the pixels.
    uint first, end, passes;
    uint shortest, longest; // The escape steps that count. `longest` is at most 16384.
    uint keep_undecided;    // Whether an orbit that outlives `longest` counts too.
} push;

const uint BLOCK = 16; // An orbit that leaves and comes back within one is missed, on every device.
const uint STEPS_PER_DRAW = 30, STEPS_PER_HIT = 16; // What a sample and a hit cost, in steps.
const uint NEARLY_LONG = 16; // Where orbits last this long, longer ones may lie between samples.

// How many points of the orbit to replay; and whether a layer wants them, or they only come near.
uint test(real2 c, out uint steps, out bool wanted) {
    wanted = true;
    real2 z = frame.start, mark = real2(1e30);
    bool trapped = in_bulbs(c);
    for (steps = 0; !trapped && steps < push.longest; steps += BLOCK) {
        real2 ahead = z;
        [[unroll]] for (uint k = 0; k < BLOCK; k++) ahead = advance(ahead, c);
        if (has_escaped(ahead)) {
            do {
                z = advance(z, c);
                steps++;
            } while (!has_escaped(z));
            wanted = steps >= push.shortest && steps <= push.longest;
            return wanted || steps >= NEARLY_LONG ? steps : 0;
        }
        z = ahead;
        trapped = z == mark;
        if (passed_power_of_two(steps, steps + BLOCK)) mark = z;
    }
    return (trapped ? frame.trapped_leg != DONE : push.keep_undecided != 0) ? push.longest : 0;
}

// The share of a footprint around the point that the view covers, as a power of two.
float near_miss(real2 z, real2 c, real footprint) {
    precise real extent = min(footprint, real(1.0)) + push.view_area;
    if (!(norm(from_center(z, c)) < extent + extent)) return 0.0;
    return power_of_two(max(exponent_of(push.view_area) - exponent_of(extent), -32));
}

// In sixteenths. Where neighbouring samples land in one pixel, they are less noisy than random ones.
uint noise_of_hit(real footprint) {
    return 1u << clamp(exponent_of(footprint) - exponent_of(push.even_spread) + 8 >> 1, 0, 4);
}

void main() {
    uint index = push.first + gl_GlobalInvocationID.x;
    if (index >= push.end) return;
    uint number = index / push.passes;
    uvec2 cell = push.cells.at[number];

    // A cell that the set all but fills may hide a sliver of very long orbits, which would come back
    // as bright specks. So some passes scout around it, for the region that the sliver belongs to.
    bool scouts = index % push.passes < push.passes / 4;
    real2 inside = sample_in(cell, jitter_of(cell, uvec2(0)), push.shifts.at[index % push.passes]);
    precise real2 c = scouts ? inside + (inside - middle_of(cell)) : inside;
    bool wanted;
    uint steps, points = test(c, steps, wanted), hits = 0, sixteenths = 0;

    real spacing = real(1u << 32 - depth_of(cell) - findMSB(push.passes) / 2) * UNIT;
    real2 z = frame.start, drift = real2(0.0);
    precise float near = 0.0;
    for (uint step = 1; step <= points; step++) {
        drift = drift_after(drift, z, spacing);
        z = advance(z, c);
        if (step < frame.first_point) continue;
        uint seen = uint(in_window(on_canvas(z, c)));
        near += near_miss(z, c, norm(drift));
        if (MIRRORED && !FOLDED) {
            seen += uint(in_window(on_canvas(conjugate(z), conjugate(c))));
            near += near_miss(conjugate(z), conjugate(c), norm(drift));
        }
        hits += seen;
        sixteenths += seen * noise_of_hit(norm(drift));
    }

    precise float fraction = (near - floor(near)) * 4294967296.0;
    atomicAdd(push.findings.at[6 * number], STEPS_PER_DRAW + steps + points + STEPS_PER_HIT * hits);
    if (wanted && !scouts && hits != 0) atomicAdd(push.findings.at[6 * number + 2], sixteenths);
    if (fraction != 0.0) add_wide(push.findings, 6 * number + 4, uint(fraction));
    if (near >= 1.0) atomicAdd(push.findings.at[6 * number + 5], uint(near));
}
