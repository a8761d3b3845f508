#version 450
// Estimates, for the adaptive plan, what a cell's samples cost and how much they add to the view.
// The plan decides counts, so this is all exact arithmetic and integer sums, like the tracing.
#include "scene.glsl"
#include "orbit.glsl"
#include "cells.glsl"
#include "view.glsl"
#include "derivative.glsl"

// Sums over a cell's passes, each of two words.
struct Findings {
    uvec2 cost;        // In steps.
    uvec2 hits;        // In sixteenths, from the passes that do not scout.
    uvec2 near_misses; // Times 2^32.
};
layout(buffer_reference, std430, buffer_reference_align = 8) buffer AllFindings { Findings at[]; };

layout(push_constant) uniform Push {
    Pairs cells;
    Quads shifts;           // One for each pass.
    AllFindings findings;   // One for each cell.
    real view_area;         // The view's squared radius in the plane.
    real even_spread;       // The squared footprint under which samples fall evenly on the pixels.
    uint first, end, passes;
    uint shortest, longest; // The escape steps that count. `longest` is at most 16384.
    bool keeps_undecided;   // Whether an orbit that outlives `longest` counts too.
} push;

const uint BLOCK = 16; // A classic orbit that leaves and comes back within one is missed, on every device.
const uint STEPS_PER_DRAW = 30, STEPS_PER_HIT = 16; // What a sample and a hit cost, in steps.
const uint NEARLY_LONG = 16; // Where orbits last this long, longer ones may lie between samples.

struct Tested {
    uint steps;     // That the test took.
    uint points;    // To replay.
    bool is_wanted; // By a layer. Else its points only tell of near misses.
};

Tested test(real2 c) {
    Orbit orbit = new_orbit(c, FIRST_SEGMENT, 0, false);
    bool is_trapped = in_bulbs(c);
    while (!is_trapped && orbit.step < push.longest) {
        State ahead = orbit.now;
        for (uint k = 0; k < BLOCK; k++) ahead = unless_held(advance(ahead, c), ahead, k == 0);
        if (has_escaped(ahead.z)) break;
        is_trapped = take_block(orbit, ahead, BLOCK);
    }
    if (is_trapped || orbit.step >= push.longest) {
        bool is_kept = is_trapped ? (scene.trapped_segment != DONE) : push.keeps_undecided;
        return Tested(orbit.step, is_kept ? push.longest : 0, true);
    }
    test_each_step(orbit, orbit.step + BLOCK);
    bool is_wanted = orbit.step >= push.shortest && orbit.step <= push.longest;
    return Tested(orbit.step, (is_wanted || orbit.step >= NEARLY_LONG) ? orbit.step : 0, is_wanted);
}

// The fraction of a footprint around the point that the view covers, as a power of two.
float near_miss(real2 z, real2 c, real footprint) {
    precise real extent = min(footprint, real(1.0)) + push.view_area;
    if (!(norm(from_center(z, c)) < extent + extent)) return 0.0;
    return power_of_two(max(exponent_of(push.view_area) - exponent_of(extent), -32));
}

// In sixteenths. Where neighbouring samples land in one pixel, they are less noisy than random ones.
uint noise_of_hit(real footprint) {
    int doublings = (exponent_of(footprint) - exponent_of(push.even_spread) + 8) >> 1;
    return 1u << clamp(doublings, 0, 4);
}

void main() {
    uint row_length = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint index = push.first + gl_WorkGroupID.y * row_length + gl_GlobalInvocationID.x;
    if (index >= push.end) return;
    uint number = index / push.passes, pass = index % push.passes;
    uvec2 cell = push.cells.at[number];

    // A cell that the set all but fills may hide a sliver of very long orbits, which would come back
    // as bright specks. So some passes scout around it, for the region that the sliver belongs to.
    bool scouts = pass < push.passes / 4;
    real2 inside = sample_in(cell, jitter_of(cell, uvec2(0)), push.shifts.at[pass]);
    precise real2 c = scouts ? (inside + (inside - middle_of(cell))) : inside;
    Tested tested = test(c);

    real spacing = side_of(cell) * power_of_two(-(findMSB(push.passes) / 2)); // Between the passes.
    State now = start_of(c), dz_dc = first_dz_dc(c, spacing);
    uint hits = 0, sixteenths = 0;
    precise float near_misses = 0.0;
    for (uint step = 1; step <= tested.points; step++) {
        dz_dc = next_dz_dc(dz_dc, now, c, spacing);
        now = advance(now, c);
        if (step < scene.first_point) continue;
        real2 z = now.z;
        real footprint = norm(dz_dc.z);
        uint images_seen = uint(in_window(on_canvas(z, c)));
        near_misses += near_miss(z, c, footprint);
        if (MIRRORED && !FOLDED) {
            images_seen += uint(in_window(on_canvas(conjugate(z), conjugate(c))));
            near_misses += near_miss(conjugate(z), conjugate(c), footprint);
        }
        hits += images_seen;
        sixteenths += images_seen * noise_of_hit(footprint);
    }

    atomicAdd(push.findings.at[number].cost.x, STEPS_PER_DRAW + tested.steps + tested.points + STEPS_PER_HIT * hits);
    if (tested.is_wanted && !scouts && hits != 0) atomicAdd(push.findings.at[number].hits.x, sixteenths);
    precise float scaled_fraction = (near_misses - floor(near_misses)) * 4294967296.0;
    uint fraction = uint(scaled_fraction), whole = uint(near_misses);
    if (fraction != 0 && atomicAdd(push.findings.at[number].near_misses.x, fraction) > ~fraction) whole++;
    if (whole != 0) atomicAdd(push.findings.at[number].near_misses.y, whole);
}
